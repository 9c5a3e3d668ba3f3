// A trace of any format, as one stream of actions for each rank.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/warnings.h"
#include "trace/action.h"
#include "trace/gist.h"
#include "trace/loops.h"

namespace ti {

inline constexpr Rank max_ranks = 1 << 24;

inline constexpr int32_t max_threads = 1 << 16;  // Of a rank, and cores of a node.

enum class ComputeUnit : uint8_t { flops, nanoseconds };

// The recording's node that had the most ranks for each core. Zeros if that is not known.
struct RecordingNode {
  int32_t ranks = 0;
  int32_t cores = 0;

  bool is_crowded() const { return ranks > cores; }
};

// Zeros if it is not known.
struct LibraryVersion {
  int32_t major = 0;
  int32_t minor = 0;
};

// A rank's OpenMP threads.
struct Team {
  int32_t threads = 1;  // The most at once.
  double busy = 1;      // How many work at once while the rank computes, on average.
};

// What compute/ has learned from a recording. A file stores it only if its compute is estimated already.
struct ComputeEstimate {
  double work = 0;           // Counted operations of all ranks,
  double work_rate = 0;      // and how many a core does in a second.
  double timed_share = 1;    // Of the compute: what no count covers.
  double noise = 0;          // How far the clock was from the estimate, as a share of the compute.
  std::string rates_from;    // Another recording, or empty.
  double adopted_share = 0;  // Of the compute: what that one has too.
};

struct TraceInfo {
  Rank ranks = 0;
  // Flops in SimGrid's text; in a recording, the time that it took.
  ComputeUnit compute_unit = ComputeUnit::flops;
  std::string library;              // "openmpi" or "mpich" for a recording, else empty.
  bool complete = true;             // False if a rank of a recording never left MPI_Finalize.
  bool counted_work = false;        // Compute carries the compiler's counts.
  double elapsed = 0;               // Seconds from MPI_Init to MPI_Finalize in the recorded run, or 0.
  bool lost_communicators = false;  // As in SimGrid's text, where every call looks like one on the world.
  RecordingNode recorded_on;
  std::vector<Team> teams;  // By rank; empty if none had a parallel region.
  std::optional<ComputeEstimate> estimate;
  std::vector<std::string> provenance;  // Of a trace that was derived from others: sentences for "Basis".
  LibraryVersion library_version;
  int32_t ranks_per_node = 0;  // Of the nodes that the program was shown; 0 if it saw the real ones.
};

// Text shows that it is cut off only once it has been read, so this takes the warnings of a pass.
inline bool is_complete(const TraceInfo& info, const Warnings& warnings) {
  return info.complete && !warnings.has(Concern::cut_off);
}

// One pass over some ranks, for one thread. Ranks may be read in any order, in memory that does not grow
// with the trace's length.
//
// What a reader returns is safe to act on: enumerators are known, peers and roots lie in their communicator,
// of which the rank is a member, count lists have their length, and sizes and amounts are finite, not
// negative and do not overflow. Otherwise it throws InputError.
class Reader {
 public:
  virtual ~Reader() = default;
  // Overwrites `action`. False once the rank has no more.
  virtual bool next(Rank rank, Action& action) = 0;
  // Overwrites `batch` with as many as it takes. False once the rank has no more.
  virtual bool skim(Rank rank, Batch& batch);
  // Drops the rank's next actions, or as many as it has. Whole turns of Trace::loops_of take no time.
  virtual void skip(Rank rank, uint64_t actions);
  // A reader of this rank alone, which goes on from the same place. Null if the format has none.
  virtual std::unique_ptr<Reader> fork(Rank /*rank*/, Warnings& /*warnings*/) const { return nullptr; }
  // Hints that the rank will be read before long, and then that it is next, so that its state and then its
  // buffer can be fetched into the cache.
  virtual void expect_soon(Rank /*rank*/) const {}
  virtual void expect_next(Rank /*rank*/) const {}
  // The share of its input that has been read, from 0 to 1.
  virtual double progress() const = 0;
};

class Trace {
 public:
  virtual ~Trace() = default;
  virtual const TraceInfo& info() const = 0;
  // A new pass over ranks `first` to `end` - 1, which reports to `warnings` what it had to assume, by the
  // time that each rank has ended. Several passes may run at once. The trace must outlive them.
  virtual std::unique_ptr<Reader> read(Rank first, Rank end, Warnings& warnings) const = 0;
  // The file that holds a rank's actions, for messages.
  virtual std::string file_of(Rank rank) const = 0;
  // The rank's outermost loops of exactly equal actions, if they are known without going through their turns.
  // Loops of a few dozen actions in all may be left out.
  virtual std::optional<std::vector<Loop>> loops_of(Rank /*rank*/) const { return std::nullopt; }

  std::unique_ptr<Reader> read_all(Warnings& warnings) const { return read(0, info().ranks, warnings); }
  // The best pointer to an action for a person: "solver.c:88", or else "rank-2.txt:14".
  std::string where(Rank rank, const Site* site, uint64_t line) const;
};

// To be called before a fault is blamed on the program. If the format lost the communicators, the run
// finished, and its collectives cannot have been the world's, the trace is to blame, and this throws
// InputError. `stuck_in_collective` names a call that would deadlock on the world, if the caller knows one.
void refuse_lost_communicators(const Trace& trace, const std::string& stuck_in_collective = {});

struct OpenOptions {
  std::optional<Rank> ranks;  // The user's count, which the trace must not contradict.
  std::string dialect;        // Of SimGrid's text; empty to detect it.
};

// Tells the format from the contents.
std::unique_ptr<Trace> open_trace(const std::string& path, const OpenOptions& options = {});

}  // namespace ti
