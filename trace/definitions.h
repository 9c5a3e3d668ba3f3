// What actions point to: call sites, datatypes and communicators. A trace holds each one once, at a fixed
// address, so pointers compare for identity and serve as keys.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ti {

using Rank = int32_t;

// A line of a function.
struct Frame {
  std::string file;  // A source file; or "lmp+0x1f3a" with line 0; or empty if unknown.
  uint32_t line = 0;
  std::string function;

  auto operator<=>(const Frame&) const = default;
  // "src/solver.c:88", or empty if unknown.
  std::string location() const { return line == 0 ? file : file + ":" + std::to_string(line); }
};

struct Site {
  std::string call;  // "MPI_Send". Empty where a trace gives a location alone.
  std::string file;  // These three are as in a Frame.
  uint32_t line = 0;
  std::string function;
  std::vector<Frame> callers;  // Of `function`, from the innermost out.

  auto operator<=>(const Site&) const = default;
  // "solver.c:88", or empty if unknown.
  std::string location() const;
};

// TI datatype codes that the code names.
inline constexpr int double_code = 0;
inline constexpr int byte_code = 6;
inline constexpr int packed_code = 57;
inline constexpr int derived_code = -1;

struct Datatype {
  // `count` elements of the basic type `code`.
  struct Run {
    int32_t code = 0;
    int64_t count = 0;
    auto operator<=>(const Run&) const = default;
  };

  int32_t code = derived_code;
  int64_t size = 0;  // The bytes that one element puts on the wire.
  // A derived type's signature is these runs, repeated to fill `size`. Empty if unknown or basic.
  std::vector<Run> signature;

  auto operator<=>(const Datatype&) const = default;
};

extern const Datatype byte_type;

// The type that a code means in SimGrid's text, with SimGrid's size; null for an unknown code.
const Datatype* simgrid_datatype(int code);
// "MPI_DOUBLE", or "a derived type".
std::string datatype_name(int code);

// A group of ranks with a matching context of its own. Each window and each file has one too.
class Communicator {
 public:
  static constexpr uint64_t world_id = 0;

  // The world.
  explicit Communicator(Rank size) : size_(size), first_group_size_(size) {}
  // `members` are world ranks. An inter-communicator lists both groups, in one order on all its ranks.
  Communicator(uint64_t id, std::vector<Rank> members, Rank first_group_size);

  // The same on every rank, and different for every communicator of a run.
  uint64_t id() const { return id_; }
  bool is_world() const { return id_ == world_id; }
  bool is_inter() const { return first_group_size_ != size_; }
  // Of both groups together.
  Rank size() const { return size_; }
  Rank first_group_size() const { return first_group_size_; }

  // Between world ranks and positions among the members. The position of a stranger is -1.
  Rank member(Rank position) const { return members_.empty() ? position : members_[position]; }
  Rank position_of(Rank world_rank) const { return members_.empty() ? world_rank : search(world_rank); }

  // Consecutive positions.
  struct Group {
    Rank first = 0;
    Rank size = 0;
  };
  Group local_group(Rank world_rank) const;
  // The group that the peers and roots of `world_rank` count in: the other one, if there are two.
  Group peer_group(Rank world_rank) const;

  // The world rank that `world_rank` means by `peer`.
  Rank world_peer(Rank world_rank, Rank peer) const {
    return member(is_inter() ? peer_group(world_rank).first + peer : peer);
  }

 private:
  Rank search(Rank world_rank) const;

  uint64_t id_ = world_id;
  Rank size_;
  Rank first_group_size_;
  std::vector<Rank> members_;
  std::vector<Rank> by_world_rank_;  // Positions, sorted by their member.
};

// Keeps one copy of each definition. Safe to share between threads.
class Definitions {
 public:
  Definitions();
  ~Definitions();

  const Site* intern(const Site& site);
  const Datatype* intern(const Datatype& type);
  const std::string* intern_label(std::string_view label);
  // The first communicator given for an id stays.
  const Communicator* intern(Communicator comm);
  // Null if there is none yet.
  const Communicator* find_communicator(uint64_t id) const;

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace ti
