// What Ranks tells an observer.

#include "replay/engine/ranks.h"

namespace ti::engine {
namespace {

bool ends_a_message(const Post& post) {
  if (post.is(trait::one_sided))
    return !post.is(trait::internal) && post.source >= 0 && post.destination >= 0;
  return post.is(trait::costs_receiver);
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

void Ranks::report_posted(Lane& lane, Post& post) {
  const Action& action = observed_action(lane.rank);
  Endpoint endpoint = endpoint_of(lane);
  endpoint.bytes = post.bytes;
  endpoint.mark = observer_->mark(endpoint.track, endpoint.time);
  if (!post.is(trait::internal) && !lane.background)
    endpoint.type = post.is(trait::is_send) ? action.send.type : action.recv.type;

  Traffic traffic = post.is(trait::internal) ? Traffic::collective : Traffic::point_to_point;
  Message& message = message_of(post);
  message = {.traffic = post.is(trait::one_sided) ? Traffic::one_sided : traffic,
             .sender = endpoint,
             .receiver = endpoint,
             .comm = lane.background ? static_cast<BackgroundLane&>(lane).comm : action.comm,
             .tag = post.tag,
             .bytes = post.bytes,
             .wildcard = post.is(trait::wildcard)};
  if (!post.is(trait::one_sided)) return;
  message.sender.rank = post.source;
  message.receiver.rank = post.destination;
}

void Ranks::report_matched(Post& send, Post& recv) {
  Message& message = message_of(recv);
  message.sender = message_of(send).sender;
  message.tag = send.tag;
  message.bytes = send.bytes;
  if (recv.is(trait::probe)) return;
  message_of(send) = message;
  observer_->matched(message);
}

void Ranks::report_segment(Lane& lane, Activity activity, double until, Post* cause) {
  Segment segment{lane.rank, static_cast<Track>(lane.rank), 0, activity, lane.clock, until};
  if (lane.background) {
    segment.track = static_cast<BackgroundLane&>(lane).call.track;
    segment.action = static_cast<BackgroundLane&>(lane).call.action;
  } else {
    segment.action = std::max<uint64_t>(static_cast<RankState&>(lane).actions, 1) - 1;
  }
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
  observer_->delivered(timed_message(post), endpoint_of(lane).action, time);
  post.traits |= trait::placeholder;
}

void Ranks::report_unclaimed(Post& post) {
  if (!ends_a_message(post) || post.is(trait::placeholder) || !post.is(trait::complete)) return;
  const Message& message = timed_message(post);
  observer_->delivered(message, message.receiver.action, std::max(post.done, post.posted));
}

}  // namespace ti::engine
