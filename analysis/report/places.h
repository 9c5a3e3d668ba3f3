// The source lines that a report speaks of.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "trace/definitions.h"

namespace ti::report {

using PlaceId = uint32_t;

// An MPI call in the source. Where a trace has no locations, all calls of one function are one place.
struct Place {
  std::string call;
  std::string file;
  uint64_t line = 0;
  std::string function;

  // "solver.c:88", without the folders; empty if unknown.
  std::string location() const;
  // "MPI_Recv at solver.c:88"
  std::string describe() const;
  // The same for a sentence, where "in forward_comm" reads better than "at liblammps.so+0x2b0bf4".
  std::string brief() const;
};

class Places {
 public:
  // For what a rank does after its last call.
  static constexpr PlaceId program_end = 0;

  Places() : places_{{.call = "the end"}} {}

  // `call` is call_name()'s.
  PlaceId find(const Site* site, std::string_view call) {
    uint64_t key = reinterpret_cast<uintptr_t>(site) + 31 * reinterpret_cast<uintptr_t>(call.data());
    Recent& recent = recent_[(key * 0x9e3779b97f4a7c15) >> (64 - recent_bits)];
    if (recent.site != site || recent.call != call.data()) recent = {site, call.data(), look_up(site, call)};
    return recent.place;
  }

  const Place& operator[](PlaceId id) const { return places_[id]; }
  const std::vector<Place>& all() const { return places_; }
  size_t size() const { return places_.size(); }

 private:
  static constexpr int recent_bits = 10;
  struct Recent {
    const Site* site = nullptr;
    const char* call = nullptr;
    PlaceId place = 0;
  };

  PlaceId look_up(const Site* site, std::string_view call);

  std::vector<Place> places_;
  std::map<std::tuple<uint32_t, std::string_view, std::string_view>, PlaceId> by_line_;
  std::vector<Recent> recent_ = std::vector<Recent>(1 << recent_bits);
};

// The element for `index`, in a table that grows on demand.
template <class T>
T& grown(std::vector<T>& table, size_t index) {
  if (index >= table.size()) table.resize(index + 1);
  return table[index];
}

}  // namespace ti::report
