// Notes why a rank ends before its time: MPI aborts it in a call, or it exits without MPI_Finalize.
#pragma once

#include "runtime/attachment.h"

namespace ti::runtime {

// Fills in the entries of the dispatchers.
void watch_endings(Functions& entries);

// While one lives, an error in the runtime's own questions to MPI returns, and reaches no error handler.
class QuietErrors {
 public:
  QuietErrors();
  QuietErrors(const QuietErrors&) = delete;
  ~QuietErrors();
};

// The thread has outlived its last error, if it had one.
void forget_ending();

}  // namespace ti::runtime
