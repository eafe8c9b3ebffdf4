// A fuzzer's input, cut into pieces at a marker, so that a piece can grow without disturbing the others.
#pragma once

#include <algorithm>

#include "../native/check.hpp"
#include "wire/types.hpp"

namespace qpulink {

// Each has an allocation of its own, so that ASan sees a read past its end.
using Piece = std::vector<std::byte>;

class Input {
 public:
  Input(const uint8_t* data, size_t size) : rest_(reinterpret_cast<const char*>(data), size) {}

  bool is_empty() const { return rest_.empty(); }

  uint8_t byte() {
    if (is_empty()) return 0;
    uint8_t first = uint8_t(rest_.front());
    rest_.remove_prefix(1);
    return first;
  }

  Piece piece() {
    Bytes bytes = std::as_bytes(std::span(rest_.substr(0, rest_.find(kMarker))));
    rest_.remove_prefix(std::min(bytes.size() + kMarker.size(), rest_.size()));
    return {bytes.begin(), bytes.end()};
  }

 private:
  static constexpr std::string_view kMarker = "|CUT";

  std::string_view rest_;
};

// Reads every byte, for ASan's sake.
inline Piece copy_of(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

}  // namespace qpulink
