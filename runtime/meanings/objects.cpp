// The making and freeing of communicators, windows, files and datatypes, and other work on one rank.

#include "runtime/meanings/meanings.h"
#include "runtime/operation.h"
#include "runtime/shown_nodes.h"
#include "runtime/work.h"

namespace ti::runtime {
namespace {

NumberPool object_numbers[4];

NumberPool& numbers_of(Object object) { return object_numbers[static_cast<int>(object)]; }

template <Collective collective>
void describe_agreement(Description& action) {
  static_cast<void>(action.begin(Kind::collective, stored(collective)));
}

void describe_file_agreement(Description& action) {
  if (action.begin(Kind::io)) action.shape.flags |= flag::synchronising;
}

// The extents and periods of a Cartesian communicator, as the lists of its Kind::create. Otherwise empty.
Vector<int64_t> cartesian_lists(MPI_Comm comm) {
  int topology = MPI_UNDEFINED;
  int dimensions = 0;
  PMPI_Topo_test(comm, &topology);
  if (topology == MPI_CART) PMPI_Cartdim_get(comm, &dimensions);
  Vector<int64_t> lists;
  if (dimensions == 0) return lists;
  size_t count = dimensions;
  Vector<int> values;  // Extents, periods and coordinates.
  values.resize(3 * count);
  PMPI_Cart_get(comm, dimensions, &values[0], &values[count], &values[2 * count]);
  lists.push_back(dimensions);
  for (size_t i = 0; i < count; ++i) lists.push_back(values[i]);
  lists.push_back(dimensions);
  for (size_t i = 0; i < count; ++i) lists.push_back(values[count + i] != 0 ? 1 : 0);
  lists.push_back(0);
  lists.push_back(0);
  values.release();
  return lists;
}

void adopt(const Call& call, Object object, uint64_t handle, Scope* scope,
           std::span<const int64_t> lists = {}) {
  bind_scope(handle, scope);
  if (scope == nullptr) return;
  scope->object = numbers_of(object).take();
  Note note{Kind::create, flag::continued, object, scope->object, scope->number};
  note.lists = lists;
  stream.note(call, note);
}

void retire(const Call& call, Object object, uint64_t handle, uint16_t flags) {
  const Scope* scope = scopes.find(handle);
  if (scope == nullptr) return;
  stream.note(call, {Kind::destroy, flags, object, scope->object, scope->number});
  numbers_of(object).give_back(scope->object);
  unbind_scope(handle);
}

// Made before the call, so that calls which other threads make meanwhile cannot change the order.
Scope* copy_of_parent(const Call& call) {
  Scope* parent = scopes.find(call.key.scope);
  return parent != nullptr ? define_scope(next_child(*parent), copy_of(parent->members)) : nullptr;
}

// The call is recorded on `scope`, which has no handle yet, and so borrows its own address as one.
int perform_on_new(Call& call, Scope* scope, Describe describe) {
  if (scope == nullptr) return perform(call, describe);
  call.key.scope = bits_of(scope);
  scopes.set(call.key.scope, scope);
  int result = perform(call, describe);
  scopes.erase(call.key.scope);
  stream.forget(call.key.scope);
  return result;
}

template <typename Handle>
int adopt_if_made(const Call& call, int result, Object object, const Handle* handle, Scope* scope) {
  if (result == MPI_SUCCESS)
    adopt(call, object, bits_of(*handle), scope);
  else
    destroy_scope(scope);
  return result;
}

int make_communicator(Call& call, Describe describe) {
  Scope* parent = scopes.find(call.key.scope);
  uint64_t seed = parent != nullptr ? next_child(*parent) : 0;
  int result = perform(call, describe);
  if (result != MPI_SUCCESS || *call.comm_pointer == MPI_COMM_NULL) return result;
  Members members = members_of(*call.comm_pointer);
  if (parent == nullptr) seed = next_of_members(members, 0);
  Vector<int64_t> grid = cartesian_lists(*call.comm_pointer);
  adopt(call, Object::communicator, bits_of(*call.comm_pointer), define_scope(seed, members), grid);
  grid.release();
  return result;
}

// Another thread may get the same handle as soon as it is free, so the id says whether it is still the same.
template <typename Handle>
int free_together(Call& call, Object object, const Handle* handle, Describe describe) {
  uint64_t bits = call.key.scope = handle != nullptr ? bits_of(*handle) : 0;
  const Scope* before = scopes.find(bits);
  uint64_t id = before != nullptr ? before->id : 0;
  int result = perform(call, describe);
  const Scope* after = scopes.find(bits);
  if (result == MPI_SUCCESS && after != nullptr && after->id == id)
    retire(call, object, bits, flag::continued);
  return result;
}

// It is written only as the call returns. Threads return in any order, so with them nothing waits for it.
void agree_between_groups(const Call& call, const Scope& scope) {
  Shape both{.kind = stored(Kind::collective),
             .parts = recorder.concurrent ? native::part::request : 0,
             .comm = scope.number,
             .flags = flag::continued,
             .variant = stored(Collective::duplicate)};
  int32_t request = recorder.concurrent ? requests.numbers.take() : no_request;
  stream.append(stream.define(key_for(call, Purpose::lists), both),
                recorder.concurrent ? native::state::overlapped : 0, {request});
  if (recorder.concurrent)
    stream.note(call, {.kind = Kind::release, .flags = flag::continued, .request = request});
  requests.numbers.give_back(request);
}

// The processor time of the call so far.
uint64_t time_in(const Call& call) { return thread.clock.time_in_call(call.entered_at); }

}  // namespace

// The copy may not be asked for its members until a non-blocking call has completed.
int meaning::comm_dup(Call& call) {
  Scope* scope = copy_of_parent(call);
  int result = perform(call, describe_agreement<Collective::duplicate>);
  return adopt_if_made(call, result, Object::communicator, call.comm_pointer, scope);
}

int meaning::comm_create(Call& call) {
  return make_communicator(call, describe_agreement<Collective::duplicate>);
}
int meaning::comm_split(Call& call) { return make_communicator(call, describe_agreement<Collective::split>); }

int meaning::comm_split_type(Call& call) {
  auto invoke = [&call, split = call.invoke, closure = call.closure] {
    int result = split(closure);
    if (result == MPI_SUCCESS) narrow_to_shown_node(call.comm_pointer);
    return result;
  };
  call.closure = &invoke;
  call.invoke = [](void* closure) { return (*static_cast<decltype(invoke)*>(closure))(); };
  return comm_split(call);
}

int meaning::processor_name(Call& call) {
  int result = call.run();
  if (result != MPI_SUCCESS) return note_failure(call, result);
  name_shown_node(const_cast<char*>(call.name), call.outcount);
  return result;
}

int meaning::comm_from_groups(Call& call) {
  MPI_Group remote = call.has(Role::remote_group) ? call.remote_group : MPI_GROUP_NULL;
  Members members = call.group != MPI_GROUP_NULL ? members_of(call.group, remote) : Members{};
  if (members.ranks.empty()) return perform(call, Note{});  // This rank is not in the group.
  const Scope* parent = scopes.find(call.key.scope);
  uint64_t seed = call.has(Role::name) ? mix(0, call.name != nullptr ? call.name : "")
                                       : mix(parent != nullptr ? parent->id : 0, call.key.number);
  Scope* scope = define_scope(next_of_members(members, seed), members);
  int result = perform_on_new(call, scope, describe_agreement<Collective::duplicate>);
  return adopt_if_made(call, result, Object::communicator, call.comm_pointer, scope);
}

// Each group knows the other only afterwards.
int meaning::intercomm_create(Call& call) {
  int result = perform(call, describe_agreement<Collective::duplicate>);
  if (result != MPI_SUCCESS) return result;
  Members members = members_of(*call.comm_pointer);
  Scope* scope = define_scope(next_of_members(members, call.key.number), members);
  if (scope != nullptr) agree_between_groups(call, *scope);
  adopt(call, Object::communicator, bits_of(*call.comm_pointer), scope);
  return result;
}

int meaning::comm_free(Call& call) {
  uint64_t handle = call.comm_pointer != nullptr ? bits_of(*call.comm_pointer) : 0;
  Scope* scope = scopes.find(handle);
  if (scope == nullptr || scope->object < 0) return perform(call, Note{});
  // Attribute callbacks may still use it.
  stream.note(call, {Kind::destroy, 0, Object::communicator, scope->object, scope->number});
  numbers_of(Object::communicator).give_back(std::exchange(scope->object, -1));
  uint64_t id = scope->id;
  int result = call.run_with_callbacks();
  if (const Scope* after = scopes.find(handle); after != nullptr && after->id == id) unbind_scope(handle);
  return result;
}

int meaning::disconnect(Call& call) {
  return free_together(call, Object::communicator, call.comm_pointer,
                       describe_agreement<Collective::barrier>);
}

int meaning::win_create(Call& call) {
  Scope* scope = copy_of_parent(call);
  int result = perform(call, describe_agreement<Collective::duplicate>);
  return adopt_if_made(call, result, Object::window, call.win_pointer, scope);
}

int meaning::win_free(Call& call) {
  return free_together(call, Object::window, call.win_pointer, describe_agreement<Collective::barrier>);
}

int meaning::file_open(Call& call) {
  Scope* scope = copy_of_parent(call);
  int result = perform_on_new(call, scope, describe_file_agreement);
  return adopt_if_made(call, result, Object::file, call.file_pointer, scope);
}

int meaning::file_close(Call& call) {
  return free_together(call, Object::file, call.file_pointer, describe_file_agreement);
}

int meaning::type_commit(Call& call) {
  int result = call.run();
  if (result != MPI_SUCCESS) return note_failure(call, result);
  uint64_t time = time_in(call);
  TypeInfo* type = find_type(*call.type_pointer);
  if (type == nullptr || type->predefined || type->object >= 0) {
    stream.note(call, {});
    return result;
  }
  type->committed = true;
  type->object = numbers_of(Object::datatype).take();
  stream.note(call, {.kind = Kind::create, .object = Object::datatype, .request = type->object});
  // As in local_work.
  constexpr uint64_t work_of_commit = 1000;
  if (counts_work())
    stream.add({{time, work_of_commit}});
  else
    stream.note(call, {.flags = flag::continued, .nanoseconds = time});
  return result;
}

int meaning::type_free(Call& call) {
  int32_t object = call.type_pointer != nullptr ? forget_type(*call.type_pointer) : -1;
  if (object < 0) return perform(call, Note{});
  numbers_of(Object::datatype).give_back(object);
  return perform(call, Note{.kind = Kind::destroy, .object = Object::datatype, .request = object});
}

int meaning::local_work(Call& call) {
  constexpr uint64_t work_per_call = 50;
  constexpr uint64_t bytes_per_operation = 2;
  int result = call.run();
  if (result != MPI_SUCCESS) return note_failure(call, result);
  uint64_t time = time_in(call);
  const TypeInfo* type = counts_work() ? find_type(handle_from<MPI_Datatype>(call.key.sendtype)) : nullptr;
  // Counted work must not depend on the clock, so there the time goes with an estimate, as compute.
  stream.note(call, {.nanoseconds = type != nullptr ? 0 : time});
  if (type != nullptr)
    stream.add({{time, work_per_call + call.key.sendcount * type->size / bytes_per_operation}});
  return result;
}

int meaning::drain(Call& call) {
  int result = perform(call, Note{});
  if (result == MPI_SUCCESS && call.has(Role::request)) requests.add(call.requests);
  return result;
}

}  // namespace ti::runtime
