// File descriptors that close themselves, and one that wakes a sleeping thread.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <system_error>
#include <utility>

#include "link/clock.hpp"

namespace qpulink {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {
    if (number < 0) throw std::system_error(errno, std::generic_category());
  }
  static Descriptor duplicate(int number) { return Descriptor(fcntl(number, F_DUPFD_CLOEXEC, 0)); }
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int get() const { return number_; }

 private:
  int number_;
};

class Bell {
 public:
  // Ends the current sleep, or else the next.
  void ring() {
    if (auto event = get()) eventfd_write(event->get(), 1);
  }

  // Also ends when `other` is readable.
  void sleep(Nanoseconds timeout, int other = -1) {
    auto event = get();
    if (!event) return;
    timeout = std::max<Nanoseconds>(timeout, 0);
    pollfd watched[] = {{event->get(), POLLIN, 0}, {other, POLLIN, 0}};
    timespec limit{timeout / kSecond, timeout % kSecond};
    ppoll(watched, 2, &limit, nullptr);
    if (eventfd_t rings; watched[0].revents) eventfd_read(event->get(), &rings);
  }

  // Ends every sleep for good, and gives the descriptor back.
  void close() {
    std::lock_guard guard(mutex_);
    if (auto event = std::move(event_)) eventfd_write(event->get(), 1);
  }

 private:
  std::shared_ptr<Descriptor> get() {
    std::lock_guard guard(mutex_);
    return event_;
  }

  std::mutex mutex_;
  std::shared_ptr<Descriptor> event_ = std::make_shared<Descriptor>(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
};

}  // namespace qpulink
