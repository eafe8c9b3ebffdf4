// The reliable stream under every short sequence of faults, and its promises about time. The argument names
// the check to run.
#include <cstdio>
#include <random>

#include "stream_simulation.hpp"

using namespace qpulink;
using namespace qpulink::simulation;

namespace {

std::string current_case;  // printed on a failure
uint64_t runs = 0;

void begin_case(const Scenario& s, const std::string& detail = "") {
  using std::to_string;
  runs++;
  current_case = "window " + to_string(s.window) + (s.is_one_way ? ", one way" : "") +
                 (s.answers ? ", answering" : "") + ", pauses " + to_string(s.pause[0]) + " and " +
                 to_string(s.pause[1]) + " ns:" + detail;
}

Fate clean(const Departure&) { return Fate::deliver; }

// Each pattern of traffic, with prompt consumers, with one that is slow, and with two.
std::vector<Scenario> scenarios(std::initializer_list<uint32_t> windows) {
  constexpr Nanoseconds kSlow = 200 * kMicrosecond;  // long enough to be probed
  std::vector<Scenario> all;
  for (uint32_t window : windows)
    for (auto pause : {std::array<Nanoseconds, 2>{0, 0}, {0, kSlow}, {kSlow / 3, kSlow}}) {
      uint32_t frames = window + 3;
      all.push_back({.window = window, .frames = frames, .pause = pause});
      all.push_back({.window = window, .frames = frames, .answers = true, .pause = pause});
      if (!pause[0]) all.push_back({.window = window, .frames = frames, .is_one_way = true, .pause = pause});
    }
  return all;
}

// Gives `length` messages, from the `first`, every assignment of the first `kinds` fates.
void enumerate(const Scenario& scenario, size_t first, size_t length, int kinds) {
  std::vector<int> fates(length);
  for (size_t carry = 0; carry < length;) {
    std::string detail = " from message " + std::to_string(first);
    for (int fate : fates) detail.append(" ").append(kFates[fate]);
    begin_case(scenario, detail);
    Simulation(scenario, [&](const Departure& message) {
      return message.index - first < length ? Fate(fates[message.index - first]) : Fate::deliver;
    }).run_to_completion();
    for (carry = 0; carry < length && ++fates[carry] == kinds; carry++) fates[carry] = 0;
  }
}

void every_fate() {
  for (const Scenario& scenario : scenarios({1, 2, 4})) enumerate(scenario, 0, 6, kFates.size());
}

// The first messages are mostly frames. Later come the acknowledgements and probes.
void every_later_fate() {
  for (const Scenario& scenario : scenarios({1, 2, 4}))
    for (size_t first : {4, 6, 8, 10, 12}) enumerate(scenario, first, 4, kFates.size());
}

void every_loss() {
  for (const Scenario& scenario : scenarios({1, 2, 4})) enumerate(scenario, 0, 11, 2);
}

void clean_path() {
  for (const Scenario& scenario : scenarios({1, 2, 4, 8, 64})) {
    begin_case(scenario);
    Simulation simulation(scenario, clean);
    simulation.run_to_completion();
    for (Counter counter : {Counter::retransmitted, Counter::duplicates, Counter::out_of_order})
      require(simulation.total(counter) == 0, "a frame was resent, repeated or out of order");
    require(simulation.total(Counter::sent) == simulation.departures(), "messages out were miscounted");
    require(simulation.total(Counter::received) == simulation.departures(), "messages in were miscounted");
  }
}

void lose_each_message(const Scenario& scenario, std::array<bool, 3>& kinds_lost) {
  Simulation baseline(scenario, clean);
  baseline.run_to_completion();
  for (uint64_t victim = 0; victim < baseline.departures(); victim++) {
    begin_case(scenario, " lose message " + std::to_string(victim));
    Simulation simulation(scenario, [&](const Departure& message) {
      if (message.index != victim) return Fate::deliver;
      using Trailer = ReliableStream::Trailer;
      kinds_lost.at(size_t(load<Trailer>(message.bytes.last(sizeof(Trailer)).data()).kind)) = true;
      return Fate::lose;
    });
    simulation.run_to_completion();
    Nanoseconds cost = simulation.last_consumed_at() - baseline.last_consumed_at();
    current_case += ", which cost " + std::to_string(cost) + " ns";
    require(cost < kMillisecond, "one loss cost a millisecond");
    require(simulation.total(Counter::retransmitted) <= 1, "one loss had several frames resent");
  }
}

void one_loss() {
  std::array<bool, 3> kinds_lost{};
  for (const Scenario& scenario : scenarios({1, 4, 64})) lose_each_message(scenario, kinds_lost);
  require(kinds_lost == std::array{true, true, true}, "some kind of message was never lost");
}

// By then the sender's probes are far apart.
void one_loss_after_a_stall() {
  std::array<bool, 3> kinds_lost{};
  for (Scenario scenario : scenarios({1, 4, 64})) {
    scenario.asleep[1] = 300 * kMillisecond;
    lose_each_message(scenario, kinds_lost);
  }
}

void partition() {
  constexpr Nanoseconds kCut = 95 * kMicrosecond, kLimit = kPatience + 50 * kMillisecond;  // one more probe
  for (Scenario scenario : scenarios({1, 64}))
    for (int unheard : {0b01, 0b10, 0b11}) {
      scenario.frames = 10'000;
      begin_case(scenario, " unheard ends " + std::to_string(unheard));
      Simulation simulation(scenario, [&](const Departure& message) {
        return message.time >= kCut && unheard >> message.from & 1 ? Fate::lose : Fate::deliver;
      });
      simulation.run();
      Nanoseconds first = std::min(simulation.lost_at(0), simulation.lost_at(1));
      require(first >= kPatience, "the peer was given up early");
      require(first <= kLimit, "the peer was given up late");
      // An end that still hears its peer's probes starts to count only when they stop.
      require(simulation.lost_at(0) <= (unheard == 0b01 ? 2 : 1) * kLimit, "the sender gave up late");
    }
}

void healed_partition() {
  for (const Scenario& scenario : scenarios({1, 64})) {
    begin_case(scenario);
    Simulation(scenario, [](const Departure& message) {
      return message.time < kPatience * 9 / 10 ? Fate::lose : Fate::deliver;
    }).run_to_completion();
  }
}

void slow_consumer() {
  for (Scenario scenario : scenarios({1, 64})) {
    scenario.asleep[1] = 50 * kPatience;
    begin_case(scenario);
    Simulation simulation(scenario, clean);
    simulation.run_to_completion();
    require(simulation.last_consumed_at() >= scenario.asleep[1], "the consumer was not slow");
    require(simulation.total(Counter::retransmitted) == 0, "a frame that was held was resent");
    require(simulation.total(Counter::probes) < 50 * 100, "probes did not slow down");
  }
}

// An earlier connection has the same numbers, and its messages arrive just before the right ones.
void strangers() {
  for (const Scenario& scenario : scenarios({2, 64})) {
    begin_case(scenario);
    Simulation baseline(scenario, clean), simulation(scenario, clean);
    Scenario other = scenario;
    other.session += 2;
    Simulation earlier(other, [&](const Departure& message) {
      simulation.inject(1 - message.from, message.time + kOneWay - 1, message.bytes);
      return Fate::deliver;
    });
    for (Simulation* each : {&baseline, &earlier, &simulation}) each->run_to_completion();
    require(simulation.total(Counter::strangers) == earlier.departures(), "strangers were miscounted");
    require(simulation.departures() == baseline.departures(), "a stranger was answered");
  }

  Scenario scenario;
  begin_case(scenario, " only its own messages come back");
  Simulation mirror(scenario, [&](const Departure& message) {
    mirror.inject(message.from, message.time + kOneWay, message.bytes);
    return Fate::lose;
  });
  mirror.run();
  require(mirror.lost_at(0) != kNever, "a stranger passed for a sign of life");
}

void long_random_run() {
  for (unsigned percent : {1, 5, 12})  // for each of the four faults
    for (bool answers : {false, true}) {
      Scenario scenario{.frames = 50'000, .answers = answers, .pause = {0, 700}, .start = -20'000u};
      begin_case(scenario, " seed and percentage " + std::to_string(percent));
      std::mt19937 random(percent);
      Simulation simulation(scenario, [&](const Departure&) {
        return random() % 100 < 4 * percent ? Fate(1 + random() % 4) : Fate::deliver;
      });
      simulation.run_to_completion();
      for (Counter counter : {Counter::retransmitted, Counter::duplicates, Counter::out_of_order})
        require(simulation.total(counter) > 100, "the faults left no mark on the counters");
    }
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)()> checks{
      {"every_fate", every_fate},
      {"every_later_fate", every_later_fate},
      {"every_loss", every_loss},
      {"clean_path", clean_path},
      {"one_loss", one_loss},
      {"one_loss_after_a_stall", one_loss_after_a_stall},
      {"partition", partition},
      {"healed_partition", healed_partition},
      {"slow_consumer", slow_consumer},
      {"strangers", strangers},
      {"long_random_run", long_random_run},
  };
  try {
    require(count == 2 && checks.contains(arguments[1]), "name one check");
    checks.at(arguments[1])();
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "%s\n%s\n", fault.what(), current_case.c_str());
    return 1;
  }
  std::printf("%llu runs passed\n", static_cast<unsigned long long>(runs));
}
