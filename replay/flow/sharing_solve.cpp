// Solves a region by progressive filling: the link that fills at the lowest level fixes its flows, which
// leaves more for the others. sharing.h explains the rest.

#include <algorithm>
#include <cassert>

#include "replay/flow/sharing.h"

namespace ti::flow {
namespace {

// Levels this close are equal but for rounding.
constexpr double same_level = 1e-11;
// What sums over many flows may be off by.
[[maybe_unused]] constexpr double rounding = 1e-6;
constexpr size_t few_links = 24;
constexpr size_t dense_region = 512;
constexpr size_t few_seeds = 4;
constexpr int plain_repeats = 4;
constexpr int whole_solves_in_a_row = 15;
constexpr int fresh_link_credit = 3;
constexpr size_t least_pool = 16;
constexpr uint8_t solves_between_pooling = 15;
constexpr double pool_reserve = 2;

}  // namespace

void Sharing::solve_region(double now) {
  solve_due_ = never;
  if (whole_solves_ > 0 && active_flows_ > links_.size())
    free_all();
  else if (to_open_.size() > few_seeds)
    solve_separately(now);
  for (FlowId flow : arrivals_)
    if (flows_[flow].owner == absent) set_free(flow);
  arrivals_.clear();
  if (!free_.empty() || !to_open_.empty()) solve_open(now);
}

// Small regions stay in the cache, and a repeat for an intruder costs only its own region. Should they keep
// running into the same links, the rest are left to be solved as one.
void Sharing::solve_separately(double now) {
  std::swap(seeds_, to_open_);
  for (Slot slot : seeds_) {
    links_[slot].opened = false;
    links_[slot].seed = true;
  }
  ++instant_;
  fresh_links_ = 0;
  for (Slot slot : seeds_) {
    if (!links_[slot].seed) continue;
    touch(slot);
    if (fresh_links_ >= 0) solve_open(now);
  }
  seeds_.clear();
}

void Sharing::solve_open(double now) {
  for (int repeats = 0; repeats == 0 || !intruders_.empty(); ++repeats) {
    for (FlowId flow : intruders_) set_free(flow);
    intruders_.clear();
    if (repeats > plain_repeats) double_region();
    grow_region();
    fill();
  }
  if (whole_solves_ > 0)
    --whole_solves_;
  else if (3 * free_.size() > 2 * active_flows_ && free_.size() > 4 * links_.size())
    whole_solves_ = whole_solves_in_a_row;
  dense_ = idle_share_ > 0 && free_.size() >= dense_region;
  commit(now);
}

// Where each change reaches most flows, as in an all-to-all, finding the region costs more than it saves.
void Sharing::free_all() {
  auto take = [this](FlowId flow) {
    if (flows_[flow].state == State::pooled) unpool(flow);
    flows_[flow].state = State::unfixed;
    free_.push_back(flow);
  };
  for (const Ids* untimed : {&arrivals_, &fitting_}) std::ranges::for_each(*untimed, take);
  for (const auto& event : events_.entries()) {
    if ((event.item & link_event) == 0)
      take(event.item);
    else
      for (const auto& end : links_[event.item & ~link_event].ends.entries()) take(end.item);
  }
  to_open_.clear();
  for (Slot slot = 0; slot < links_.size(); ++slot) {
    LinkState& link = links_[slot];
    double weight = 0;
    for (UseId use : link.flows) weight += use_at(use).weight;
    link.region_weight = weight;
    link.region_flows = link.flows.size();
    link.touched = true;
    touched_.push_back(slot);
  }
}

// In a chain of links, each repeat would find just the next intruder, and the cost would be quadratic.
void Sharing::double_region() {
  size_t wanted = 2 * free_.size();
  for (size_t next = 0; next < touched_.size(); ++next) {
    const LinkState& link = links_[touched_[next]];
    for (uint32_t i = 0; i < link.flows.size() && free_.size() < wanted; ++i)
      set_free(flow_of(link.flows[i]));
  }
}

TI_INLINE void Sharing::touch(Slot slot) {
  LinkState& link = links_[slot];
  link.touched = true;
  link.region_weight = 0;
  link.region_flows = 0;
  fresh_links_ += std::exchange(link.solved_at, instant_) == instant_ ? -1 : fresh_link_credit;
  touched_.push_back(slot);
  if (std::exchange(link.seed, false) || link.level < never || link.binding) {
    request_open(slot, false);
    if (worth_prefetching())
      for (UseId use : link.flows) prefetch_flow(flow_of(use));
  }
}

inline void Sharing::set_free(FlowId id) {
  if (flows_[id].state <= State::pooled) add_to_region(id);
}

void Sharing::add_to_region(FlowId id) {
  Flow& flow = flows_[id];
  if (flow.state == State::pooled) unpool(id);
  flow.state = State::unfixed;
  free_.push_back(id);
  if (worth_prefetching()) {
    prefetch_links(id);
    if (flow.owner == at_ceiling) events_.prefetch(flow.timer);
  }
  double level = flow.level;
  LinkState* links = links_.data();
  for (Use use : uses_of(id)) {
    LinkState& link = links[use.link];
    if (!link.touched) touch(use.link);
    link.load += use.weight * -level;
    link.region_weight += use.weight;
    ++link.region_flows;
  }
}

void Sharing::grow_region() {
  while (!to_open_.empty()) {
    Slot slot = to_open_.pop_back();
    LinkState& link = links_[slot];
    if (!link.touched) touch(slot);
    if (link.region_flows == link.flows.size()) continue;
    if (link.open_all || link.binding) {
      for (uint32_t i = 0; i < link.flows.size(); ++i) set_free(flow_of(link.flows[i]));
    } else if (link.pooled == 0) {
      for (const auto& end : link.ends.entries()) set_free(end.item);
    } else {
      for (uint32_t i = 0; i < link.flows.size(); ++i)
        if (FlowId flow = flow_of(link.flows[i]); flows_[flow].owner == slot) set_free(flow);
    }
  }
}

void Sharing::unpool(FlowId id) {
  Flow& flow = flows_[id];
  LinkState& owner = links_[flow.owner];
  Use& use = *std::ranges::find(uses_of(id), flow.owner, &Use::link);
  use.position = owner.flows.size();
  owner.flows.push_back(static_cast<UseId>(&use - &use_at(0)));
  owner.load += use.weight * flow.level;
  owner.pool_weight -= use.weight;
  flow.state = State::held;
  if (--owner.pooled != 0) return;
  owner.pool_weight = 0;
  owner.pool_limit = never;
}

inline double Sharing::filling_level(const LinkState& link) {
  if (!link.fatpipe) return std::max(link.room, 0.0) / link.demand;
  double heaviest = 0;
  for (UseId use : link.flows)
    if (flows_[flow_of(use)].state == State::unfixed) heaviest = std::max(heaviest, use_at(use).weight);
  return link.capacity / heaviest;
}

void Sharing::fill() {
  double highest_ceiling = 0;
  lowest_ceiling_ = never;
  for (FlowId flow : free_) {
    flows_[flow].state = State::unfixed;
    highest_ceiling = std::max(highest_ceiling, flows_[flow].ceiling);
    lowest_ceiling_ = std::min(lowest_ceiling_, flows_[flow].ceiling);
  }
  unfixed_flows_ = free_.size();

  may_fill_.resize(touched_.size());
  size_t count = 0;
  bool any_fatpipe = false;
  for (Slot slot : touched_) {
    LinkState& link = links_[slot];
    link.load = link.region_flows == link.flows.size() ? 0 : link.load;
    link.room = link.capacity - link.load;
    link.demand = link.region_weight + link.pool_weight;
    link.unfixed = link.region_flows + link.pooled;
    link.next_level = never;
    bool tight = link.room * (1 + same_level) < link.demand * highest_ceiling;
    may_fill_[count] = slot;
    count += static_cast<size_t>(link.fatpipe ? link.binding : tight || link.pooled != 0);
    any_fatpipe |= link.binding;
  }
  may_fill_.resize(count);
  count <= few_links && !any_fatpipe ? fill_few() : fill_many();

  if (unfixed_flows_ == 0) return;
  for (FlowId flow : free_)
    if (flows_[flow].state == State::unfixed) fix(flow, at_ceiling, flows_[flow].ceiling);
}

void Sharing::fill_few() {
  for (size_t count = may_fill_.size(); count != 0;) {
    double lowest = never;
    size_t fullest = 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
      const LinkState& link = links_[may_fill_[i]];
      may_fill_[kept] = may_fill_[i];
      double level = link.unfixed != 0 ? link.room / link.demand : never;
      fullest = level < lowest ? kept : fullest;
      lowest = std::min(lowest, level);
      kept += static_cast<size_t>(link.unfixed != 0);
    }
    if (kept == 0) return;
    count = kept;
    Slot slot = may_fill_[fullest];
    lowest = std::max(lowest, 0.0);
    if (fix_capped(links_[slot], lowest)) continue;
    saturate(slot, lowest);
    may_fill_[fullest] = may_fill_[--count];
  }
}

// Levels only rise as flows are fixed, so a key in the heap is at worst too low.
void Sharing::fill_many() {
  // In a tie a FATPIPE link goes first, or the other link would take the flow that fills it.
  auto priority = [](const LinkState& link, double level) {
    return link.fatpipe ? level * (1 - same_level) : level;
  };
  for (Slot slot : may_fill_)
    if (links_[slot].unfixed != 0) by_level_.push(priority(links_[slot], filling_level(links_[slot])), slot);
  while (!by_level_.empty()) {
    Slot slot = by_level_.top().item;
    LinkState& link = links_[slot];
    if (link.unfixed == 0) {
      by_level_.remove(0);
      continue;
    }
    double level = filling_level(link);
    if (priority(link, level) > by_level_.earliest() * (1 + same_level / 8)) {
      by_level_.change(0, priority(link, level));
      if (by_level_.top().item != slot) continue;
    }
    if (fix_capped(link, level)) continue;
    by_level_.remove(0);
    saturate(slot, level);
  }
}

inline void Sharing::fix(FlowId id, Slot owner, double level) {
  Flow& flow = flows_[id];
  assert(flow.state == State::unfixed && "a fill fixes each flow once");
  assert(!(level > flow.ceiling * (1 + rounding)) && "no flow runs above its ceiling");
  flow.state = State::fixed;
  flow.level = level;
  flow.next_owner = owner;
  --unfixed_flows_;
  LinkState* links = links_.data();
  for (Use use : uses_of(id)) {
    LinkState& link = links[use.link];
    link.room -= use.weight * level;
    link.demand -= use.weight;
    --link.unfixed;
  }
}

// Fixes the link's flows that cannot reach `level`, if there are any, which raises its level.
inline bool Sharing::fix_capped(const LinkState& link, double level) {
  if (level * (1 + same_level) < lowest_ceiling_) return false;
  bool any = false;
  for (UseId use : link.flows) {
    FlowId id = flow_of(use);
    const Flow& flow = flows_[id];
    if (flow.state != State::unfixed) continue;
    bool capped = link.fatpipe ? flow.cap_level < level || flow.ceiling < level * (1 - same_level)
                               : flow.ceiling <= level * (1 + same_level);
    if (!capped) continue;
    fix(id, at_ceiling, flow.ceiling);
    any = true;
  }
  return any;
}

inline void Sharing::saturate(Slot slot, double level) {
  LinkState& link = links_[slot];
  link.next_level = level;
  for (UseId use : link.flows) {
    FlowId id = flow_of(use);
    const Flow& flow = flows_[id];
    if (flow.state == State::unfixed)
      fix(id, slot, level);
    else if (flow.state == State::pooled ||
             (flow.state == State::held && flow.level > level * (1 + same_level)))
      intruders_.push_back(id);
  }
  if (level > link.pool_limit)
    for (const auto& end : link.ends.entries()) intruders_.push_back(end.item);
}

void Sharing::change_owner(FlowId id, double now) {
  Flow& flow = flows_[id];
  if (flow.owner == at_ceiling) {
    flow.work = (events_.entries()[flow.timer].key - now) * flow.ceiling;
    events_.remove(flow.timer, event_placer());
  } else if (flow.owner != absent) {
    LinkState& old = links_[flow.owner];
    flow.work = std::max(old.ends.entries()[flow.timer].key - old.clock, 0.0);
    old.ends.remove(flow.timer, end_placer());
  }
  if (flow.next_owner == at_ceiling) return time_at_ceiling(id, now);
  if (std::exchange(flow.owner, flow.next_owner) == absent) flow.began = now;
  links_[flow.owner].ends.push(links_[flow.owner].clock + flow.work, id, end_placer());
}

void Sharing::pool_flows(Slot slot) {
  LinkState& link = links_[slot];
  if (link.pooling_pause != 0) {
    --link.pooling_pause;
    return;
  }
  uint32_t before = link.flows.size();
  // From the back, since a pooled flow leaves the list.
  for (uint32_t i = before; i-- > 0;)
    if (FlowId flow = flow_of(link.flows[i]); flows_[flow].owner == slot) try_pooling(flow);
  if (link.flows.size() >= least_pool && link.flows.size() > before / 2)
    link.pooling_pause = solves_between_pooling;
}

void Sharing::try_pooling(FlowId id) {
  Flow& flow = flows_[id];
  double reserve = flow.level * pool_reserve;
  if (reserve > flow.ceiling) return;
  for (const Use& use : uses_of(id)) {
    const LinkState& link = links_[use.link];
    if (link.binding) return;
    if (use.link == flow.owner || link.fatpipe) continue;
    if (link.level != never || link.load + use.weight * reserve > link.capacity) return;
  }
  for (const Use& use : uses_of(id)) {
    LinkState& link = links_[use.link];
    if (use.link != flow.owner) {
      link.load += use.weight * (reserve - flow.level);
      continue;
    }
    leave(link, use);
    link.load -= use.weight * flow.level;
    link.pool_weight += use.weight;
    link.pool_limit = std::min(link.pool_limit, reserve);
    ++link.pooled;
  }
  flow.level = reserve;
  flow.state = State::pooled;
}

void Sharing::commit(double now) {
  assert(unfixed_flows_ == 0 && "every flow of the region has a level");
  for (Slot slot : touched_) {
    LinkState& link = links_[slot];
    assert((link.fatpipe || !(link.room < -rounding * link.capacity)) && "no link carries more than it can");
    link.load = link.capacity - link.room;
    link.touched = link.opened = link.open_all = false;
    if (link.level == never && link.next_level == never) continue;
    if (!link.ends.empty()) link.clock += link.level * (now - link.clock_time);
    link.clock_time = now;
    link.level = link.next_level;
    retimed_.push_back(slot);
  }
  for (FlowId id : free_) {
    flows_[id].state = State::held;
    Flow& flow = flows_[id];
    if (flow.next_owner == flow.owner) continue;
    // Of two links that tie, either can own it.
    bool tied = flow.owner < at_ceiling && links_[flow.owner].level <= flow.level * (1 + same_level / 8);
    if (!tied) change_owner(id, now);
  }
  for (Slot slot : retimed_) {
    schedule(slot);
    if (links_[slot].ends.size() >= least_pool) pool_flows(slot);
  }
  free_.clear();
  touched_.clear();
  retimed_.clear();
}

}  // namespace ti::flow
