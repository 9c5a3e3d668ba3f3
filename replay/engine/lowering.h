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

  // Each fills the empty `program`. Common actions put their primitives into `sink` instead.
  template <class Sink>
  void lower(Rank rank, const Action& action, Program& program, Sink& sink);
  void lower_start(Program& program) const;
  void lower_end(Rank rank, Program& program);

 private:
  // The groups of an open MPI_Win_start and MPI_Win_post.
  struct Exposure {
    std::vector<Rank> targets;
    std::vector<Rank> origins;
  };

  // In lowering_messages.h.
  template <class Sink>
  static void emit_time(Sink& sink, Op op, double seconds);
  template <class Sink>
  void emit_send(Sink& sink, Rank peer, int32_t tag, int64_t bytes, SendMode mode, Keep keep,
                 uint16_t traits);
  template <class Sink>
  static void emit_internal_recv(Sink& sink, Rank peer, int32_t tag, Keep keep);
  template <class Sink>
  void lower_send(Sink& sink, const Action& action, Keep keep);
  template <class Sink>
  void lower_recv(Sink& sink, const Action& action, Keep keep);
  template <class Sink>
  void lower_wait(Sink& sink, const Action& action);
  template <class Sink>
  void lower_collective(Sink& sink, const Action& action);

  // In lowering.cpp.
  Primitive& emit(Op op) { return program_->primitives.emplace_back(Primitive{op}); }
  void lower_rare(const Action& action);
  void lower_counted_compute(const Action& action);
  void lower_sendrecv(const Action& action);
  void lower_polling(const Action& action);
  void lower_probe(const Action& action, uint16_t traits);

  // In lowering_groups.cpp.
  const std::vector<Step>& plan(const Action& action);
  void lower_barrier(const Action& action);
  void lower_rma(const Action& action);
  void lower_epoch(const Action& action);
  void lower_io(const Action& action);
  void notify(const std::vector<Rank>& peers, int32_t tag);
  void await_notices(const std::vector<Rank>& peers, int32_t tag);
  void flush(Rank target, uint16_t traits);
  uint64_t collective_context(const Action& action);
  uint32_t next_in_sequence(uint64_t sequence);

  void spawn_if_nonblocking(const Action& action);
  double compute_seconds(double amount) const {
    return compute_follows_host_ ? amount * compute_scale_ / costs_.speed_of(rank_) : amount * compute_scale_;
  }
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
  bool no_buffering_;
  bool plain_compute_;
  bool compute_follows_host_;
  double compute_scale_;
  Communicator world_;

  // Of the action at hand.
  Rank rank_ = 0;
  int32_t request_ = no_request;
  Program* program_ = nullptr;
  Schedule schedule_{settings_.receives_first};

  std::vector<uint32_t> world_collectives_;  // For each rank, how many it has begun.
  std::unordered_map<uint64_t, uint32_t> sequences_;
  std::map<std::pair<Rank, uint64_t>, Exposure> exposures_;
};

}  // namespace ti::engine
