#include "export/messages/rank_lowering.h"

#include <fmt/core.h>

#include <utility>

#include "export/messages/lower.h"

namespace ti::messages {
namespace {

constexpr char lost_synchronous[] =
    "a synchronous send is written as a standard one, so a small message does not wait for its receive";
constexpr char lost_probe[] = "a probe is left out; the receive that follows it does the waiting";
constexpr char lost_test[] = "a test is left out, and with it the wait for a request that only a test ends";
constexpr char greedy_wildcard[] =
    "a receive with any tag may match messages that stand for collectives or for other communicators";
constexpr char no_send[] = "no send matches a receive, so the export may not replay";

}  // namespace

RankLowering::RankLowering(const Pass& pass, Rank rank) : pass_(pass), sink_(pass.sink), rank_(rank) {}

void RankLowering::lower(const Action& action) {
  if (action.kind != Kind::init && std::exchange(unserved_, false)) {
    const auto& visits = pass_.ledger.visits;
    for (auto it = visits.lower_bound({rank_, 0, 0}); it != visits.end() && std::get<0>(it->first) == rank_;
         ++it)
      if (std::get<2>(it->first) == 0) serve_visits(std::get<1>(it->first));
  }
  if (action.kind == Kind::finalize) finish();
  sink_.start_action(action);
  switch (action.kind) {
    case Kind::init:
    case Kind::finalize: return sink_.pass(action);
    case Kind::compute:
    case Kind::local: return lower_compute(action);
    case Kind::sleep: return sink_.sleep(action.amount);
    case Kind::send:
    case Kind::recv: return lower_message(action);
    case Kind::sendrecv: return lower_sendrecv(action);
    case Kind::wait:
    case Kind::wait_key:
    case Kind::wait_all: return lower_wait(action);
    case Kind::test_key: return lower_test(action);
    case Kind::release: return take_numbered(action.request, loose_);
    case Kind::collective: return lower_collective(action);
    case Kind::rma: return lower_rma(action);
    case Kind::epoch: return lower_epoch(action);
    case Kind::io: return lower_io(action);
    case Kind::probe: return warn(action, lost_probe);
    case Kind::unmodelled:
      return warn(action, fmt::format("{} is not modelled, and is left out", call_name(action)));
    default: return;
  }
}

void RankLowering::finish() {
  for (const auto& [request, handles] : std::exchange(numbered_, {})) append(loose_, handles);
  for (auto& [id, window] : windows_) {
    flush(window, any_source);
    append(loose_, std::exchange(window.served, {}));
  }
  sink_.wait(std::exchange(loose_, {}));
}

double RankLowering::flops_of(double amount) const {
  const ScenarioOptions& options = pass_.job.scenario.options;
  if (pass_.job.trace.info().compute_unit == ComputeUnit::flops) return amount / options.cpu_speedup;
  double speed = options.recorded_speed.value_or(speed_of(pass_.job.scenario, rank_));
  return amount * (speed / 1e9) / options.cpu_speedup;
}

void RankLowering::lower_compute(const Action& action) {
  const Scenario& scenario = pass_.job.scenario;
  if (!scenario.settings.simulate_computation) return;
  if (action.kind != Kind::compute || !scenario.options.counted_work)
    return sink_.compute(flops_of(action.amount));
  double seconds =
      static_cast<double>(action.work) / (*scenario.settings.work_rate * scenario.options.cpu_speedup);
  sink_.compute(seconds * speed_of(scenario, rank_) + flops_of(action.uncounted));
}

// For a message whose two sides know its size anyway.
Message RankLowering::unmatched_message(bool is_send, const Channel& channel, Side side) {
  if (pass_.is_first) pass_.ledger.note_channel(channel);
  side.tag = pass_.ledger.tag_of(channel);
  return {is_send, side};
}

Message RankLowering::message(bool is_send, const Channel& channel, Side side) {
  Message result = unmatched_message(is_send, channel, side);
  if (pass_.is_first && is_send) pass_.ledger.note_send(rank_, channel, side);
  if (!pass_.is_first && !is_send) {
    std::optional<Side> sent = pass_.ledger.take_send(rank_, channel, result.side);
    if (sent) result.side = *sent;
    if (!sent) pass_.job.warnings.add(no_send, pass_.job.trace.file_of(rank_), 1, rank_);
  }
  return result;
}

std::optional<Message> RankLowering::user_message(const Action& action, bool is_send) {
  Side side = is_send ? action.send : action.recv;
  side.peer = world_peer(action, side.peer);
  if (side.peer == proc_null || action.has(flag::cancelled)) return std::nullopt;
  Channel channel{action.comm->id(), Channel::Use::user, side.tag};
  if (is_send) return message(true, channel, side);

  bool polls = side.count == unknown_size;
  if (polls) side.count = 0;
  if (side.peer == any_source || side.tag == any_tag) pass_.ledger.wildcard_receivers.insert(rank_);
  if (side.tag == any_tag && pass_.ledger.has_extra_tags()) warn(action, greedy_wildcard);
  Message result = side.tag == any_tag                               ? Message{false, side}
                   : pass_.ledger.wildcard_receivers.contains(rank_) ? unmatched_message(false, channel, side)
                                                                     : message(false, channel, side);
  result.polls = polls;
  return result;
}

void RankLowering::lower_message(const Action& action) {
  bool is_send = action.kind == Kind::send;
  if (is_send && action.mode == SendMode::synchronous) warn(action, lost_synchronous);
  Handles handles;
  if (std::optional<Message> found = user_message(action, is_send)) {
    if (is_send && action.mode == SendMode::buffered)
      loose_.push_back(sink_.post(*found));
    else if (action.has(flag::nonblocking))
      handles.push_back(sink_.post(*found));
    else
      sink_.transfer(*found);
  }
  if (action.has(flag::nonblocking)) keep(action, std::move(handles));
}

void RankLowering::lower_sendrecv(const Action& action) {
  std::optional<Message> out = user_message(action, true);
  std::optional<Message> in = user_message(action, false);
  bool whole = out && in && !action.has(flag::nonblocking);
  if (whole && out->side.peer == rank_ && in->side.peer == rank_ && out->side.tag == in->side.tag) return;
  if (whole && pass_.target.keeps != nullptr && out->side.tag == 0 && in->side.tag == 0 && in->side.peer >= 0)
    return sink_.pass({.kind = Kind::sendrecv, .send = out->side, .recv = in->side});
  Handles handles;
  if (out) handles.push_back(sink_.post(*out));
  if (in) handles.push_back(sink_.post(*in));
  action.has(flag::nonblocking) ? keep(action, std::move(handles)) : sink_.wait(handles);
}

void RankLowering::keep(const Action& action, Handles handles) {
  if (action.request == no_request) {
    keyed_[text::key_posted_by(action, rank_)].push_back({keyed_so_far_++, std::move(handles)});
  } else {
    take_numbered(action.request, loose_);
    numbered_[action.request] = std::move(handles);
  }
}

void RankLowering::take_numbered(int32_t request, Handles& handles) {
  if (auto taken = numbered_.extract(request)) append(handles, taken.mapped());
}

void RankLowering::take_keyed(const RequestKey& key, bool newest, Handles& handles) {
  auto found = keyed_.find(key);
  if (found == keyed_.end()) return;
  std::deque<Keyed>& queue = found->second;
  append(handles, (newest ? queue.back() : queue.front()).handles);
  newest ? queue.pop_back() : queue.pop_front();
  if (queue.empty()) keyed_.erase(found);
}

RequestKey RankLowering::key_meant_by(const Action& action) const {
  if (!action.has(flag::newest) || keyed_.empty()) return text::key_named_by(action);
  auto older = [](const auto& a, const auto& b) { return a.second.back().order < b.second.back().order; };
  return std::max_element(keyed_.begin(), keyed_.end(), older)->first;
}

void RankLowering::lower_wait(const Action& action) {
  Handles handles;
  take_numbered(action.request, handles);
  if (action.kind == Kind::wait_key) {
    take_keyed(key_meant_by(action), action.has(flag::newest), handles);
  } else if (action.lists != nullptr) {
    for (const RequestKey& key : action.lists->keys) take_keyed(key, false, handles);
    for (int32_t request : action.lists->requests) take_numbered(request, handles);
  } else if (action.kind == Kind::wait_all) {
    while (!keyed_.empty()) take_keyed(RequestKey(keyed_.begin()->first), false, handles);
    while (!numbered_.empty()) take_numbered(numbered_.begin()->first, handles);
  }
  sink_.wait(handles);
}

void RankLowering::lower_test(const Action& action) {
  if (!pass_.target.has_tests) return warn(action, lost_test);
  if (auto found = keyed_.find(key_meant_by(action)); found != keyed_.end())
    for (const Handle& handle : found->second.front().handles) sink_.test(handle);
}

void RankLowering::warn(const Action& action, const std::string& message) const {
  if (!pass_.is_first)
    pass_.job.warnings.add(message, pass_.job.trace.where(rank_, action.site, action.line), 1, rank_);
}

}  // namespace ti::messages
