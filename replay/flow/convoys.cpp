#include "replay/flow/convoys.h"

#include "replay/config/placement.h"

namespace ti::flow {
namespace {

uint64_t hosts_of(HostId from, HostId to) { return uint64_t{from} << 32 | to; }

}  // namespace

Convoys::Convoys(const Scenario& scenario, Sharing& sharing, double share_of_delay)
    : paths_(scenario), sharing_(sharing), share_of_delay_(share_of_delay) {
  constexpr size_t least_flows = 2048;
  constexpr size_t least_of_a_host = 64;
  if (share_of_delay == 0) return;
  std::vector<int32_t> ranks = ranks_on_each_host(*scenario.host_of_rank);
  size_t hosts = ranks.size() - std::ranges::count(ranks, 0);
  if (hosts > 1) least_flows_ = std::max(least_flows, least_of_a_host * hosts);
}

bool Convoys::join(FlowId flow, double now) {
  const Member& member = members_[flow];
  if (member.from == member.to) return false;
  auto [entry, is_new] = numbers_.try_emplace(hosts_of(member.from, member.to));
  if (is_new) {
    if (unused_.empty()) {
      unused_.push_back(static_cast<uint32_t>(convoys_.size()));
      convoys_.emplace_back();
    }
    entry.value() = unused_.back();
    unused_.pop_back();
    std::tie(convoys_[entry->second].from, convoys_[entry->second].to) = std::tie(member.from, member.to);
  }
  convoys_[entry->second].newcomers.push_back(flow);
  note_change(entry->second,
              now + share_of_delay_ * sharing_.work_of(flow) / sharing_.level_of_fullest_link(flow));
  return true;
}

void Convoys::note_change(uint32_t number, double due) {
  if (!std::exchange(convoys_[number].has_changed, true)) changed_.push_back(number);
  due_ = std::min(due_, due);
}

void Convoys::unpack(std::vector<FlowId>& finished, double now, double horizon) {
  scratch_.swap(finished);
  finished.clear();
  for (FlowId flow : scratch_) {
    uint32_t number = members_[flow].convoy;
    if (number == absent) {
      finished.push_back(flow);
      continue;
    }
    Convoy& convoy = convoys_[number];
    double clock = convoy.ends.earliest();
    double reach = clock + (horizon - now) * sharing_.level_of(flow);
    for (; convoy.ends.earliest() <= reach; convoy.ends.remove(0)) {
      FlowId ended = convoy.ends.top().item;
      convoy.count -= members_[ended].count;
      note_change(number, now + share_of_delay_ * (now - members_[ended].began));
      sharing_.discard(ended);
      finished.push_back(ended);
    }
    sharing_.extend(flow, convoy.ends.earliest() - clock, now);
  }
}

void Convoys::change(double now) {
  scratch_.clear();
  for (uint32_t number : changed_) {
    Convoy& convoy = convoys_[number];
    convoy.has_changed = false;
    double left = convoy.flow != absent ? sharing_.withdraw(std::exchange(convoy.flow, absent), now) : 0;
    double clock = convoy.ends.empty() ? 0 : convoy.ends.earliest() - left;
    for (FlowId flow : convoy.newcomers) {
      members_[flow].began = now;
      convoy.count += members_[flow].count;
      convoy.ends.push(clock + sharing_.work_of(flow), flow);
    }
    convoy.newcomers.clear();
    if (convoy.ends.empty()) {
      numbers_.erase(hosts_of(convoy.from, convoy.to));
      unused_.push_back(number);
      continue;
    }
    const Path& path = paths_.of_many(paths_.find(convoy.from, convoy.to), convoy.count);
    convoy.flow = sharing_.create(path.demand, std::max(convoy.ends.earliest() - clock, 0.0));
    sharing_.keep_after_end(convoy.flow);
    note(convoy.flow, convoy.from, convoy.to, convoy.count);
    members_[convoy.flow].convoy = number;
    scratch_.push_back(convoy.flow);
  }
  sharing_.activate(scratch_);
  changed_.clear();
  due_ = never;
}

}  // namespace ti::flow
