// Members agree on a communicator's id without a message. Collective calls come in the same order on all of
// them, so "the third thing made from that communicator, with these members" names the same one everywhere.

#include "runtime/scopes.h"

#include <numeric>

#include "runtime/stream.h"

namespace ti::runtime {
namespace {

MPI_Group world_group;
HashMap<uint64_t> made_by_members;

// False if a rank is outside the world.
bool append_world_ranks(Vector<int32_t>& ranks, MPI_Group group) {
  int size = 0;
  PMPI_Group_size(group, &size);
  Scratch<int> local(size);
  std::iota(local.data(), local.data() + size, 0);
  size_t first = ranks.size();
  ranks.resize(first + size);
  PMPI_Group_translate_ranks(group, size, local.data(), world_group, ranks.data() + first);
  return size > 0 && std::count(ranks.begin(), ranks.end(), MPI_UNDEFINED) == 0;
}

uint64_t hash_of(const Members& members, uint64_t seed) {
  for (int32_t rank : members.ranks) seed = mix(seed, rank);
  return mix(seed, members.first_group_size);
}

Scope* define_with_id(uint64_t id, const Members& members) {
  return create<Scope>({.id = id,
                        .number = stream.define_communicator(id, members.ranks, members.first_group_size),
                        .members = members});
}

void find_cartesian_neighbours(Scope& scope, MPI_Comm comm) {
  int dimensions = 0;
  PMPI_Cartdim_get(comm, &dimensions);
  scope.sources.resize(2 * static_cast<size_t>(dimensions));
  for (size_t i = 0; i < scope.sources.size(); i += 2)
    PMPI_Cart_shift(comm, static_cast<int>(i / 2), 1, &scope.sources[i], &scope.sources[i + 1]);
  scope.destinations.append(scope.sources);
}

void find_graph_neighbours(Scope& scope, MPI_Comm comm) {
  int count = 0;
  PMPI_Graph_neighbors_count(comm, scope.members.rank, &count);
  scope.sources.resize(count);
  if (count > 0) PMPI_Graph_neighbors(comm, scope.members.rank, count, scope.sources.data());
  scope.destinations.append(scope.sources);
}

void find_distributed_neighbours(Scope& scope, MPI_Comm comm) {
  int in = 0;
  int out = 0;
  int weighted = 0;
  PMPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
  Scratch<int> ranks(in + out);
  Scratch<int> weights(in + out);
  PMPI_Dist_graph_neighbors(comm, in, ranks.data(), weights.data(), out, ranks.data() + in,
                            weights.data() + in);
  scope.sources.append({ranks.data(), ranks.data() + in});
  scope.destinations.append({ranks.data() + in, ranks.data() + in + out});
}

}  // namespace

void start_scopes(MPI_Group world) {
  world_group = world;
  Members all{.first_group_size = recorder.ranks, .rank = recorder.rank, .size = recorder.ranks};
  all.ranks.resize(recorder.ranks);
  std::iota(all.ranks.begin(), all.ranks.end(), 0);
  bind_scope(bits_of(MPI_COMM_WORLD), define_with_id(0, all));
  Members self{.first_group_size = 1, .size = 1};
  self.ranks.push_back(recorder.rank);
  bind_scope(bits_of(MPI_COMM_SELF), define_scope(0, self));
}

Members members_of(MPI_Group local, MPI_Group remote) {
  Members members;
  PMPI_Group_rank(local, &members.rank);
  PMPI_Group_size(local, &members.size);
  members.first_group_size = members.size;
  if (members.rank == MPI_UNDEFINED || !append_world_ranks(members.ranks, local) ||
      (remote != MPI_GROUP_NULL && !append_world_ranks(members.ranks, remote))) {
    members.ranks.release();
    return {};
  }
  if (members.is_inter() && members.ranks[members.size] < members.ranks[0]) {
    std::rotate(members.ranks.begin(), members.ranks.begin() + members.size, members.ranks.end());
    members.first_group_size = members.peers();
  }
  return members;
}

Members members_of(MPI_Comm comm) {
  MPI_Group local = MPI_GROUP_NULL;
  MPI_Group remote = MPI_GROUP_NULL;
  int is_inter = 0;
  PMPI_Comm_test_inter(comm, &is_inter);
  PMPI_Comm_group(comm, &local);
  if (is_inter != 0) PMPI_Comm_remote_group(comm, &remote);
  Members members = members_of(local, remote);
  PMPI_Group_free(&local);
  if (is_inter != 0) PMPI_Group_free(&remote);
  return members;
}

Members copy_of(const Members& members) {
  Members copy = members;
  copy.ranks = {};
  copy.ranks.append(members.ranks);
  return copy;
}

uint64_t next_child(Scope& parent) { return mix(parent.id, ++parent.children); }

uint64_t next_of_members(const Members& members, uint64_t seed) {
  uint64_t key = hash_of(members, seed);
  made_by_members.set(key, made_by_members.find(key) + 1);
  return mix(key, made_by_members.find(key));
}

Scope* define_scope(uint64_t seed, Members members) {
  return members.ranks.empty() ? nullptr : define_with_id(hash_of(members, seed) | 1, members);
}

void destroy_scope(Scope* scope) {
  if (scope == nullptr) return;
  for (Vector<int32_t>* list : {&scope->members.ranks, &scope->sources, &scope->destinations})
    list->release();
  std::free(scope);
}

void bind_scope(uint64_t handle, Scope* scope) {
  unbind_scope(handle);
  if (scope != nullptr) scopes.set(handle, scope);
}

void unbind_scope(uint64_t handle) {
  destroy_scope(scopes.find(handle));
  scopes.erase(handle);
  stream.forget(handle);
}

bool find_neighbours(Scope& scope, MPI_Comm comm) {
  if (scope.knows_neighbours) return true;
  int topology = MPI_UNDEFINED;
  PMPI_Topo_test(comm, &topology);
  if (topology == MPI_CART) find_cartesian_neighbours(scope, comm);
  if (topology == MPI_GRAPH) find_graph_neighbours(scope, comm);
  if (topology == MPI_DIST_GRAPH) find_distributed_neighbours(scope, comm);
  return scope.knows_neighbours = topology != MPI_UNDEFINED;
}

}  // namespace ti::runtime
