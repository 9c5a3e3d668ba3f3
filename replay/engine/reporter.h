// Tells an observer what a replay does. An unobserved replay has no reporter.
#pragma once

#include <vector>

#include "replay/engine/lane.h"

namespace ti::engine {

class Reporter {
 public:
  // An observed replay is never split, so this is for all ranks.
  Reporter(Observer& observer, Rank ranks)
      : observer_(observer), actions_(ranks), summarised_(ranks, UINT64_MAX), next_track_(ranks) {}

  // Also ends the rank's previous action.
  void action_began(const RankState& rank, const Action& action);
  void action_ended(const RankState& rank);
  void lane_began(BackgroundLane& lane, const Lane& parent);
  // For a post with trait::background: what the lane has just done completes it.
  void caused(Post& post, const Lane& lane);
  void lane_ended(BackgroundLane& lane);

  void sent_to_all(const RankState& rank, const Communicator& comm, const Exchange& sends);
  // Of a post that has been made, and is not yet let go.
  static const Endpoint& own_end(Post& post);
  // For an exchange's post that is complete: its last message was between these two.
  void exchanged(Post& post, const Endpoint& sender, const Endpoint& receiver, int64_t bytes);

  void posted(const Lane& lane, Post& post);
  void matched(Post& send, Post& recv);
  // `cause` is for Activity::blocked.
  void segment(const Lane& lane, Activity activity, double until, Post* cause);
  void delivered(const Lane& lane, Post& post, double time);
  // The post is about to be freed, and perhaps nothing has waited for it.
  void unclaimed(Post& post);

 private:
  Endpoint endpoint_of(const Lane& lane) const;

  Observer& observer_;
  std::vector<Action> actions_;       // Each rank's latest.
  std::vector<uint64_t> summarised_;  // Each rank's latest action with sent_to_all().
  Track next_track_;
};

inline Traffic traffic_of(const Post& post) {
  return post.is(trait::internal) ? Traffic::collective : Traffic::point_to_point;
}

}  // namespace ti::engine
