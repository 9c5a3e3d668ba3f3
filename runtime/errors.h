// What MPI's error codes say about a call.
#pragma once

#include "runtime/call.h"

namespace ti::runtime {

// "recvcount" "is negative"
struct Fault {
  const char* side = "";
  const char* argument = nullptr;
  const char* problem = nullptr;
};

int error_class(int error);

// True for an error that a correct program can meet, such as a missing file or a full disk.
bool is_mishap(const Call& call, int error);

// Why MPI refused a call with `error`, or is about to refuse it if that is MPI_SUCCESS.
struct ErrorText {
  ErrorText(const Fault& fault, int error);
  char text[160];
};

// The same, as a label in the trace.
int64_t failure_label(const Fault& fault, int error);

}  // namespace ti::runtime
