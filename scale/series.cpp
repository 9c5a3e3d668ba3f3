#include "scale/series.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "support/error.h"

namespace ti::scale {
namespace {

std::set<SiteId> sites_in(const Recording& recording, const Sites& sites) {
  std::set<SiteId> used;
  for (const RankCalls& own : recording.ranks)
    for (size_t i = 0; i < own.calls.size(); ++i)
      if (Kind kind = sites[own.calls[i].site].kind; kind != Kind::init && kind != Kind::finalize)
        used.insert(own.calls[i].site);
  return used;
}

}  // namespace

Series::Series(std::vector<Recording> unloaded, Warnings& warnings) : recordings_(std::move(unloaded)) {
  auto setting_of = [](const Recording& recording) {
    return std::pair(recording.rank_count(), recording.size);
  };
  std::ranges::sort(recordings_, {}, setting_of);
  if (auto twin = std::ranges::adjacent_find(recordings_, {}, setting_of); twin != recordings_.end())
    throw InputError(
        fmt::format("{} and {} both have {} ranks; record another number of ranks, or label different "
                    "problem sizes with --sizes",
                    twin->name, std::next(twin)->name, twin->rank_count()));
  find_sparse_sites(*recordings_.back().trace, sites_);
  for (Recording& recording : recordings_) {
    load(recording, sites_, warnings);
    if (!is_complete(recording.trace->info(), warnings))
      throw InputError(recording.name, 0, "the run did not finish; record it again, up to MPI_Finalize");
  }
  sites_.name_all();
  refuse_strangers();
}

void Series::refuse_strangers() const {
  const Recording& largest = recordings_.back();
  std::set<SiteId> ours = sites_in(largest, sites_);
  for (const Recording& other : recordings_) {
    const TraceInfo& a = largest.trace->info();
    const TraceInfo& b = other.trace->info();
    if (a.compute_unit != b.compute_unit || a.counted_work != b.counted_work)
      throw InputError(fmt::format("{} and {} measure compute in different ways; record one build in one way",
                                   other.name, largest.name));
    // With few ranks, a program leaves out calls. It seldom has many of its own.
    std::set<SiteId> theirs = sites_in(other, sites_);
    auto shared = std::ranges::count_if(theirs, [&](SiteId site) { return ours.contains(site); });
    if (2 * shared > std::ssize(theirs) || theirs.empty() || (other.rank_count() == 1 && shared > 0))
      continue;
    SiteId stranger = *std::ranges::find_if(theirs, [&](SiteId site) { return !ours.contains(site); });
    throw InputError(
        fmt::format("{} and {} are not recordings of the same program and input: only the first calls {}. "
                    "Record the program of {} again on {} ranks",
                    other.name, largest.name, sites_[stranger].name, largest.name, other.rank_count()));
  }
}

std::vector<const Recording*> Series::recordings() const {
  std::vector<const Recording*> all;
  for (const Recording& recording : recordings_) all.push_back(&recording);
  return all;
}

}  // namespace ti::scale
