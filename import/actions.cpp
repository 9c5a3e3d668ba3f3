// From each call, with what it started and ended, to actions.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "import/import.h"
#include "import/steps.h"
#include "trace/validate.h"

namespace ti::foreign {
namespace {

// Of one rank's requests whose end the trace lacks. Beyond that, the earliest is let go.
constexpr size_t most_open_ended = 4096;

class RankActions {
 public:
  RankActions(Run& run, Rank rank, const std::function<void(const Action&)>& add)
      : run_(run), rank_(rank), ends_(run.ends[rank]), add_(add) {
    if (ends_.init_call == 0) add_({.kind = Kind::init});
  }

  void take(const Record& record) {
    if (record.type == Record::Type::call) {
      finish_call();
      if (record.call >= ends_.init_call && !finalized_) call_ = record;
    } else if (record.type == Record::Type::blank_recv) {
      ++blank_receives_;
    } else if (!finalized_) {
      started_.push_back(record);
    }
  }

  void finish() {
    finish_call();
    if (finalized_ || ends_.cut_off) return;
    compute(ends_.compute_after);
    finalize(nullptr);
  }

 private:
  using Role = CallKind::Role;
  using OpenEnded = std::multimap<int64_t, int32_t>;  // Requests, by their partner's time.

  void finish_call() {
    if (!call_) return;
    Record call = *std::exchange(call_, std::nullopt);
    const CallKind& kind = run_.kind_of(call.site);
    if (call.call == ends_.init_call) return add_({.kind = Kind::init, .site = call.site});
    compute(call.compute_before);
    if (kind.role == Role::finalize) return finalize(call.site);

    post_lost_receives();
    site_ = call.site;
    has_action_ = false;
    access_windows(kind);
    start_all(call, kind);
    end_requests(call, kind);
    bool is_bare_fence = kind.closes_epoch && kind.role == Role::needs_record && started_.empty();
    if (!has_action_ || is_bare_fence) add_bare(call, kind);
    started_.clear();
  }

  void compute(int64_t nanoseconds) {
    if (nanoseconds > 0) add_({.kind = Kind::compute, .amount = static_cast<double>(nanoseconds)});
  }

  void add(Action action) {
    action.site = site_;
    if (std::exchange(has_action_, true)) action.flags |= flag::continued;
    if (std::string why = why_invalid(action, rank_); !why.empty())
      run_.refuse(fmt::format("rank {}: {}", rank_, why));
    add_(action);
  }

  // For what is no call of the program's.
  void add_unseen(const Action& action) {
    const Site* site = std::exchange(site_, nullptr);
    bool had_action = std::exchange(has_action_, true);
    add(action);
    site_ = site;
    has_action_ = had_action;
  }

  Action action_of(const Record& record, const CallKind& kind) {
    Action action{.comm = record.comm};
    if (record.type == Record::Type::collective) {
      action.kind = Kind::collective;
      describe_collective(run_, record, action, lists_);
      return action;
    }
    Side side{record.comm->position_of(record.peer) - record.comm->peer_group(rank_).first, record.tag,
              record.bytes};
    if (record.type == Record::Type::send)
      return {.kind = Kind::send, .mode = kind.mode, .send = side, .comm = record.comm};
    return {.kind = Kind::recv, .recv = side, .received = record.bytes, .comm = record.comm};
  }

  Action as_request(Action action) {
    if (free_numbers_.empty()) free_numbers_.push_back(numbers_++);
    action.flags |= flag::nonblocking;
    action.request = free_numbers_.back();
    free_numbers_.pop_back();
    return action;
  }

  void post_lost_receives() {
    for (const Record& record : started_) {
      if (record.type != Record::Type::lost_recv) continue;
      Action action = as_request(action_of(record, {}));
      add_unseen(action);
      keep_open(lost_receives_, record, action.request);
    }
    std::erase_if(started_, [](const Record& record) { return record.type == Record::Type::lost_recv; });
  }

  void keep_open(OpenEnded& requests, const Record& record, int32_t request) {
    requests.emplace(record.partner_time, request);
    if (requests.size() > most_open_ended) release(requests.extract(requests.begin()).mapped());
  }

  void release(int32_t request) {
    add_unseen({.kind = Kind::release, .request = request});
    free_numbers_.push_back(request);
  }

  void access_windows(const CallKind& kind) {
    for (const Record& record : started_) {
      if (record.type != Record::Type::one_sided) continue;
      add({.kind = Kind::rma,
           .rma = record.rma,
           .send = {record.comm->position_of(record.peer), 0, record.bytes},
           .recv = {.count = record.received},
           .comm = record.comm});
      if (std::ranges::count(windows_, record.comm) == 0) windows_.push_back(record.comm);
    }
    std::erase_if(started_, [](const Record& record) { return record.type == Record::Type::one_sided; });
    if (!kind.closes_epoch) return;
    for (const Communicator* window : std::exchange(windows_, {}))
      add({.kind = Kind::epoch, .epoch = Epoch::flush, .send = {any_source}, .comm = window});
  }

  void start_all(const Record& call, const CallKind& kind) {
    bool blocks = std::ranges::count(started_, call.call, &Record::ending_call) == std::ssize(started_);
    if (blocks && started_.size() == 1) return add(action_of(started_[0], kind));
    if (blocks && started_.size() == 2 && kind.role == Role::sendrecv &&
        started_[0].comm == started_[1].comm) {
      Action first = action_of(started_[0], kind);
      Action second = action_of(started_[1], kind);
      if (first.kind == Kind::recv) std::swap(first, second);
      if (first.kind == Kind::send && second.kind == Kind::recv)
        return add({.kind = Kind::sendrecv,
                    .send = first.send,
                    .recv = second.recv,
                    .received = second.received,
                    .comm = first.comm});
    }
    for (const Record& record : started_) {
      Action action = as_request(action_of(record, kind));
      add(action);
      if (record.ending_call == Record::unknown_call)
        keep_open(open_ended_, record, action.request);
      else
        by_ending_call_.emplace(record.ending_call, action.request);
    }
  }

  // A request whose end the trace lacks ends in the first wait that could have seen it end.
  void end_requests(const Record& call, const CallKind& kind) {
    std::vector<int32_t> ended;
    while (!by_ending_call_.empty() && by_ending_call_.begin()->first <= call.call)
      ended.push_back(by_ending_call_.extract(by_ending_call_.begin()).mapped());
    auto end_first = [&](OpenEnded& requests) {
      if (requests.empty() || requests.begin()->first > call.return_time) return false;
      ended.push_back(requests.extract(requests.begin()).mapped());
      return true;
    };
    if (kind.ends_requests()) {
      while (end_first(open_ended_)) continue;
      while (blank_receives_ > 0 && end_first(lost_receives_)) --blank_receives_;
    }
    if (ended.empty()) return;
    free_numbers_.insert(free_numbers_.end(), ended.begin(), ended.end());
    Action action{.kind = kind.role == Role::free_request ? Kind::release : Kind::wait,
                  .flags = kind.role == Role::test ? flag::timing_dependent : uint16_t{0}};
    if (ended.size() == 1)
      action.request = ended[0];
    else
      action.lists = &(lists_ = {.requests = std::move(ended)});
    add(action);
  }

  void add_bare(const Record& call, const CallKind& kind) {
    if (kind.role == Role::test) return add({.kind = Kind::poll, .polls = 1});
    if (kind.role == Role::io)
      return add({.kind = Kind::io, .seconds = static_cast<double>(call.duration) / 1e9});
    bool lacks_record =
        kind.role == Role::needs_record || (kind.role == Role::sendrecv && run_.tracer == Tracer::eztrace);
    if (!lacks_record) return add({.kind = Kind::local});
    run_.unrecorded.add(
        fmt::format("the trace has no usable record of what {} moved, so it takes no time", call.site->call),
        run_.where(call));
    add({.kind = Kind::unmodelled,
         .label = run_.definitions.intern_label("the imported trace lacks its arguments")});
  }

  void finalize(const Site* site) {
    post_lost_receives();
    for (const OpenEnded* requests : {&open_ended_, &lost_receives_})
      for (auto [time, request] : *requests) release(request);
    add_({.kind = Kind::finalize, .site = site});
    finalized_ = true;
  }

  Run& run_;
  Rank rank_;
  const Run::Ends& ends_;
  const std::function<void(const Action&)>& add_;
  std::optional<Record> call_;
  std::vector<Record> started_;
  const Site* site_ = nullptr;
  bool has_action_ = false;  // The call has one already.
  bool finalized_ = false;
  Lists lists_;
  std::vector<const Communicator*> windows_;  // With operations under way.
  int32_t numbers_ = 0;
  std::vector<int32_t> free_numbers_;
  std::multimap<uint64_t, int32_t> by_ending_call_;
  OpenEnded open_ended_;
  OpenEnded lost_receives_;
  uint64_t blank_receives_ = 0;  // That no message has been given to yet.
};

}  // namespace

void make_actions(Run& run, const std::function<void(const Action&)>& add,
                  const std::function<void(Rank)>& end_rank) {
  Rank rank = 0;
  std::optional<RankActions> actions(std::in_place, run, rank, add);
  auto turn_to = [&](Rank next) {
    while (rank < next) {
      actions->finish();
      end_rank(rank);
      if (++rank < run.info.ranks) actions.emplace(run, rank, add);
    }
  };
  run.by_rank.drain([&](const Record& record) {
    turn_to(record.rank);
    actions->take(record);
  });
  turn_to(run.info.ranks);
}

}  // namespace ti::foreign
