#include "export/viewers/events.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <numeric>

#include "analysis/main_phase.h"
#include "replay/replay.h"
#include "support/error.h"
#include "support/text.h"
#include "support/units.h"

namespace ti::viewers {
namespace {

int64_t nanoseconds(double seconds) {
  if (!(seconds < 4e9)) throw InputError("the predicted run is too long for a timeline in nanoseconds");
  return std::llround(seconds * 1e9);
}

int64_t total_bytes(const Side& side, const std::vector<int64_t>* counts) {
  if (counts == nullptr || counts->empty()) return side.bytes();
  return side.type->size * std::accumulate(counts->begin(), counts->end(), int64_t{0});
}

// A fence is a barrier.
void describe_collective(const Action& action, Event& event) {
  event.comm = action.comm;
  event.is_fence = action.kind == Kind::epoch;
  if (event.is_fence) return;
  const Lists* lists = action.lists;
  event.collective = action.collective;
  event.peer = action.root;
  event.bytes = total_bytes(action.send, lists != nullptr ? &lists->send_counts : nullptr);
  event.bytes_received = total_bytes(action.recv, lists != nullptr ? &lists->recv_counts : nullptr);
}

class EventCollector : public Observer {
 public:
  EventCollector(const ExportJob& job, Events& events)
      : with_collectives_(job.collective_arrows),
        selection_(job.selection),
        events_(events),
        ranks_(job.trace.info().ranks) {}

  void action_began(Rank rank, uint64_t index, const Action& action, double time) override {
    if (is_mark(action)) return;
    RankState& state = ranks_[rank];
    bool is_call = ti::is_call(action);
    report::PlaceId place = events_.places.find(action.site, call_name(action));
    bool goes_on = index > 0 && place == state.open.place && (!is_call || action.has(flag::continued));
    state.action = index;
    state.closes_epoch =
        action.kind == Kind::epoch && (action.epoch == Epoch::fence || action.epoch == Epoch::complete);
    state.fence = 0;
    if (action.kind == Kind::epoch && action.epoch == Epoch::fence)
      state.fence = ++windows_[{rank, action.comm->id()}].fences;
    if (!goes_on) {
      if (index > 0) close(state);
      int64_t begin = std::max(state.open.end, nanoseconds(time));
      state.open = {
          .time = begin, .rank = rank, .is_call = is_call, .place = place, .end = begin + (is_call ? 1 : 0)};
    }
    state.open.moved.add(rank, action);
    if (action.kind != Kind::collective && state.fence == 0) return;
    if (action.has(flag::nonblocking))
      start_collective(rank, action, time);
    else if (!goes_on)
      describe_collective(action, state.open);
  }

  void action_ended(Rank rank, uint64_t /*index*/, const Action& action, double time) override {
    RankState& state = ranks_[rank];
    state.open.end = std::max(state.open.end, nanoseconds(time));
    if (!collectives_.empty()) end_collectives(rank, action, time);
    if (action.kind != Kind::epoch || (action.epoch != Epoch::fence && action.epoch != Epoch::wait)) return;
    std::erase_if(windows_[{rank, action.comm->id()}].puts, [&](const PendingPut& put) {
      if (put.fence > state.fence) return false;
      Event arrival = put.arrival;
      arrival.time = inside_call(rank, time, arrival.time);
      add_arrow(put.departure, arrival);
      return true;
    });
  }

  Mark mark(Track track, double time) override {
    int64_t at = track < ranks_.size() ? inside_call(static_cast<Rank>(track), time, 0) : nanoseconds(time);
    return {static_cast<uint64_t>(at), ++posts_};
  }

  void delivered(const Message& message, uint64_t action, double time) override {
    ranks_[message.receiver.rank].open.moved.add(message);
    if (message.traffic == Traffic::collective && !with_collectives_) return;
    Event departure{.time = time_of(message.sender),
                    .rank = message.sender.rank,
                    .type = Event::departure,
                    .traffic = message.traffic,
                    .peer = message.receiver.rank,
                    .tag = message.tag,
                    .bytes = message.bytes,
                    .id = ++messages_,
                    .order = message.sender.mark[1],
                    .comm = message.comm};
    Event arrival = departure;
    arrival.type = Event::arrival;
    arrival.order = message.receiver.mark[1];
    std::swap(arrival.rank, arrival.peer);
    if (message.traffic == Traffic::one_sided)
      return deliver_one_sided(message, departure, arrival, action, time);

    const Endpoint& receiver = message.receiver;
    arrival.time = completion_time(receiver.track, action, time, std::max(departure.time, time_of(receiver)));
    Event request = arrival;
    request.type = Event::request;
    request.time = time_of(receiver);
    arrival.has_request =
        (receiver.action != action || message.traffic == Traffic::collective) && is_selected(request);
    if (add_arrow(departure, arrival) && arrival.has_request) add(request);
  }

  void conclude() {
    for (RankState& state : ranks_) close(state);
    for (const auto& [key, request] : collectives_)
      if (is_selected(request)) add(request);
    for (const auto& [key, window] : windows_)
      for (const PendingPut& put : window.puts) add_arrow(put.departure, put.arrival);
  }

 private:
  struct RankState {
    Event open;  // Its `end` is the earliest that it can end.
    uint64_t action = 0;
    bool closes_epoch = false;
    uint64_t fence = 0;  // If the action is one, its number on its window, from 1.
  };
  struct PendingPut {
    Event departure;
    Event arrival;
    uint64_t fence = 0;
  };
  struct Window {
    uint64_t fences = 0;
    std::vector<PendingPut> puts;
  };

  static int64_t time_of(const Endpoint& endpoint) { return static_cast<int64_t>(endpoint.mark[0]); }

  void add(const Event& event) {
    events_.end = std::max(events_.end, event.time);
    events_.sorted.add(event);
  }

  bool is_selected(const Event& event) const {
    double time = static_cast<double>(event.time) / 1e9;
    return selection_.has(event.rank) && time >= selection_.since && time < selection_.until;
  }

  // Both or neither.
  bool add_pair(const Event& first, const Event& second) {
    if (!is_selected(first) || !is_selected(second)) return false;
    add(first);
    add(second);
    return true;
  }

  bool add_arrow(const Event& departure, const Event& arrival) {
    bool is_added = add_pair(departure, arrival);
    events_.arrows += is_added ? 1 : 0;
    return is_added;
  }

  void close(RankState& state) {
    Event event = state.open;
    if (event.end == event.time || !selection_.has(event.rank, static_cast<double>(event.time) / 1e9,
                                                   static_cast<double>(event.end) / 1e9))
      return;
    events_.calls += event.is_call ? 1 : 0;
    add(event);
    event.type = Event::leave;
    event.time = event.end;
    add(event);
  }

  // The last nanosecond up to `time`, or else the earliest allowed, and the rank's open state holds it.
  int64_t inside_call(Rank rank, double time, int64_t earliest) {
    Event& open = ranks_[rank].open;
    int64_t at = std::max({nanoseconds(time) - 1, open.time, earliest});
    open.end = std::max(open.end, at + 1);
    return at;
  }

  void start_collective(Rank rank, const Action& action, double time) {
    Event event{.time = inside_call(rank, time, 0),
                .rank = rank,
                .type = Event::request,
                .is_collective = true,
                .order = ++posts_};
    event.id = UINT64_MAX / 2 - event.order;  // Clear of the messages' numbers.
    describe_collective(action, event);
    collectives_.emplace(std::pair(rank, action.request), event);
  }

  // One with no number, from SimGrid's text, lasts until a wait for all.
  void end_collectives(Rank rank, const Action& action, double time) {
    auto end = [&](int32_t first, int32_t last) {
      auto entry = collectives_.lower_bound({rank, first});
      while (entry != collectives_.end() && entry->first <= std::pair(rank, last)) {
        Event request = collectives_.extract(entry++).mapped();
        Event event = request;
        event.type = Event::completion;
        event.time = inside_call(rank, time, event.time);
        add_pair(request, event);
      }
    };
    if (action.kind == Kind::finalize || (action.kind == Kind::wait_all && action.lists == nullptr))
      return end(INT32_MIN, INT32_MAX);
    if (action.kind != Kind::wait && action.kind != Kind::wait_all && action.kind != Kind::release) return;
    if (action.request != no_request) end(action.request, action.request);
    if (action.lists != nullptr)
      for (int32_t request : action.lists->requests) end(request, request);
  }

  // No call completes a freed request, or the messages of a non-blocking collective.
  int64_t completion_time(Track track, uint64_t action, double time, int64_t earliest) {
    if (track >= ranks_.size() || ranks_[track].action != action)
      return std::max(nanoseconds(time), earliest);
    return inside_call(static_cast<Rank>(track), time, earliest);
  }

  // A put ends in the call that closes the epoch on its target. A passive target has none.
  void deliver_one_sided(const Message& message, const Event& departure, Event arrival, uint64_t action,
                         double time) {
    auto origin = static_cast<Rank>(message.sender.track);
    Event own = arrival;
    own.type = Event::request;
    own.is_put = origin == message.sender.rank;
    own.rank = origin;
    own.peer = own.is_put ? message.receiver.rank : message.sender.rank;
    Event request = own;
    own.type = Event::completion;
    own.time = completion_time(origin, action, time, own.time);
    add_pair(request, own);

    const RankState& state = ranks_[origin];
    arrival.time = own.is_put ? std::max(arrival.time, nanoseconds(message.end) - 1) : own.time;
    if (own.is_put && state.closes_epoch && state.action == action)
      windows_[{arrival.rank, message.comm->id()}].puts.push_back({departure, arrival, state.fence});
    else
      add_arrow(departure, arrival);
  }

  bool with_collectives_;
  const RunSelection& selection_;
  Events& events_;
  std::vector<RankState> ranks_;
  std::map<std::pair<Rank, uint64_t>, Window> windows_;
  std::multimap<std::pair<Rank, int32_t>, Event> collectives_;  // Pending, by rank and request.
  uint64_t posts_ = 0;
  uint64_t messages_ = 0;
};

}  // namespace

std::string Events::summary() const {
  return fmt::format("It has {} and {}.", counted(calls, "call"), counted(arrows, "arrow"));
}

void observe_run(const ExportJob& job, Observer& observer) {
  Scenario whole = job.scenario;
  whole.options.phase.reset();
  Prediction prediction = replay(job.trace, whole, job.warnings, {.observer = &observer});
  if (double end = prediction.origin + prediction.simulated_time; job.selection.since > end)
    throw InputError(fmt::format("--since {} is after the end of the run, at {}",
                                 format_seconds(job.selection.since), format_seconds(end)));
  if (job.scenario.options.phase)
    job.warnings.add("--phase is not kept; --since and --until select a part of the run");
}

Events collect_events(const ExportJob& job, Order order) {
  Events events{SpillingSorter<Event, EventOrder>({order})};
  EventCollector collector(job, events);
  observe_run(job, collector);
  collector.conclude();
  return events;
}

std::string site_of(const report::Place& place) { return place.frame(0).location(); }

std::string callers_of(const report::Place& place) {
  std::string text;
  for (const Frame& caller : place.callers) text += (text.empty() ? "" : " < ") + caller.location();
  return text;
}

}  // namespace ti::viewers
