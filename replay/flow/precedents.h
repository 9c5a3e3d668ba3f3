// A merged collective of all ranks that comes again need not be simulated again. That holds if the ranks send
// what they did before, have nothing else under way, and all come and go at nearly one time: then nothing but
// the call itself decides how long it takes.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "semantics/schedule.h"
#include "trace/loops.h"

namespace ti::flow {

// How a member's part ended: the last message that it waited for.
struct Ending {
  double done = 0;
  double ready = 0;  // These three as in Message.
  double latency = 0;
  double wire = 0;
  int64_t bytes = 0;
  Rank peer = 0;
  bool sends = false;
  bool was_busy = false;  // Its own overheads took longer than its messages.
};

// Its times count from the first member's coming.
struct Precedent {
  struct Member {
    uint64_t sends = 0;  // A hash.
    double posting = 0;
    Ending ending;
  };
  std::vector<Member> members;
  double leeway = 0;  // How far apart the members may come.
};

class Precedents {
 public:
  static uint64_t hash_of(const Exchange& sends, uint16_t traits) {
    uint64_t hash = add_to_hash(sends.descends ? 1 : 0, traits);
    for (int64_t bytes : sends.bytes) hash = add_to_hash(hash, bytes);
    return hash;
  }

  // One in which this member sent the same, or null.
  std::shared_ptr<const Precedent> find(uint64_t comm, Rank member, uint64_t sends) const {
    for (const auto& [its_comm, precedent] : known_)
      if (its_comm == comm && precedent->members[member].sends == sends) return precedent;
    return nullptr;
  }

  // For a call that had the network to itself, and whose last member came `skew` after the first.
  void offer(uint64_t comm, std::vector<Precedent::Member> members, double skew) {
    auto [first, last] =
        std::ranges::minmax(members, {}, [](const auto& member) { return member.ending.done; });
    double leeway = share_of_leeway * last.ending.done;
    if (skew > leeway || last.ending.done - first.ending.done > 2 * leeway) return;
    known_.emplace(known_.begin(), comm, std::make_shared<Precedent>(Precedent{std::move(members), leeway}));
    if (known_.size() > most) known_.pop_back();
  }

 private:
  static constexpr double share_of_leeway = 0.005;
  static constexpr size_t most = 8;

  std::vector<std::pair<uint64_t, std::shared_ptr<const Precedent>>> known_;  // The latest first.
};

}  // namespace ti::flow
