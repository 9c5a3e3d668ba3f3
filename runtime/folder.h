// Where a rank's file goes.
#pragma once

#include <climits>
#include <cstdint>

namespace ti::runtime {

class Folder {
 public:
  // Finds this run's folder, and makes it if need be. Returns errno's value, or 0.
  int claim(int rank, int ranks);

  // Makes a rank's file. -1, with errno set, if that fails or the file is there already.
  int create_file(int rank) const;
  // -1 if there is none.
  int open_file(int rank) const;

  // The same on every rank of a run.
  uint64_t run() const { return run_; }

  // Says that the trace cannot be written: once for each node, however many of its ranks call this.
  void warn(int error);

 private:
  char path_[PATH_MAX] = {};
  uint64_t run_ = 0;
  bool warned_ = false;
};

inline constinit Folder folder;

}  // namespace ti::runtime
