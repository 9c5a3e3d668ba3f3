// Idle processes gather, in the background, how many batches each has sent and received. When two gathers in
// a row give the same counts and those balance, nothing happened between them and nothing is on its way.

#include <algorithm>
#include <cstring>
#include <thread>

#include "replay/loggp/exchange.h"

namespace ti::loggp {
namespace {

class ProcessExchange : public Exchange {
 public:
  explicit ProcessExchange(ProcessGroup& group) : group_(group), ballots_(group.size()) {}

  void send(int part, std::vector<Packet>& packets) override {
    ++sent_;
    group_.send(part,
                std::string(reinterpret_cast<const char*>(packets.data()), packets.size() * sizeof(Packet)));
    packets.clear();
  }

  bool receive(std::vector<Packet>& packets) override {
    if (mail_.empty() && !group_.receive(mail_)) return false;
    ++received_;
    packets.resize(mail_.size() / sizeof(Packet));
    std::memcpy(packets.data(), mail_.data(), mail_.size());
    mail_.clear();
    return true;
  }

  bool someone_idles() const override { return false; }

  std::optional<double> idle(double vote) override {
    while (true) {
      if (!std::exchange(gathering_, true)) {
        mine_ = {sent_, received_, vote};
        group_.start_gather(std::as_bytes(std::span(&mine_, 1)), std::as_writable_bytes(std::span(ballots_)));
      }
      if (group_.gather_done()) {
        gathering_ = false;
        if (std::optional<double> verdict = count_ballots()) return verdict;
      } else if (!final_round_possible() && group_.receive(mail_)) {
        return std::nullopt;
      } else {
        std::this_thread::yield();
      }
    }
  }

 private:
  struct Ballot {
    uint64_t sent = 0;
    uint64_t received = 0;
    double vote = 0;
  };

  // Another process may already have the verdict and be sending again; its packets have to wait for ours.
  bool final_round_possible() const {
    return balanced_at_ && mine_.sent == sent_ && mine_.received == received_;
  }

  std::optional<double> count_ballots() {
    Ballot total = {0, 0, ballots_[0].vote};
    for (const Ballot& ballot : ballots_)
      total = {total.sent + ballot.sent, total.received + ballot.received, std::min(total.vote, ballot.vote)};
    bool balanced = total.sent == total.received;
    bool quiet = balanced && balanced_at_ == total.sent;
    balanced_at_ = balanced && !quiet ? std::optional(total.sent) : std::nullopt;
    return quiet ? std::optional(total.vote) : std::nullopt;
  }

  ProcessGroup& group_;
  uint64_t sent_ = 0;
  uint64_t received_ = 0;
  std::string mail_;
  bool gathering_ = false;
  Ballot mine_;
  std::vector<Ballot> ballots_;
  std::optional<uint64_t> balanced_at_;
};

}  // namespace

std::unique_ptr<Exchange> process_exchange(ProcessGroup& group) {
  return std::make_unique<ProcessExchange>(group);
}

}  // namespace ti::loggp
