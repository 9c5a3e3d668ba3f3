// The life of a call that gives one action.
#pragma once

#include "runtime/description.h"
#include "runtime/requests.h"

namespace ti::runtime {

// Records the call as `describe` says, and makes it. Blocking, non-blocking and persistent forms differ only
// in their roles. A call with a flag that comes back false is a poll.
int perform(Call& call, Describe describe);

// Makes a call that gives the action `note`.
int perform(Call& call, Note note);

// Records that the call did nothing, and returns `error`.
int note_failure(const Call& call, int error, const Fault& fault = {});

// Posts a persistent request's action.
void start_request(const Call& call, Request& request, bool continued);

inline native::Arrival arrival_of(const MPI_Status& status) {
  // Both layouts are part of their library's ABI. MPI_Get_count would double the cost of a receive.
#ifdef OPEN_MPI
  uint64_t bytes = status._ucount;
#else
  uint64_t bytes = static_cast<uint64_t>(static_cast<uint32_t>(status.count_hi_and_cancelled) >> 1) << 32 |
                   static_cast<uint32_t>(status.count_lo);
#endif
  return {bytes, std::max(status.MPI_SOURCE, -1), status.MPI_TAG};
}

// Fills in a receive's record from its status.
inline void note_arrival(const native::Record& record, const MPI_Status& status) {
  if (record.layout.received_bytes != 0) stream.set_received(record, arrival_of(status));
}

}  // namespace ti::runtime
