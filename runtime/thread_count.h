// Whether the program has other threads than the calling one. Under MPI_THREAD_MULTIPLE, any of them may yet
// make the call that a blocked one waits for, even if it has made none so far.
#pragma once

#include <dlfcn.h>

namespace ti::runtime {

class ThreadCount {
 public:
  // The threads that start in between are MPI's own.
  void before_init() {
    live_ = static_cast<unsigned*>(dlsym(RTLD_DEFAULT, "__nptl_nthreads"));
    of_mpi_ = now();
  }
  void after_init() { of_mpi_ = now() - of_mpi_; }

  bool has_others() const { return live_ == nullptr || now() != of_mpi_ + 1; }

 private:
  unsigned now() const { return live_ != nullptr ? __atomic_load_n(live_, __ATOMIC_RELAXED) : 0; }

  unsigned* live_ = nullptr;  // glibc keeps it for debuggers. Asking the kernel would cost more than a call.
  unsigned of_mpi_ = 0;
};

inline constinit ThreadCount thread_count;

}  // namespace ti::runtime
