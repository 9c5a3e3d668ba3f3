// Moves bytes between ranks as flows. A flow first waits out its latency, and then shares the links of its
// path with the others. It knows nothing of MPI: `Owner` names a flow to its user.
#pragma once

#include <cassert>

#include "replay/flow/buckets.h"
#include "replay/flow/connections.h"
#include "replay/flow/convoys.h"
#include "replay/flow/delay_lines.h"
#include "replay/flow/path.h"

namespace ti::flow {

template <class Owner>
class Network {
 public:
  struct Flow {
    Owner owner;
    Way way;
  };

  explicit Network(const Scenario& scenario)
      : host_of_rank_(scenario.host_of_rank->data()),
        node_links_(scenario.node_links->memory_of_host.empty() ? nullptr : scenario.node_links.get()),
        ordered_(scenario.settings.ordered_messages),
        paths_(scenario),
        sharing_(scenario.platform->links(), scenario.bandwidth_scale,
                 scenario.options.exact ? 0 : scenario.settings.idle_share),
        convoys_(scenario, sharing_, scenario.options.exact ? 0 : scenario.settings.idle_share / 2),
        buckets_(scenario) {}

  double latency(Way way) { return paths_.latency(host_of_rank_[way.from], host_of_rank_[way.to]); }
  bool is_through_memory(Way way) const {
    HostId host = host_of_rank_[way.from];
    return node_links_ != nullptr && host == host_of_rank_[way.to] &&
           node_links_->memory(host) != node::Links::none;
  }
  // Paths are valid until the next question.
  TI_INLINE const Path& path(Way way, double share_in_memory) {
    if (!is_through_memory(way)) return paths_.find(host_of_rank_[way.from], host_of_rank_[way.to]);
    return paths_.within(host_of_rank_[way.to], way.to, share_in_memory);
  }
  const Path& path_of_many(const Path& path, double flows) { return paths_.of_many(path, flows); }
  double shared_bandwidth(LinkId link) const { return paths_.shared_bandwidth(link); }
  const Path& path_of_work(Rank rank, double rate) {
    return paths_.through_memory(host_of_rank_[rank], rate);
  }
  Buckets& buckets() { return buckets_; }
  Connections& connections() { return connections_; }

  TI_INLINE void launch(const Flow& flow, const Path& path, double amount, double latency, double now) {
    launch(flow, flow.way, 1, path, amount, latency, now);
  }
  // For a flow that stands for `count` messages, which all take the route of `like`.
  TI_INLINE void launch(const Flow& flow, Way like, double count, const Path& path, double amount,
                        double latency, double now) {
    assert(amount >= 0 && "a flow carries bytes");
    FlowId id = sharing_.create(path.demand, amount * path.penalty);
    if (id >= flows_.size()) flows_.resize(id + 1);
    flows_[id] = flow;
    if (convoys_.are_possible()) convoys_.note(id, host_of_rank_[like.from], host_of_rank_[like.to], count);
    ++under_way_;
    if (latency > 0)
      latent_.push(id, now, latency);
    else if (!ordered_ || connections_.enter(flow.way, id))
      start(id, now);
  }

  size_t under_way() const { return under_way_; }

  // Shares the links anew after what happened at `now`, and says when the next thing will.
  double next_event(double now) {
    if (convoys_.next_change() <= now) convoys_.change(now);
    sharing_.solve(now);
    return std::min({latent_.next_end(), sharing_.next_end(), sharing_.solve_due(), convoys_.next_change()});
  }

  // The flows that end before `horizon`. Each is valid until the next launch.
  TI_INLINE std::span<const FlowId> finish(double now, double horizon) {
    if (!(sharing_.next_end() < horizon)) return {};
    batch_.clear();
    sharing_.finish(horizon, batch_);
    if (convoys_.in_use()) convoys_.unpack(batch_, now, horizon);
    under_way_ -= batch_.size();
    if (ordered_)
      for (FlowId id : batch_)
        if (FlowId next = connections_.leave(flows_[id].way, id); next != absent) start(next, now);
    return batch_;
  }
  const Flow& flow(FlowId id) const { return flows_[id]; }

  // Puts on the links the flows whose latency ends before `horizon`.
  TI_INLINE void activate(double now, double horizon) {
    if (!(latent_.next_end() < horizon)) return;
    batch_.clear();
    latent_.finish(horizon, batch_);
    if (ordered_)
      std::erase_if(batch_, [this](FlowId id) { return !connections_.enter(flows_[id].way, id); });
    convoys_.take(batch_, under_way_, now);
    sharing_.activate(batch_);
  }

 private:
  void start(FlowId flow, double now) {
    if (!convoys_.takes(flow, under_way_, now)) sharing_.activate({&flow, 1});
  }

  const HostId* host_of_rank_;
  const node::Links* node_links_;  // Null if there are none.
  bool ordered_;                   // Flows on one way move in single file.
  size_t under_way_ = 0;
  PathFinder paths_;
  Sharing sharing_;
  Convoys convoys_;
  Buckets buckets_;
  Connections connections_;
  DelayLines latent_;
  std::vector<Flow> flows_;
  std::vector<FlowId> batch_;
};

}  // namespace ti::flow
