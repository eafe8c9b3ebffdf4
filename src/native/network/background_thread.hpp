// A native thread that takes no signals, which are Python's to handle.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <thread>

namespace qpulink {

class BackgroundThread {
 public:
  template <class Work>
  explicit BackgroundThread(Work work) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    std::unique_ptr<sigset_t, void (*)(sigset_t*)> restore(
        &before, [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); });
    thread_ = std::thread(std::move(work));
    pthread_setname_np(thread_.native_handle(), "qpulink link");
  }

  void join() {
    if (thread_.joinable()) thread_.join();
  }

 private:
  std::thread thread_;
};

// A forked child has none of its parent's threads, and their locks may be held for ever. So it never destroys
// what they use.
template <class T>
std::shared_ptr<T> owned_by_this_process(T* object) {
  return std::shared_ptr<T>(object, [owner = getpid()](T* each) {
    if (getpid() == owner) delete each;
  });
}

}  // namespace qpulink
