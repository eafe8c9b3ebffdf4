// Does to outgoing messages what a bad network would, as a seed decides.
#pragma once

#include <memory>
#include <random>

#include "network/counters.hpp"
#include "network/port.hpp"

namespace qpulink {

struct FaultRates {
  double loss, duplication, reordering, corruption;
};

class FaultyPort final : public Port {
 public:
  FaultyPort(std::shared_ptr<Port> port, FaultRates rates, uint64_t seed, std::shared_ptr<Counters> counters)
      : port_(std::move(port)), rates_(rates), random_(seed), counters_(std::move(counters)) {}

  void send(Bytes message) override {
    for (int copies = strikes(rates_.loss) ? 0 : 1 + strikes(rates_.duplication); copies > 0; copies--) {
      std::vector<std::byte> copy(message.begin(), message.end());
      if (!copy.empty() && strikes(rates_.corruption))
        copy[random_() % copy.size()] ^= std::byte(1 + random_() % 255);
      if (strikes(rates_.reordering))
        delayed_.push_back({std::move(copy), count_ + 1 + random_() % kLongestDelay});
      else
        port_->send(copy);
    }
    std::erase_if(delayed_, [this](const Delayed& each) {
      if (each.due == count_) port_->send(each.message);
      return each.due == count_;
    });
    count_++;
  }
  void flush() override { port_->flush(); }
  void prepare() override { port_->prepare(); }
  std::optional<Bytes> receive() override { return port_->receive(); }
  int arm() override { return port_->arm(); }

 private:
  static constexpr uint64_t kLongestDelay = 8;  // messages

  struct Delayed {
    std::vector<std::byte> message;
    uint64_t due;
  };

  bool strikes(double rate) {
    if (double(random_() >> 11) * 0x1p-53 >= rate) return false;
    counters_->add(Counter::injected);
    return true;
  }

  std::shared_ptr<Port> port_;
  FaultRates rates_;
  std::mt19937_64 random_;
  std::shared_ptr<Counters> counters_;
  std::vector<Delayed> delayed_;
  uint64_t count_ = 0;
};

}  // namespace qpulink
