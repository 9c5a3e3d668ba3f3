// Weighted max-min sharing of links, kept up to date as flows come and go.
//
// A flow's *level* is its share times its penalty. Each flow either runs at its own ceiling, or is *owned*
// by one full link, whose flows all have that link's level. Four things make this fast and leave it exact.
//
// 1. A flow that fits at its ceiling changes nothing else, when it comes or when it goes.
//
// 2. Otherwise only a region is solved again: the flows of the links concerned, and from there the flows
//    that each full link on their way owns. All other flows keep their levels. If the result gives a link a
//    lower level than one of those has, that flow joins the region and the solve is repeated.
//    Changes of one instant that lie far apart are solved one by one, and dense traffic as a whole.
//
// 3. A link times the flows that it owns on a clock of its own, which runs at its level. So a new level
//    moves one event, not one for each flow.
//
// 4. A link with many flows, such as a backbone or the root of a gather, *pools* those whose other links have
//    room to spare. It knows them only by their total weight, and they reserve twice their share on their
//    other links. Until that runs out, a solve does not visit them.
//
// One shortcut is not exact. In dense traffic with uneven sizes, each flow ends at an instant of its own, and
// each end would solve all the others again. There, a flow's share may lie idle after it has ended, for at
// most `idle_share` of the time that the flow took, so that one solve serves many ends. The result is the
// exact one for flows that hold their links that much longer.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "platform/platform.h"
#include "replay/engine/prefetch.h"
#include "replay/engine/small_vector.h"
#include "replay/engine/time_heap.h"

namespace ti::flow {

using engine::absent;
using engine::never;
using engine::TimeHeap;

using FlowId = uint32_t;

// The link carries this times the flow's level: its load on the link over its penalty.
struct LinkWeight {
  LinkId link;
  double weight;
};

struct Demand {
  std::vector<LinkWeight> weights;  // No link twice.
  double cap_level = never;         // The flow's own cap times its penalty.
  double ceiling = never;           // Its level if nothing else ran.
};

class Sharing {
 public:
  Sharing(std::span<const Link> links, double bandwidth_scale, double idle_share = 0);

  // A flow that ends when its level, summed over time, reaches `work`.
  FlowId create(const Demand& demand, double work);
  void activate(std::span<const FlowId> flows);

  // Of a flow that is not yet active.
  double work_of(FlowId flow) const { return flows_[flow].work; }
  double level_of_fullest_link(FlowId flow);  // Or never, if none is full.
  void discard(FlowId flow) { unused_flows_.push_back(flow); }
  // After its end the flow keeps its share, and must at once be given more work, which may be endless.
  void keep_after_end(FlowId flow) { flows_[flow].is_kept = true; }
  void extend(FlowId flow, double work, double now);
  // Of one that has been through a solve.
  double level_of(FlowId flow) const {
    Slot owner = flows_[flow].owner;
    return owner == at_ceiling ? flows_[flow].ceiling : links_[owner].level;
  }
  // Forgets it, and returns the work that it has left.
  double withdraw(FlowId flow, double now);

  // Appends the flows that end before `horizon`, and forgets them.
  void finish(double horizon, std::vector<FlowId>& finished);
  // Must follow any activate() or finish() before time moves on.
  void solve(double now) {
    if (!arrivals_.empty() || (!to_open_.empty() && (solve_due_ == never || solve_due_ <= now)))
      solve_region(now);
    for (FlowId flow : fitting_)
      if (flows_[flow].owner == absent) time_at_ceiling(flow, now);
    fitting_.clear();
  }
  double next_end() const { return events_.earliest(); }
  // When a solve that was put off has to come, or never.
  double solve_due() const { return solve_due_; }

 private:
  // Indexes links_, which holds only the links that were ever used.
  using Slot = uint32_t;
  using Ids = engine::SmallVector<uint32_t, 2>;  // Of flows or of slots.
  static constexpr Slot at_ceiling = absent - 1;
  static constexpr uint32_t link_event = 1U << 31;

  enum class State : uint8_t { held, pooled, unfixed, fixed };

  struct Use {
    Slot link;
    uint32_t position;  // In the link's flows.
    double weight;
  };

  // Indexes all flows' uses. Its high bits are the flow.
  using UseId = uint32_t;
  struct alignas(64) UseLine {
    Use uses[4];
  };

  struct alignas(64) Flow {
    double level;  // If pooled, the level that it reserves.
    double ceiling;
    double work;  // Level times seconds; up to date only while nothing times the flow.
    double cap_level;
    double began;  // When it first had a level.
    Slot owner;
    Slot next_owner;
    uint32_t timer;  // Its index in the owner's ends, or in events_.
    uint32_t use_count;
    State state;
    bool is_kept;
  };

  // A flow that fits needs the first two cache lines, a solve the third too, and a full link all five.
  struct alignas(64) LinkState {
    double load = 0;  // Without its pooled flows, and during a solve without the region's.
    double region_weight = 0;
    double room = 0;
    double demand = 0;
    double level = never;
    double capacity = 0;
    uint32_t unfixed = 0;
    uint32_t region_flows = 0;
    uint16_t solved_at = 0;  // An instant_.
    bool touched = false;
    bool seed = false;  // It has changed, and waits for its solve.
    bool opened = false;
    bool open_all = false;
    bool fatpipe = false;
    // A FATPIPE link is only a cap, unless it has flows that it would hold to another flow's level.
    bool binding = false;

    engine::SmallVector<UseId, 10> flows;  // But for those that it pools.
    uint32_t pooled = 0;
    uint32_t timer = absent;

    double next_level = never;
    double pool_weight = 0;
    double pool_limit = never;  // The least level that its pooled flows reserve.
    uint8_t pooling_pause = 0;  // Solves to let pass before it tries to pool flows again.
    // Of a FATPIPE link, since it was last idle.
    double lowest_filling = never;
    double highest_ceiling = 0;
    double clock = 0;
    double clock_time = 0;

    TimeHeap<FlowId> ends;  // Of the flows that it owns, by its clock.
  };
  static_assert(sizeof(LinkState) == 320);

  FlowId flow_of(UseId use) const { return use >> use_bits_; }
  Use& use_at(UseId use) { return reinterpret_cast<Use*>(uses_.data())[use]; }
  std::span<Use> uses_of(FlowId flow) { return {&use_at(flow << use_bits_), flows_[flow].use_count}; }
  Slot slot_of(LinkId link) { return slots_[link] != absent ? slots_[link] : add_slot(link); }
  [[gnu::noinline]] Slot add_slot(LinkId link);
  [[gnu::noinline]] void widen();
  void leave(LinkState& link, const Use& use) {
    uint32_t position = use.position;
    UseId moved = link.flows.pop_back();
    link.flows[position] = moved;
    use_at(moved).position = position;
  }
  bool note_fatpipe(const Flow& flow, const Use& use);
  bool worth_prefetching() const { return links_.size() > 2048; }
  void prefetch_flow(FlowId flow) {
    engine::prefetch(&flows_[flow]);
    engine::prefetch(&use_at(flow << use_bits_));
  }
  void prefetch_links(FlowId flow) {
    for (const Use& use : uses_of(flow)) engine::prefetch<sizeof(LinkState)>(&links_[use.link]);
  }
  void prefetch_next_events();
  template <class Work>
  void with_prefetching(std::span<const FlowId> flows, Work work);
  void add(FlowId flow);
  void make_room_for(FlowId flow);
  void remove(FlowId flow);
  TI_INLINE void request_open(Slot slot, bool all) {
    LinkState& link = links_[slot];
    link.open_all |= all;
    if (!std::exchange(link.opened, true)) to_open_.push_back(slot);
  }

  // In sharing_solve.cpp.
  void solve_region(double now);
  void solve_separately(double now);
  void free_all();
  void solve_open(double now);
  void grow_region();
  void double_region();
  void touch(Slot link);
  void set_free(FlowId flow);
  void add_to_region(FlowId flow);
  void unpool(FlowId flow);
  void fill();
  void fill_few();
  void fill_many();
  double filling_level(const LinkState& link);
  bool fix_capped(const LinkState& link, double level);
  void saturate(Slot link, double level);
  void fix(FlowId flow, Slot owner, double level);
  void commit(double now);
  void change_owner(FlowId flow, double now);
  void pool_flows(Slot slot);
  void try_pooling(FlowId flow);

  void schedule(Slot link);
  void time_at_ceiling(FlowId flow, double now);
  auto event_placer() {
    return [this](uint32_t event, uint32_t index) {
      ((event & link_event) != 0 ? links_[event & ~link_event].timer : flows_[event].timer) = index;
    };
  }
  auto end_placer() {
    return [this](FlowId flow, uint32_t index) { flows_[flow].timer = index; };
  }

  std::span<const Link> platform_links_;
  double bandwidth_scale_;
  double idle_share_;
  bool dense_ = false;  // The latest solve was large enough to put the next one off.
  double solve_due_ = never;
  std::vector<Slot> slots_;
  std::vector<LinkState> links_;
  std::vector<Flow> flows_;
  std::vector<UseLine> uses_;
  uint32_t use_bits_ = 2;  // Each flow has room for 2 to this power.
  Ids unused_flows_;
  TimeHeap<uint32_t> events_;  // Flows at their ceilings, and links that own flows.

  Ids fitting_;  // Not timed until the solve, as later arrivals often slow them.

  // The region.
  Ids arrivals_;
  Ids free_;
  size_t unfixed_flows_ = 0;
  double lowest_ceiling_ = 0;
  Ids touched_;
  Ids to_open_;
  Ids seeds_;
  size_t active_flows_ = 0;
  int whole_solves_ = 0;  // To come, before it looks for a region again.
  uint16_t instant_ = 0;
  int64_t fresh_links_ = 0;  // Solved for the first time in this instant, less those solved again.
  Ids retimed_;
  Ids intruders_;
  std::vector<Slot> may_fill_;
  TimeHeap<Slot> by_level_;
};

}  // namespace ti::flow
