#include "replay/engine/repeats.h"

#include <algorithm>
#include <ranges>

namespace ti::engine {

void Passage::merge(const Passage& other) {
  ranks += other.ranks;
  if (other.ranks != 0) cut = other.cut;
  shortest = std::min(shortest, other.shortest);
  longest = std::max(longest, other.longest);
  last_entry = std::max(last_entry, other.last_entry);
  first_trial = std::min(first_trial, other.first_trial);
  last_sample_end = std::max(last_sample_end, other.last_sample_end);
  first_exit = std::min(first_exit, other.first_exit);
  outlasted |= other.outlasted;
  trials.add(other.trials);
  samples.add(other.samples);
}

// Ranks whose paces differ at all drift apart, and may then meet on the links in another way. So a short
// window has to repeat all but exactly, unless a collective holds them together. A long one has met many
// such ways, and only has to hold the bound.
bool Passage::is_steady(Repeated what, Rank all_ranks) const {
  constexpr double long_window = 32;
  double bound = what == Repeated::steps ? 0.005 : 0.02;
  double proof = std::clamp(static_cast<double>(cut.window) / long_window, cut.ranks_meet ? 0.5 : 0, 1.0);
  if (ranks != all_ranks || outlasted || last_entry > first_trial || last_sample_end > first_exit)
    return false;
  if (longest - shortest <= longest * bound / 3 * proof * proof) return true;
  // In a collective, ranks gain and lose a few rounds on each other for good. The true pace lies between
  // their mean, which what they share sets, and the slowest.
  double mean = samples.seconds() / ranks;
  return what == Repeated::rounds &&
         std::abs(trials.seconds() / ranks - mean) <= mean * bound / 6 * proof * proof &&
         longest - mean <= mean * bound * 2 / 3 && mean - shortest <= mean * bound;
}

Repeats::Repeats(const Cuts& cuts, Rank first, Rank end, Rank ranks, Observer* observer)
    : cuts_(cuts), first_(first), end_(end), ranks_(ranks), observer_(observer) {}

Repeats::State& Repeats::state_of(Rank rank) {
  if (states_.empty()) states_.resize(end_ - first_);
  return states_[rank - first_];
}

void Repeats::before_action(RankState& rank) {
  const std::vector<StepMark>& marks = cuts_.steps[rank.rank];
  for (size_t& next = state_of(rank.rank).next_step_mark;
       next < marks.size() && marks[next].action == rank.actions; ++next)
    pass(rank, Repeated::steps, marks[next].mark, marks[next].cut);
}

void Repeats::pass(RankState& rank, Repeated what, LoopCut::Mark mark, const CutFacts& cut) {
  State& state = state_of(rank.rank);
  state.skipped += (rank.weight - 1) * (rank.clock - std::exchange(state.skipped_until, rank.clock));
  Watch& watch = state.watches[static_cast<size_t>(what)];
  watch.clock[mark] = rank.clock;
  watch.time[mark] = rank.clock + state.skipped;
  if (mark == LoopCut::sample) {
    rank.weight *= static_cast<double>(1 + cut.copies);
    if (observer_ != nullptr) observer_->sample_began(rank.rank, cut.copies, rank.clock);
  }
  if (mark == LoopCut::sample_end) {
    if (observer_ != nullptr) observer_->sample_ended(rank.rank, cut.copies, rank.clock);
    rank.weight /= static_cast<double>(1 + cut.copies);
    state.spans.push_back({watch.clock[LoopCut::trial], rank.clock, what, watch.passed});
    std::vector<Passage>& passages = passages_[static_cast<size_t>(what)];
    if (passages.size() == watch.passed) passages.emplace_back();
  }
  if (mark == LoopCut::exit) leave(rank.rank, what, cut);
}

void Repeats::leave(Rank rank, Repeated what, const CutFacts& cut) {
  Watch& watch = state_of(rank).watches[static_cast<size_t>(what)];
  double trial = watch.time[LoopCut::sample] - watch.time[LoopCut::trial];
  double sample =
      (watch.time[LoopCut::sample_end] - watch.time[LoopCut::sample]) / static_cast<double>(1 + cut.copies);
  Passage& passage = passages_[static_cast<size_t>(what)][watch.passed++];
  passage.merge({1, cut, std::min(trial, sample), std::max(trial, sample), watch.clock[LoopCut::entry],
                 watch.clock[LoopCut::trial], watch.clock[LoopCut::sample_end], watch.clock[LoopCut::exit]});
  passage.trials.add(trial);
  passage.samples.add(sample);
  if (cuts_.stops_if_unsteady && passage.ranks == ranks_ && !passage.is_steady(what, ranks_))
    throw Unsteady{what};
}

void Repeats::note_transfer(Rank rank, double begin, double end) {
  for (const Span& span : std::views::reverse(states_[rank - first_].spans)) {
    if (span.end <= begin) break;
    if (begin < span.begin && span.end < end)
      passages_[static_cast<size_t>(span.what)][span.cut].outlasted = true;
  }
}

}  // namespace ti::engine
