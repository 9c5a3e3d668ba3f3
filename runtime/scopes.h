// Communicators, windows and files: each is a group of ranks with a matching context of its own.
#pragma once

#include <mpi.h>

#include "runtime/containers.h"

namespace ti::runtime {

struct Members {
  // World ranks. Of two groups, the one whose first rank is lower comes first, so both sides agree.
  Vector<int32_t> ranks;
  int32_t first_group_size = 0;
  int32_t rank = 0;  // These two are of the local group.
  int32_t size = 0;

  bool is_inter() const { return static_cast<size_t>(size) != ranks.size(); }
  int32_t peers() const { return is_inter() ? static_cast<int32_t>(ranks.size()) - size : size; }
};

struct Scope {
  uint64_t id = 0;     // The same on all members.
  int64_t number = 0;  // In this rank's file.
  uint64_t children = 0;
  int32_t object = -1;  // Its number among the live ones of its kind; the predefined have none.
  Members members;
  bool knows_neighbours = false;
  Vector<int32_t> sources;
  Vector<int32_t> destinations;
};

// `world` stays with the runtime.
void start_scopes(MPI_Group world);

inline constinit HashMap<Scope*> scopes;  // By handle.

// No ranks if any is outside the world. `remote` is MPI_GROUP_NULL for a single group.
Members members_of(MPI_Group local, MPI_Group remote);
Members members_of(MPI_Comm comm);
Members copy_of(const Members& members);

// The id that all members derive for the next thing that they make together from `parent`.
uint64_t next_child(Scope& parent);
// The same, for what only the members themselves make. `seed` must be equal on all of them.
uint64_t next_of_members(const Members& members, uint64_t seed);

// Defines a scope in the trace, and takes over its members. Null if there are none.
Scope* define_scope(uint64_t seed, Members members);
void destroy_scope(Scope* scope);

void bind_scope(uint64_t handle, Scope* scope);
void unbind_scope(uint64_t handle);

// Fills in the sources and destinations. False if the communicator has no topology.
bool find_neighbours(Scope& scope, MPI_Comm comm);

}  // namespace ti::runtime
