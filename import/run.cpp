#include "import/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "support/error.h"
#include "trace/validate.h"

namespace ti::foreign {
namespace {

constexpr int64_t most_steps = 1 << 30;

bool by_rank_and_time(const Record& a, const Record& b) {
  return std::tie(a.rank, a.time, a.call, a.order) < std::tie(b.rank, b.time, b.call, b.order);
}

bool by_envelope_and_time(const Record& a, const Record& b) {
  auto key = [](const Record& end) {
    bool sends = end.type == Record::Type::send;
    return std::tuple(end.meeting, end.comm->id(), sends ? end.rank : end.peer, sends ? end.peer : end.rank,
                      end.tag, end.time, end.call, end.order);
  };
  return key(a) < key(b);
}

}  // namespace

Run::Run(std::string path, Warnings& warnings)
    : path(std::move(path)),
      warnings(warnings),
      messages(by_envelope_and_time, records_in_memory),
      collectives(by_rank_and_time, records_in_memory),
      by_rank(by_rank_and_time, records_in_memory) {}

void Run::set_ranks(int64_t ranks) {
  if (ranks < 1 || ranks > max_ranks)
    refuse(fmt::format("the trace must have from 1 to {} MPI ranks", max_ranks));
  info = {static_cast<Rank>(ranks), ComputeUnit::nanoseconds, "an unknown MPI library"};
  world = definitions.intern(Communicator(info.ranks));
  ends.resize(ranks);
}

const Communicator* Run::define_communicator(std::vector<Rank> members, size_t first_group_size) {
  std::vector<Rank> sorted = members;
  std::ranges::sort(sorted);
  if (first_group_size == 0 || sorted.front() < 0 || sorted.back() >= info.ranks ||
      std::ranges::adjacent_find(sorted) != sorted.end())
    refuse("the members of a communicator are not distinct ranks of the trace");
  if (std::cmp_equal(first_group_size, info.ranks) && members == sorted &&
      !std::exchange(world_is_named_, true))
    return world;
  return definitions.intern(
      Communicator(++communicators_, std::move(members), static_cast<Rank>(first_group_size)));
}

void Run::begin_rank(Rank rank, int64_t time) {
  call_ = {.rank = rank, .time = INT64_MIN / 2};
  in_call_ = finalized_ = false;
  origin_ = clock_ = time;
  computed_ = step_ = 0;
}

// Clocks that were corrected afterwards may go back a little.
int64_t Run::compute_until(int64_t time) {
  int64_t before = std::exchange(clock_, std::max(clock_, time));
  return std::exchange(computed_, 0) + clock_ - before;
}

void Run::enter(int64_t time, const Site* site) {
  if (in_call_) leave(time);
  int64_t compute = compute_until(time);
  call_ = {.rank = call_.rank,
           .time = tracer == Tracer::eztrace ? step_ : clock_,
           .call = call_.call + 1,
           .site = site,
           .compute_before = compute};
  in_call_ = true;
}

void Run::leave(int64_t time) {
  if (!std::exchange(in_call_, false)) return;
  int64_t entered = std::exchange(clock_, std::max(clock_, time));
  call_.duration = clock_ - entered;
  call_.return_time = clock_;
  CallKind::Role role = call_kind().role;
  if (tracer == Tracer::eztrace) {
    // A test may come before the sends of its own step.
    call_.return_time = role == CallKind::Role::wait ? step_++ : step_ - 1;
    if (std::exchange(ends_steps_, false)) step_ = (step_ / most_steps + 1) * most_steps;
  }
  by_rank.add(call_);
  ++calls;
  if (role == CallKind::Role::init && ends[call_.rank].init_call == 0) {
    ends[call_.rank].init_call = call_.call;
    origin_ = clock_;
  } else if (role == CallKind::Role::finalize && !std::exchange(finalized_, true)) {
    info.elapsed = std::max(info.elapsed, static_cast<double>(entered - origin_) / 1e9);
  }
}

void Run::skip(int64_t begin, int64_t end) {
  if (in_call_) return;
  computed_ = compute_until(begin);
  clock_ = std::max(clock_, end);
}

void Run::end_rank(int64_t time) {
  Ends& own = ends[call_.rank];
  own.cut_off = in_call_ && call_kind().role != CallKind::Role::finalize;
  if (own.cut_off) {
    info.complete = false;
    warnings.add("a rank's trace ends inside an MPI call", {where(call_), 1, 0, Concern::cut_off});
  }
  leave(time);
  own.compute_after = compute_until(time);
  if (!finalized_) info.elapsed = std::max(info.elapsed, static_cast<double>(clock_ - origin_) / 1e9);
}

const CallKind& Run::kind_of(const Site* site) {
  auto [entry, is_new] = kinds_.try_emplace(site);
  if (is_new && site != nullptr) entry->second = kind_of_call(site->call);
  return entry->second;
}

Record Run::start(Record::Type type) {
  return {.type = type,
          .rank = call_.rank,
          .time = call_.time,
          .call = call_.call,
          .order = ++order_,
          .site = call_.site};
}

void Run::add(const Record& record) {
  if (record.type == Record::Type::blank_recv) return by_rank.add(record);
  if (record.comm->position_of(record.rank) < 0)
    refuse(fmt::format("rank {} uses a communicator of which it is no member", record.rank));
  if (std::min(record.bytes, record.received) < 0 ||
      std::max(record.bytes, record.received) > max_message_bytes)
    refuse(fmt::format("a size on rank {} is out of range", record.rank));
  if (record.type == Record::Type::one_sided) return by_rank.add(record);
  ends_steps_ |= record.type == Record::Type::collective && record.comm == world;
  (record.type == Record::Type::collective ? collectives : messages).add(record);
}

std::string Run::where(const Record& record) const {
  if (record.site != nullptr && !record.site->file.empty()) return record.site->location();
  return fmt::format("{}: rank {}, call {}", path, record.rank, record.call);
}

void Run::warn(const Record& record, const std::string& message) {
  warnings.add(message, {where(record), 1, static_cast<uint64_t>(record.rank) << 40 | record.call,
                         Concern::lost_detail});
}

void Run::refuse(const std::string& cause) const { throw InputError(path, 0, cause); }

}  // namespace ti::foreign
