// The arguments of any MPI call, by role.
#pragma once

#include <mpi.h>

#include "calls/calls.h"
#include "runtime/containers.h"

namespace ti::runtime {

using calls::Role;

// Bits of Key::buffers.
namespace buffer_is {
inline constexpr uint8_t send_in_place = 1 << 0;
inline constexpr uint8_t recv_in_place = 1 << 1;
inline constexpr uint8_t send_null = 1 << 2;
inline constexpr uint8_t recv_null = 1 << 3;
inline constexpr uint8_t aliased = 1 << 4;
}  // namespace buffer_is

// The arguments that decide an action's shape. Those that a call does not have are zero.
struct Key {
  uint64_t where = 0;  // Stands for the site with its callers; see sites.h.
  uint64_t scope = 0;  // The handle of the communicator, window or file.
  uint64_t sendtype = 0;
  uint64_t recvtype = 0;
  int64_t sendcount = 0;
  int64_t recvcount = 0;
  uint64_t op = 0;
  int32_t dest = 0;
  int32_t sendtag = 0;
  int32_t source = 0;
  int32_t recvtag = 0;
  int32_t number = 0;  // Or the root.
  calls::CallId call = {};
  uint8_t buffers = 0;
  uint8_t purpose = 0;  // Tells apart the actions that one call can give.
};

// An array of int or, in the large-count calls, of MPI_Count.
class Counts {
 public:
  Counts() = default;
  Counts(const int* counts) : data_(counts), large_(false) {}
  Counts(const MPI_Count* counts) : data_(counts), large_(true) {}

  bool is_null() const { return data_ == nullptr; }
  int64_t operator[](size_t index) const {
    return large_ ? static_cast<const MPI_Count*>(data_)[index] : static_cast<const int*>(data_)[index];
  }

 private:
  const void* data_;
  bool large_;
};

// Apart from the key, a field has a value only if the call has its role.
struct Arguments {
  Key key;
  const void* sendbuf;
  Counts sendcounts;
  Counts recvcounts;
  const MPI_Datatype* sendtypes;
  const MPI_Datatype* recvtypes;
  MPI_Group group;
  MPI_Group remote_group;
  const char* name;
  MPI_Status** status;  // The parameter itself, which is replaced where the program ignores it.
  int* flag;
  MPI_Message* message;
  MPI_Request* requests;  // For all four roles of requests.
  int length;
  int last;
  int* indices;
  int* outcount;
  MPI_Comm* comm_pointer;
  MPI_Datatype* type_pointer;
  MPI_Win* win_pointer;
  MPI_File* file_pointer;
  void* session;

  template <Role role, typename Parameter>
  void bind(Parameter& value);

 private:
  void bind_buffer(const void* buffer, uint8_t in_place, uint8_t null) {
    key.buffers |= (buffer == MPI_IN_PLACE ? in_place : 0) | (buffer == nullptr ? null : 0);
  }
};

// clang-format off
template <Role role, typename Parameter>
[[gnu::always_inline]] inline void Arguments::bind(Parameter& value) {
  using enum Role;
  if constexpr (role == sendbuf || role == buffer) {
    this->sendbuf = value;
    bind_buffer(value, buffer_is::send_in_place, buffer_is::send_null);
  }
  if constexpr (role == recvbuf || role == buffer) bind_buffer(value, buffer_is::recv_in_place, buffer_is::recv_null);
  if constexpr (role == recvbuf) key.buffers |= value == this->sendbuf ? buffer_is::aliased : 0;
  if constexpr (role == sendcount || role == count) key.sendcount = value;
  if constexpr (role == recvcount || role == count) key.recvcount = value;
  if constexpr (role == sendtype || role == type) key.sendtype = bits_of<MPI_Datatype>(value);
  if constexpr (role == recvtype || role == type) key.recvtype = bits_of<MPI_Datatype>(value);
  if constexpr (role == sendcounts) this->sendcounts = value;
  if constexpr (role == recvcounts) this->recvcounts = value;
  if constexpr (role == sendtypes) this->sendtypes = value;
  if constexpr (role == recvtypes) this->recvtypes = value;
  if constexpr (role == dest) key.dest = value;
  if constexpr (role == sendtag) key.sendtag = value;
  if constexpr (role == source) key.source = value;
  if constexpr (role == recvtag) key.recvtag = value;
  if constexpr (role == root || role == number) key.number = value;
  if constexpr (role == op) key.op = bits_of<MPI_Op>(value);
  if constexpr (role == comm) key.scope = bits_of<MPI_Comm>(value);
  if constexpr (role == win) key.scope = bits_of<MPI_Win>(value);
  if constexpr (role == file) key.scope = bits_of<MPI_File>(value);
  if constexpr (role == group) this->group = value;
  if constexpr (role == remote_group) this->remote_group = value;
  if constexpr (role == last) this->last = value;
  if constexpr (role == name) this->name = value;
  if constexpr (role == status || role == statuses) this->status = &value;
  if constexpr (role == flag) this->flag = value;
  if constexpr (role == message) this->message = value;
  if constexpr (role == request || role == persistent || role == requests) this->requests = value;
  if constexpr (role == request_value) this->requests = &value;
  if constexpr (role == length) this->length = value;
  if constexpr (role == indices) this->indices = value;
  if constexpr (role == outcount) this->outcount = value;
  if constexpr (role == comm_pointer) this->comm_pointer = value;
  if constexpr (role == type_pointer) this->type_pointer = value;
  if constexpr (role == win_pointer) this->win_pointer = value;
  if constexpr (role == file_pointer) this->file_pointer = value;
  if constexpr (role == session) this->session = value;
}
// clang-format on

}  // namespace ti::runtime
