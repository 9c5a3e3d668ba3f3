// A call is written before it is made, marked unfinished, so that the trace of a rank that hangs or dies ends
// with it. On return the mark is cleared, and what only then is known is filled in.
//
// If other threads wrote calls meanwhile, the record is no longer the last. Replay would then block those
// calls behind this one, which the program never did. So it becomes its non-blocking form,
// with a wait at the point of return.

#include "runtime/operation.h"

namespace ti::runtime {
namespace {

using namespace native;

struct Posted {
  Written written;
  Kind kind;
  int32_t request = no_request;
  int32_t second_request = no_request;
  Fault fault;
};

[[gnu::always_inline]] inline void write(Posted& posted, const Slot& slot, std::span<const int64_t> list) {
  posted.kind = slot.kind;
  if ((slot.layout.parts & part::request) != 0) posted.request = requests.numbers.take();
  if ((slot.layout.parts & part::second_request) != 0) posted.second_request = requests.numbers.take();
  posted.written = stream.append(slot, state::unfinished, {posted.request, posted.second_request, list});
}

int64_t hash_of(const Shape& shape) {
  uint64_t hash = 0;
  for (int64_t value : std::bit_cast<ShapeFields>(shape).values)
    hash = (std::rotl(hash, 23) + value) * 0x9e3779b97f4a7c15;
  return static_cast<int64_t>(hash);
}

void describe_and_post(Posted& posted, const Call& call, Describe describe, bool strict) {
  Description description(call, strict);
  describe(description);
  std::span<const int64_t> list = description.finish();
  posted.fault = description.fault;
  if (posted.fault.argument != nullptr) {
    posted.kind = strict ? Kind::failed : Kind::unmodelled;
    posted.written = stream.note(
        call,
        {.kind = posted.kind, .label = failure_label(posted.fault, MPI_SUCCESS), .state = state::unfinished});
    return;
  }
  // The lists may change the rest of the shape too, as they do with MPI_IN_PLACE.
  Key key = list.empty() ? call.key : key_for(call, Purpose::lists, hash_of(description.shape));
  const Slot* slot = stream.find(key);
  write(posted, slot != nullptr ? *slot : stream.define(key, description.shape), list);
}

[[gnu::always_inline]] inline void post(Posted& posted, const Call& call, Describe describe) {
  const Slot* slot = stream.find(call.key);
  if (slot != nullptr) [[likely]]
    write(posted, *slot, {});
  else
    describe_and_post(posted, call, describe, true);
}

void give_back_requests(const Posted& posted) {
  requests.numbers.give_back(posted.second_request);
  requests.numbers.give_back(posted.request);
}

void take_back(Posted& posted) {
  stream.withdraw(posted.written);
  give_back_requests(posted);
  posted.request = posted.second_request = no_request;
}

[[gnu::noinline]] uint8_t settle_overlap(const Posted& posted, const Call& call) {
  if (posted.request == no_request) return 0;
  int64_t numbers[] = {posted.request, posted.second_request};
  stream.wait(call, flag::continued | flag::timing_dependent, 0,
              {numbers, posted.second_request != no_request ? 2U : 1U});
  return state::overlapped;
}

void keep_request(const Posted& posted, const Call& call) {
  Request& request = requests.add(call.requests, posted.request, posted.written.record);
  request.second_number = posted.second_request;

  request.keeps_time = posted.kind == Kind::io;
}

[[gnu::always_inline]] inline void settle(Posted& posted, const Call& call, Describe describe,
                                          uint8_t final_state = 0) {
  if (posted.kind == Kind::failed) [[unlikely]] {
    take_back(posted);
    describe_and_post(posted, call, describe, false);
  }
  Record& record = posted.written.record;
  if (!call.has(Role::request)) {
    if (!stream.is_last(posted.written)) [[unlikely]]
      final_state |= settle_overlap(posted, call);
    if (call.has(Role::status)) note_arrival(record, **call.status);
    give_back_requests(posted);
  }
  if (posted.kind == Kind::io) stream.set_tally(record, call.nanoseconds_so_far());
  stream.set_state(record, final_state);
  if (call.has(Role::request)) keep_request(posted, call);
}

int perform_poll(Call& call, Describe describe) {
  int result = call.run();
  if (result == MPI_SUCCESS && *call.flag == 0) {
    stream.poll(call);
    return result;
  }
  Posted posted;
  post(posted, call, describe);
  if (result == MPI_SUCCESS) {
    settle(posted, call, describe);
    return result;
  }
  take_back(posted);
  return note_failure(call, result, posted.fault);
}

// Persistent collectives and partitioned messages pair by the order of their init calls, however they are
// started, and with nothing else. A communicator for each pairing says just that.
int64_t communicator_of_persistent(const Description& description) {
  static HashMap<uint64_t> inits_by_envelope;
  const Shape& shape = description.shape;
  Scope& parent = *description.scope;
  calls::Meaning meaning = description.call.info.meaning;
  uint64_t seed = 0;
  if (shape.kind == stored(Kind::collective)) {
    seed = next_child(parent);
  } else if (meaning == calls::Meaning::partitioned_send || meaning == calls::Meaning::partitioned_recv) {
    const Shape::Side& side = shape.kind == stored(Kind::send) ? shape.send : shape.recv;
    uint64_t envelope = mix(mix(mix(parent.id, shape.kind), side.peer), side.tag);
    inits_by_envelope.set(envelope, inits_by_envelope.find(envelope) + 1);
    seed = mix(mix(parent.id, "partitioned"), inits_by_envelope.find(envelope));
  } else {
    return shape.comm;
  }
  Scope* own = define_scope(seed, copy_of(parent.members));
  int64_t number = own->number;
  destroy_scope(own);
  return number;
}

int prepare_persistent(Call& call, Describe describe) {
  static int64_t serial = 0;
  Description doubts(call, true);
  describe(doubts);
  Note note{.state = state::unfinished};
  if (doubts.fault.argument != nullptr)
    note = {
        .kind = Kind::failed, .label = failure_label(doubts.fault, MPI_SUCCESS), .state = state::unfinished};
  Written written = stream.note(call, note);
  int result = call.run();
  stream.withdraw(written);
  if (result != MPI_SUCCESS) return note_failure(call, result, doubts.fault);

  Description description(call, false);
  describe(description);
  auto* persistent = create<Persistent>({.serial = ++serial});
  persistent->list.append(description.finish());
  persistent->shape = description.shape;
  if (description.fault.argument != nullptr) {
    persistent->shape = {.kind = stored(Kind::unmodelled),
                         .label = failure_label(description.fault, MPI_SUCCESS)};
    persistent->list.clear();
  } else if (description.scope != nullptr) {
    persistent->shape.comm = communicator_of_persistent(description);
  }
  requests.add(call.requests).persistent = persistent;
  stream.note(call, {});
  return result;
}

}  // namespace

int perform(Call& call, Describe describe) {
  if (call.has(Role::status)) call.keep_status();
  if (call.has(Role::persistent)) return prepare_persistent(call, describe);
  if (call.has(Role::flag)) return perform_poll(call, describe);

  Posted posted;
  post(posted, call, describe);
  thread.in_flight = posted.written.record.offset;
  int result = call.run();

  bool truncated = false;
  if (result != MPI_SUCCESS) [[unlikely]] {
    truncated =
        error_class(result) == MPI_ERR_TRUNCATE &&
        (posted.kind == Kind::recv || posted.kind == Kind::sendrecv || posted.kind == Kind::collective);
    // Either took its time, and the other ranks may have had no error.
    bool took_place = truncated || (posted.kind != Kind::failed && is_mishap(call, result));
    if (!took_place || call.has(Role::request)) {
      take_back(posted);
      return note_failure(call, result, posted.fault);
    }
  }
  settle(posted, call, describe, truncated ? state::truncated : 0);
  return result;
}

int perform(Call& call, Note note) {
  note.state = state::unfinished;
  Written written = stream.note(call, note);
  if (call.info.meaning == calls::Meaning::abort) stream.flush();
  int result = call.run();
  if (result == MPI_SUCCESS) {
    stream.set_state(written.record, 0);
    return result;
  }
  stream.withdraw(written);
  return note_failure(call, result);
}

int note_failure(const Call& call, int error, const Fault& fault) {
  if (fault.argument == nullptr && is_mishap(call, error))
    stream.note(call, {});
  else
    stream.note(call, {.kind = Kind::failed, .label = failure_label(fault, error)});
  return error;
}

void start_request(const Call& call, Request& request, bool continued) {
  const Persistent& persistent = *request.persistent;
  Key key = key_for(call, Purpose::start, 2 * persistent.serial + (continued ? 1 : 0));
  const Slot* slot = stream.find(key);
  if (slot == nullptr) {
    Shape shape = persistent.shape;
    if (continued) shape.flags |= flag::continued;
    slot = &stream.define(key, shape);
  }
  if ((slot->layout.parts & part::request) != 0) request.number = requests.numbers.take();
  request.record = stream.append(*slot, 0, {.request = request.number, .list = persistent.list}).record;
}

}  // namespace ti::runtime
