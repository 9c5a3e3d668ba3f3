// Collectives in which every rank posts a message for every other at once. Their messages travel in bundles,
// and a rank leaves once its last one has ended. A call that has a precedent is not simulated at all.
#pragma once

#include <unordered_map>

#include "replay/flow/bundles.h"

namespace ti::flow {

class Exchanges {
 public:
  using Post = engine::Post;

  Exchanges(engine::Part& part, Network<Post*>& network, const Progress& progress)
      : part_(part), bundles_(part, network, progress) {}

  // `post` completes when the lane's rank has sent and received everything. Returns when it has posted all.
  double join(engine::Lane& lane, Post* post);

  // The rank looks at the network, and `stays` if it then blocks.
  void attend(Rank rank, double now, bool stays) {
    if (!in_background_.empty()) answer(rank, now, stays);
  }
  // A message would queue behind one of the call's on its connection, which no bundle does.
  void refuse_overlap(Rank sender) const {
    if (!in_background_.empty() && in_background_.contains(sender)) throw engine::Overlapped();
  }

  double next_wave() const { return std::min(bundles_.next_wave(), end_of_leeway_); }
  // Puts on the links the waves that are due before `horizon`.
  void launch(double now, double horizon);
  // For the owner of a flow that this has launched.
  void flow_ended(Post* owner, double now);

 private:
  const Seating& seating_of(const Communicator& comm);
  Call& call_of(engine::Lane& lane, uint64_t context, const Communicator& comm);
  void answer(Rank rank, double now, bool stays);
  void conclude_joining(Call& call);
  void drop_precedent(Call& call);
  void follow_precedent(Call& call);
  void close_if_done(Call& call);
  void leave(Call& call, Rank rank);
  void complete(Call& call, Rank rank, const Ending& ending);

  engine::Part& part_;
  Bundles bundles_;
  std::unordered_map<uint64_t, Seating> seatings_;
  std::unordered_map<uint64_t, Call> calls_;
  // The context of each rank's nonblocking call, until it leaves.
  tsl::robin_map<Rank, uint64_t> in_background_;
  Precedents precedents_;
  Call* following_ = nullptr;  // The call that has one.
  double end_of_leeway_ = never;
};

}  // namespace ti::flow
