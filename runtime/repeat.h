// The short way through the runtime, for a simple call that repeats an earlier one.
//
// It does what `record` and `perform` do, for one thread and a shape that is already in the stream. It is
// compiled into each entry point, where the arguments stay in registers and absent roles cost nothing.
#pragma once

#include "runtime/operation.h"
#include "runtime/sites.h"
#include "runtime/work.h"

namespace ti::runtime {

constexpr bool can_repeat(calls::CallId id) {
  using enum calls::Meaning;
  const calls::CallInfo& info = calls::info_of(id);
  // The large-count forms are too rare to be worth their code.
  if (info.has(Role::persistent) || info.has(Role::sendcounts) || info.has(Role::recvcounts) ||
      std::string_view(info.name).ends_with("_c") || id == calls::CallId::Isendrecv ||
      id == calls::CallId::Isendrecv_replace)
    return false;
  for (calls::Meaning simple : {send, ssend, recv, sendrecv})
    if (info.meaning == simple) return true;
  for (calls::Meaning simple : {barrier, bcast, reduce, allreduce, allgather, alltoall, put, get, win_flush})
    if (info.meaning == simple) return !info.has(Role::request);
  return false;
}

// How a call came in.
struct Entry {
  uintptr_t frame;
  uint64_t now;
};

// Finishes a repeated call that returned an error.
void repeat_failed(Key key, uint8_t* record, native::Layout layout, int32_t request, const MPI_Status* status,
                   int error);
void repeated_wait_failed(Key key, std::span<MPI_Request> places, const MPI_Request* handles,
                          MPI_Status* statuses, int error);

[[gnu::always_inline]] inline bool may_repeat() { return recorder.repeater == &thread; }

[[gnu::always_inline]] inline void enter_repeated(uintptr_t frame) {
  thread.site = nullptr;
  thread.frame = frame;
  recorder.repeater = nullptr;
}

[[gnu::always_inline]] inline void leave_repeated() {
  recorder.repeater = &thread;
  thread.frame = 0;
  thread.clock.leave(true);
  recorder.last_return = thread.clock.left_at();
  if (counts_work()) restart_work_count(recorder.last_return);
}

// False, with nothing done, if the call must take the long way.
template <calls::CallId id, Role... roles, typename... Parameters>
[[gnu::always_inline]] inline bool repeat(int& result, int (*next)(Parameters...), Entry entry,
                                          Parameters... parameters) {
  constexpr const calls::CallInfo& info = calls::info_of(id);
  if (!may_repeat()) [[unlikely]]
    return false;
  auto [frame, now] = entry;
  uint64_t time = thread.clock.short_gap(now);

  Arguments arguments;
  arguments.sendbuf = nullptr;
  (arguments.bind<roles>(parameters), ...);
  arguments.key.call = id;
  arguments.key.where = known_site(id, frame);
  const Slot* slot = stream.find_repeated<id>(arguments.key);
  if (slot != nullptr && has_work_samples()) [[unlikely]]
    note_hot_spot(slot->key);
  if (slot == nullptr || time == ComputeClock::too_long || !stream.has_room_for_plain_call()) [[unlikely]]
    return false;
  native::Layout layout = slot->layout;
  if (info.has(Role::request) && (layout.parts & native::part::request) == 0) [[unlikely]]
    return false;

  int32_t request = info.has(Role::request) ? requests.numbers.take() : no_request;
  thread.in_flight = stream.length();
  uint8_t* record =
      stream.write_plain_call<info.has(Role::request)>(layout, with_counted_work(time, now), request);
  MPI_Status own_status;
  MPI_Status* status = nullptr;
  if constexpr (info.has(Role::status))
    status = *arguments.status = *arguments.status == MPI_STATUS_IGNORE ? &own_status : *arguments.status;
  enter_repeated(frame);

  result = next(parameters...);

  if (result != MPI_SUCCESS) [[unlikely]] {
    repeat_failed(slot->key, record, layout, request, status, result);
  } else {
    Stream::put_state(record, layout, 0);
    if constexpr (info.has(Role::status)) stream.put_received(record, layout, arrival_of(*status));
    if constexpr (info.has(Role::request))
      requests.add(arguments.requests, request, {thread.in_flight, layout});
  }
  leave_repeated();
  return true;
}

// As `repeat`, for MPI_Wait and MPI_Waitall on ordinary requests. `wait` makes the call with the given
// statuses.
template <calls::CallId id, typename Wait>
[[gnu::always_inline]] inline bool repeat_wait(int& result, Entry entry, int count, MPI_Request* places,
                                               MPI_Status* statuses, Wait wait) {
  constexpr int most = id == calls::CallId::Wait ? 1 : 64;
  if (!may_repeat() || count <= 0 || count > most || places == nullptr) [[unlikely]]
    return false;
  auto [frame, now] = entry;
  uint64_t time = thread.clock.short_gap(now);
  const Slot* slot = stream.find_repeated<id>(
      {.where = known_site(id, frame), .call = id, .purpose = static_cast<uint8_t>(Purpose::wait)});
  if (slot == nullptr || time == ComputeClock::too_long) [[unlikely]]
    return false;

  MPI_Request handles[most];
  Request* awaited[most];
  int64_t numbers[most];
  size_t size = 0;
  for (int i = 0; i < count; ++i) {
    handles[i] = places[i];
    awaited[i] = requests.find(places[i], &places[i]);
    if (places[i] == MPI_REQUEST_NULL) continue;
    if (awaited[i] == nullptr || !awaited[i]->is_ordinary(&places[i])) [[unlikely]]
      return false;
    numbers[size++] = awaited[i]->number;
  }
  if (size == 0) [[unlikely]]
    return false;
  if (has_work_samples()) [[unlikely]]
    note_hot_spot(slot->key);
  native::Record record = stream.write_call(slot->layout, native::state::unfinished,
                                            with_counted_work(time, now), {.list = {numbers, size}});
  thread.in_flight = record.offset;
  MPI_Status own_statuses[most];
  if (statuses == (id == calls::CallId::Wait ? MPI_STATUS_IGNORE : MPI_STATUSES_IGNORE))
    statuses = own_statuses;
  enter_repeated(frame);

  result = wait(statuses);

  stream.set_state(record, result == MPI_SUCCESS ? 0 : native::state::withdrawn);
  if (result != MPI_SUCCESS) [[unlikely]]
    repeated_wait_failed(slot->key, {places, places + count}, handles, statuses, result);
  // Backwards, so that a loop gets the same numbers each time round.
  for (int i = count - 1; i >= 0 && result == MPI_SUCCESS; --i) {
    if (awaited[i] == nullptr || awaited[i]->number == no_request) continue;
    note_arrival(awaited[i]->record, statuses[i]);
    requests.numbers.give_back(std::exchange(awaited[i]->number, no_request));
    if (awaited[i]->persistent == nullptr) requests.remove(*awaited[i]);
  }
  leave_repeated();
  return true;
}

[[gnu::always_inline]] inline bool repeat_wait(int& result, decltype(&PMPI_Wait) next, Entry entry,
                                               MPI_Request* place, MPI_Status* status) {
  return repeat_wait<calls::CallId::Wait>(result, entry, 1, place, status,
                                          [&](MPI_Status* kept) { return next(place, kept); });
}

[[gnu::always_inline]] inline bool repeat_wait(int& result, decltype(&PMPI_Waitall) next, Entry entry,
                                               int count, MPI_Request* places, MPI_Status* statuses) {
  return repeat_wait<calls::CallId::Waitall>(result, entry, count, places, statuses,
                                             [&](MPI_Status* kept) { return next(count, places, kept); });
}

}  // namespace ti::runtime
