// Where a rank's file goes, and what the user hears about it.
#pragma once

#include <climits>
#include <cstdint>

namespace ti::runtime {

class Folder {
 public:
  // Finds this run's folder, which no earlier run has used, and makes it if need be. Returns errno's value,
  // or 0.
  int claim(int rank, int ranks);

  // Makes a rank's file. -1, with errno set, if that fails or the file is there already.
  int create_file(int rank) const;
  // -1 if there is none.
  int open_file(int rank) const;

  // The same on every rank of a run.
  uint64_t run() const { return run_; }
  const char* path() const { return path_; }

  // Says that the trace cannot be written: once for each node, however many of its ranks call this.
  void warn(int error);

 private:
  int open_rank_file(int rank, int flags) const;

  char path_[PATH_MAX] = {};
  uint64_t run_ = 0;
  bool warned_ = false;
};

inline constinit Folder folder;

// Prints "ticc: ..." to standard error, in one write.
[[gnu::format(printf, 1, 2)]] void say(const char* format, ...);

// True if an environment variable has exactly this value.
bool variable_is(const char* name, const char* value);

}  // namespace ti::runtime
