// What the state that a part ends in adds to the result, and what to say of messages that do not fit.

#include <fmt/core.h>

#include "replay/engine/part.h"
#include "support/error.h"
#include "support/memory.h"
#include "support/units.h"

namespace ti::engine {
namespace {

std::string where(const Part& part, const Post& post) {
  return part.job.trace.where(post.is(trait::is_send) ? post.source : post.destination, post.site, post.line);
}

void add_needs(const Part& part, StuckRank& stuck, const Lane& lane) {
  for (const Post* post : lane.awaited) {
    if (post->is(trait::complete)) continue;
    if (!post->is(trait::background)) {
      bool is_send = post->is(trait::is_send);
      stuck.needs.push_back({is_send, traffic_of(*post), is_send ? post->destination : post->source,
                             post->tag, where(part, *post)});
      continue;
    }
    for (const BackgroundLane& other : part.lanes.background())
      if (other.request == post) add_needs(part, stuck, other);
  }
}

// Ranks do not keep their actions, so `reader` reads this one's again.
StuckRank describe_stuck(const Part& part, const RankState& rank, Reader& reader) {
  StuckRank stuck{.rank = rank.rank, .doing = "its end", .where = part.job.trace.file_of(rank.rank)};
  add_needs(part, stuck, rank);
  if (rank.stage == RankState::Stage::ending) return stuck;
  Action action;
  for (uint64_t i = 0; i < rank.actions; ++i) reader.next(rank.rank, action);
  stuck.doing = describe(action, rank.rank);
  if (action.kind == Kind::collective && action.send.count > 0)
    stuck.doing += fmt::format(", {} bytes", action.send.bytes());
  stuck.where = part.job.trace.where(rank.rank, action.site, action.line);
  stuck.names_its_need = action.kind == Kind::send || action.kind == Kind::recv || action.kind == Kind::probe;
  bool needs_any = action.has(flag::unfinished) && action.has(flag::timing_dependent);
  stuck.might_return = needs_any && rank.outstanding < rank.awaited.size();
  return stuck;
}

void add_unmatched(Part& part, RankState& rank, bool complete) {
  std::vector<Post*> sends = rank.sends_to_it.take_all();
  // A sender's messages are in order, but that between senders depends on how the ranks are split.
  for (size_t i = 0; i < sends.size(); ++i) sends[i]->order = static_cast<uint32_t>(i);
  std::ranges::sort(sends, {}, [](const Post* send) { return std::pair(send->source, send->order); });
  for (Post* send : sends) {
    if (!send->is(trait::internal) && (complete || rank.finalized))
      part.job.warnings.add("a message is sent and never received", where(part, *send), 1, rank.rank);
    if (send->is(trait::internal) && part.tally.strays.size() < Tally::most_strays)
      part.tally.strays.push_back(
          fmt::format("{}: rank {} made a collective call that rank {} did not make alike",
                      where(part, *send), send->source, send->destination));
  }
}

// An observer also hears of what the rank never waited for.
void report_leftovers(Part& part, RankState& rank) {
  auto abandon = [&](Post* post) { part.posts.let_go(post); };
  rank.requests.take({Which::all}, abandon);
  rank.requests.take_from_all_windows(abandon);
  std::ranges::for_each(rank.awaited, abandon);
  if (rank.stage != RankState::Stage::ended) part.reporter->action_ended(rank);
}

void add_times(Tally& tally, RankState& rank, double skipped, std::optional<int32_t> chosen_phase) {
  TimeSplit split = chosen_phase ? TimeSplit() : rank.split;
  if (rank.rare_state != nullptr) {
    mark_phase(rank, std::nullopt);
    for (const auto& [level, part] : rank.rare().phases) {
      double& longest = tally.phases[level];
      longest = std::max(longest, part.compute + part.transfer + part.waiting);
      if (level == chosen_phase) split = part;
    }
  }
  Tally::Counts& counts = tally.counts;
  counts.compute.add(split.compute);
  counts.transfer.add(split.transfer);
  counts.waiting.add(split.waiting);
  counts.actions += rank.actions;
  if (rank.clock + skipped < counts.end) return;
  counts.end = rank.clock + skipped;
  counts.origin = rank.rare_state != nullptr ? rank.rare().origin : 0;
  counts.last_rank = rank.rank;
}

}  // namespace

void refuse_mismatch(const Part& part, const Post& send, const Post& recv) {
  bool too_large = send.bytes > recv.bytes && !recv.is(trait::any_size);
  auto content = [&](const Post& post) {
    return too_large ? fmt::format("{} bytes", post.bytes) : datatype_name(post.type);
  };
  throw ProgramFault(fmt::format("{}: rank {} receives {}, but rank {} sends it {} with tag {} at {}",
                                 where(part, recv), recv.destination, content(recv), send.source,
                                 content(send), send.tag, where(part, send)));
}

void refuse_if_too_dense(const Part& part, const Lane& lane, Rank ranks, size_t groups) {
  constexpr double bytes_for_a_pair = 2 * sizeof(Post);
  const ProcessGroup* processes = part.job.control.processes;
  double needed = bytes_for_a_pair * static_cast<double>(groups * groups) /
                  (processes != nullptr ? processes->size() : 1);
  if (needed <= memory_limit()) return;
  throw InputError(fmt::format(
      "{}: this collective posts all messages between its {} ranks at once, and replaying that needs over {} "
      "of memory, where {} are allowed. Choose an algorithm that works in rounds, such as --algorithm "
      "alltoall:pairwise{}",
      part.job.trace.where(lane.rank, lane.site, lane.line), ranks, format_bytes(needed),
      format_bytes(memory_limit()),
      part.job.cuts.merged != semantics::Merged::none
          ? ", or more ranks on a node"
          : ". A plain 'ti replay' with the flow model merges the messages between two nodes"));
}

Tally conclude(Part& part) {
  const Job& job = part.job;
  bool complete = is_complete(job.trace.info(), job.warnings);
  Warnings repeated;
  std::unique_ptr<Reader> reader;
  for (RankState& rank : part.lanes.ranks()) {
    if (!complete && !rank.finalized && rank.stage != RankState::Stage::running) {
      part.tally.cut_off.push_back(rank.rank);
    } else if (rank.stage != RankState::Stage::ended) {
      if (reader == nullptr) reader = job.trace.read(rank.rank, part.lanes.end(), repeated);
      part.tally.stuck.push_back(describe_stuck(part, rank, *reader));
    }
  }
  for (RankState& rank : part.lanes.ranks()) {
    add_unmatched(part, rank, complete);
    if (part.reporter != nullptr) report_leftovers(part, rank);
    add_times(part.tally, rank, part.repeats.skipped_time(rank.rank), job.scenario.options.phase);
  }
  part.tally.passages = part.repeats.take();
  return std::move(part.tally);
}

}  // namespace ti::engine
