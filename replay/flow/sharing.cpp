// How flows come and go. sharing.h explains the method, and sharing_solve.cpp has the solve.

#include "replay/flow/sharing.h"

#include <algorithm>

#include "replay/engine/prefetch.h"

namespace ti::flow {
namespace {

// Rounding must not make a link that one flow just fills look overfull.
constexpr double slack = 1 + 1e-12;

}  // namespace

Sharing::Sharing(std::span<const Link> links, double bandwidth_scale)
    : platform_links_(links), bandwidth_scale_(bandwidth_scale), slots_(links.size(), absent) {
  // Room that is not used costs only addresses, and growing would copy and leave a hole.
  links_.reserve(std::min<size_t>(links.size(), 1 << 18));
}

Sharing::Slot Sharing::add_slot(LinkId link) {
  Slot slot = slots_[link] = static_cast<Slot>(links_.size());
  LinkState& state = links_.emplace_back();
  state.capacity = platform_links_[link].bandwidth * bandwidth_scale_;
  state.fatpipe = platform_links_[link].fatpipe;
  return slot;
}

void Sharing::widen(size_t uses) {
  std::vector<Use> wider(flows_.size() * uses);
  for (FlowId flow = 0; flow < flows_.size(); ++flow) std::ranges::copy(uses_of(flow), &wider[flow * uses]);
  uses_ = std::move(wider);
  stride_ = uses;
}

FlowId Sharing::create(const Demand& demand, double work) {
  if (demand.weights.size() > stride_) widen(demand.weights.size());
  if (unused_flows_.empty()) {
    unused_flows_.push_back(static_cast<FlowId>(flows_.size()));
    flows_.emplace_back();
    uses_.resize(uses_.size() + stride_);
  }
  FlowId id = unused_flows_.back();
  unused_flows_.pop_back();

  Use* use = &uses_[size_t{id} * stride_];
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

void Sharing::leave(const Use& use) {
  FlowList& flows = links_[use.link].flows;
  FlowId moved = flows.pop_back();
  if (use.position == flows.size()) return;
  flows[use.position] = moved;
  Use* other = uses_of(moved).data();
  while (other->link != use.link) ++other;
  other->position = use.position;
}

// When a flow fills a FATPIPE link, all flows on it stop at that level. It matters only if some would
// otherwise reach a higher one. A flow whose cap comes first, if only by rounding, never fills it.
void Sharing::note_fatpipe(const Flow& flow, const Use& use) {
  LinkState& link = links_[use.link];
  double filling_level = link.capacity / use.weight;
  if (!(flow.cap_level < filling_level) && flow.ceiling * slack >= filling_level)
    link.lowest_filling = std::min(link.lowest_filling, filling_level);
  link.highest_ceiling = std::max(link.highest_ceiling, flow.ceiling);
  link.binding = link.highest_ceiling > link.lowest_filling * slack;
}

template <class Work>
void Sharing::with_prefetching(std::span<const FlowId> flows, Work work) {
  constexpr size_t links_in_cache = 2048;
  if (links_.size() <= links_in_cache) {
    for (FlowId flow : flows) work(flow);
    return;
  }
  auto prefetch_flow = [this](FlowId flow) {
    engine::prefetch(&flows_[flow]);
    engine::prefetch(&flows_[flow].state);
    engine::prefetch<128>(&uses_[size_t{flow} * stride_]);
  };
  auto prefetch_links = [this](FlowId flow) {
    for (const Use& use : uses_of(flow)) engine::prefetch<128>(&links_[use.link]);
  };
  engine::in_stages(flows, prefetch_flow, prefetch_links, work);
}

void Sharing::activate(std::span<const FlowId> flows, double now) {
  with_prefetching(flows, [&](FlowId flow) { add(flow, now); });
}

void Sharing::add(FlowId id, double now) {
  Flow& flow = flows_[id];
  double level = flow.ceiling;
  bool fits = true;
  for (Use& use : uses_of(id)) {
    enter(id, use);
    LinkState& link = links_[use.link];
    if (link.fatpipe) {
      note_fatpipe(flow, use);
      fits &= !link.binding;
    } else {
      level = std::min(level, link.level);
      fits &= link.level == never && link.load + use.weight * flow.ceiling <= link.capacity * slack;
    }
  }
  if (fits) {
    flow.level = flow.ceiling;
    for (const Use& use : uses_of(id)) links_[use.link].load += use.weight * flow.level;
    return time_at_ceiling(id, now);
  }
  arrivals_.push_back(id);
  // Where the newcomer overloads a link, its flows will probably all have to give way.
  for (const Use& use : uses_of(id)) {
    const LinkState& link = links_[use.link];
    if (!link.fatpipe && (link.level != never || link.load + use.weight * level > link.capacity * slack))
      request_open(use.link, true);
  }
}

void Sharing::time_at_ceiling(FlowId id, double now) {
  Flow& flow = flows_[id];
  flow.owner = at_ceiling;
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

void Sharing::remove(FlowId id) {
  Flow& flow = flows_[id];
  if (flow.state == State::pooled) unpool(id);
  for (const Use& use : uses_of(id)) {
    leave(use);
    LinkState& link = links_[use.link];
    link.load -= use.weight * flow.level;
    if (link.flows.empty() && link.pooled == 0) {
      // Also drops what rounding has left in the load.
      link.load = 0;
      link.level = never;
      if (!link.fatpipe) continue;
      link.binding = false;
      link.lowest_filling = never;
      link.highest_ceiling = 0;
    } else if (link.level != never || link.binding) {
      request_open(use.link, false);
    }
  }
  unused_flows_.push_back(id);
}

void Sharing::finish(double horizon, std::vector<FlowId>& finished) {
  size_t first = finished.size();
  while (events_.earliest() < horizon) {
    uint32_t event = events_.top().item;
    if ((event & link_event) == 0) {
      events_.remove(0, event_placer());
      finished.push_back(event);
      continue;
    }
    LinkState& link = links_[event & ~link_event];
    do {
      finished.push_back(link.ends.top().item);
      link.ends.remove(0, end_placer());
    } while (!link.ends.empty() &&
             link.clock_time + (link.ends.earliest() - link.clock) / link.level < horizon);
    schedule(event & ~link_event);
  }
  with_prefetching(std::span(finished).subspan(first), [this](FlowId flow) { remove(flow); });
}

}  // namespace ti::flow
