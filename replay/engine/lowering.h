// Turns actions into primitives. All that MPI's calls mean is here; what they cost on a network is not.
#pragma once

#include <map>
#include <unordered_map>

#include "replay/engine/costs.h"
#include "replay/engine/job.h"
#include "replay/engine/primitive.h"
#include "replay/engine/tally.h"

namespace ti::engine {

class Lowering {
 public:
  // For ranks `first` to `end` - 1.
  Lowering(const Job& job, Rank first, Rank end, Tally::Counts& counts);

  // Each replaces `program`.
  void lower(Rank rank, const Action& action, Program& program);
  void lower_start(Program& program) const;
  void lower_end(Rank rank, Program& program);

 private:
  // The groups of an open MPI_Win_start and MPI_Win_post.
  struct Exposure {
    std::vector<Rank> targets;
    std::vector<Rank> origins;
  };

  Primitive& emit(Op op) { return program_->primitives.emplace_back(Primitive{op}); }
  void emit_time(Op op, double seconds);
  void emit_send(Rank peer, int32_t tag, int64_t bytes, SendMode mode, Keep keep, uint16_t traits);
  void emit_recv(Rank peer, int32_t tag, int64_t bytes, Keep keep, uint16_t traits);

  void lower_compute(const Action& action);
  void lower_send(const Action& action, Keep keep);
  void lower_recv(const Action& action, Keep keep);
  void lower_sendrecv(const Action& action);
  void lower_probe(const Action& action, uint16_t traits);
  void lower_wait(const Action& action);
  void lower_key(Op op, const RequestKey& key);
  void lower_rare(const Action& action);

  // In lowering_groups.cpp.
  void lower_collective(const Action& action);
  void lower_barrier(const Action& action);
  void lower_step(const Communicator& comm, const Step& step);
  void lower_rma(const Action& action);
  void lower_epoch(const Action& action);
  void lower_io(const Action& action);
  void notify(const std::vector<Rank>& peers, int32_t tag);
  void await_notices(const std::vector<Rank>& peers, int32_t tag);
  void flush(Rank target, uint16_t traits);
  uint64_t collective_context(const Action& action);
  uint32_t next_in_sequence(uint64_t sequence);

  void spawn_if_nonblocking(const Action& action);
  double compute_seconds(double amount) const;
  Rank world_peer(const Action& action, Rank peer) const {
    return peer < 0 ? peer : action.comm->world_peer(rank_, peer);
  }
  static Keep keep_of(const Action& action) {
    if (!action.has(flag::nonblocking)) return Keep::awaited;
    return action.request == no_request ? Keep::keyed : Keep::numbered;
  }
  void warn(const Action& action, const std::string& message);

  const Job& job_;
  const Settings& settings_;
  Costs costs_;
  Tally::Counts& counts_;
  Rank first_;
  bool recorded_;  // Compute is in nanoseconds.
  bool loggp_;
  Communicator world_;

  // Of the action at hand.
  Rank rank_ = 0;
  int32_t request_ = no_request;
  Program* program_ = nullptr;
  Schedule schedule_;

  std::vector<uint32_t> world_collectives_;  // For each rank, how many it has begun.
  std::unordered_map<uint64_t, uint32_t> sequences_;
  std::map<std::pair<Rank, uint64_t>, Exposure> exposures_;
};

}  // namespace ti::engine
