// The C type of a call that this mpi.h does not declare, from the roles of its parameters. The library that a
// process loads may be newer than the one that the runtime was built with.
#pragma once

#include "runtime/arguments.h"

namespace ti::runtime {

constexpr bool has_large_counts(const calls::CallInfo& info) {
  return std::string_view(info.name).ends_with("_c") || info.meaning == calls::Meaning::partitioned_send ||
         info.meaning == calls::Meaning::partitioned_recv;
}

// clang-format off
template <Role role, typename Count>
auto parameter_for() {
  using enum Role;
  auto is = [](auto... choices) constexpr { return ((role == choices) || ...); };
  if constexpr (is(sendbuf, recvbuf, buffer, session)) return static_cast<void*>(nullptr);
  else if constexpr (is(sendcount, recvcount, count)) return Count{};
  else if constexpr (is(sendcounts, recvcounts)) return static_cast<const Count*>(nullptr);
  else if constexpr (is(sendtype, recvtype, type)) return MPI_Datatype{};
  else if constexpr (is(sendtypes, recvtypes)) return static_cast<const MPI_Datatype*>(nullptr);
  else if constexpr (is(dest, sendtag, source, recvtag, root, number, last, length)) return int{};
  else if constexpr (is(op)) return MPI_Op{};
  else if constexpr (is(comm)) return MPI_Comm{};
  else if constexpr (is(win)) return MPI_Win{};
  else if constexpr (is(file)) return MPI_File{};
  else if constexpr (is(group, remote_group)) return MPI_Group{};
  else if constexpr (is(name)) return static_cast<const char*>(nullptr);
  else if constexpr (is(status, statuses)) return static_cast<MPI_Status*>(nullptr);
  else if constexpr (is(flag, indices, outcount)) return static_cast<int*>(nullptr);
  else if constexpr (is(message)) return static_cast<MPI_Message*>(nullptr);
  else if constexpr (is(request, persistent, requests)) return static_cast<MPI_Request*>(nullptr);
  else if constexpr (is(request_value)) return MPI_Request{};
  else if constexpr (is(comm_pointer)) return static_cast<MPI_Comm*>(nullptr);
  else if constexpr (is(win_pointer)) return static_cast<MPI_Win*>(nullptr);
  else if constexpr (is(_)) return uintptr_t{};  // Every parameter in MPI is passed as one word.
}
// clang-format on

template <calls::CallId id, Role... roles>
using Signature = int(
    decltype(parameter_for<roles,
                           std::conditional_t<has_large_counts(calls::info_of(id)), MPI_Count, int>>())...);

}  // namespace ti::runtime
