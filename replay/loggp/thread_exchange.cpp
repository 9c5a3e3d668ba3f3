#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "replay/loggp/exchange.h"
#include "support/parallel.h"

namespace ti::loggp {
namespace {

// Most waits are shorter than a sleep and a wake-up would take. Yielding instead would give a whole time
// slice to any other program on the core.
constexpr std::chrono::microseconds spin_before_sleeping{100};

struct Hub {
  struct alignas(64) Part {
    std::vector<Packet> inbox;
    std::atomic<bool> has_mail = false;
    bool idle = false;
    double vote = 0;
    std::optional<double> verdict;
    std::atomic<bool> called = false;  // For mail or a verdict.
    std::condition_variable bell;
  };

  explicit Hub(int count) : parts(count), has_core_for_each(count <= usable_cores()) {}

  void call(Part& part) {
    if (!std::exchange(part.idle, false)) return;
    --idle_parts;
    part.called = true;
    part.bell.notify_one();
  }

  std::mutex mutex;
  std::vector<Part> parts;
  bool has_core_for_each;
  alignas(64) std::atomic<size_t> idle_parts = 0;
};

class ThreadExchange : public Exchange {
 public:
  ThreadExchange(std::shared_ptr<Hub> hub, int part) : hub_(std::move(hub)), me_(hub_->parts[part]) {}

  void send(int part, std::vector<Packet>& packets) override {
    Hub::Part& receiver = hub_->parts[part];
    std::lock_guard lock(hub_->mutex);
    if (receiver.inbox.empty())
      receiver.inbox.swap(packets);
    else
      receiver.inbox.insert(receiver.inbox.end(), packets.begin(), packets.end());
    packets.clear();
    receiver.has_mail = true;
    hub_->call(receiver);
  }

  bool receive(std::vector<Packet>& packets) override {
    if (!me_.has_mail.load(std::memory_order_relaxed)) return false;
    std::lock_guard lock(hub_->mutex);
    packets.swap(me_.inbox);
    me_.has_mail = false;
    return true;
  }

  bool someone_idles() const override { return hub_->idle_parts.load(std::memory_order_relaxed) != 0; }

  std::optional<double> idle(double vote) override {
    std::unique_lock lock(hub_->mutex);
    if (me_.has_mail) return std::nullopt;
    me_.idle = true;
    me_.vote = vote;
    me_.called = false;
    if (++hub_->idle_parts == hub_->parts.size()) {
      double least = std::ranges::min_element(hub_->parts, {}, &Hub::Part::vote)->vote;
      for (Hub::Part& part : hub_->parts) {
        part.verdict = least;
        hub_->call(part);
      }
    }
    lock.unlock();
    auto deadline = std::chrono::steady_clock::now() + spin_before_sleeping;
    while (hub_->has_core_for_each && !me_.called && std::chrono::steady_clock::now() < deadline) continue;
    lock.lock();
    me_.bell.wait(lock, [&] { return me_.called.load(); });
    return std::exchange(me_.verdict, std::nullopt);
  }

 private:
  std::shared_ptr<Hub> hub_;
  Hub::Part& me_;
};

}  // namespace

std::vector<std::unique_ptr<Exchange>> thread_exchanges(int parts) {
  auto hub = std::make_shared<Hub>(parts);
  std::vector<std::unique_ptr<Exchange>> exchanges;
  for (int part = 0; part < parts; ++part) exchanges.push_back(std::make_unique<ThreadExchange>(hub, part));
  return exchanges;
}

}  // namespace ti::loggp
