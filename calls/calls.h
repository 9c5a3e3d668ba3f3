// The table of recorded MPI calls, which the pass, the runtime and the coverage page share.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace ti::calls {

// What a parameter is for.
enum class Role : uint8_t {
  _,  // Nothing that is recorded.
  sendbuf,
  sendcount,
  sendtype,
  sendcounts,  // One for each peer.
  sendtypes,
  recvbuf,
  recvcount,
  recvtype,
  recvcounts,
  recvtypes,
  buffer,  // These three serve both sides.
  count,
  type,
  dest,  // Also the target of a one-sided call.
  sendtag,
  source,
  recvtag,
  root,
  op,
  comm,
  win,
  file,
  group,
  remote_group,
  number,  // A level, an assertion, a lock type, a tag, a number of partitions or the first of a range.
  last,    // Of a range.
  name,
  status,
  statuses,
  flag,
  message,
  request,        // Where a non-blocking call leaves its request.
  persistent,     // Where a persistent request is left.
  requests,       // One request, or `length` of them, to start or to end.
  request_value,  // A request that the call leaves as it is.
  length,
  indices,
  outcount,
  comm_pointer,  // These five point to what the call makes or frees.
  type_pointer,
  win_pointer,
  file_pointer,
  session,
};

enum class Meaning : uint8_t {
#define TI_MEANING(name, text) name,
#include "calls/meanings.def"
#undef TI_MEANING
};

enum class CallId : uint16_t {
#define TI_CALL(name, ...) name,
#include "calls/recorded.def"
};

struct CallInfo {
  static constexpr int max_parameters = 13;

  constexpr CallInfo(const char* name, Meaning meaning, std::initializer_list<Role> list)
      : name(name), meaning(meaning) {
    for (Role role : list) {
      roles[parameters++] = role;
      role_set |= uint64_t{1} << static_cast<int>(role);
    }
  }

  constexpr bool has(Role role) const { return ((role_set >> static_cast<int>(role)) & 1) != 0; }
  // Of the first parameter with the role, or -1.
  constexpr int position(Role role) const {
    for (int i = 0; i < parameters; ++i)
      if (roles[i] == role) return i;
    return -1;
  }

  const char* name;  // "MPI_Send"
  uint64_t role_set = 0;
  Meaning meaning;
  uint8_t parameters = 0;
  Role roles[max_parameters] = {};
};

namespace rows {
using enum Role;
inline constexpr CallInfo all[] = {
#define TI_CALL(name, meaning, ...) {"MPI_" #name, Meaning::meaning, {__VA_ARGS__}},
#include "calls/recorded.def"
};
}  // namespace rows

// Indexed by CallId.
inline constexpr auto& recorded_calls = rows::all;
inline constexpr int recorded_call_count = sizeof(rows::all) / sizeof(CallInfo);

constexpr const CallInfo& info_of(CallId id) { return recorded_calls[static_cast<int>(id)]; }

// By its C name; null if the call is not recorded.
constexpr const CallInfo* find_call(std::string_view name) {
  for (const CallInfo& call : recorded_calls)
    if (name == call.name) return &call;
  return nullptr;
}

}  // namespace ti::calls
