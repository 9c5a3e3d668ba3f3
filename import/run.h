// A traced run as a reader finds it: one rank after the other, call by call.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "import/call_names.h"
#include "support/spilling_sorter.h"
#include "trace/trace.h"

namespace ti::foreign {

// A call, or something that a call started. Durations are nanoseconds, and ranks the world's.
struct Record {
  enum class Type : uint8_t {
    call,
    send,
    recv,
    collective,
    one_sided,
    blank_recv,  // The trace does not say what arrived.
    lost_recv,   // Made up, for a send that no receive in the trace takes.
  };
  static constexpr uint64_t unknown_call = 0;

  Type type = Type::call;
  Rank rank = 0;
  int64_t time = 0;    // At which its call began, on a clock that all ranks share.
  uint64_t call = 0;   // Counts the rank's calls from 1.
  uint64_t order = 0;  // Among the records of a call.
  const Site* site = nullptr;

  // Of a call.
  int64_t compute_before = 0;
  int64_t duration = 0;
  int64_t return_time = 0;

  uint64_t ending_call = unknown_call;
  int64_t partner_time = 0;  // When the other end, or the last member, had been started.
  const Communicator* comm = nullptr;
  Rank peer = proc_null;  // Or a collective's root.
  int32_t tag = 0;
  // Messages pair, and collectives meet, only if these agree too. A reader that knows its pairs numbers them.
  uint64_t meeting = 0;
  int64_t bytes = 0;     // Of a message, or those that a collective or a one-sided call sends.
  int64_t received = 0;  // By the last two.
  Rma rma = Rma::put;
  Collective collective = Collective::barrier;
  uint64_t totals_offset = 0;  // In Run::totals.
};

// The tools count a collective's bytes in different ways, and leave out different things.
enum class Tracer : uint8_t { score_p, eztrace, extrae, ticc };

using Records = SpillingSorter<Record, bool (*)(const Record&, const Record&)>;

class Run {
 public:
  static constexpr size_t records_in_memory = 1 << 16;

  // `warnings` are about the trace, and stay with it.
  Run(std::string path, Warnings& warnings);

  // First of all.
  void set_ranks(int64_t ranks);
  // The first one that has all ranks in order is the world. Throws InputError if the members are not ranks.
  const Communicator* define_communicator(std::vector<Rank> members, size_t first_group_size);

  void begin_rank(Rank rank, int64_t time);
  void enter(int64_t time, const Site* site);
  // For a site that the trace gives later.
  void place_call(const Site* site) { call_.site = site; }
  void leave(int64_t time);
  // Time in which the program did not run, or was not traced.
  void skip(int64_t begin, int64_t end);
  void end_rank(int64_t time);

  bool in_call() const { return in_call_; }
  const CallKind& kind_of(const Site* site);
  // Of the open call, or else of the last one.
  const CallKind& call_kind() { return kind_of(call_.site); }
  // A record of that call, for add().
  Record start(Record::Type type);
  // Says that the open call ends it, if there is one.
  void end(Record& record) const { record.ending_call = in_call_ ? call_.call : Record::unknown_call; }
  void add(const Record& record);

  std::string where(const Record& record) const;
  void warn(const Record& record, const std::string& message);
  [[noreturn]] void refuse(const std::string& cause) const;

  // Where a rank's MPI_Init is, or 0; and its compute after the last call.
  struct Ends {
    uint64_t init_call = 0;
    int64_t compute_after = 0;
    bool cut_off = false;
  };

  const std::string path;
  Warnings& warnings;
  // For calls that replay will name by itself, as not modelled.
  Warnings unrecorded;
  Tracer tracer = Tracer::score_p;
  TraceInfo info;
  Definitions definitions;
  const Communicator* world = nullptr;
  uint64_t calls = 0;
  std::vector<Ends> ends;
  Records messages;     // By envelope.
  Records collectives;  // By rank.
  Records by_rank;
  std::optional<File> totals;  // What each member of a "v" collective sent and received.

 private:
  int64_t compute_until(int64_t time);

  std::unordered_map<const Site*, CallKind> kinds_;
  uint64_t communicators_ = 0;
  bool world_is_named_ = false;
  Record call_;
  bool in_call_ = false;
  bool finalized_ = false;
  uint64_t order_ = 0;
  int64_t origin_ = 0;
  int64_t clock_ = 0;  // Up to here the rank's time is accounted for.
  int64_t computed_ = 0;
  // EZTrace's clocks differ by rank, by any amount. So there the shared clock counts the world's collectives,
  // and the waits since the last one.
  int64_t step_ = 0;
  bool ends_steps_ = false;
};

}  // namespace ti::foreign
