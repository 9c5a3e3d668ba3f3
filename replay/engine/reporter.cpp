#include "replay/engine/reporter.h"

#include <algorithm>

namespace ti::engine {
namespace {

ObservedPost& observed(Post& post) { return static_cast<ObservedPost&>(post); }
Message& message_of(Post& post) { return observed(post).message; }

// Whether the post is the one that stands for its message's arrival, and has yet to be reported.
bool owes_delivery(Post& post) {
  if (observed(post).reported) return false;
  if (post.is(trait::one_sided))
    return !post.is(trait::internal) && post.source >= 0 && post.destination >= 0;
  return post.is(trait::costs_receiver);
}

uint64_t action_of(const Lane& lane) {
  if (lane.background) return static_cast<const BackgroundLane&>(lane).call.action;
  return static_cast<const RankState&>(lane).action();
}

const Message& timed_message(Post& post) {
  Message& message = message_of(post);
  message.ready = post.ready;
  message.latency = post.latency;
  message.wire = post.wire;
  message.end = post.done;
  message.receiver_late = !post.is(trait::one_sided) && post.ready > message.sender.time &&
                          message.receiver.time > message.sender.time;
  return message;
}

}  // namespace

Endpoint Reporter::endpoint_of(const Lane& lane) const {
  const Action& action = actions_[lane.rank];
  Endpoint endpoint = lane.background ? static_cast<const BackgroundLane&>(lane).call
                                      : Endpoint{lane.rank,       static_cast<Track>(lane.rank),
                                                 action_of(lane), action.site,
                                                 action.line,     call_name(action)};
  endpoint.time = lane.clock;
  return endpoint;
}

void Reporter::action_began(const RankState& rank, const Action& action) {
  action_ended(rank);
  actions_[rank.rank] = action;
  observer_.action_began(rank.rank, rank.actions, action, rank.clock);
}

void Reporter::action_ended(const RankState& rank) {
  if (rank.actions == 0) return;
  actions_[rank.rank].lists = nullptr;
  observer_.action_ended(rank.rank, rank.action(), actions_[rank.rank], rank.clock);
}

void Reporter::lane_began(BackgroundLane& lane, const Lane& parent) {
  lane.comm = actions_[parent.rank].comm;
  lane.call = endpoint_of(parent);
  observer_.track_began(next_track_, lane.call);
  lane.call.track = next_track_++;
}

void Reporter::caused(Post& post, const Lane& lane) {
  Endpoint& cause = message_of(post).sender = endpoint_of(lane);
  cause.mark = observer_.mark(cause.track, cause.time);
}

void Reporter::lane_ended(BackgroundLane& lane) {
  caused(*lane.request, lane);
  observer_.track_ended(lane.call.track);
}

void Reporter::sent_to_all(const RankState& rank, const Communicator& comm, const Exchange& sends) {
  summarised_[rank.rank] = rank.action();
  observer_.sent_to_all(rank.rank, comm, sends);
}

const Endpoint& Reporter::own_end(Post& post) {
  return post.is(trait::is_send) ? message_of(post).sender : message_of(post).receiver;
}

void Reporter::exchanged(Post& post, const Endpoint& sender, const Endpoint& receiver, int64_t bytes) {
  Message& message = message_of(post);
  Endpoint own = own_end(post);
  std::tie(message.sender, message.receiver, message.bytes) = std::tie(sender, receiver, bytes);
  message.is_example = true;
  if (own.rank == receiver.rank) observer_.delivered(timed_message(post), own.action, post.done);
}

// A message is large, so each post fills in only its own end, and the other when it matches.
void Reporter::posted(const Lane& lane, Post& post) {
  const Action& action = actions_[lane.rank];
  observed(post).reported = false;
  Message& message = message_of(post);
  Endpoint& own = post.is(trait::is_send) ? message.sender : message.receiver;
  own = endpoint_of(lane);
  own.mark = observer_.mark(own.track, own.time);

  message.traffic = traffic_of(post);
  message.comm = lane.background ? static_cast<const BackgroundLane&>(lane).comm : action.comm;
  message.is_example = own.action == summarised_[lane.rank];
  message.tag = post.tag;
  message.bytes = post.bytes;
  // A send can end before it has matched.
  if (post.is(trait::is_send)) message.receiver = {.rank = post.destination};
  if (!post.is(trait::one_sided)) return;
  message.traffic = Traffic::one_sided;
  (post.is(trait::is_send) ? message.receiver : message.sender) = own;
  message.sender.rank = post.source;
  message.receiver.rank = post.destination;
}

void Reporter::matched(Post& send, Post& recv) {
  Message& message = message_of(recv);
  message.sender = message_of(send).sender;
  message.tag = send.tag;
  message.bytes = send.bytes;
  // Nothing waits for a detached send.
  if (!recv.is(trait::probe) && !send.is_complete_once_posted()) message_of(send).receiver = message.receiver;
}

void Reporter::segment(const Lane& lane, Activity activity, double until, Post* cause) {
  Segment segment{lane.rank, static_cast<Track>(lane.rank), action_of(lane), activity, lane.clock, until};
  if (lane.background) segment.track = static_cast<const BackgroundLane&>(lane).call.track;
  if (cause != nullptr) {
    const Message& message = timed_message(*cause);
    segment.ready = std::clamp(cause->ready, lane.clock, until);
    if (cause->is(trait::background)) {
      segment.cause = &message.sender;
    } else {
      bool is_get = cause->is(trait::one_sided) && !cause->is(trait::is_send);
      segment.cause = message.receiver_late || is_get ? &message.receiver : &message.sender;
      segment.message = &message;
    }
  }
  observer_.segment(segment);
}

void Reporter::delivered(const Lane& lane, Post& post, double time) {
  if (!owes_delivery(post)) return;
  observer_.delivered(timed_message(post), action_of(lane), time);
  observed(post).reported = true;
}

void Reporter::unclaimed(Post& post) {
  if (!owes_delivery(post) || !post.is(trait::complete)) return;
  const Message& message = timed_message(post);
  observer_.delivered(message, message.receiver.action, std::max(post.done, post.posted));
}

}  // namespace ti::engine
