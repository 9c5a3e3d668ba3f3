// Sends, receives and probes.

#include "runtime/meanings/meanings.h"
#include "runtime/operation.h"

namespace ti::runtime {
namespace {

template <SendMode mode>
void describe_send(Description& action) {
  if (action.begin(Kind::send, stored(mode)) && action.destination()) action.data(Way::send);
}

void describe_recv(Description& action) {
  if (action.begin(Kind::recv) && action.source()) action.data(Way::recv);
}

void describe_sendrecv(Description& action) {
  if (!action.begin(Kind::sendrecv)) return;
  if (action.destination()) action.data(Way::send);
  if (action.source()) action.data(Way::recv);
}

void describe_probe(Description& action) {
  if (!action.begin(Kind::probe)) return;
  action.source();
  if (action.call.polls()) action.shape.flags |= flag::timing_dependent;
}

// A message that MPI_Mprobe has taken out of the queue.
//
// It is normally received where MPI_Mrecv is. But if another receive comes in between, replay would give the
// message to that one. For that case a non-blocking receive lies ready at the probe, withdrawn until needed.
struct Matched {
  uint64_t comm = 0;
  int source = 0;
  int tag = 0;
  uint64_t receives_then = 0;
  int32_t request = no_request;
  native::Record stand_in;
};

HashMap<Matched*> matched;  // By handle.
uint64_t receives = 0;      // Posted so far, matched probes included.

void write_stand_in(const Call& call, Matched& message, const Scope& scope) {
  MPI_Count bytes = 0;
  PMPI_Get_elements_x(*call.status, MPI_BYTE, &bytes);
  Key key = key_for(call, Purpose::stand_in, bytes);
  key.scope = message.comm;
  key.source = message.source;
  key.recvtag = message.tag;
  const Slot* slot = stream.find(key);
  if (slot == nullptr)
    slot = &stream.define(key, {.kind = stored(Kind::recv),
                                .parts = native::part::request,
                                .comm = scope.number,
                                .recv = {message.source, message.tag, bytes},
                                .received_bytes = native::width_for_received(bytes),
                                .flags = flag::nonblocking | flag::continued});
  message.request = requests.numbers.take();
  message.stand_in = stream.append(*slot, native::state::withdrawn, {message.request}).record;
  stream.set_received(message.stand_in, {static_cast<uint64_t>(bytes)});
}

void remember_message(const Call& call) {
  const MPI_Status& status = **call.status;
  auto* message = create<Matched>({call.key.scope, status.MPI_SOURCE, status.MPI_TAG, ++receives});
  if (const Scope* scope = scopes.find(message->comm)) write_stand_in(call, *message, *scope);
  matched.set(bits_of(*call.message), message);
  recorder.holds_messages = true;
}

int receive_through_stand_in(Call& call, Matched& message) {
  stream.set_state(message.stand_in, 0);
  if (call.has(Role::request)) {
    int result = perform(call, Note{});
    if (result == MPI_SUCCESS) requests.add(call.requests, message.request);
    return result;
  }
  int result = call.run();
  int64_t numbers[] = {message.request};
  stream.wait(call, 0, 0, numbers);
  requests.numbers.give_back(message.request);
  return result;
}

void withdraw_start(Request& request) {
  if (request.number == no_request) return;
  stream.set_state(request.record, native::state::withdrawn);
  requests.numbers.give_back(std::exchange(request.number, no_request));
}

}  // namespace

int meaning::send(Call& call) { return perform(call, describe_send<SendMode::standard>); }
int meaning::ssend(Call& call) { return perform(call, describe_send<SendMode::synchronous>); }
int meaning::bsend(Call& call) { return perform(call, describe_send<SendMode::buffered>); }
int meaning::rsend(Call& call) { return perform(call, describe_send<SendMode::ready>); }

int meaning::recv(Call& call) {
  ++receives;
  return perform(call, describe_recv);
}

int meaning::sendrecv(Call& call) {
  ++receives;
  return perform(call, describe_sendrecv);
}

int meaning::probe(Call& call) {
  int result = perform(call, describe_probe);
  if (result == MPI_SUCCESS && call.has(Role::message) && (!call.polls() || *call.flag != 0) &&
      *call.message != MPI_MESSAGE_NO_PROC)
    remember_message(call);
  return result;
}

int meaning::matched_recv(Call& call) {
  Matched message{.comm = bits_of(MPI_COMM_WORLD), .source = MPI_PROC_NULL};
  uint64_t handle = call.message != nullptr ? bits_of(*call.message) : 0;
  if (Matched* known = matched.find(handle)) {
    message = *known;
    std::free(known);
    matched.erase(handle);
    recorder.holds_messages = matched.size() != 0;
  }
  bool overtaken = message.receives_then != receives || scopes.find(message.comm) == nullptr;
  if (message.request != no_request && overtaken) return receive_through_stand_in(call, message);
  requests.numbers.give_back(message.request);
  call.key.scope = message.comm;
  call.key.source = message.source;
  call.key.recvtag = message.tag;
  return perform(call, describe_recv);
}

int meaning::partitioned_send(Call& call) {
  call.key.sendcount *= call.key.number;
  int result = send(call);
  if (result == MPI_SUCCESS)
    requests.find(*call.requests, call.requests)->persistent->partitions = call.key.number;
  return result;
}

int meaning::partitioned_recv(Call& call) {
  call.key.recvcount *= call.key.number;
  return recv(call);
}

int meaning::partition_ready(Call& call) {
  Request* request = requests.find(*call.requests, nullptr);
  if (request == nullptr || request->persistent == nullptr) return perform(call, Note{});
  int& unready = request->persistent->unready;
  unready -= call.has(Role::length) ? call.length
             : call.has(Role::last) ? call.last - call.key.number + 1
                                    : 1;
  if (unready != 0) return perform(call, Note{});
  start_request(call, *request, false);
  return call.run();
}

// One partition may arrive long before the whole, so there is nothing to wait for.
int meaning::partition_arrived(Call& call) {
  int result = call.run();
  if (result != MPI_SUCCESS) return note_failure(call, result);
  stream.poll(call);
  return result;
}

// The operations are written first: another thread may see their effects before this call returns.
int meaning::start(Call& call) {
  int count = call.requests == nullptr ? 0 : call.has(Role::length) ? std::max(call.length, 0) : 1;
  Scratch<Request*> started(count);
  ++receives;
  bool continued = false;
  for (int i = 0; i < count; ++i) {
    Request* request = requests.find(call.requests[i], &call.requests[i]);
    bool is_ready = request != nullptr && request->persistent != nullptr && request->number == no_request;
    started[i] = is_ready ? request : nullptr;
    if (is_ready && request->persistent->partitions > 0)
      request->persistent->unready = request->persistent->partitions;
    else if (is_ready)
      start_request(call, *request, std::exchange(continued, true));
  }

  int result = call.run();

  for (int i = 0; i < count; ++i) {
    if (started[i] != nullptr && result != MPI_SUCCESS)
      withdraw_start(*started[i]);
    else if (started[i] != nullptr && started[i]->handle != bits_of(call.requests[i]))
      requests.rename(*started[i],
                      &call.requests[i]);  // Open MPI replaces one whose message is still buffered.
    else if (started[i] == nullptr && result == MPI_SUCCESS)
      stream.note(call, {.kind = Kind::unmodelled,
                         .flags = std::exchange(continued, true) ? flag::continued : uint16_t{0},
                         .label = stream.label("its request comes from a call that is not recorded")});
  }
  if (result != MPI_SUCCESS) return note_failure(call, result);
  if (!continued) stream.note(call, {});
  return result;
}

}  // namespace ti::runtime
