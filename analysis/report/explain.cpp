// The observer that turns a replay's events into sums, waits and steps.
//
// Compute is held back until the rank's next call, and then counts as "the
// compute before" that call. Where steps or rounds are skipped, those that stand for them count as many
// times.

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "analysis/report/parts.h"
#include "analysis/report/traffic.h"
#include "analysis/report/waits.h"
#include "replay/shortcuts/attempts.h"

namespace ti::report {
namespace {

// What a track's messages tell those that wait for them.
struct History {
  StepId step = no_step;
  // The call at hand. In a collective it becomes that of the last rank to enter, as far as word has spread.
  double entered = 0;
  Caller last_in;
  PlaceId place = Places::program_end;  // Always the track's own.
};

struct TrackState {
  History history;
  uint32_t line = 0;
  bool counted = true;
  bool in_call = false;
  PlaceId work = Places::unknown_work;  // Of the compute at hand.
  WorkShares held;
  double held_in_all = 0;  // With the skipped steps' share.
  int64_t times = 1;       // That the action at hand counts.

  double in_all(double seconds) const { return static_cast<double>(times) * seconds; }
};

// What LineTotals needs while the replay runs.
struct LineState {
  LineTotals totals;
  int64_t partner_lead = 0;
  double longest_transfer = 0;
  WorkShares work;

  // Boyer and Moore's vote finds a partner that has the majority, without a count for each.
  void add_messages(int64_t times, double bytes, PlaceId partner, bool sends) {
    totals.messages += times;
    totals.bytes += static_cast<double>(times) * bytes;
    if (partner_lead == 0 || (partner != totals.partner && partner_lead < times)) {
      std::tie(totals.partner, totals.sends) = std::pair(partner, sends);
      partner_lead = -partner_lead;
    }
    partner_lead += partner == totals.partner ? times : -times;
  }
};

Transfer transfer_of(const Message& message, double begin) {
  return {message.sender.rank, message.receiver.rank, message.sender.time, begin, message.end};
}

History history_of(const Endpoint& endpoint) { return std::bit_cast<History>(endpoint.mark); }

void shift(Transfer& transfer, double offset) {
  for (double* time : {&transfer.sent, &transfer.begin, &transfer.end}) *time += offset;
}

void shift(Wait::Instance& instance, double offset) {
  auto shift_span = [&](auto& span) {
    span.begin += offset;
    span.end += offset;
  };
  shift_span(instance);
  std::ranges::for_each(instance.chain, shift_span);
  if (instance.late_work) shift_span(*instance.late_work);
  if (instance.message) shift(*instance.message, offset);
}

// From the replay's clock to the run's time.
void unfold_examples(Explanation& run) {
  for (LineTotals& line : run.lines)
    if (line.example) shift(*line.example, run.folds.offset_at(line.example->end));
  for (Wait& wait : run.waits) {
    shift(wait.longest, run.folds.offset_at(wait.longest.end));
    if (wait.typical) shift(*wait.typical, run.folds.offset_at(wait.typical->end));
  }
}

class Explainer : public Observer {
 public:
  Explainer(const Trace& trace, const Scenario& scenario, const std::optional<MainLoop>& loop,
            Explanation& run)
      : trace_(trace),
        phase_(scenario.options.phase),
        precision_(scenario.options.model == Model::flow ? scenario.settings.precision : 0),
        run_(run),
        tracks_(trace.info().ranks, {.counted = !phase_}),
        lines_(1),
        routes_(scenario),
        traffic_(scenario, routes_) {
    run_.ranks.resize(tracks_.size());
    if (run_.shortcuts != nullptr) folds_.resize(tracks_.size());
    if (!loop) return;
    parts_.emplace(*loop);
    run_.turns = loop->turns;
  }

  void action_began(Rank rank, uint64_t index, const Action& action, double time) override {
    if (parts_) parts_->action_began(rank, action, time);
    TrackState& track = tracks_[rank];
    if (index == 0 || action.kind == Kind::init) {
      // What comes before is not part of the prediction.
      run_.ranks[rank] = {.begin = time, .end = time};
      if (parts_) parts_->restart(rank);
      track.held_in_all = 0;
      if (track.held.total() > 0)
        add_step(track, rank, Step::Kind::compute_before, std::exchange(track.held, {}).total());
    }
    track.in_call = is_call(action);
    if (!track.in_call) {
      track.work = run_.places.find_work(action);
      return;
    }

    PlaceId place = run_.places.find(action.site, call_name(action));
    LineTotals& totals = grown(lines_, place).totals;
    release_compute(rank, place);
    track.line = static_cast<uint32_t>(action.line);
    track.history = {track.history.step, time, {rank, place, track.line}, place};
    if (action.kind == Kind::phase && phase_) track.counted = action.level == *phase_;
    if (track.counted) totals.calls += track.times * calls_in(action);
  }

  void sample_began(Rank rank, int64_t copies, double time) override {
    (tracks_[rank].times > 1 ? folds_[rank].all.back().inner : folds_[rank])
        .all.push_back({time, time, copies});
    tracks_[rank].times *= 1 + copies;
  }
  void sample_ended(Rank rank, int64_t copies, double time) override {
    tracks_[rank].times /= 1 + copies;
    (tracks_[rank].times > 1 ? folds_[rank].all.back().inner : folds_[rank]).all.back().end = time;
  }

  void sent_to_all(Rank rank, const Communicator& comm, const Exchange& sends) override {
    const TrackState& track = tracks_[rank];
    if (!track.counted) return;
    double bytes = traffic_.add_to_all(rank, comm, sends, track.times);
    LineState& line = lines_[track.history.place];
    line.add_messages(track.times * (comm.size() - 1), bytes / (comm.size() - 1), track.history.place, true);
    line.totals.is_collective = true;
  }

  void track_began(Track track, const Endpoint& parent) override { further_[track] = tracks_[parent.rank]; }
  void track_ended(Track track) override { further_.erase(track); }
  Mark mark(Track track, double /*time*/) override { return std::bit_cast<Mark>(state_of(track).history); }

  void segment(const Segment& segment) override {
    TrackState& track = state_of(segment.track);
    double seconds = segment.end - segment.begin;
    bool own = segment.track < tracks_.size();
    if (own) run_.ranks[segment.rank].end = segment.end;
    if (own && parts_) parts_->segment(segment, track.in_all(1));
    bool counts = own && track.counted;

    if (segment.activity == Activity::blocked) {
      // What the last line left pending.
      if (!track.in_call) end_program(segment.rank);
      if (counts) count_blocked(segment, track);
      return follow_cause(segment, track);
    }
    bool is_overhead = segment.activity == Activity::overhead;
    if (!track.in_call && !is_overhead) {
      track.held.add(track.work, seconds);
      track.held_in_all += track.in_all(seconds);
      if (counts) run_.ranks[segment.rank].split.compute += track.in_all(seconds);
      return;
    }
    if (!track.in_call) end_program(segment.rank);
    if (counts) count(segment.rank, is_overhead ? &TimeSplit::transfer : &TimeSplit::compute, seconds);
    add_step(track, segment.rank, is_overhead ? Step::Kind::overhead : Step::Kind::work_inside, seconds);
  }

  void delivered(const Message& message, uint64_t /*action*/, double /*time*/) override {
    const TrackState& receiver =
        tracks_[message.receiver.track < tracks_.size() ? message.receiver.track : message.receiver.rank];
    if (!receiver.counted) return;
    PlaceId from = history_of(message.sender).place;
    PlaceId to =
        message.traffic == Traffic::collective ? history_of(message.receiver).place : receiver.history.place;
    for (PlaceId place : {from, to})
      if (!lines_[place].totals.example)
        lines_[place].totals.example = transfer_of(message, message.sender.time);
    if (message.is_example) return;
    traffic_.add(message.sender.rank, message.receiver.rank, message.bytes, message.traffic, receiver.times);
    auto bytes = static_cast<double>(message.bytes);
    lines_[from].add_messages(receiver.times, bytes, to, true);
    lines_[from].totals.is_collective = message.traffic == Traffic::collective;
    if (to != from) lines_[to].add_messages(receiver.times, bytes, from, false);
  }

  void conclude() {
    for (Rank rank = 0; rank < std::ssize(tracks_); ++rank) end_program(rank);
    const Prediction& prediction = run_.prediction;
    run_.traffic = std::move(traffic_).conclude(prediction.simulated_time);
    if (!folds_.empty()) run_.folds = folds_[prediction.last_rank];
    run_.path = follow_critical_path(steps_, tracks_[prediction.last_rank].history.step, prediction.origin,
                                     run_.end(), run_.folds, [&](const Step& step, double end, double times) {
                                       if (parts_) parts_->add_to_path(step, end, times);
                                     });
    for (size_t rank = 0; rank < folds_.size(); ++rank)
      run_.ranks[rank].end += folds_[rank].offset_at(INFINITY);
    if (parts_) run_.parts = parts_->conclude();
    run_.places.conclude();
    for (LineState& line : lines_) {
      const std::optional<Transfer>& example = line.totals.example;
      if (line.longest_transfer > 0)
        line.totals.link = routes_.busiest(example->source, example->destination, run_.traffic);
      line.totals.work = line.work.most();
      run_.lines.push_back(line.totals);
    }
    run_.waits = waits_.conclude(run_, steps_, trace_, routes_);
    unfold_examples(run_);
  }

 private:
  TrackState& state_of(Track track) { return track < tracks_.size() ? tracks_[track] : further_[track]; }

  void count(Rank rank, double TimeSplit::* part, double once) {
    double seconds = tracks_[rank].in_all(once);
    run_.ranks[rank].split.*part += seconds;
    lines_[tracks_[rank].history.place].totals.time.*part += seconds;
  }

  void add_step(TrackState& track, Rank rank, Step::Kind kind, double seconds,
                PlaceId work = Places::unknown_work, double latency = 0, double contention = 0) {
    if (work >> Step::work_bits != 0) work = Places::unknown_work;
    track.history.step =
        steps_.add({track.history.step, work, track.counted, kind, seconds, rank, track.history.place,
                    static_cast<float>(latency), static_cast<float>(contention)});
  }

  // `place` is the call that follows it.
  void release_compute(Rank rank, PlaceId place) {
    TrackState& track = tracks_[rank];
    track.history.place = place;
    double seconds = track.held.total();
    if (seconds == 0) return;
    PlaceId work = std::exchange(track.held, {}).most();
    add_step(track, rank, Step::Kind::compute_before, seconds, work);
    double in_all = std::exchange(track.held_in_all, 0);
    if (!track.counted) return;
    lines_[place].totals.time.compute += in_all;
    lines_[place].work.add(work, in_all);
  }

  void end_program(Rank rank) {
    release_compute(rank, Places::program_end);
    tracks_[rank].in_call = true;
  }

  // Less than the model's precision, or than the rounding of the clock, is none.
  double contention_of(const Message& message) const {
    double seconds = message.end - message.ready - message.latency - message.wire;
    return seconds > 2 * precision_ + 1e-13 * message.end ? seconds : 0;
  }

  static bool in_collective(const Segment& segment) {
    // With no message, the cause is the end of a further track, or else a rank's unlock.
    return segment.message == nullptr ? segment.cause->track != static_cast<Track>(segment.cause->rank)
                                      : segment.message->traffic == Traffic::collective;
  }

  void count_blocked(const Segment& segment, const TrackState& track) {
    count(segment.rank, &TimeSplit::waiting, segment.ready - segment.begin);
    count(segment.rank, &TimeSplit::transfer, segment.end - segment.ready);

    const Endpoint& cause = *segment.cause;
    History late = history_of(cause);
    WaitEvent event{.waiter = {segment.rank, track.history.place, track.line},
                    .early = track.history.step,
                    .late = late.step,
                    .times = track.times};
    auto add_wait = [&](WaitKind kind, const Caller& caller, double begin, double end) {
      if (end <= begin) return;
      std::tie(event.kind, event.cause, event.begin, event.end) = std::tie(kind, caller, begin, end);
      waits_.add(event);
    };
    auto caller_of = [](const Endpoint& endpoint) {
      return Caller{endpoint.rank, history_of(endpoint).place, static_cast<uint32_t>(endpoint.line)};
    };

    if (in_collective(segment)) {
      double all_in = std::clamp(late.entered, segment.begin, segment.ready);
      event.after_cause = cause.time - late.entered;
      add_wait(WaitKind::collective_imbalance, late.last_in, segment.begin, all_in);
      add_wait(WaitKind::collective_rounds, caller_of(cause), all_in, segment.ready);
    } else {
      bool receiver_late = segment.message != nullptr && segment.message->receiver_late;
      add_wait(receiver_late ? WaitKind::late_receiver : WaitKind::late_sender, caller_of(cause),
               segment.begin, segment.ready);
    }
    if (segment.message == nullptr) return;

    const Message& message = *segment.message;
    event.source = message.sender.rank;
    event.destination = message.receiver.rank;
    event.sent = message.sender.time;
    // A one-sided message has the origin's call at both ends.
    Caller other_end = caller_of(message.sender.rank == segment.rank ? message.receiver : message.sender);
    add_wait(WaitKind::contention, other_end, std::max(segment.ready, segment.end - contention_of(message)),
             segment.end);
  }

  void follow_cause(const Segment& segment, TrackState& track) {
    History late = history_of(*segment.cause);
    track.history.step = late.step;
    if (in_collective(segment) && late.entered > track.history.entered)
      std::tie(track.history.entered, track.history.last_in) = std::tie(late.entered, late.last_in);
    if (segment.message == nullptr) return;

    const Message& message = *segment.message;
    double seconds = segment.end - segment.cause->time;
    add_step(track, segment.rank,
             in_collective(segment) ? Step::Kind::collective_message : Step::Kind::message, seconds,
             Places::unknown_work, message.latency, contention_of(message));
    LineState& line = lines_[track.history.place];
    if (seconds <= line.longest_transfer || !track.counted) return;
    line.longest_transfer = seconds;
    line.totals.example = transfer_of(message, segment.cause->time);
  }

  const Trace& trace_;
  std::optional<int32_t> phase_;
  double precision_;
  Explanation& run_;
  std::vector<TrackState> tracks_;
  std::unordered_map<Track, TrackState> further_;
  std::vector<LineState> lines_;
  StepLog steps_;
  WaitTable waits_;
  Routes routes_;
  TrafficCounter traffic_;
  std::optional<PartTimer> parts_;
  std::vector<Folds> folds_;  // By rank, under shortcuts.
};

}  // namespace

Explanation explain(const Trace& trace, const Scenario& scenario, Warnings& warnings,
                    const ExplainOptions& options) {
  Explanation run{.shortcuts = find_shortcuts(trace, scenario, options.least_events_to_skip)};
  const shortcuts::ShortenedTrace* shortened =
      run.shortcuts != nullptr ? run.shortcuts->shortened.get() : nullptr;
  std::optional<MainLoop> loop;
  if (options.finds_parts)
    loop = shortened == nullptr
               ? find_main_loop(trace)
               : find_main_loop(*shortened, std::bind_front(&shortcuts::ShortenedTrace::times, shortened));
  Explainer explainer(trace, scenario, loop, run);
  run.prediction =
      replay(trace, scenario, warnings,
             {.observer = &explainer, .progress = options.progress, .shortcuts = run.shortcuts.get()});
  explainer.conclude();
  return run;
}

}  // namespace ti::report
