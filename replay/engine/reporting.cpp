// What Ranks tells an observer.

#include "replay/engine/ranks.h"

namespace ti::engine {
namespace {

bool ends_a_message(const Post& post) {
  if (post.is(trait::one_sided))
    return !post.is(trait::internal) && post.source >= 0 && post.destination >= 0;
  return post.is(trait::costs_receiver);
}

uint64_t action_of(Lane& lane) {
  if (lane.background) return static_cast<BackgroundLane&>(lane).call.action;
  return std::max<uint64_t>(static_cast<RankState&>(lane).actions, 1) - 1;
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

// A message is large, so each post fills in only its own end, and the other when it matches.
void Ranks::report_posted(Lane& lane, Post& post) {
  const Action& action = observed_action(lane.rank);
  Message& message = message_of(post);
  Endpoint& own = post.is(trait::is_send) ? message.sender : message.receiver;
  own = endpoint_of(lane);
  own.bytes = post.bytes;
  own.mark = observer_->mark(own.track, own.time);
  if (!post.is(trait::internal) && !lane.background)
    own.type = post.is(trait::is_send) ? action.send.type : action.recv.type;

  message.traffic = post.is(trait::internal) ? Traffic::collective : Traffic::point_to_point;
  message.comm = lane.background ? static_cast<BackgroundLane&>(lane).comm : action.comm;
  message.tag = post.tag;
  message.bytes = post.bytes;
  message.wildcard = post.is(trait::wildcard);
  if (!post.is(trait::one_sided)) return;
  message.traffic = Traffic::one_sided;
  (post.is(trait::is_send) ? message.receiver : message.sender) = own;
  message.sender.rank = post.source;
  message.receiver.rank = post.destination;
}

void Ranks::report_matched(Post& send, Post& recv) {
  Message& message = message_of(recv);
  message.sender = message_of(send).sender;
  message.tag = send.tag;
  message.bytes = send.bytes;
  if (recv.is(trait::probe)) return;
  // Nothing waits for a detached send.
  if (!send.is(trait::detached)) {
    message_of(send).receiver = message.receiver;
    message_of(send).wildcard = message.wildcard;
  }
  observer_->matched(message);
}

void Ranks::report_segment(Lane& lane, Activity activity, double until, Post* cause) {
  Segment segment{lane.rank, static_cast<Track>(lane.rank), action_of(lane), activity, lane.clock, until};
  if (lane.background) segment.track = static_cast<BackgroundLane&>(lane).call.track;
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
  observer_->segment(segment);
}

void Ranks::report_delivered(Lane& lane, Post& post, double time) {
  if (!ends_a_message(post) || post.is(trait::placeholder)) return;
  observer_->delivered(timed_message(post), action_of(lane), time);
  post.traits |= trait::placeholder;
}

void Ranks::report_unclaimed(Post& post) {
  if (!ends_a_message(post) || post.is(trait::placeholder) || !post.is(trait::complete)) return;
  const Message& message = timed_message(post);
  observer_->delivered(message, message.receiver.action, std::max(post.done, post.posted));
}

}  // namespace ti::engine
