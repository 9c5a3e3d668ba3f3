// One recording in memory, in the terms that scaling needs: calls, whom they address, and what they wait for.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "scale/grid.h"
#include "trace/trace.h"

namespace ti::scale {

using SiteId = uint32_t;

// The call sites of all recordings. Sites are the same if their places are, in whichever folder.
class Sites {
 public:
  struct Entry {
    const Site* site = nullptr;
    std::string name;  // Until name_all(), the call's alone.
    Kind kind = Kind::init;
    bool is_sparse = false;  // An MPI_Alltoallv that has data for a few neighbours only.
  };

  SiteId id_of(const Action& action, Rank ranks);
  // Once all recordings are loaded, since a name tells a site from the others.
  void name_all();
  // "MPI_Send at solver.c:88 (via comm.c:9)"
  std::string name_of(const Action& action) const;
  Entry& operator[](SiteId id) { return entries_[id]; }
  const Entry& operator[](SiteId id) const { return entries_[id]; }
  SiteId size() const { return static_cast<SiteId>(entries_.size()); }

  Definitions definitions;

 private:
  std::vector<Entry> entries_;
  std::map<Site, std::string> names_;
  std::map<std::pair<Site, uint32_t>, SiteId> by_place_;
  std::map<std::pair<const Site*, uint32_t>, SiteId> by_address_;
};

enum class Role : uint8_t {
  send,
  receive,
  member,  // Of a collective. The peer is its root, and the bytes are those for one peer.
};

// A site's legs of one role.
using EndId = uint32_t;
inline constexpr EndId ends_of_site = 3;
inline EndId end_of(SiteId site, Role role) { return site * ends_of_site + static_cast<EndId>(role); }
inline SiteId site_of(EndId end) { return end / ends_of_site; }
inline Role role_of(EndId end) { return static_cast<Role>(end % ends_of_site); }

// A call's dealings with one peer.
struct Leg {
  static constexpr uint32_t alone = UINT32_MAX;

  EndId end = 0;
  Rank peer = proc_null;  // In the world.
  int32_t tag = 0;
  uint32_t partner = alone;  // Among the peer's legs; or for a member, among those of the first member.
  double bytes = 0;
  uint32_t unit = 1;  // The bytes stay a multiple of this.
  bool is_wildcard = false;
  bool is_paired = false;  // It is one end of a message, unlike a probe or a put.

  Role role() const { return role_of(end); }
};

// A request that a call ends, told without its number.
struct Completion {
  SiteId site = 0;
  uint32_t age = 0;      // The older ones of that site that are pending.
  bool is_last = false;  // The call leaves none of that site.
};

// What a rank does between two calls.
struct Effort {
  double counted = 0;  // In the trace's unit: the time that `work` took, or flops.
  double timed = 0;
  double work = 0;
  double sleep = 0;
};

struct Call {
  SiteId site = 0;
  uint32_t form = 0;
  uint32_t legs_end = 0;
  uint32_t completions_end = 0;
  Effort before;
  const Site* work_site = nullptr;  // Where that is done, if known.
};

struct RankCalls {
  std::vector<Call> calls;
  std::vector<Leg> legs;
  std::vector<Completion> completions;
  std::vector<const Communicator*> communicators;  // In the order of their first use.

  uint32_t first_leg_of(size_t call) const { return call == 0 ? 0 : calls[call - 1].legs_end; }
  std::span<const Leg> legs_of(size_t call) const {
    return {legs.data() + first_leg_of(call), legs.data() + calls[call].legs_end};
  }
  std::span<const Completion> completions_of(size_t call) const {
    return {completions.data() + (call == 0 ? 0 : calls[call - 1].completions_end),
            completions.data() + calls[call].completions_end};
  }
};

struct Recording {
  std::string name;
  std::unique_ptr<Trace> trace;
  double size = 1;  // Of the problem, as the user labelled it.

  std::vector<RankCalls> ranks;
  std::vector<Action> forms;  // Calls without what their legs and completions say.
  std::optional<Grid> cartesian;
  Axes cartesian_periods = 0;

  Rank rank_count() const { return trace->info().ranks; }
  // The leg at the other end of a message, or the first member's. Null if there is none.
  const Leg* partner_of(const Leg& leg, const Action& form) const;
};

bool posts_request(const Action& action);

// To be called with the largest recording, before any is loaded.
void find_sparse_sites(const Trace& trace, Sites& sites);
// Fills in what follows `size`. Polls that found nothing are left out.
void load(Recording& recording, Sites& sites, Warnings& warnings);

}  // namespace ti::scale
