// Calls that concern a group of ranks: collectives, one-sided calls and file I/O.

#include <algorithm>
#include <numeric>
#include <utility>

#include "export/messages/rank_lowering.h"

namespace ti::messages {
namespace {

// This many nonblocking calls of one collective on one communicator can run at once without mixing messages.
constexpr uint32_t nonblocking_channels = 16;

constexpr char fixed_algorithm[] =
    "a collective that the simulator lacks, or one on a sub-communicator, is written as the messages of the "
    "profile's algorithm, so the simulator's own choice of algorithms does not apply to it";
constexpr char posted_at_once[] =
    "a nonblocking collective, or one that another thread overlapped, posts all its messages at the call, "
    "so its later rounds do not wait for the earlier ones";
constexpr char lost_one_sided[] =
    "a one-sided call is written as a message that its target posts when the epoch opens; waiting for locks "
    "and for remote completion is not kept";
constexpr char lost_io[] = "file I/O is written as a pause of its recorded length";
constexpr char lost_background_io[] = "nonblocking file I/O is left out, and takes no time";

bool is_whole_world(const Communicator& comm, Rank ranks) {
  if (comm.is_world()) return true;
  if (comm.is_inter() || comm.size() != ranks) return false;
  for (Rank position = 0; position < ranks; ++position)
    if (comm.member(position) != position) return false;
  return true;
}

bool is_overlapped(const Action& action) {
  return action.has(flag::nonblocking) && action.has(flag::timing_dependent);
}

// Simulators count in 32 bits.
bool is_huge(const Action& action) {
  auto huge = [](const Side& side, const std::vector<int64_t>& counts) {
    return std::accumulate(counts.begin(), counts.end(), side.count) * side.type->size > INT32_MAX;
  };
  static const Lists no_lists;
  const Lists& lists = action.lists != nullptr ? *action.lists : no_lists;
  return huge(action.send, lists.send_counts) || huge(action.recv, lists.recv_counts);
}

}  // namespace

// All ranks must give the same answer for one call.
bool RankLowering::passes_whole(const Action& action) {
  Rank ranks = pass_.job.trace.info().ranks;
  if (pass_.target.keeps == nullptr || !is_whole_world(*action.comm, ranks)) return false;
  if (is_overlapped(action) || is_huge(action)) pass_.ledger.lowers_every_collective = true;
  return !pass_.ledger.lowers_every_collective && !action.has(flag::nonblocking) &&
         pass_.target.keeps(action, ranks);
}

void RankLowering::lower_collective(const Action& action) {
  if (passes_whole(action)) {
    Action kept = action;
    kept.amount = flops_of(action.amount);
    return sink_.pass(kept);
  }
  if (pass_.target.keeps != nullptr && action.comm->size() > 1) warn(action, fixed_algorithm);
  if (!action.has(flag::nonblocking)) return follow_schedule(action);
  if (!pass_.target.has_background) warn(action, posted_at_once);
  sink_.start_background();
  follow_schedule(action);
  keep(action, sink_.end_background());
}

void RankLowering::follow_schedule(const Action& action) {
  const Communicator& comm = *action.comm;
  Action planned = action;
  if (is_overlapped(action)) planned.flags &= ~flag::nonblocking;
  uint32_t slot = planned.has(flag::nonblocking)
                      ? 1 + nonblocking_calls_[{comm.id(), action.collective}]++ % nonblocking_channels
                      : 0;
  Channel channel{comm.id(), Channel::Use::collective,
                  static_cast<int32_t>(slot << 8 | static_cast<uint8_t>(action.collective))};

  schedule_.steps().clear();
  pass_.job.scenario.collectives->plan({planned, comm.position_of(rank_), comm.size()}, schedule_);
  schedule_.wait_all();
  const Settings& settings = pass_.job.scenario.settings;
  std::deque<Handle> posted;
  for (const Step& step : schedule_.steps()) {
    auto of_step = [&](bool is_send) {
      return message(is_send, channel, {comm.member(step.peer), 0, step.bytes});
    };
    switch (step.op) {
      using enum Step::Op;
      case isend:
      case irecv: posted.push_back(sink_.post(of_step(step.op == isend))); break;
      case send:
      case recv: sink_.transfer(of_step(step.op == send)); break;
      case wait_all:
      case wait_oldest: {
        auto end = step.op == wait_all || posted.empty() ? posted.end() : posted.begin() + 1;
        sink_.wait(Handles(posted.begin(), end));
        posted.erase(posted.begin(), end);
        break;
      }
      case reduce: sink_.sleep(static_cast<double>(step.bytes) * settings.reduce_seconds_per_byte); break;
      case copy: sink_.sleep(static_cast<double>(step.bytes) * settings.copy_seconds_per_byte); break;
    }
  }
  sink_.compute(flops_of(action.amount));
}

void RankLowering::lower_barrier(const Communicator& comm) {
  follow_schedule({.kind = Kind::collective, .collective = Collective::barrier, .comm = &comm});
}

void RankLowering::lower_io(const Action& action) {
  bool background = action.has(flag::nonblocking);
  warn(action, background && !pass_.target.has_background ? lost_background_io : lost_io);
  if (background) sink_.start_background();
  if (action.has(flag::synchronising)) lower_barrier(*action.comm);
  sink_.sleep(action.amount);
  if (background) keep(action, sink_.end_background());
}

void RankLowering::lower_rma(const Action& action) {
  warn(action, lost_one_sided);
  Rank target = world_peer(action, action.send.peer);
  uint64_t id = action.comm->id();
  Window& window = windows_[id];
  Handles handles;
  auto issue = [&](bool fetches, Side data) {
    data.peer = target;
    if (pass_.is_first) pass_.ledger.visits[{target, id, window.fences}].push_back({rank_, fetches, data});
    handles.push_back(
        sink_.post(unmatched_message(!fetches, {id, fetches ? Channel::Use::get : Channel::Use::put}, data)));
  };
  if (target >= 0 && target != rank_) {
    if (action.rma != Rma::get) issue(false, action.send);
    if (action.rma == Rma::get || action.rma == Rma::get_accumulate) issue(true, action.recv);
  }
  append(window.issued[target], handles);
  if (action.has(flag::nonblocking)) keep(action, std::move(handles));
}

// Posts this rank's side of all that others do to its window before the next fence.
void RankLowering::serve_visits(uint64_t id) {
  Window& window = windows_[id];
  auto found = pass_.ledger.visits.find({rank_, id, window.fences});
  if (pass_.is_first || found == pass_.ledger.visits.end()) return;
  for (Visit visit : found->second) {
    visit.data.peer = visit.origin;
    Channel channel{id, visit.fetches ? Channel::Use::get : Channel::Use::put};
    window.served.push_back(sink_.post(unmatched_message(visit.fetches, channel, visit.data)));
  }
}

void RankLowering::flush(Window& window, Rank target) {
  Handles handles;
  std::erase_if(window.issued, [&](const auto& entry) {
    bool meant = target == any_source || target == entry.first;
    if (meant) append(handles, entry.second);
    return meant;
  });
  sink_.wait(handles);
}

void RankLowering::notify(const std::vector<Rank>& peers, const Channel& channel, bool is_send) {
  for (Rank peer : peers) {
    if (peer < 0 || peer == rank_) continue;
    Message notice = unmatched_message(is_send, channel, {.peer = peer});
    is_send ? loose_.push_back(sink_.post(notice)) : sink_.transfer(notice);
  }
}

void RankLowering::lower_epoch(const Action& action) {
  uint64_t id = action.comm->id();
  Window& window = windows_[id];
  std::vector<Rank> group;
  if (action.lists != nullptr)
    for (Rank peer : action.lists->destinations) group.push_back(world_peer(action, peer));
  switch (action.epoch) {
    case Epoch::fence:
      flush(window, any_source);
      sink_.wait(std::exchange(window.served, {}));
      ++window.fences;
      serve_visits(id);
      return lower_barrier(*action.comm);
    case Epoch::post: return notify(window.origins = group, {id, Channel::Use::exposed}, true);
    case Epoch::start: return notify(window.targets = group, {id, Channel::Use::exposed}, false);
    case Epoch::complete:
      flush(window, any_source);
      return notify(std::exchange(window.targets, {}), {id, Channel::Use::completed}, true);
    case Epoch::wait: return notify(std::exchange(window.origins, {}), {id, Channel::Use::completed}, false);
    case Epoch::unlock:
    case Epoch::flush:
    case Epoch::flush_local: return flush(window, world_peer(action, action.send.peer));
    default: return;
  }
}

}  // namespace ti::messages
