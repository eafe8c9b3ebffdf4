// Two reliable streams, their users and the path between them, in virtual time.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <stdexcept>

#include "network/reliable_stream.hpp"

namespace qpulink::simulation {

inline constexpr Nanoseconds kOneWay = 10 * kMicrosecond, kPatience = 2 * kSecond;
inline constexpr Nanoseconds kNever = ReliableStream::kNever;
inline constexpr size_t kLongestFrame = 12;

inline void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

enum class Fate { deliver, lose, duplicate, delay, corrupt };
inline constexpr std::array kFates{"deliver", "lose", "duplicate", "delay", "corrupt"};

struct Scenario {
  uint32_t window = 64;
  uint32_t frames = 6;                  // each way
  bool is_one_way = false;              // end 1 sends none
  bool answers = false;                 // end 1 sends a frame only for each that it has consumed
  std::array<Nanoseconds, 2> pause{};   // for which a frame stays unconsumed
  std::array<Nanoseconds, 2> asleep{};  // nothing is consumed before this time
  uint32_t start = -2u;
  uint32_t session = 100;
};

// A message as it leaves. Both ends' messages are numbered together.
struct Departure {
  uint64_t index;
  int from;
  Nanoseconds time;
  Bytes bytes;
};

class Simulation {
 public:
  using Path = std::function<Fate(const Departure&)>;

  Simulation(Scenario scenario, Path path)
      : scenario_(scenario), path_(std::move(path)), ends_{End(scenario, 0), End(scenario, 1)} {}

  void inject(int to, Nanoseconds time, Bytes message) {
    in_flight_.emplace(time, Arrival{to, {message.begin(), message.end()}});
  }

  // Until nothing more can happen. Each frame is checked as it is consumed.
  void run() {
    for (uint64_t steps = 0;; steps++) {
      require(steps < 100'000 + 200 * uint64_t{scenario_.frames}, "the ends never go quiet");
      for (int side : {0, 1}) act(side);
      Nanoseconds next = next_event();
      if (next == kNever) return;
      time_ = std::max(time_, next);
      if (in_flight_.empty() || in_flight_.begin()->first > time_) continue;
      Arrival arrival = std::move(in_flight_.extract(in_flight_.begin()).mapped());
      ends_[arrival.to].stream.accept(arrival.bytes, time_);
    }
  }

  void run_to_completion() {
    run();
    for (int side : {0, 1}) {
      require(!ends_[side].stream.is_lost(), "a peer that answers was given up");
      require(ends_[side].consumed == frames_from(1 - side), "a frame never arrived");
      require(ends_[side].stream.has_room(), "a window stays closed");
    }
    require(total(Counter::corrupt) == corrupted_, "damaged messages were miscounted");
    require(total(Counter::refused) == 0, "a sender overran its window");
  }

  uint64_t total(Counter counter) const { return ends_[0].counters[counter] + ends_[1].counters[counter]; }
  uint64_t departures() const { return departures_; }
  Nanoseconds last_consumed_at() const { return last_consumed_at_; }
  Nanoseconds lost_at(int side) const { return ends_[side].lost_at; }

 private:
  struct End {
    End(const Scenario& scenario, uint32_t side)
        : stream({kLongestFrame + sizeof(ReliableStream::Trailer), scenario.session + side,
                  scenario.session + 1 - side, kPatience, scenario.window, scenario.start},
                 counters) {}

    Counters counters;
    ReliableStream stream;
    uint32_t posted = 0, consumed = 0;
    Nanoseconds consume_at = kNever, lost_at = kNever;
  };

  struct Arrival {
    int to;
    std::vector<std::byte> bytes;
  };

  uint32_t frames_from(int side) const { return side == 1 && scenario_.is_one_way ? 0 : scenario_.frames; }

  // Sizes vary, from empty to full, and the bytes tell the frame from any other.
  size_t write_frame(std::byte* to, int side, uint32_t number) const {
    size_t size = (number * 5 + 8) % (kLongestFrame + 1);
    uint64_t mark = (uint64_t{number} << 16 | (scenario_.session + side)) * 0x9E37'79B9'7F4A'7C15;
    for (size_t i = 0; i < size; i++) to[i] = std::byte(mark >> (56 - 5 * i));
    return size;
  }

  void act(int side) {
    End& end = ends_[side];
    consume(side);
    uint32_t ready = side == 1 && scenario_.answers ? end.consumed : frames_from(side);
    while (end.posted < ready && end.stream.has_room())
      end.stream.post(write_frame(end.stream.reserve().data(), side, end.posted++));
    for (int burst = 0; std::optional<Bytes> message = end.stream.next_message(time_); burst++) {
      require(burst < 200, "an end sends without pause");
      depart(side, *message);
    }
    if (end.stream.is_lost()) end.lost_at = std::min(end.lost_at, time_);
  }

  void consume(int side) {
    End& end = ends_[side];
    while (std::optional<Bytes> frame = end.stream.poll()) {
      if (end.consume_at == kNever)
        end.consume_at = std::max(time_ + scenario_.pause[side], scenario_.asleep[side]);
      if (time_ < end.consume_at) return;
      require(end.consumed < ends_[1 - side].posted, "a frame arrived that was never sent");
      std::byte expected[kLongestFrame];
      size_t size = write_frame(expected, 1 - side, end.consumed++);
      require(std::ranges::equal(*frame, Bytes(expected, size)),
              "a frame is damaged, repeated or out of order");
      end.stream.consume();
      end.consume_at = kNever;
      last_consumed_at_ = time_;
    }
  }

  void depart(int from, Bytes message) {
    uint64_t index = departures_++;
    // From being overtaken by the next message, to arriving after a probe has had it resent.
    Nanoseconds lateness = std::array{1, 25, 400}[index % 3] * kMicrosecond;
    Nanoseconds arrival = time_ + kOneWay;
    switch (path_({index, from, time_, message})) {
      case Fate::lose: return;
      case Fate::deliver: return inject(1 - from, arrival, message);
      case Fate::duplicate: inject(1 - from, arrival, message); [[fallthrough]];
      case Fate::delay: return inject(1 - from, arrival + lateness, message);
      case Fate::corrupt:
        std::vector<std::byte> damaged(message.begin(), message.end());
        damaged[index * 7 % damaged.size()] ^= std::byte(1 << index % 8);
        corrupted_++;
        return inject(1 - from, arrival, damaged);
    }
  }

  Nanoseconds next_event() const {
    Nanoseconds next = in_flight_.empty() ? kNever : in_flight_.begin()->first;
    for (const End& end : ends_)
      next = std::min({next, end.consume_at, end.stream.is_lost() ? kNever : end.stream.deadline()});
    return next;
  }

  Scenario scenario_;
  Path path_;
  End ends_[2];
  std::multimap<Nanoseconds, Arrival> in_flight_;
  Nanoseconds time_ = 0, last_consumed_at_ = 0;
  uint64_t departures_ = 0, corrupted_ = 0;
};

}  // namespace qpulink::simulation
