#include "replay/engine/ranks.h"

#include <set>
#include <tuple>

namespace ti::engine {
namespace {

constexpr uint32_t actions_between_progress = 1 << 18;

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
      lowering_(job, first, end, tally_.counts),
      reader_(job.trace.read(first, end, job.warnings)),
      observed_actions_(observer_ != nullptr ? end - first : 0),
      next_track_(job.trace.info().ranks),
      until_progress_(actions_between_progress) {
  for (Rank rank = first; rank < end; ++rank) {
    state_of(rank).rank = rank;
    lowering_.lower_start(state_of(rank).program);
    runnable_.push_back(&state_of(rank));
  }
}

const Action* Ranks::fetch_slowly(RankState& rank) {
  auto report_end = [&] {
    if (observer_ == nullptr || rank.actions == 0) return;
    observed_actions_[rank.rank - first_].lists = nullptr;
    observer_->action_ended(rank.rank, rank.actions - 1, observed_action(rank.rank), rank.clock);
  };
  if (rank.stage != RankState::Stage::running) {
    // What a rank does after its last line counts as part of that line.
    report_end();
    rank.stage = RankState::Stage::ended;
    rank.program = {};
    return nullptr;
  }
  if (until_progress_ == 0 || --until_progress_ == 0) {
    until_progress_ = actions_between_progress;
    if (first_ == 0 && job_.control.progress) job_.control.progress(reader_->progress());
  }
  if (!reader_->next(rank.rank, action_)) return begin_ending(rank);
  if (observer_ != nullptr) {
    report_end();
    observed_actions_[rank.rank - first_] = action_;
    observer_->action_began(rank.rank, rank.actions, action_, rank.clock);
  }
  return begin_action(rank, action_);
}

const Action* Ranks::begin_ending(RankState& rank) {
  rank.stage = RankState::Stage::ending;
  lowering_.lower_end(rank.rank, rank.program);
  return nullptr;
}

void Ranks::keep_numbered(RankState& rank, Post* post, int32_t number) {
  if (rank.numbered.size() <= static_cast<size_t>(number)) rank.numbered.resize(number + 1);
  if (Post* forgotten = std::exchange(rank.numbered[number], post)) let_go(forgotten);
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

void Ranks::await_all(RankState& rank) {
  rank.keyed.drain([&](Post* post) { await(rank, post); });
  for (Post* post : rank.numbered) await_if_any(rank, post);
  rank.numbered.clear();
}

void Ranks::await_window(RankState& rank, const Primitive& primitive) {
  OwnedPosts& posts = rank.rare().one_sided;
  posts.drain([&](Post* post) {
    bool put = post->is(trait::is_send);
    bool to_target =
        primitive.peer == any_source || primitive.peer == (put ? post->destination : post->source);
    if (!to_target || post->context != static_cast<uint64_t>(primitive.bytes)) return posts.push(post);
    if (put) post->traits |= primitive.traits;
    await(rank, post);
  });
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
    const Action& action = observed_action(lane.rank);
    uint64_t index = std::max<uint64_t>(static_cast<RankState&>(lane).actions, 1) - 1;
    endpoint = {lane.rank, static_cast<Track>(lane.rank), index, action.site, action.line, call_name(action)};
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
                              .site = parent.site,
                              .line = parent.line,
                              .rank = parent.rank,
                              .background = true,
                              .program = std::exchange(parent.program, {}),
                              .send_free = parent.send_free};
  if (observer_ == nullptr) return lane;
  lane.comm = observed_action(parent.rank).comm;
  lane.call = endpoint_of(parent);
  observer_->track_began(next_track_, lane.call);
  lane.call.track = next_track_++;
  return lane;
}

void Ranks::retire(BackgroundLane& lane) {
  Post* request = std::exchange(lane.request, nullptr);
  request->ready = lane.clock;
  if (observer_ != nullptr) {
    Endpoint& end = message_of(*request).sender = endpoint_of(lane);
    end.mark = observer_->mark(end.track, end.time);
    observer_->track_ended(end.track);
  }
  complete(request, lane.clock);
  let_go(request);
  idle_lanes_.push_back(&lane);
}

void Ranks::mark_init(RankState& rank) {
  if (rank.clock > 0) rank.rare().origin = rank.clock;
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
