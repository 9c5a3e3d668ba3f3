// Other simulators know less of MPI than a trace does, so an export says every primitive with plain messages:
// communicators become tags, collectives become the steps of the scenario's algorithms, and a one-sided call
// becomes a message that its target also posts.
//
// A rank cannot do that alone. It needs the tags that are free, the sizes of what it receives, and the
// one-sided calls that others aim at it. So the trace is lowered twice: once to fill a ledger, with the
// output thrown away, and once to write.

#include "export/messages/flatten.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "export/messages/ledger.h"
#include "replay/compute_rule.h"
#include "semantics/lowering.h"
#include "semantics/requests.h"
#include "support/error.h"

namespace ti::messages {
namespace {

using namespace semantics;

// This many nonblocking calls of one collective on one communicator can run at once without mixing messages.
constexpr uint32_t nonblocking_channels = 16;

constexpr char lost_synchronous[] =
    "a synchronous send is written as a standard one, so a small message does not wait for its receive";
constexpr char lost_probe[] = "a probe is left out; the receive that follows it does the waiting";
constexpr char lost_test[] = "a test is left out, and with it the wait for a request that only a test ends";
constexpr char greedy_wildcard[] =
    "a receive with any tag may match messages that stand for collectives or for other communicators";
constexpr char no_send[] = "no send matches a receive, so the export may not replay";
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

// Simulators count in 32 bits.
bool is_huge(const Action& action) {
  auto huge = [](const Side& side, const std::vector<int64_t>& counts) {
    return std::accumulate(counts.begin(), counts.end(), side.count) * side.type->size > INT32_MAX;
  };
  static const Lists no_lists;
  const Lists& lists = action.lists != nullptr ? *action.lists : no_lists;
  return huge(action.send, lists.send_counts) || huge(action.recv, lists.recv_counts);
}

void append(Handles& handles, const Handles& more) {
  handles.insert(handles.end(), more.begin(), more.end());
}

struct Pass {
  const ExportJob& job;
  const Target& target;
  ComputeRule& compute;
  Lowering& lowering;
  Ledger& ledger;
  Sink& sink;
  bool is_first;  // It fills the ledger, and its output is thrown away.
};

// One rank's primitives, as messages.
class Flattener final : public Primitives {
 public:
  Flattener(const Pass& pass, Rank rank) : pass_(pass), ledger_(pass.ledger), sink_(pass.sink), rank_(rank) {}

  void flatten(const Action& action) {
    if (action.kind != Kind::init && !std::exchange(has_begun_, true))
      for (uint64_t window : ledger_.windows_visited(rank_)) serve_visits(window);
    if (action.kind == Kind::finalize) finish();
    action_ = &action;
    passed_whole_ = false;
    sink_.start_action(action);
    pass_.lowering.lower(rank_, action, *this);
  }

  // Waits for what the program itself never does. Requests that have only a key are the simulator's to end.
  void finish() {
    for (int32_t number = 0; number < std::ssize(requests_.numbered()); ++number)
      release({Which::numbered, number});
    requests_.take_from_all_windows([&](Request* request) { end(request, loose_); });
    for (auto& [id, window] : windows_) append(loose_, std::exchange(window.served, {}));
    sink_.wait(std::exchange(loose_, {}));
  }

  void compute() override {
    if (!passed_whole_) sink_.compute(seconds_computed());
  }

  void pause(double seconds) override {
    bool dropped = action_->has(flag::nonblocking) && !pass_.target.has_background;
    if (action_->kind == Kind::io) warn(dropped ? lost_background_io : lost_io);
    sink_.sleep(seconds);
  }

  void handle(Step::Op op, int64_t bytes) override {
    sink_.sleep(pass_.job.scenario.settings.seconds_to(op, bytes));
  }

  void send(const Transfer& transfer) override {
    if (transfer.mode == SendMode::synchronous) warn(lost_synchronous);
    issue(true, transfer);
  }
  void recv(const Transfer& transfer) override { issue(false, transfer); }
  void probe(const Transfer& /*message*/) override { warn(lost_probe); }
  void poll_for(const Transfer& /*message*/) override {}
  void put(const Transfer& data) override { visit(false, data, action_->send); }
  void get(const Transfer& data) override { visit(true, data, action_->recv); }
  void lock(const Transfer& /*target*/) override {}

  void meet(const Meeting& meeting) override {
    const Action& call = meeting.collective;
    if (action_->kind == Kind::epoch) fence();
    if (action_->kind == Kind::collective) {
      if (passes_whole(call)) return pass_whole(call);
      if (pass_.target.keeps != nullptr && call.comm->size() > 1) warn(fixed_algorithm);
      if (call.has(flag::nonblocking) && !pass_.target.has_background) warn(posted_at_once);
    }
    bool immediate = call.has(flag::nonblocking) && !is_overlapped(call);
    uint32_t slot =
        immediate ? 1 + nonblocking_calls_[{call.comm->id(), call.collective}]++ % nonblocking_channels : 0;
    collective_channel_ = {call.comm->id(), Channel::Use::collective,
                           static_cast<int32_t>(slot << 8 | static_cast<uint8_t>(call.collective))};
    for (int64_t page = 0; pass_.lowering.expand(rank_, meeting, page, *this);) ++page;
  }

  void await(const Selection& selection) override {
    requests_.take(selection, [&](Request* request) { end(request, awaited_); });
  }

  void await_posted() override {
    post_exchange();
    for (const Handle& handle : std::exchange(posted_, {})) awaited_.push_back(handle);
  }

  void await_oldest() override {
    if (posted_.empty()) return;
    awaited_.push_back(posted_.front());
    posted_.pop_front();
  }

  void flush(uint64_t window, Rank target, bool /*remote*/) override {
    requests_.take_from_window(window, target, [&](Request* request) { end(request, awaited_); });
  }

  void settle() override { sink_.wait(std::exchange(awaited_, {})); }

  void test(const Selection& selection) override {
    if (!pass_.target.has_tests) return warn(lost_test);
    requests_.take(selection, [&](Request* request) {
      for (const Handle& handle : request->handles) sink_.test(handle);
      keep_request(request, no_request);
    });
  }

  void release(const Selection& selection) override {
    requests_.take(selection, [&](Request* request) { end(request, loose_); });
  }

  void begin_background() override { sink_.start_background(); }
  void end_background() override {
    keep(false, {.peer = proc_null, .keep = Keep::request}, sink_.end_background());
  }

  void note() override {
    if (action_->kind == Kind::init || action_->kind == Kind::finalize) sink_.pass(*action_);
    if (action_->kind == Kind::unmodelled)
      warn(fmt::format("{} is not modelled, and is left out", call_name(*action_)));
  }

 private:
  struct Request : Pending {
    Handles handles;
  };
  struct Window {
    uint64_t fences = 0;
    Handles served;  // For other ranks' calls, since the last fence.
  };

  void warn(const std::string& message) const {
    if (!pass_.is_first)
      pass_.job.warnings.add(message, pass_.job.trace.where(rank_, action_->site, action_->line), 1, rank_);
  }

  double seconds_computed() const {
    double seconds = pass_.compute.of(rank_, *action_).seconds();
    if (!std::isfinite(seconds * pass_.compute.speed_of(rank_) * 1e9))
      throw InputError(pass_.job.trace.where(rank_, action_->site, action_->line) +
                       ": the compute overflows; check the platform's speeds and the trace's amounts");
    return seconds;
  }

  // All ranks must give the same answer for one call.
  bool passes_whole(const Action& call) {
    Rank ranks = pass_.job.trace.info().ranks;
    if (pass_.target.keeps == nullptr || !is_whole_world(*call.comm, ranks)) return false;
    if (is_overlapped(call) || is_huge(call)) ledger_.expands_every_collective = true;
    return !ledger_.expands_every_collective && !call.has(flag::nonblocking) &&
           pass_.target.keeps(call, ranks);
  }

  void pass_whole(Action call) {
    call.amount = seconds_computed();
    sink_.pass(call);
    passed_whole_ = true;
  }

  // For a message whose two sides know its size anyway.
  Message tagged(bool is_send, const Channel& channel, Side side) {
    if (pass_.is_first) ledger_.note_channel(channel);
    side.tag = ledger_.tag_of(channel);
    return {is_send, side};
  }

  // A receive gets the size of the message that it will match.
  Message paired(bool is_send, const Channel& channel, const Side& side) {
    Message message = tagged(is_send, channel, side);
    if (pass_.is_first && is_send) ledger_.note_send(rank_, channel, side);
    if (pass_.is_first || is_send) return message;
    std::optional<Side> sent = ledger_.take_send(rank_, channel, message.side);
    if (!sent) pass_.job.warnings.add(no_send, pass_.job.trace.file_of(rank_), 1, rank_);
    return {false, sent.value_or(message.side)};
  }

  Message message_of(bool is_send, const Transfer& transfer) {
    if (transfer.use == Use::collective)
      return paired(is_send, collective_channel_, {transfer.peer, 0, transfer.bytes});
    if (transfer.use == Use::epoch)
      return tagged(is_send, {transfer.context, Channel::Use::epoch, transfer.tag}, {transfer.peer});
    Side side = is_send ? action_->send : action_->recv;
    side.peer = transfer.peer;
    Channel channel{transfer.context, Channel::Use::user, side.tag};
    if (is_send) return paired(true, channel, side);

    bool polls = side.count == unknown_size;
    if (polls) side.count = 0;
    if (side.peer == any_source || side.tag == any_tag) ledger_.wildcard_receivers.insert(rank_);
    if (side.tag == any_tag && ledger_.has_extra_tags()) warn(greedy_wildcard);
    Message message = side.tag == any_tag                          ? Message{false, side}
                      : ledger_.wildcard_receivers.contains(rank_) ? tagged(false, channel, side)
                                                                   : paired(false, channel, side);
    message.polls = polls;
    return message;
  }

  void issue(bool is_send, const Transfer& transfer) {
    if (transfer.peer == proc_null || (transfer.use == Use::epoch && transfer.peer == rank_))
      return keep(is_send, transfer, {});
    Message message = message_of(is_send, transfer);
    if (action_->kind == Kind::sendrecv) return exchange_.push_back(message);
    if (is_send && transfer.mode == SendMode::buffered) {
      loose_.push_back(sink_.post(message));
      return keep(is_send, transfer, {});
    }
    transfer.keep == Keep::awaited ? sink_.transfer(message) : keep(is_send, transfer, {sink_.post(message)});
  }

  // A sendrecv stays whole where the simulator's own can say it.
  void post_exchange() {
    std::vector<Message> both = std::exchange(exchange_, {});
    auto is_plain = [](const Message& message) { return message.side.tag == 0 && message.side.peer >= 0; };
    if (both.size() == 2 && pass_.target.keeps != nullptr && !action_->has(flag::nonblocking) &&
        std::ranges::all_of(both, is_plain)) {
      size_t sent = both[0].is_send ? 0 : 1;
      return sink_.pass({.kind = Kind::sendrecv, .send = both[sent].side, .recv = both[1 - sent].side});
    }
    for (const Message& message : both) posted_.push_back(sink_.post(message));
  }

  void visit(bool fetches, const Transfer& transfer, Side data) {
    if (fetches == (action_->rma == Rma::get)) warn(lost_one_sided);
    data.peer = transfer.peer;
    if (data.peer < 0 || data.peer == rank_) return keep(!fetches, transfer, {});
    uint64_t window = action_->comm->id();
    if (pass_.is_first)
      ledger_.visits[{data.peer, window, windows_[window].fences}].push_back({rank_, fetches, data});
    Channel channel{window, fetches ? Channel::Use::get : Channel::Use::put};
    keep(!fetches, transfer, {sink_.post(tagged(!fetches, channel, data))});
  }

  void fence() {
    Window& window = windows_[action_->comm->id()];
    sink_.wait(std::exchange(window.served, {}));
    ++window.fences;
    serve_visits(action_->comm->id());
  }

  // Posts this rank's side of all that others do to its window before the next fence.
  void serve_visits(uint64_t id) {
    Window& window = windows_[id];
    auto found = ledger_.visits.find({rank_, id, window.fences});
    if (pass_.is_first || found == ledger_.visits.end()) return;
    for (Visit visit : found->second) {
      visit.data.peer = visit.origin;
      Channel channel{id, visit.fetches ? Channel::Use::get : Channel::Use::put};
      window.served.push_back(sink_.post(tagged(visit.fetches, channel, visit.data)));
    }
  }

  void keep(bool is_send, const Transfer& transfer, Handles handles) {
    if (transfer.keep == Keep::call) posted_.insert(posted_.end(), handles.begin(), handles.end());
    if (transfer.keep != Keep::request && transfer.keep != Keep::window) return;
    if (unused_.empty()) unused_.push_back(&records_.emplace_back());
    Request* request = unused_.back();
    unused_.pop_back();
    request->address(rank_, is_send, transfer);
    request->handles = std::move(handles);
    transfer.keep == Keep::window ? requests_.keep_in_window(request, transfer.peer)
                                  : keep_request(request, action_->request);
  }

  void keep_request(Request* request, int32_t number) {
    if (Request* forgotten = requests_.keep(request, number)) end(forgotten, loose_);
  }

  void end(Request* request, Handles& into) {
    append(into, request->handles);
    unused_.push_back(request);
  }

  Pass pass_;
  Ledger& ledger_;
  Sink& sink_;
  Rank rank_;
  bool has_begun_ = false;

  // Of the action at hand.
  const Action* action_ = nullptr;
  bool passed_whole_ = false;
  Channel collective_channel_;
  std::vector<Message> exchange_;
  std::deque<Handle> posted_;
  Handles awaited_;

  Requests<Request> requests_;
  std::deque<Request> records_;
  std::vector<Request*> unused_;
  Handles loose_;  // Nothing in the trace waits for them.
  std::map<std::pair<uint64_t, Collective>, uint32_t> nonblocking_calls_;
  std::map<uint64_t, Window> windows_;
};

}  // namespace

void flatten_trace(const ExportJob& job, const Target& target, Sink& sink) {
  if (!job.selection.is_whole()) return flatten_excerpt(job, sink);
  const TraceInfo& info = job.trace.info();
  refuse_lost_communicators(job.trace);
  CollectiveIoTimes io_times(job.trace);
  Ledger ledger;
  auto run_pass = [&](Sink& output, bool is_first) {
    ComputeRule compute(info, job.scenario);
    Warnings said_again_later;
    Lowering lowering(info, 0, info.ranks, library_of(job.scenario), &io_times);
    std::unique_ptr<Reader> reader = job.trace.read_all(is_first ? said_again_later : job.warnings);
    Action action;
    for (Rank rank = 0; rank < info.ranks; ++rank) {
      output.start_rank(rank, compute.speed_of(rank));
      Flattener flattener({job, target, compute, lowering, ledger, output, is_first}, rank);
      while (reader->next(rank, action)) flattener.flatten(action);
      flattener.finish();
      output.end_rank();
    }
  };

  Sink nowhere;
  run_pass(nowhere, true);
  if (ledger.expands_every_collective) {
    ledger = {};
    ledger.expands_every_collective = true;
    run_pass(nowhere, true);
  }
  run_pass(sink, false);
  if (uint64_t count = ledger.unreceived(); count > 0)
    job.warnings.add("no receive matches a send, so the export may not replay", {}, count);
  if (!is_complete(info, job.warnings))
    job.warnings.add("the recording is incomplete, so the export may not replay");
  if (job.scenario.options.phase) job.warnings.add("--phase is not kept: the export has the whole run");
}

}  // namespace ti::messages
