// The requests that the program holds.
//
// A handle does not identify one: both libraries give the same handle to every operation that is complete at
// once. Requests with one handle form a ring, oldest first, and are told apart by where the program keeps
// them. If it has moved a request, the oldest is taken, which is as good since they are all complete.
#pragma once

#include "runtime/stream.h"

namespace ti::runtime {

// What MPI_Start is to post.
struct Persistent {
  Shape shape;
  Vector<int64_t> list;
  int64_t serial = 0;
  int partitions = 0;  // Of a partitioned send, which waits until all are ready.
  int unready = 0;
};

struct Request {
  // In the trace; no_request while there is nothing to wait for.
  int32_t number = no_request;
  int32_t second_number = no_request;
  native::Record record;
  bool cancelling = false;
  bool keeps_time = false;  // The time spent waiting for it is I/O, which replay cannot work out.
  Persistent* persistent = nullptr;

  uint64_t handle = 0;
  uint64_t address = 0;
  Request* older = nullptr;
  Request* newer = nullptr;

  // True if it is active, needs no special care, and is certainly the one that the program keeps at `place`.
  bool is_ordinary(const MPI_Request* place) const {
    return number != no_request && second_number == no_request && !cancelling && !keeps_time &&
           (newer == this || address == bits_of(place));
  }
};

class Requests {
 public:
  Request& add(const MPI_Request* place, int32_t number = no_request, native::Record record = {});
  // `place` is where the program keeps the handle. Null for a request that no recorded call made.
  Request* find(MPI_Request handle, const MPI_Request* place) const {
    Request* oldest = by_handle_.find(bits_of(handle));
    if (oldest == nullptr || oldest->newer == oldest || oldest->address == bits_of(place)) return oldest;
    Request* there = by_address_.find(bits_of(place));
    return there != nullptr && there->handle == oldest->handle ? there : oldest;
  }
  void remove(Request& request);
  // MPI has given the persistent request another handle.
  void rename(Request& request, const MPI_Request* place);

  NumberPool numbers;

 private:
  HashMap<Request*> by_handle_;
  HashMap<Request*> by_address_;  // Only those that came into a ring later.
  Vector<Request*> spare_;
};

inline constinit Requests requests;

}  // namespace ti::runtime
