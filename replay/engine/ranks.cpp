#include "replay/engine/ranks.h"

#include <set>
#include <tuple>

namespace ti::engine {
namespace {

constexpr uint32_t actions_between_progress = 1 << 16;

Post* take_numbered(RankState& rank, int32_t number) {
  bool known = number >= 0 && static_cast<size_t>(number) < rank.numbered.size();
  return known ? std::exchange(rank.numbered[number], nullptr) : nullptr;
}

}  // namespace

Ranks::Ranks(const Job& job, Rank first, Rank end)
    : job_(job),
      settings_(job.scenario.settings),
      observer_(job.control.observer),
      costs_(job.scenario),
      first_(first),
      end_(end),
      pool_(observer_ != nullptr),
      ranks_(end - first),
      reader_(job.trace.read(first, end, job.warnings)),
      lowering_(job, first, end, tally_.counts),
      next_track_(job.trace.info().ranks),
      until_progress_(actions_between_progress) {
  for (Rank rank = first; rank < end; ++rank) {
    state_of(rank).rank = rank;
    lowering_.lower_start(state_of(rank).program);
    runnable_.push_back(&state_of(rank));
  }
}

bool Ranks::fetch_slowly(RankState& rank) {
  if (observer_ != nullptr && rank.actions > 0) {
    rank.action.lists = nullptr;
    // What a rank does after its last line counts as part of that line, so the end is reported late.
    if (rank.stage == RankState::Stage::ending)
      observer_->action_ended(rank.rank, rank.actions - 1, rank.action, rank.clock);
  }
  if (rank.stage != RankState::Stage::running) {
    rank.stage = RankState::Stage::ended;
    rank.program = {};
    return false;
  }
  if (until_progress_ == 0 || --until_progress_ == 0) {
    until_progress_ = actions_between_progress;
    if (first_ == 0 && job_.control.progress) job_.control.progress(reader_->progress());
  }
  if (observer_ == nullptr) return read_action(rank);

  rank.next = 0;
  Action next;
  if (!reader_->next(rank.rank, next)) return begin_ending(rank);
  if (rank.actions > 0) observer_->action_ended(rank.rank, rank.actions - 1, rank.action, rank.clock);
  rank.action = next;
  observer_->action_began(rank.rank, rank.actions++, rank.action, rank.clock);
  lowering_.lower(rank.rank, rank.action, rank.program);
  return true;
}

bool Ranks::begin_ending(RankState& rank) {
  rank.stage = RankState::Stage::ending;
  lowering_.lower_end(rank.rank, rank.program);
  return true;
}

Post* Ranks::take_keyed(RankState& rank, const Primitive& primitive) {
  if (primitive.op == Op::await_newest || primitive.op == Op::test_newest)
    return rank.keyed.remove_first([](const Post& post) { return post.next_owned == nullptr; });
  return rank.keyed.remove_first([&](const Post& post) {
    return post.source == primitive.peer && post.destination == primitive.number && post.tag == primitive.tag;
  });
}

void Ranks::await_last_of_each_key(RankState& rank) {
  std::vector<Post*> posts;
  rank.keyed.drain([&](Post* post) { posts.push_back(post); });
  std::set<std::tuple<Rank, Rank, int32_t>> seen;
  for (size_t i = posts.size(); i-- > 0;) {
    if (seen.emplace(posts[i]->source, posts[i]->destination, posts[i]->tag).second)
      await(rank, posts[i]);
    else
      let_go(posts[i]);
  }
}

void Ranks::await_requests(Lane& lane, const Primitive& primitive) {
  auto add = [&](Post* post) {
    if (post != nullptr) await(lane, post);
  };
  RankState& rank = state_of(lane.rank);
  switch (primitive.op) {
    case Op::await_posted: return lane.posted.drain(add);
    case Op::await_oldest: return add(lane.posted.pop());
    case Op::await_request: return add(take_numbered(rank, primitive.number));
    case Op::await_key:
    case Op::await_newest: return add(take_keyed(rank, primitive));
    case Op::await_last: return await_last_of_each_key(rank);
    case Op::await_all:
      rank.keyed.drain(add);
      std::ranges::for_each(rank.numbered, add);
      return rank.numbered.clear();
    default:
      OwnedPosts& posts = rank.rare().one_sided;
      posts.drain([&](Post* post) {
        bool put = post->is(trait::is_send);
        bool to_target =
            primitive.peer == any_source || primitive.peer == (put ? post->destination : post->source);
        if (!to_target || post->context != static_cast<uint64_t>(primitive.bytes)) return posts.push(post);
        if (put) post->traits |= primitive.traits;
        add(post);
      });
  }
}

void Ranks::release(RankState& rank, int32_t number) {
  if (Post* post = take_numbered(rank, number)) let_go(post);
}

void Ranks::complete_probe(Post* probe, Post& send) {
  probe->ready = send.posted;
  probe->latency = probe->is(trait::instant) ? 0 : latency_of(send);
  probe->wire = 0;
  if (observer_ != nullptr) report_matched(send, *probe);
  complete(probe, send.posted + probe->latency);
  let_go(probe);
}

Endpoint Ranks::endpoint_of(Lane& lane) const {
  Endpoint endpoint;
  if (lane.background) {
    endpoint = static_cast<BackgroundLane&>(lane).call;
  } else {
    const auto& rank = static_cast<RankState&>(lane);
    endpoint = {rank.rank,
                static_cast<Track>(rank.rank),
                std::max<uint64_t>(rank.actions, 1) - 1,
                rank.action.site,
                rank.action.line,
                call_name(rank.action)};
  }
  endpoint.time = lane.clock;
  return endpoint;
}

Lane& Ranks::spawn(Lane& parent, const Primitive& primitive) {
  if (idle_lanes_.empty()) idle_lanes_.push_back(&background_lanes_.emplace_back());
  BackgroundLane& lane = *idle_lanes_.back();
  idle_lanes_.pop_back();

  Primitive request = primitive;
  request.traits = trait::background;
  lane.request = make_post(parent, request);
  keep(parent, lane.request, request);

  static_cast<Lane&>(lane) = {.clock = parent.clock,
                              .program = std::move(parent.program),
                              .next = parent.next,
                              .rank = parent.rank,
                              .background = true,
                              .send_free = parent.send_free};
  parent.program = {};
  lane.comm = state_of(parent.rank).action.comm;
  lane.call = endpoint_of(parent);
  if (observer_ != nullptr) observer_->track_began(next_track_, lane.call);
  lane.call.track = next_track_++;
  return lane;
}

void Ranks::retire(BackgroundLane& lane) {
  Post* request = std::exchange(lane.request, nullptr);
  request->ready = lane.clock;
  if (observer_ != nullptr) message_of(*request).sender = endpoint_of(lane);
  complete(request, lane.clock);
  let_go(request);
  idle_lanes_.push_back(&lane);
}

void Ranks::mark_init(RankState& rank) {
  rank.origin = rank.clock;
  rank.split = {};
  if (rank.rare_state != nullptr) rank.rare().split_before_phase = {};
}

void Ranks::mark_phase(RankState& rank, std::optional<int32_t> level) {
  RareRankState& rare = rank.rare();
  if (rare.phase) {
    TimeSplit& total = rare.phases[*rare.phase];
    for (double TimeSplit::* part : {&TimeSplit::compute, &TimeSplit::transfer, &TimeSplit::waiting})
      total.*part += rank.split.*part - rare.split_before_phase.*part;
  }
  rare.phase = level;
  rare.split_before_phase = rank.split;
}

}  // namespace ti::engine
