// The end of a wait. A lane takes its messages in the order that they end, and pays for each before it turns
// to the next.
#pragma once

#include <span>

#include "replay/engine/messages.h"

namespace ti::engine {

void sort_many_by_end(std::span<Post*> ended);

// Posts that end together keep the program's order.
inline void sort_by_end(std::span<Post*> ended) {
  constexpr size_t few = 32;
  if (ended.size() > few) return sort_many_by_end(ended);
  for (size_t i = 1; i < ended.size(); ++i) {
    Post* post = ended[i];
    size_t j = i;
    for (; j > 0 && ended[j - 1]->done > post->done; --j) ended[j] = ended[j - 1];
    ended[j] = post;
  }
}

// With an extent of 1, which is common, the loops fold away.
template <class M, size_t extent>
[[gnu::noinline]] bool take_messages(M& model, Lane& lane, std::span<Post*, extent> ended) {
  lane.awaited.clear();
  model.polled(lane, 1);
  if (extent != 1)
    for (Post* post : ended) prefetch<sizeof(Post)>(post);
  for (Post* post : ended) {
    assert(post->is(trait::complete) && "a lane goes on only when nothing is outstanding");
    if (!post->is(trait::acknowledged)) continue;
    post->done += post->latency;
    post->latency *= 2;
  }
  bool has_overheads = model.protocols.has_overheads();
  if (ended.size() > 1 && (M::limits_receivers || has_overheads)) sort_by_end(ended);

  double time = lane.clock;
  Post* cause = nullptr;
  for (Post* post : ended) {
    bool received = post->is(trait::costs_receiver);
    if (M::limits_receivers && received) post->done = model.take_in(lane, *post);
    if (post->done > time) {
      time = post->done;
      cause = post;
    }
    if (received && has_overheads) time += recv_overhead(model, *post);
  }
  if (cause != nullptr) model.lanes.spend_blocked(lane, *cause);
  if (model.repeats.any_passed()) [[unlikely]]
    for (Post* post : ended)
      model.repeats.note_transfer(lane.rank, post->is(trait::background) ? post->posted : post->ready,
                                  post->done);
  for (Post* post : ended) {
    if (model.reporter != nullptr) model.reporter->delivered(lane, *post, time);
    model.posts.let_go(post);
  }
  return model.delay(lane, Activity::overhead, time);
}

// False if the lane has to stop.
template <class M>
TI_INLINE bool settle(M& model, Lane& lane) {
  if (lane.outstanding != 0) {
    lane.settling = true;
    return false;
  }
  if (lane.awaited.empty()) return true;
  if (lane.awaited.size() > 1)
    return take_messages(model, lane, std::span(lane.awaited.begin(), lane.awaited.end()));
  // The commonest wait is that of a small blocking send, which was complete as it was posted.
  if (lane.awaited[0]->is(trait::is_send) && lane.awaited[0]->is_complete_once_posted()) {
    model.posts.let_go(lane.awaited.pop_back());
    return true;
  }
  return take_messages(model, lane, std::span<Post*, 1>(lane.awaited.begin(), 1));
}

}  // namespace ti::engine
