// A shared mapping of a file. Unlike Python's mmap it keeps no descriptor, so there can be thousands.
#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <span>
#include <system_error>

namespace qpulink {

class Mapping {
 public:
  Mapping(int descriptor, size_t size)
      : data_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, descriptor, 0)),
        size_(size) {
    if (data_ == MAP_FAILED) throw std::system_error(errno, std::generic_category());
  }
  ~Mapping() { munmap(data_, size_); }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  std::span<std::byte> bytes() const { return {static_cast<std::byte*>(data_), size_}; }

 private:
  void* data_;
  size_t size_;
};

}  // namespace qpulink
