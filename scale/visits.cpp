// A *burst* is a run of calls whose sites are all in growing loops. The loops within it get more turns or
// fewer, and then the requests are numbered anew.
#include "scale/visits.h"

#include <algorithm>
#include <deque>
#include <queue>

namespace ti::scale {
namespace {

class Stretcher {
 public:
  Stretcher(const Structure& structure, Rank donor, const std::vector<Rank>& turns)
      : own_(structure.base().ranks[donor]), wanted_(turns) {
    for (SiteId site = 0; site < turns.size(); ++site)
      recorded_.push_back(structure.turns_of(site, structure.base_grid(), donor));
    for (size_t i = 0; i < own_.calls.size(); ++i) {
      uint64_t& hash = hashes_.emplace_back(add_to_hash(0, own_.calls[i].site));
      if (!own_.legs_of(i).empty())
        for (Rank step : structure.offsets[donor][own_.first_leg_of(i)]) hash = add_to_hash(hash, step);
    }
  }

  Visits run() {
    for (size_t first = 0, end = 0; first < own_.calls.size(); first = end) {
      bool is_burst = changes(own_.calls[first].site);
      while (end < own_.calls.size() && changes(own_.calls[end].site) == is_burst) ++end;
      is_burst ? stretch(first, end) : copy(first, end);
    }
    number_turns();
    return std::move(visits_);
  }

 private:
  bool changes(SiteId site) const { return recorded_[site] != wanted_[site] && recorded_[site] > 0; }

  void copy(size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) visits_.order.push_back({static_cast<uint32_t>(i)});
  }

  std::vector<Loop> loops_in(size_t first, size_t length) const {
    return find_loops(std::span(hashes_).subspan(first, length));
  }

  // A wait has only been matched with a length, which on a square grid may be the wrong one.
  SiteId leading_site(size_t first, size_t length) const {
    for (size_t i = first; i < first + length; ++i)
      if (!own_.legs_of(i).empty()) return own_.calls[i].site;
    return own_.calls[first].site;
  }

  // As a step that consists of growing loops and nothing else.
  bool holds_growing_loops(size_t first, size_t length) const {
    uint64_t covered = 0;
    for (const Loop& inner : loops_in(first, length))
      if (static_cast<Rank>(inner.turns) + 1 >= recorded_[leading_site(first + inner.first, inner.length)])
        covered += inner.end() - inner.first;
    return 4 * covered > 3 * length;
  }

  void stretch(size_t first, size_t end) {
    size_t next = first;
    for (const Loop& loop : loops_in(first, end - first)) {
      size_t start = first + loop.first;
      copy(next, start);
      next = first + loop.end();
      if (holds_growing_loops(start, loop.length))
        for (size_t turn = start; turn < next; turn += loop.length) stretch(turn, turn + loop.length);
      else
        resize(start, loop);
    }
    copy(next, end);
  }

  void resize(size_t start, const Loop& loop) {
    SiteId site = leading_site(start, loop.length);
    int64_t had = recorded_[site];
    int64_t wanted = wanted_[site];
    auto turns = static_cast<int64_t>(loop.turns);
    // The same loop may have run several times on end.
    int64_t old_size = turns % had == 0 && had > 1 ? had : turns;
    bool is_in_proportion = std::abs(old_size - had) > 1 && old_size * wanted % had == 0;
    int64_t new_size =
        is_in_proportion ? old_size * wanted / had : old_size + (wanted - had) * ((old_size + had / 2) / had);
    for (int64_t group = 0; group < turns; group += old_size)
      for (int64_t turn = 0; turn < new_size; ++turn) {
        // The first turn has the compute that came before the loop.
        int64_t source = turn == 0              ? 0
                         : turn == new_size - 1 ? old_size - 1
                                                : 1 + (turn - 1) % (old_size - 1);
        size_t from = start + (group + source) * loop.length;
        copy(from, from + loop.length);
      }
  }

  void number_turns() {
    std::vector<int64_t> before(wanted_.size());
    std::vector<int64_t> after(wanted_.size());
    for (size_t i = 0; i < own_.calls.size(); ++i)
      before[own_.calls[i].site] += own_.legs_of(i).empty() ? 0 : 1;
    for (Visit& visit : visits_.order) {
      SiteId site = own_.calls[visit.call].site;
      visit.turn = static_cast<uint32_t>(after[site]++ % std::max(wanted_[site], 1));
    }
    for (SiteId site = 0; site < wanted_.size(); ++site)
      if (changes(site) && before[site] > 0 && after[site] * recorded_[site] != before[site] * wanted_[site])
        visits_.unfitted.push_back(site);
  }

  const RankCalls& own_;
  const std::vector<Rank>& wanted_;
  std::vector<Rank> recorded_;
  std::vector<uint64_t> hashes_;
  Visits visits_;
};

void number_requests(const Structure& structure, const RankCalls& own, Visits& visits) {
  std::vector<std::deque<int32_t>> pending(structure.sites.size());
  std::priority_queue<int32_t, std::vector<int32_t>, std::greater<>> unused;
  int32_t numbers = 0;
  std::map<std::vector<int32_t>, uint32_t> lists = {{{}, 0}};
  std::vector<int32_t> ended;
  for (Visit& visit : visits.order) {
    const Call& call = own.calls[visit.call];
    if (posts_request(structure.base().forms[call.form])) {
      if (unused.empty()) unused.push(numbers++);
      pending[call.site].push_back(visit.request = unused.top());
      unused.pop();
    }
    ended.clear();
    for (const Completion& completion : own.completions_of(visit.call)) {
      std::deque<int32_t>& of_site = pending[completion.site];
      if (of_site.empty()) continue;
      bool takes_all =
          completion.is_last && structure.growth[completion.site] && !structure.growth[call.site];
      auto first =
          of_site.begin() + (takes_all ? 0 : std::min<ptrdiff_t>(completion.age, std::ssize(of_site) - 1));
      auto end = takes_all ? of_site.end() : first + 1;
      ended.insert(ended.end(), first, end);
      of_site.erase(first, end);
    }
    if (ended.empty()) continue;
    for (int32_t number : ended) unused.push(number);
    auto [list, is_new] = lists.try_emplace(ended, lists.size());
    if (is_new) visits.completed.push_back({.requests = ended});
    visit.completed = list->second;
  }
}

}  // namespace

Visits visits_for(const Structure& structure, Rank donor, const std::vector<Rank>& turns) {
  Visits visits = Stretcher(structure, donor, turns).run();
  number_requests(structure, structure.base().ranks[donor], visits);
  return visits;
}

}  // namespace ti::scale
