#include "scale/scaled_trace.h"

#include <algorithm>
#include <cmath>

namespace ti::scale {

class ScaledTrace::ScriptReader final : public Reader {
 public:
  ScriptReader(const ScaledTrace& trace, Rank first, Rank end)
      : trace_(trace), grid_(trace.plan_.grid), first_(first), cursors_(end - first) {
    for (Rank rank = first; rank < end; ++rank) {
      cursors_[rank - first].script = trace.script_of_[rank];
      for (const Script::Segment& segment : trace.script_of_[rank]->segments)
        total_ += static_cast<double>(segment.turns) * (segment.end - segment.first);
    }
  }

  bool next(Rank rank, Action& action) override {
    Cursor& cursor = cursors_[rank - first_];
    const Script& script = *cursor.script;
    if (cursor.segment == script.segments.size()) return false;
    const Script::Step& step = script.steps[cursor.step];
    if (step.kind == Kind::local)
      make_call(script, step.visit, rank, action);
    else
      action = {.kind = step.kind,
                .seconds = step.seconds,
                .amount = step.amount,
                .work = step.work,
                .uncounted = step.uncounted,
                .site = step.kind == Kind::compute ? script.own.calls[step.visit.call].work_site : nullptr};
    ++done_;
    const Script::Segment& segment = script.segments[cursor.segment];
    if (++cursor.step < segment.end) return true;
    if (++cursor.turn < segment.turns)
      cursor.step = segment.first;
    else
      cursor = {&script, cursor.segment + 1, segment.end};
    return true;
  }

  void skip(Rank rank, uint64_t actions) override {
    Cursor& cursor = cursors_[rank - first_];
    done_ += actions;
    while (cursor.segment < cursor.script->segments.size()) {
      const Script::Segment& segment = cursor.script->segments[cursor.segment];
      uint64_t length = segment.end - segment.first;
      uint64_t position = cursor.turn * length + (cursor.step - segment.first);
      uint64_t left = segment.turns * length - position;
      if (actions < left) {
        cursor.turn = (position + actions) / length;
        cursor.step = static_cast<uint32_t>(segment.first + (position + actions) % length);
        return;
      }
      actions -= left;
      cursor = {cursor.script, cursor.segment + 1, segment.end};
    }
  }

  void expect_soon(Rank rank) const override { __builtin_prefetch(&cursors_[rank - first_]); }
  double progress() const override {
    return std::min(1.0, static_cast<double>(done_) / std::max(total_, 1.0));
  }

 private:
  struct Cursor {
    const Script* script = nullptr;
    uint32_t segment = 0;
    uint32_t step = 0;
    uint64_t turn = 0;
  };

  void make_call(const Script& script, const Visit& visit, Rank rank, Action& action) {
    action = trace_.plan_.structure.base().forms[script.own.calls[visit.call].form];
    if (visit.request != no_request) action.request = visit.request;
    if (action.kind == Kind::wait || action.kind == Kind::release) {
      const Lists& completed = script.visits.completed[visit.completed];
      if (completed.requests.size() == 1)
        action.request = completed.requests[0];
      else if (action.kind == Kind::wait)
        action.lists = &completed;
      else
        action.kind = Kind::local;
    }
    if (action.comm == nullptr) return;
    uint32_t family = script.family_of(visit.call);
    axes_ = trace_.plan_.structure.families[family].axes;
    bool is_whole = axes_ == grid_.all_axes();
    action.comm = &trace_.communicators_[family][is_whole ? 0 : grid_.seat_of(rank, ~axes_).position];
    std::span<const PlacedLeg> legs = script.legs_of(visit.call);
    if (action.kind == Kind::collective) return make_collective(legs, rank, visit.turn, action);
    if (action.kind == Kind::epoch && (action.epoch == Epoch::post || action.epoch == Epoch::start)) {
      action.lists = &(lists_ = {});
      for (const PlacedLeg& leg : legs)
        if (leg.aim != PlacedLeg::Aim::nobody)
          lists_.destinations.push_back(aim(leg, rank, visit.turn).first);
      return;
    }
    for (const PlacedLeg& leg : legs) {
      if (role_of(leg.end) == Role::member) continue;
      Side& side = role_of(leg.end) == Role::send ? action.send : action.recv;
      auto [peer, bytes] = aim(leg, rank, visit.turn);
      side = {peer, std::max(leg.tag, 0), count_of(bytes, side), side.type};
      if (role_of(leg.end) == Role::receive) action.received = peer == proc_null ? 0 : bytes;
    }
    if (action.kind == Kind::rma && action.rma != Rma::put && action.rma != Rma::accumulate)
      action.recv.count = action.rma == Rma::get ? std::exchange(action.send.count, 0) : action.send.count;
  }

  static int64_t count_of(int64_t bytes, const Side& side) {
    return (bytes + side.type->size - 1) / side.type->size;
  }

  // The peer's position in the communicator, and the bytes.
  std::pair<Rank, int64_t> aim(const PlacedLeg& leg, Rank rank, uint32_t turn) const {
    Rank peer = trace_.peer_of(leg, rank, turn);
    if (peer < 0) return {proc_null, bytes_of(leg, 1)};
    Rank distance = leg.power_of_distance == 0
                        ? 1
                        : trace_.plan_.structure.ends[leg.end].list.distance(grid_, rank, peer);
    return {axes_ == grid_.all_axes() ? peer : grid_.seat_of(peer, axes_).position, bytes_of(leg, distance)};
  }

  void make_neighbourhood(std::span<const PlacedLeg> legs, Rank rank, Action& action) {
    action.lists = &(lists_ = {});
    bool has_peers = action.collective == Collective::neighbor;
    if (!has_peers) lists_.recv_counts = lists_.send_counts = std::vector<int64_t>(action.comm->size());
    for (const PlacedLeg& leg : legs) {
      bool sends = role_of(leg.end) == Role::send;
      auto [peer, bytes] = aim(leg, rank, 0);
      int64_t count = count_of(bytes, sends ? action.send : action.recv);
      std::vector<int64_t>& counts = sends ? lists_.send_counts : lists_.recv_counts;
      if (has_peers) {
        (sends ? lists_.destinations : lists_.sources).push_back(peer);
        counts.push_back(count);
      } else if (peer >= 0) {
        counts[peer] += count;
      }
    }
  }

  void make_collective(std::span<const PlacedLeg> legs, Rank rank, uint32_t turn, Action& action) {
    using enum Collective;
    Collective kind = action.collective;
    if (kind == neighbor || trace_.plan_.structure.sites[site_of(legs[0].end)].is_sparse)
      return make_neighbourhood(legs.subspan(1), rank, action);
    const PlacedLeg& leg = legs[0];
    Rank size = action.comm->size();
    action.root = leg.aim == PlacedLeg::Aim::list ? std::max(aim(leg, rank, turn).first, 0)
                                                  : std::min(leg.offset[0], size - 1);
    bool is_root = action.root == grid_.seat_of(rank, axes_).position;
    int64_t count = count_of(bytes_of(leg, 1), action.send);
    bool scatters = kind == scatter || kind == scatterv;
    bool only_receives = kind == reduce_scatter || kind == reduce_scatter_block || (scatters && !is_root);
    bool receives =
        only_receives || scatters || kind == allgather || kind == alltoall || (kind == gather && is_root);
    bool lists_sends = lists_send_counts(kind, is_root);
    bool lists_receives = lists_recv_counts(kind, is_root);
    action.send.count = only_receives || lists_sends ? 0 : count;
    action.recv.count = receives && !lists_receives ? count : 0;
    if (!lists_sends && !lists_receives) return;
    action.lists = &even_lists_;
    even_lists_.send_counts.assign(lists_sends ? size : 0, count);
    even_lists_.recv_counts.assign(lists_receives ? size : 0, count);
  }

  const ScaledTrace& trace_;
  Grid grid_;
  Rank first_;
  std::vector<Cursor> cursors_;
  Axes axes_ = 0;  // Of the current call's communicator.
  Lists lists_;
  Lists even_lists_;
  double total_ = 0;
  uint64_t done_ = 0;
};

ScaledTrace::ScaledTrace(Plan plan, const std::vector<Rank>& donors, const Steps& wanted)
    : plan_(std::move(plan)) {
  do {
    write_scripts(donors, wanted);
  } while (treat_disagreements());
  make_communicators();
  describe(donors);
}

void ScaledTrace::write_scripts(const std::vector<Rank>& donors, const Steps& wanted) {
  const Structure& structure = plan_.structure;
  scripts_.clear();
  script_of_.clear();
  users_.clear();
  std::map<std::vector<Rank>, size_t> numbers;
  std::vector<Rank> key;
  for (Rank rank = 0; rank < plan_.grid.ranks(); ++rank) {
    key = {donors[rank]};
    for (const PeerList& list : structure.lists) key.push_back(list.length(plan_.grid, rank));
    auto [number, is_new] = numbers.try_emplace(key, scripts_.size());
    if (is_new) {
      std::vector<Rank> turns;
      for (SiteId site = 0; site < structure.sites.size(); ++site)
        turns.push_back(structure.turns_of(site, plan_.grid, rank));
      scripts_.emplace_back(plan_, donors[rank], turns);
      users_.push_back(0);
    }
    script_of_.push_back(&scripts_[number->second]);
    ++users_[number->second];
  }
  finish_scripts(wanted);
}

// A rank that does something of its own now and then has fewer and longer turns. All must change by whole
// ones.
void ScaledTrace::finish_scripts(const Steps& wanted) {
  constexpr int64_t few_turns = 3;
  int64_t more = 0;
  MainLoop coarsest;
  if (std::ranges::all_of(scripts_, [](const Script& script) { return script.main_loop.has_value(); })) {
    coarsest = *std::ranges::min_element(scripts_, {}, [](const Script& script) {
                  return script.main_loop->turns;
                })->main_loop;
    recorded_steps = coarsest.turns * coarsest.steps_in_turn;
    double count = wanted.count ? static_cast<double>(*wanted.count)
                                : wanted.factor * static_cast<double>(recorded_steps);
    int64_t least = coarsest.turns - static_cast<int64_t>(coarsest.loop.turns) + 1;
    int64_t turns =
        std::max<int64_t>(least, std::llround(count / static_cast<double>(coarsest.steps_in_turn)));
    if (wanted.is_brief) turns = std::min(turns, few_turns);
    more = turns - coarsest.turns;
    steps = turns * coarsest.steps_in_turn;
  }
  for (Script& script : scripts_)
    script.finish(more == 0 ? 0 : more * ((script.main_loop->turns + coarsest.turns / 2) / coarsest.turns));
}

Rank ScaledTrace::peer_of(const PlacedLeg& leg, Rank rank, uint32_t turn) const {
  if (leg.aim == PlacedLeg::Aim::offset) return plan_.grid.moved(rank, leg.offset);
  if (leg.aim == PlacedLeg::Aim::list) return plan_.structure.ends[leg.end].list.peer(plan_.grid, rank, turn);
  return proc_null;
}

// Each send adds a hash to its exchange's balance, and each receive takes one off. The members of a
// collective pass theirs round the communicator. So all is zero if every message meets its like.
bool ScaledTrace::treat_disagreements() {
  const Structure& structure = plan_.structure;
  const Grid& grid = plan_.grid;
  std::vector<std::array<uint64_t, 3>> balances(structure.ends.size());
  for (Rank rank = 0; rank < grid.ranks(); ++rank)
    for (const Channel& channel : script_of_[rank]->channels) {
      auto pair = [&](Rank from, Rank to) {
        return add_to_hash(add_to_hash(add_to_hash(1, channel.family), from), to);
      };
      uint64_t weight = 0;
      Axes axes = structure.families[channel.family].axes;
      if (Role role = role_of(channel.leg.end); role == Role::member) {
        Seat seat = grid.seat_of(rank, axes);
        weight = pair(rank, 0) - pair(grid.rank_at(rank, axes, (seat.position + 1) % seat.size), 0);
      } else {
        Rank peer = peer_of(channel.leg, rank, channel.turn);
        weight = role == Role::send ? pair(rank, peer) : -pair(peer, rank);
      }
      for (size_t i = 0; uint64_t& balance : balances[structure.ends[channel.leg.end].exchange])
        balance += weight * channel.sums[i++];
    }
  for (const Script& script : scripts_)
    for (SiteId site : script.visits.unfitted)
      for (Role role : {Role::send, Role::receive, Role::member})
        if (std::ranges::count(script.own.legs, end_of(site, role), &Leg::end) > 0)
          balances[structure.ends[end_of(site, role)].exchange][0] = 1;

  bool has_changed = false;
  for (size_t i = 0; i < balances.size(); ++i) {
    Treatment& treatment = plan_.treatments[i];
    auto [peers, tags, sizes] = balances[i];
    if (treatment.is_carried_over || (peers | tags | sizes) == 0) continue;
    has_changed = true;
    if (peers == 0 && tags != 0 && !treatment.has_one_tag)
      treatment.has_one_tag = true;
    else if (peers == 0 && tags == 0 && treatment.pooling != Pooling::over_all)
      treatment.pooling = treatment.pooling == Pooling::none ? Pooling::over_ranks : Pooling::over_all;
    else
      treatment.is_carried_over = true;
  }
  return has_changed;
}

void ScaledTrace::make_communicators() {
  const Structure& structure = plan_.structure;
  const Grid& grid = plan_.grid;
  std::vector<bool> is_used(structure.families.size());
  for (const Script& script : scripts_)
    for (uint32_t call = 0; call < script.own.calls.size(); ++call)
      if (structure.base().forms[script.own.calls[call].form].comm != nullptr)
        is_used[script.family_of(call)] = true;
  for (size_t i = 0; const auto& [axes, number] : structure.families) {
    std::vector<Communicator>& all = communicators_.emplace_back();
    if (!is_used[i++]) continue;
    if (number == 0) {
      all.emplace_back(grid.ranks());
      continue;
    }
    Rank size = grid.size_along(axes);
    for (Rank index = 0; index < grid.ranks() / size; ++index) {
      std::vector<Rank> members;
      Rank first = grid.rank_at(0, ~axes, index);
      for (Rank position = 0; position < size; ++position)
        members.push_back(grid.rank_at(first, axes, position));
      all.emplace_back(uint64_t{i} << 32 | static_cast<uint32_t>(index), std::move(members), size);
    }
  }
}

void ScaledTrace::describe(const std::vector<Rank>& donors) {
  const TraceInfo& base = plan_.structure.base().trace->info();
  details = base;
  details.ranks = plan_.grid.ranks();
  details.elapsed = 0;
  details.lost_communicators = false;
  details.provenance.clear();
  details.teams.clear();
  if (!base.teams.empty())
    for (Rank donor : donors) details.teams.push_back(base.teams[donor]);
  if (!details.estimate) return;
  details.estimate->work = 0;
  for (size_t i = 0; i < scripts_.size(); ++i) details.estimate->work += scripts_[i].work * users_[i];
}

std::unique_ptr<Reader> ScaledTrace::read(Rank first, Rank end, Warnings& /*warnings*/) const {
  return std::make_unique<ScriptReader>(*this, first, end);
}

std::string ScaledTrace::file_of(Rank rank) const {
  return plan_.structure.base().trace->file_of(script_of_[rank]->donor);
}

std::optional<std::vector<Loop>> ScaledTrace::loops_of(Rank rank) const {
  std::vector<Loop> loops;
  uint64_t position = 0;
  for (const Script::Segment& segment : script_of_[rank]->segments) {
    Loop loop{position, segment.end - segment.first, segment.turns};
    if (loop.turns > 1) loops.push_back(loop);
    position = loop.end();
  }
  return loops;
}

Estimate ScaledTrace::range_of(Estimate Script::* quantity) const {
  Estimate most{0, 0, 0};
  for (const Script& script : scripts_) {
    const Estimate& own = script.*quantity;
    most = {std::max(most.value, own.value), std::max(most.low, own.low), std::max(most.high, own.high)};
  }
  return most.value > 0 ? Estimate{1, most.low / most.value, most.high / most.value} : Estimate();
}

double ScaledTrace::most_carried_calls() const {
  return std::ranges::max_element(scripts_, {}, &Script::carried_calls)->carried_calls;
}

std::vector<double> ScaledTrace::calls() const {
  std::vector<double> calls(plan_.structure.sites.size());
  for (size_t i = 0; i < scripts_.size(); ++i)
    for (size_t site = 0; site < calls.size(); ++site) calls[site] += scripts_[i].calls[site] * users_[i];
  return calls;
}

}  // namespace ti::scale
