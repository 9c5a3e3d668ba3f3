// What Ranks makes of the state that a replay ends in, and of messages that do not fit.

#include <fmt/core.h>

#include "replay/engine/ranks.h"
#include "support/error.h"

namespace ti::engine {
namespace {

constexpr size_t most_strays_named = 8;

Traffic traffic_of(const Post& post) {
  return post.is(trait::internal) ? Traffic::collective : Traffic::point_to_point;
}

}  // namespace

std::string Ranks::where(const Post& post) const {
  // A site's address means nothing in another process.
  const Site* site = post.is(trait::remote) && job_.control.processes != nullptr ? nullptr : post.site;
  return job_.trace.where(post.is(trait::is_send) ? post.source : post.destination, site, post.line);
}

void Ranks::refuse_mismatch(const Post& send, const Post& recv) {
  if (job_.control.tolerate_faults) return;
  bool too_large = send.bytes > recv.bytes && !recv.is(trait::any_size);
  auto content = [&](const Post& post) {
    return too_large ? fmt::format("{} bytes", post.bytes) : datatype_name(post.type);
  };
  throw ProgramFault(fmt::format("{}: rank {} receives {}, but rank {} sends it {} with tag {} at {}",
                                 where(recv), recv.destination, content(recv), send.source, content(send),
                                 send.tag, where(send)));
}

void Ranks::add_needs(StuckRank& stuck, const Lane& lane) {
  for (const Post* awaited : lane.awaited) {
    const Post& post = *awaited;
    if (post.is(trait::complete)) continue;
    if (!post.is(trait::background)) {
      bool is_send = post.is(trait::is_send);
      stuck.needs.push_back(
          {is_send, traffic_of(post), is_send ? post.destination : post.source, post.tag, where(post)});
      continue;
    }
    for (const BackgroundLane& other : background_lanes_)
      if (other.request == &post) add_needs(stuck, other);
  }
}

void Ranks::add_stuck(RankState& rank, Reader& reader) {
  StuckRank& stuck = tally_.stuck.emplace_back();
  stuck.rank = rank.rank;
  stuck.action = std::max<uint64_t>(rank.actions, 1) - 1;
  if (rank.stage == RankState::Stage::ending) {
    stuck.site.call = "MPI_Finalize";
    stuck.doing = "its end";
    stuck.where = job_.trace.file_of(rank.rank);
  } else {
    Action action;
    for (uint64_t i = 0; i < rank.actions; ++i) reader.next(rank.rank, action);
    if (action.site != nullptr) stuck.site = *action.site;
    stuck.site.call = call_name(action);
    stuck.doing = describe(action, rank.rank);
    if (action.kind == Kind::collective && action.send.count > 0)
      stuck.doing += fmt::format(", {} bytes", action.send.bytes());
    stuck.where = job_.trace.where(rank.rank, action.site, action.line);
  }
  add_needs(stuck, rank);
}

void Ranks::add_unmatched(RankState& rank) {
  std::vector<Post*> sends = rank.sends_to_it.take_all();
  for (size_t i = 0; i < sends.size(); ++i) sends[i]->order = static_cast<uint32_t>(i);
  std::ranges::sort(sends, {}, [](const Post* send) { return std::pair(send->source, send->order); });
  for (Post* send : sends) {
    if (observer_ != nullptr)
      observer_->unmatched(message_of(*send).sender, true, traffic_of(*send), send->destination, send->tag);
    if (!send->is(trait::internal))
      job_.warnings.add("a message is sent and never received", where(*send), 1, rank.rank);
    else if (tally_.strays.size() < most_strays_named)
      tally_.strays.push_back(
          fmt::format("{}: rank {} made a collective call that rank {} did not make alike", where(*send),
                      send->source, send->destination));
  }
  if (observer_ == nullptr) return;
  for (Post* recv : rank.receives.take_all())
    observer_->unmatched(message_of(*recv).receiver, false, traffic_of(*recv), recv->source, recv->tag);
  auto abandon = [&](Post* post) {
    if (post != nullptr) let_go(post);
  };
  std::ranges::for_each(std::exchange(rank.numbered, {}), abandon);
  if (rank.rare_state != nullptr) rank.rare().one_sided.drain(abandon);
}

void Ranks::add_to_tally(RankState& rank) {
  Tally::Counts& counts = tally_.counts;
  const std::optional<int32_t>& chosen = job_.scenario.options.phase;
  TimeSplit split = chosen ? TimeSplit() : rank.split;
  if (rank.rare_state != nullptr) {
    mark_phase(rank, std::nullopt);
    for (const auto& [level, part] : rank.rare().phases) {
      double& longest = tally_.phases[level];
      longest = std::max(longest, part.compute + part.transfer + part.waiting);
      if (level == chosen) split = part;
    }
  }
  counts.compute.add(split.compute);
  counts.transfer.add(split.transfer);
  counts.waiting.add(split.waiting);
  counts.actions += rank.actions;
  if (rank.clock < counts.end) return;
  counts.end = rank.clock;
  counts.origin = rank.rare_state != nullptr ? rank.rare().origin : 0;
  counts.last_rank = rank.rank;
}

Tally Ranks::conclude() {
  // Ranks do not keep their actions, so those of stuck ones are read again.
  Warnings repeated;
  std::unique_ptr<Reader> reader;
  for (RankState& rank : ranks_) {
    if (rank.stage == RankState::Stage::ended) continue;
    if (reader == nullptr) reader = job_.trace.read(rank.rank, end_, repeated);
    add_stuck(rank, *reader);
  }
  for (RankState& rank : ranks_) {
    add_unmatched(rank);
    add_to_tally(rank);
  }
  return std::move(tally_);
}

}  // namespace ti::engine
