#include "scale/counts.h"

#include <algorithm>
#include <cmath>

#include "scale/levels.h"

namespace ti::scale {
namespace {

double deviation_of(const std::vector<Sample>& samples) {
  double most = 0;
  for (const Sample& sample : samples) most = std::max(most, std::abs(sample.value - 1));
  return most;
}

class CallCounts {
 public:
  explicit CallCounts(const Structure& structure) : structure_(structure), shares_(structure.sites.size()) {
    for (size_t i = 0; i < structure.recordings.size(); ++i)
      for (Rank rank = 0; rank < structure.recordings[i]->rank_count(); ++rank) {
        uint64_t rank_class = structure.class_of(structure.class_rules[0], structure.layout.grids[i], rank);
        OfRank& own = ranks_.emplace_back(OfRank{i, rank, rank_class, std::vector<double>(shares_.size())});
        for (const Call& call : structure.recordings[i]->ranks[rank].calls) ++own.calls[call.site];
      }
    std::vector<double> calls(shares_.size());
    double all_calls = 0;
    double all_compute = 1e-9;
    for (const RankCalls& own : structure.base().ranks)
      for (const Call& call : own.calls) {
        double compute = call.before.counted + call.before.timed;
        shares_[call.site] += compute;
        all_compute += compute;
        ++calls[call.site];
        ++all_calls;
      }
    for (size_t site = 0; site < shares_.size(); ++site)
      shares_[site] = (shares_[site] / all_compute + calls[site] / all_calls) / 2;
  }

  double share_of(SiteId site) const { return shares_[site]; }

  // For each turn of `list`, if there is one.
  std::vector<Sample> levels_of(SiteId site, const PeerList* list = nullptr) const {
    Levels levels;
    for (const OfRank& own : ranks_) {
      Rank turns = list != nullptr ? list->length(structure_.layout.grids[own.recording], own.rank) : 1;
      levels.add(own.recording, own.rank_class, own.calls[site] / std::max(turns, 1), 1);
    }
    return levels.samples(structure_.settings);
  }

 private:
  struct OfRank {
    size_t recording;
    Rank rank;
    uint64_t rank_class;
    std::vector<double> calls;
  };

  const Structure& structure_;
  std::vector<OfRank> ranks_;
  std::vector<double> shares_;
};

// On a square grid all axes fit alike, so the site's own come first.
std::vector<PeerList> lengths_to_try(const Structure& structure, SiteId site) {
  std::vector<Axes> axes;
  const RankCalls& root = structure.base().ranks[0];
  for (size_t i = 0; i < root.calls.size() && axes.empty(); ++i) {
    if (root.calls[i].site != site || root.legs_of(i).empty()) continue;
    axes = {axes_of(structure.offsets[0][root.first_leg_of(i)]),
            structure.families[structure.family_of_form[root.calls[i].form]].axes};
  }
  for (Axes other = structure.base_grid().all_axes(); other > 0; --other) axes.push_back(other);
  std::vector<PeerList> lengths = structure.lists;
  for (Axes along : axes)
    if (along != 0) std::ranges::copy(loop_lengths_along(along), std::back_inserter(lengths));
  return lengths;
}

bool are_alike(const std::vector<Sample>& a, const std::vector<Sample>& b) {
  constexpr double tolerance = 0.1;
  return std::ranges::all_of(a, [&](const Sample& ours) {
    return std::ranges::all_of(b, [&](const Sample& theirs) {
      return ours.setting.grid != theirs.setting.grid || ours.setting.size != theirs.setting.size ||
             std::abs(ours.value - theirs.value) <= tolerance * std::max(ours.value, theirs.value);
    });
  });
}

// A call that always ends one request of a growing loop is in such a loop too, even if no recording shows it
// grow.
void let_waits_grow(Structure& structure) {
  std::map<SiteId, std::optional<PeerList>> lists;
  for (const RankCalls& own : structure.base().ranks)
    for (size_t i = 0; i < own.calls.size(); ++i) {
      std::span<const Completion> ended = own.completions_of(i);
      if (ended.empty()) continue;
      std::optional<PeerList> list = ended.size() == 1 ? structure.growth[ended[0].site] : std::nullopt;
      if (auto [known, is_new] = lists.try_emplace(own.calls[i].site, list); !list) known->second.reset();
    }
  for (const auto& [site, list] : lists)
    if (list) structure.set_growth(site, *list);
}

bool is_irregular(const Structure& structure, SiteId site) {
  return std::ranges::any_of(std::span(structure.ends).subspan(size_t{site} * ends_of_site, ends_of_site),
                             [](const EndRule& rule) { return rule.peers == EndRule::Peers::irregular; });
}

}  // namespace

Counts compare_counts(Structure& structure) {
  constexpr double exactly = 1e-9;
  constexpr Prior prior{.noise = 0.03};
  let_waits_grow(structure);
  CallCounts counts(structure);
  std::vector<std::pair<Drift, std::vector<Sample>>> changing;
  double judged = 0;
  for (SiteId site = 0; site < structure.sites.size(); ++site) {
    if (counts.share_of(site) == 0 || is_irregular(structure, site)) continue;
    const std::optional<PeerList>& own = structure.growth[site];
    std::vector<Sample> samples = counts.levels_of(site, own ? &*own : nullptr);
    if (!own && deviation_of(samples) > exactly)
      for (const PeerList& list : lengths_to_try(structure, site)) {
        if (deviation_of(counts.levels_of(site, &list)) > exactly) continue;
        structure.set_growth(site, list);
        samples.resize(0);
        break;
      }
    // Waits follow the calls that they end, or chance.
    Kind kind = structure.sites[site].kind;
    if (kind == Kind::wait || kind == Kind::wait_key || kind == Kind::wait_all) continue;
    judged += counts.share_of(site);
    if (double deviation = deviation_of(samples); deviation > exactly)
      changing.emplace_back(Drift{site, counts.share_of(site), deviation, Law(samples, prior)}, samples);
  }
  if (changing.empty()) return {};
  std::ranges::sort(changing, std::greater(), [](const auto& entry) { return entry.first.share; });

  constexpr double nearly_all = 0.7;
  constexpr double noticeable = 0.1;
  double alike = 0;
  for (const auto& [drift, samples] : changing)
    alike += are_alike(samples, changing[0].second) ? drift.share : 0;
  if (alike > nearly_all * judged && changing[0].first.deviation > noticeable) return {changing[0].first};
  Counts result;
  for (auto& [drift, samples] : changing) {
    drift.share /= judged;
    // Programs leave out calls on the shortest axes, so a count that has settled is taken as it is.
    if (samples.size() < 3 || std::abs(samples[samples.size() - 2].value - 1) > exactly)
      result.drifts.push_back(drift);
  }
  std::ranges::sort(result.drifts, std::greater(),
                    [](const Drift& drift) { return drift.share * drift.deviation; });
  return result;
}

}  // namespace ti::scale
