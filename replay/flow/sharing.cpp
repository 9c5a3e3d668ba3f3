// How flows come and go. sharing.h explains the method, and sharing_solve.cpp has the solve.

#include "replay/flow/sharing.h"

#include <algorithm>
#include <cassert>

namespace ti::flow {
namespace {

// Rounding must not make a link that one flow just fills look overfull.
constexpr double slack = 1 + 1e-12;

}  // namespace

Sharing::Sharing(std::span<const Link> links, double bandwidth_scale, double idle_share)
    : platform_links_(links),
      bandwidth_scale_(bandwidth_scale),
      idle_share_(idle_share),
      slots_(links.size(), absent) {
  // Room that is not used costs only addresses, and growing would copy and leave a hole.
  links_.reserve(std::min<size_t>(links.size(), 1 << 18));
  flows_.reserve(links_.capacity() * 4);
  uses_.reserve(flows_.capacity());
}

Sharing::Slot Sharing::add_slot(LinkId link) {
  Slot slot = slots_[link] = static_cast<Slot>(links_.size());
  LinkState& state = links_.emplace_back();
  state.capacity = platform_links_[link].bandwidth * bandwidth_scale_;
  state.fatpipe = platform_links_[link].fatpipe;
  return slot;
}

void Sharing::widen() {
  std::vector<UseLine> wider(uses_.size() * 2);
  size_t lines = size_t{1} << (use_bits_ - 2);
  for (size_t flow = 0; flow < flows_.size(); ++flow)
    std::copy_n(&uses_[flow * lines], lines, &wider[flow * lines * 2]);
  uses_ = std::move(wider);
  for (LinkState& link : links_)
    for (uint32_t i = 0; i < link.flows.size(); ++i) link.flows[i] += flow_of(link.flows[i]) << use_bits_;
  ++use_bits_;
}

FlowId Sharing::create(const Demand& demand, double work) {
  assert(!(demand.ceiling < 0) && !(work < 0) && "a flow has a rate and work to do");
  while (demand.weights.size() > size_t{1} << use_bits_) widen();
  auto id = static_cast<FlowId>(flows_.size());
  if (unused_flows_.empty()) {
    flows_.emplace_back();
    uses_.resize(flows_.size() << (use_bits_ - 2));
  } else {
    id = unused_flows_.pop_back();
    if (size_t left = unused_flows_.size(); left >= 4) prefetch_flow(unused_flows_[left - 4]);
  }

  Use* use = &use_at(id << use_bits_);
  for (const LinkWeight& weight : demand.weights) *use++ = {slot_of(weight.link), 0, weight.weight};
  flows_[id] = {.level = 0,
                .ceiling = demand.ceiling,
                .work = work,
                .cap_level = demand.cap_level,
                .owner = absent,
                .use_count = static_cast<uint32_t>(demand.weights.size()),
                .state = State::held};
  return id;
}

// When a flow fills a FATPIPE link, all flows on it stop at that level. It matters only if some would
// otherwise reach a higher one. A flow whose cap comes first, if only by rounding, never fills it.
// Returns whether the link is now binding.
[[gnu::noinline]] bool Sharing::note_fatpipe(const Flow& flow, const Use& use) {
  LinkState& link = links_[use.link];
  double filling_level = link.capacity / use.weight;
  if (!(flow.cap_level < filling_level) && flow.ceiling * slack >= filling_level)
    link.lowest_filling = std::min(link.lowest_filling, filling_level);
  link.highest_ceiling = std::max(link.highest_ceiling, flow.ceiling);
  link.binding = link.highest_ceiling > link.lowest_filling * slack;
  return link.binding;
}

template <class Work>
void Sharing::with_prefetching(std::span<const FlowId> flows, Work work) {
  if (worth_prefetching())
    engine::in_stages(
        flows, [this](FlowId flow) { prefetch_flow(flow); }, [this](FlowId flow) { prefetch_links(flow); },
        work);
  else
    std::ranges::for_each(flows, work);
}

TI_INLINE void Sharing::add(FlowId id) {
  Flow& flow = flows_[id];
  assert(flow.owner == absent && flow.level == 0 && "a flow turns active once");
  double ceiling = flow.ceiling;
  std::span<Use> uses = uses_of(id);
  LinkState* links = links_.data();
  bool fits = true;
  UseId use_id = id << use_bits_;
  for (Use& use : uses) {
    LinkState& link = links[use.link];
    if (link.fatpipe) [[unlikely]]
      fits &= !note_fatpipe(flow, use);
    else if (link.level < never || link.load + use.weight * ceiling > link.capacity * slack)
      fits = false;
    use.position = link.flows.size();
    link.flows.push_back(use_id++);
  }
  if (!fits) return make_room_for(id);
  flow.level = ceiling;
  for (const Use& use : uses) links[use.link].load += use.weight * ceiling;
  fitting_.push_back(id);
}

// Where the newcomer overloads a link, its flows will probably all have to give way.
void Sharing::make_room_for(FlowId id) {
  arrivals_.push_back(id);
  double level = flows_[id].ceiling;
  for (const Use& use : uses_of(id))
    if (!links_[use.link].fatpipe) level = std::min(level, links_[use.link].level);
  for (const Use& use : uses_of(id)) {
    const LinkState& link = links_[use.link];
    if (!link.fatpipe && (link.level < never || link.load + use.weight * level > link.capacity * slack))
      request_open(use.link, true);
  }
}

void Sharing::activate(std::span<const FlowId> flows) {
  active_flows_ += flows.size();
  with_prefetching(flows, [&](FlowId flow) { add(flow); });
}

void Sharing::time_at_ceiling(FlowId id, double now) {
  Flow& flow = flows_[id];
  if (std::exchange(flow.owner, at_ceiling) == absent) flow.began = now;
  events_.push(now + flow.work / flow.ceiling, id, event_placer());
}

void Sharing::schedule(Slot slot) {
  LinkState& link = links_[slot];
  if (link.ends.empty()) {
    link.clock = 0;
    if (link.timer != absent) events_.remove(std::exchange(link.timer, absent), event_placer());
    return;
  }
  double end = link.clock_time + std::max(link.ends.earliest() - link.clock, 0.0) / link.level;
  if (link.timer == absent)
    events_.push(end, slot | link_event, event_placer());
  else
    events_.change(link.timer, end, event_placer());
}

TI_INLINE void Sharing::remove(FlowId id) {
  --active_flows_;
  if (flows_[id].state == State::pooled) unpool(id);
  double level = flows_[id].level;
  LinkState* links = links_.data();
  for (const Use& use : uses_of(id)) {
    LinkState& link = links[use.link];
    assert(flow_of(link.flows[use.position]) == id && "a flow knows its place on each of its links");
    leave(link, use);
    if (link.flows.empty() && link.pooled == 0) {
      // Also drops what rounding has left in the load.
      link.load = 0;
      link.level = never;
      if (!link.fatpipe) continue;
      link.binding = false;
      link.lowest_filling = never;
      link.highest_ceiling = 0;
      continue;
    }
    link.load -= use.weight * level;
    if (link.binding || (link.level < never && !link.ends.empty()))
      request_open(use.link, false);
    else
      link.level = never;  // No flow can gain from the room.
  }
  unused_flows_.push_back(id);
}

double Sharing::level_of_fullest_link(FlowId flow) {
  double level = never;
  for (const Use& use : uses_of(flow)) level = std::min(level, links_[use.link].level);
  return level;
}

void Sharing::extend(FlowId id, double work, double now) {
  Flow& flow = flows_[id];
  if (flow.owner == at_ceiling) return events_.push(now + work / flow.ceiling, id, event_placer());
  links_[flow.owner].ends.change(flow.timer, flow.work + work, end_placer());
  schedule(flow.owner);
}

double Sharing::withdraw(FlowId id, double now) {
  Flow& flow = flows_[id];
  double left = 0;
  if (flow.owner == at_ceiling) {
    left = (events_.entries()[flow.timer].key - now) * flow.ceiling;
    events_.remove(flow.timer, event_placer());
  } else {
    LinkState& link = links_[flow.owner];
    left = link.ends.entries()[flow.timer].key - link.clock - link.level * (now - link.clock_time);
    link.ends.remove(flow.timer, end_placer());
    schedule(flow.owner);
  }
  remove(id);
  return std::max(left, 0.0);
}

void Sharing::prefetch_next_events() {
  for (const auto& [time, event] : events_.runners_up()) {
    if ((event & link_event) != 0)
      engine::prefetch<sizeof(LinkState)>(&links_[event & ~link_event]);
    else
      prefetch_flow(event);
  }
}

void Sharing::finish(double horizon, std::vector<FlowId>& finished) {
  assert(arrivals_.empty() && fitting_.empty() && "a solve comes before time moves on");
  size_t first = finished.size();
  while (events_.earliest() < horizon) {
    uint32_t event = events_.top().item;
    if (worth_prefetching()) prefetch_next_events();
    if ((event & link_event) == 0) {
      events_.remove(0, event_placer());
      finished.push_back(event);
      continue;
    }
    LinkState& link = links_[event & ~link_event];
    do {
      FlowId flow = link.ends.top().item;
      finished.push_back(flow);
      // It stays its link's, which so remains full.
      if (flows_[flow].is_kept) {
        flows_[flow].work = link.ends.earliest();
        link.ends.change(0, never, end_placer());
      } else {
        link.ends.remove(0, end_placer());
      }
    } while (!link.ends.empty() &&
             link.clock_time + (link.ends.earliest() - link.clock) / link.level < horizon);
    schedule(event & ~link_event);
  }
  with_prefetching(std::span(finished).subspan(first), [this](FlowId flow) {
    if (!flows_[flow].is_kept) remove(flow);
  });
  if (!dense_ || to_open_.empty()) return;
  for (FlowId flow : std::span(finished).subspan(first))
    if (!flows_[flow].is_kept)
      solve_due_ = std::min(solve_due_, horizon + idle_share_ * (horizon - flows_[flow].began));
}

}  // namespace ti::flow
