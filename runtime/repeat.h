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

// Finishes a repeated call that returned an error.
void repeat_failed(Key key, uint8_t* record, native::Layout layout, int32_t request, const MPI_Status* status,
                   int error);

// False, with nothing done, if the call must take the long way.
template <calls::CallId id, Role... roles, typename... Parameters>
[[gnu::always_inline]] inline bool repeat(int& result, int (*next)(Parameters...), uintptr_t frame,
                                          Parameters... parameters) {
  constexpr const calls::CallInfo& info = calls::info_of(id);
  if (recorder.repeater != &thread || counts_work() || next == nullptr) [[unlikely]]
    return false;
  uint64_t time = thread.clock.short_gap(ticks());

  Arguments arguments;
  arguments.sendbuf = nullptr;
  (arguments.bind<roles>(parameters), ...);
  arguments.key.call = id;
  arguments.key.where = known_site(id, frame);
  const Slot* slot = stream.find(arguments.key);
  if (slot == nullptr || time == ComputeClock::too_long || !stream.has_room_for_plain_call()) [[unlikely]]
    return false;
  native::Layout layout = slot->layout;
  if (info.has(Role::request) && (layout.parts & native::part::request) == 0) [[unlikely]]
    return false;

  int32_t request = info.has(Role::request) ? requests.numbers.take() : no_request;
  thread.in_flight = stream.length();
  uint8_t* record = stream.write_plain_call<info.has(Role::request)>(layout, time, request);
  MPI_Status own_status;
  MPI_Status* status = nullptr;
  if constexpr (info.has(Role::status))
    status = *arguments.status = *arguments.status == MPI_STATUS_IGNORE ? &own_status : *arguments.status;
  thread.site = nullptr;
  thread.frame = frame;
  recorder.repeater = nullptr;

  result = next(parameters...);

  if (result != MPI_SUCCESS) [[unlikely]] {
    repeat_failed(slot->key, record, layout, request, status, result);
  } else {
    record[1] = 0;
    if constexpr (info.has(Role::status)) stream.put_received(record, layout, arrival_of(*status));
    if constexpr (info.has(Role::request))
      requests.add(arguments.requests, request, {thread.in_flight, layout});
  }
  recorder.repeater = &thread;
  thread.frame = 0;
  thread.clock.leave();
  recorder.last_return = thread.clock.left_at();
  return true;
}

}  // namespace ti::runtime
