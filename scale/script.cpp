#include "scale/script.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "trace/validate.h"

namespace ti::scale {
namespace {

// Above those that programs use, and below MPI's least limit.
constexpr int32_t first_own_tag = 24000;

void add_to(Estimate& sum, double amount, const Estimate& factor) {
  sum = {sum.value + amount * factor.value, sum.low + amount * factor.low, sum.high + amount * factor.high};
}

// 1 + ratio + ratio^2 + ... with so many terms, and the next term.
std::pair<uint64_t, uint64_t> geometric_series(uint64_t ratio, uint64_t terms) {
  if (terms == 0) return {0, 1};
  auto [sum, next] = geometric_series(ratio * ratio, terms / 2);
  sum *= 1 + ratio;
  return terms % 2 == 0 ? std::pair(sum, next) : std::pair(sum + next, next * ratio);
}

double time_of(const Effort& effort) { return effort.counted + effort.timed; }

}  // namespace

int64_t bytes_of(const PlacedLeg& leg, Rank distance) {
  double bytes =
      leg.power_of_distance == 0 ? leg.bytes : leg.bytes * std::pow(distance, leg.power_of_distance);
  if (bytes <= 0) return 0;
  constexpr double most = max_message_bytes >> 12;
  return std::max<int64_t>(1, std::llround(std::min(bytes, most) / leg.unit)) * leg.unit;
}

Script::Script(const Plan& plan, Rank donor_rank, const std::vector<Rank>& turns)
    : donor(donor_rank),
      own(plan.structure.base().ranks[donor]),
      visits(visits_for(plan.structure, donor, turns)),
      calls(plan.structure.sites.size()),
      plan_(plan) {
  place_legs();
  CallSummaries summaries;
  for (const Visit& visit : visits.order) {
    const Call& call = own.calls[visit.call];
    uint32_t stretch = plan.amounts.stretch_before(donor, visit.call);
    add_to(compute, call.before.counted, plan.factors.counted[stretch]);
    add_to(compute, call.before.timed, plan.factors.timed[stretch]);
    uint64_t hash = add_to_hash(add_to_hash(add_to_hash(0, call.site), visit.turn), visit.request);
    bool is_message = false;
    for (uint32_t i = own.first_leg_of(visit.call); i < call.legs_end; ++i) {
      add_to(bytes, 1, leg_bytes_[i]);
      is_message |= legs_[i].is_paired;
      if (own.legs[i].is_wildcard) continue;
      for (Rank step : legs_[i].offset)
        hash = add_to_hash(hash, legs_[i].aim == PlacedLeg::Aim::offset ? step : 0);
    }
    summaries.hashes.push_back(hash);
    summaries.compute.push_back(time_of(call.before));
    summaries.is_message.push_back(is_message);
  }
  leg_bytes_ = {};
  main_loop = find_main_loop(summaries);
}

void Script::place_legs() {
  using Aim = PlacedLeg::Aim;
  const Structure& structure = plan_.structure;
  for (uint32_t call = 0; call < own.calls.size(); ++call)
    for (const Leg& leg : own.legs_of(call)) {
      const EndRule& rule = structure.ends[leg.end];
      const Treatment& treatment = plan_.treatment_of(leg.end);
      size_t index = legs_.size();
      Amounts::Size size = plan_.amounts.size_of(donor, index, treatment.pooling, plan_.factors);
      leg_bytes_.push_back(size.bytes);
      PlacedLeg& placed = legs_.emplace_back(
          PlacedLeg{.end = leg.end, .tag = leg.tag, .unit = size.unit, .bytes = size.bytes.value});
      if (treatment.has_one_tag && leg.tag >= 0)
        placed.tag = first_own_tag + static_cast<int32_t>(rule.exchange);
      if (leg.peer < 0 || treatment.is_carried_over) continue;
      placed.is_paired = leg.is_paired;
      if (leg.role() == Role::member && (rule.peers != EndRule::Peers::list || treatment.has_one_tag)) {
        placed.aim = Aim::position;
        placed.offset[0] = treatment.has_one_tag ? 0 : structure.base().forms[own.calls[call].form].root;
      } else if (rule.peers == EndRule::Peers::list) {
        placed.aim = Aim::list;
        placed.power_of_distance = static_cast<int8_t>(size.power_of_distance);
      } else {
        placed.aim = Aim::offset;
        placed.offset = structure.offsets[donor][index];
      }
    }
}

bool Script::is_carried_over(uint32_t call) const {
  return std::ranges::any_of(own.legs_of(call),
                             [&](const Leg& leg) { return plan_.treatment_of(leg.end).is_carried_over; });
}

uint32_t Script::family_of(uint32_t call) const {
  const Call& made = own.calls[call];
  bool is_alone = plan_.structure.base().forms[made.form].kind == Kind::collective && is_carried_over(call);
  return is_alone ? 0 : plan_.structure.family_of_form[made.form];
}

Effort Script::effort_before(uint32_t call) const {
  const Effort& effort = own.calls[call].before;
  uint32_t stretch = plan_.amounts.stretch_before(donor, call);
  const Amounts::Factors& factors = plan_.factors;
  return {effort.counted * factors.counted[stretch].value / plan_.speedup,
          effort.timed * factors.timed[stretch].value, effort.work * factors.work[stretch].value,
          effort.sleep + (is_carried_over(call) ? plan_.pause : 0)};
}

// Unless it `is_exact`, without what chance or a step's number decides: tags, and who answered first.
uint64_t Script::hash_of_call(const Visit& visit, bool is_exact) const {
  uint32_t form = own.calls[visit.call].form;
  bool is_choice = plan_.structure.base().forms[form].has(flag::timing_dependent);
  uint64_t hash = add_to_hash(add_to_hash(add_to_hash(0, form), visit.request),
                              is_choice && !is_exact ? 0 : visit.completed);
  for (size_t i = own.first_leg_of(visit.call); const PlacedLeg& leg : legs_of(visit.call)) {
    if (own.legs[i++].is_wildcard && !is_exact) continue;
    for (Rank step : leg.offset) hash = add_to_hash(hash, step);
    bool is_listed = leg.aim == PlacedLeg::Aim::list;
    for (int64_t value : {int64_t{is_listed ? visit.turn : 0}, static_cast<int64_t>(leg.aim),
                          int64_t{is_exact ? leg.tag : 0}, bytes_of(leg, 1)})
      hash = add_to_hash(hash, value);
  }
  return hash;
}

Script::Piece Script::piece_of(uint64_t first, uint64_t end) const {
  Piece piece{std::span(visits.order).subspan(first, end - first)};
  for (const Visit& visit : piece.visits) piece.efforts.push_back(effort_before(visit.call));
  return piece;
}

// If the turns after the first differ by little but their tags, one stands for all, with their mean compute.
// Then they repeat exactly, so that they take no space and a replay can skip them.
std::optional<Script::Piece> Script::usual_turn() const {
  constexpr double little = 0.05;
  const Loop& loop = main_loop->loop;
  Piece all = piece_of(loop.first + loop.length, loop.end());
  Piece usual{all.visits.first(loop.length), std::vector<Effort>(loop.length)};
  auto turns = static_cast<double>(loop.turns - 1);
  for (size_t i = 0; i < all.visits.size(); ++i) {
    if (hash_of_call(all.visits[i], false) != hash_of_call(usual.visits[i % loop.length], false))
      return std::nullopt;
    for (auto part : {&Effort::counted, &Effort::timed, &Effort::work, &Effort::sleep})
      usual.efforts[i % loop.length].*part += all.efforts[i].*part / turns;
  }
  auto whole_of = [](const Effort& effort) { return time_of(effort) + 1e9 * effort.sleep; };
  double total = 0;
  double deviation = 0;
  for (size_t i = 0; i < all.visits.size(); ++i) {
    total += whole_of(all.efforts[i]);
    deviation += std::abs(whole_of(all.efforts[i]) - whole_of(usual.efforts[i % loop.length]));
  }
  return deviation <= little * total ? std::optional(std::move(usual)) : std::nullopt;
}

void Script::finish(int64_t more_turns) {
  if (!main_loop) {
    add_folded(piece_of(0, visits.order.size()));
  } else {
    const Loop& loop = main_loop->loop;
    uint64_t second = loop.first + loop.length;
    auto later_turns =
        static_cast<uint64_t>(std::max<int64_t>(0, static_cast<int64_t>(loop.turns) - 1 + more_turns));
    add_folded(piece_of(0, second));
    if (std::optional<Piece> usual = usual_turn()) {
      add_repeated(*usual, later_turns);
    } else {
      add_repeated(piece_of(second, loop.end()), later_turns / (loop.turns - 1));
      add_folded(piece_of(second, second + later_turns % (loop.turns - 1) * loop.length));
    }
    add_folded(piece_of(loop.end(), visits.order.size()));
  }
  visits.order = {};
  channel_numbers_.clear();
  order_weights_.clear();
}

std::vector<Loop> Script::loops_in(const Piece& piece) const {
  std::vector<uint64_t> hashes;
  for (size_t i = 0; i < piece.visits.size(); ++i) {
    uint64_t& hash = hashes.emplace_back(hash_of_call(piece.visits[i], true));
    const Effort& effort = piece.efforts[i];
    for (double part : {effort.counted, effort.timed, effort.work, effort.sleep})
      hash = add_to_hash(hash, std::bit_cast<uint64_t>(part));
  }
  return find_loops(hashes);
}

void Script::add_folded(const Piece& piece) {
  size_t next = 0;
  for (const Loop& loop : loops_in(piece)) {
    add_segment(piece, next, loop.first, 1);
    add_segment(piece, loop.first, loop.first + loop.length, loop.turns);
    next = loop.end();
  }
  add_segment(piece, next, piece.visits.size(), 1);
}

// Segments do not nest. A few turns round a ring of thousands of ranks are better folded each by itself.
void Script::add_repeated(const Piece& piece, uint64_t turns) {
  uint64_t folded = piece.visits.size();
  for (const Loop& loop : loops_in(piece)) folded -= loop.length * (loop.turns - 1);
  if (turns > 1 && folded * turns >= piece.visits.size())
    return add_segment(piece, 0, piece.visits.size(), turns);
  for (; turns > 0; --turns) add_folded(piece);
}

void Script::add_segment(const Piece& piece, size_t first, size_t end, uint64_t turns) {
  if (first == end) return;
  const TraceInfo& info = plan_.structure.base().trace->info();
  auto start = static_cast<uint32_t>(steps.size());
  for (size_t i = first; i < end; ++i) {
    const Effort& effort = piece.efforts[i];
    const Visit& visit = piece.visits[i];
    auto counted =
        static_cast<uint64_t>(info.compute_unit == ComputeUnit::flops ? 0 : std::round(effort.work));
    if (time_of(effort) > 0 || counted > 0)
      steps.push_back({.visit = visit,
                       .amount = std::round(effort.counted) + std::round(effort.timed),
                       .uncounted = info.counted_work ? std::round(effort.timed) : 0,
                       .work = counted});
    if (effort.sleep > 0) steps.push_back({.kind = Kind::sleep, .seconds = effort.sleep});
    steps.push_back({Kind::local, visit});
    auto times = static_cast<double>(turns);
    work += static_cast<double>(counted) * times;
    calls[own.calls[visit.call].site] += times;
    carried_calls += is_carried_over(visit.call) ? times : 0;
  }
  add_to_channels(piece.visits.subspan(first, end - first), turns);
  segments.push_back({start, static_cast<uint32_t>(steps.size()), turns});
}

// Messages with one peer and tag queue up. The nth in a queue weighs a constant to the nth power, so that the
// hash of their sizes has their order, and many turns sum up in closed form.
void Script::add_to_channels(std::span<const Visit> turn, uint64_t times) {
  constexpr uint64_t order_factor = 0x9e3779b97f4a7c15;
  struct Queue {
    uint64_t weight = 1;
    std::map<size_t, uint64_t> sizes;  // By channel.
  };
  std::map<uint64_t, Queue> queues;
  for (const Visit& visit : turn)
    for (const PlacedLeg& leg : legs_of(visit.call)) {
      bool is_member = role_of(leg.end) == Role::member;
      if (!leg.is_paired && !is_member) continue;
      uint32_t family = family_of(visit.call);
      uint32_t listed = leg.aim == PlacedLeg::Aim::list ? visit.turn : 0;
      auto [number, is_new] = channel_numbers_.try_emplace(
          {leg.end, family, is_member ? 0 : listed, leg.offset}, channels.size());
      if (is_new) channels.push_back({leg, family, listed});
      auto collective =
          static_cast<uint64_t>(plan_.structure.base().forms[own.calls[visit.call].form].collective);
      uint64_t tag =
          add_to_hash(1, is_member ? add_to_hash(add_to_hash(collective, listed), leg.offset[0]) : leg.tag);
      channels[number->second].sums[0] += times;
      channels[number->second].sums[1] += times * tag;

      uint64_t key = tag;
      for (uint32_t part :
           {plan_.structure.ends[leg.end].exchange, static_cast<uint32_t>(role_of(leg.end)), family, listed})
        key = add_to_hash(key, part);
      for (Rank step : leg.offset) key = add_to_hash(key, step);
      Queue& queue = queues[key];
      uint64_t size = leg.power_of_distance == 0 ? bytes_of(leg, 1) : std::bit_cast<uint64_t>(leg.bytes);
      queue.sizes[number->second] += queue.weight * add_to_hash(tag, size);
      if (plan_.treatment_of(leg.end).pooling != Pooling::over_all) queue.weight *= order_factor;
    }
  for (const auto& [key, queue] : queues) {
    uint64_t& weight = order_weights_.try_emplace(key, 1).first->second;
    auto [sum, next] = geometric_series(queue.weight, times);
    for (auto [channel, sizes] : queue.sizes) channels[channel].sums[2] += weight * sum * sizes;
    weight *= next;
  }
}

}  // namespace ti::scale
