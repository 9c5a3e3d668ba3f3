// Works out the action that a call's arguments describe, before MPI has seen them. It reads only those that
// MPI would read, and notes the first that is wrong.
#pragma once

#include "runtime/datatypes.h"
#include "runtime/errors.h"
#include "runtime/scopes.h"
#include "runtime/stream.h"

namespace ti::runtime {

enum class Way { send, recv };

class Description {
 public:
  // Unless `strict`, faults that a library might let through are passed over.
  Description(const Call& call, bool strict);

  // Sets the kind, and looks up the communicator, window or file. Nothing else may be asked if this is false.
  [[nodiscard]] bool begin(Kind kind, int64_t variant = 0);

  // The peer and the tag. False for MPI_PROC_NULL, and then the side carries nothing.
  bool destination();
  bool source();
  // Where this rank stands in a collective with a root.
  struct Standing {
    bool is_root = false;
    bool is_member = false;  // One of those that the root serves.
  };
  Standing root();
  void reduction();

  // The side's datatype, its one count, and its buffer, which holds `blocks` times that.
  void data(Way way, int blocks = 1);
  // As `data`, for each of `peers`: a list, if the call has counts, or if `as_list`.
  void data_for_each(Way way, int peers, bool as_list = false);
  // With MPI_IN_PLACE, `way` moves what the other side says: all its list, or its entry for this rank.
  void mirror(Way way, bool whole_list);
  void check_buffer(Way way);
  void check_distinct_buffers();
  // The side's buffer must hold `blocks` times its count.
  void check_room(Way way, int64_t blocks = 1);
  void peers(Way way, std::span<const int32_t> ranks);

  bool in_place(Way way) const {
    return (call.key.buffers & (way == Way::send ? buffer_is::send_in_place : buffer_is::recv_in_place)) != 0;
  }
  Shape::Side& side(Way way) { return way == Way::send ? shape.send : shape.recv; }

  void refuse(const char* argument, const char* problem, const char* side = "");
  void suspect(const char* argument, const char* problem, const char* side = "") {
    if (strict_) refuse(argument, problem, side);
  }

  // For a fault that MPI does not notice. The action stays, and says so in its label.
  [[gnu::format(printf, 2, 3)]] void blame(const char* format, ...);

  // Fills in the shape's parts, and returns the lists as the file holds them. They last until the next
  // description.
  std::span<const int64_t> finish();

  const Call& call;
  Shape shape;
  Scope* scope = nullptr;
  Fault fault;

 private:
  const char* side_name(Way way) const;
  const char* buffer_name(Way way) const;
  const TypeInfo* type(Way way, MPI_Datatype handle, bool needed);
  int64_t checked_count(Way way, int64_t count);
  void check_buffer(Way way, const TypeInfo* type, bool has_data);
  void check_tag(Way way, int tag);
  int32_t checked_peer(const char* argument, int peer);

  bool strict_;
  int64_t received_at_most_ = 0;
};

// Describes one kind of call.
using Describe = void (*)(Description&);

// MPI's special ranks as the trace spells them.
inline int32_t trace_rank(int rank) {
  return rank == MPI_PROC_NULL ? proc_null : rank == MPI_ANY_SOURCE ? any_source : rank;
}

}  // namespace ti::runtime
