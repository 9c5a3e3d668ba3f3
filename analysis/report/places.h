// The source lines that a report speaks of.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "trace/action.h"
#include "trace/named_site.h"

namespace ti::report {

using PlaceId = uint32_t;

// Where a trace has no locations, all calls of one function are one place.
using Place = NamedSite;

class Places {
 public:
  // For what a rank does after its last call.
  static constexpr PlaceId program_end = 0;
  static constexpr PlaceId unknown_work = 0;

  Places() : places_{{.call = "the end"}} {}

  // `call` is call_name()'s.
  PlaceId find(const Site* site, std::string_view call) {
    uint64_t key = reinterpret_cast<uintptr_t>(site) + 31 * reinterpret_cast<uintptr_t>(call.data());
    Recent& recent = recent_[(key * 0x9e3779b97f4a7c15) >> (64 - recent_bits)];
    if (recent.site != site || recent.call != call.data()) recent = {site, call.data(), look_up(site, call)};
    return recent.place;
  }
  // Where compute does most of its work. Samples say nothing of the time in code that is not counted.
  PlaceId find_work(const Action& action) {
    bool is_known = action.site != nullptr && action.uncounted <= action.amount / 2;
    return is_known ? find(action.site, call_name(action)) : unknown_work;
  }
  // Once all have been found.
  void conclude() { choose_leads(places_); }

  const Place& operator[](PlaceId id) const { return places_[id]; }
  const std::vector<Place>& all() const { return places_; }
  size_t size() const { return places_.size(); }

 private:
  static constexpr int recent_bits = 12;
  struct Recent {
    const Site* site = nullptr;
    const char* call = nullptr;
    PlaceId place = 0;
  };

  PlaceId look_up(const Site* site, std::string_view call);

  std::vector<Place> places_;
  std::map<std::pair<const Site*, std::string_view>, PlaceId> by_site_;
  std::map<std::tuple<uint32_t, std::string_view, std::string_view, std::vector<Frame>>, PlaceId> by_line_;
  std::vector<Recent> recent_ = std::vector<Recent>(1 << recent_bits);
};

// Sums compute by where it does its work.
class WorkShares {
 public:
  void add(PlaceId work, double seconds) {
    total_ += seconds;
    if (work != Places::unknown_work) known_[work] += seconds;
  }
  double total() const { return total_; }
  // The one with over half of it, or else unknown_work.
  PlaceId most() const {
    for (auto [work, seconds] : known_)
      if (seconds > total_ / 2) return work;
    return Places::unknown_work;
  }

 private:
  double total_ = 0;
  std::map<PlaceId, double> known_;
};

// The element for `index`, in a table that grows on demand.
template <class T>
T& grown(std::vector<T>& table, size_t index) {
  if (index >= table.size()) table.resize(index + 1);
  return table[index];
}

}  // namespace ti::report
