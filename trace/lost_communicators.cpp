// SimGrid writes a collective on a sub-communicator as one on the world. A run that reached MPI_Finalize on
// every rank did not hang, so if its collectives do not fit the world, they were not on the world.

#include <fmt/core.h>

#include "support/error.h"
#include "trace/trace.h"

namespace ti {
namespace {

// One rank's collectives.
class CollectiveCalls {
 public:
  CollectiveCalls(const Trace& trace, Rank rank)
      : trace_(trace), rank_(rank), reader_(trace.read(rank, rank + 1, repeated_warnings_)) {}

  bool next() {
    while ((has_call_ = reader_->next(rank_, action_)) && action_.kind != Kind::collective)
      finalized |= action_.kind == Kind::finalize;
    return has_call_;
  }

  // Whether the latest calls of both could be one collective.
  bool agrees_with(const CollectiveCalls& other) const {
    if (!has_call_ || !other.has_call_) return has_call_ == other.has_call_;
    const Action& theirs = other.action_;
    using enum Collective;
    Collective kind = action_.collective;
    // A type of size 0 is a derived one, whose size the format lost too.
    bool one_size = kind != gatherv && kind != scatter && kind != scatterv && kind != allgatherv &&
                    action_.send.type->size != 0 && theirs.send.type->size != 0;
    return kind == theirs.collective && action_.root == theirs.root &&
           (!one_size || action_.send.bytes() == theirs.send.bytes());
  }

  std::string describe_latest() const {
    if (!has_call_) return fmt::format("rank {} has no more", rank_);
    return fmt::format("rank {} calls {} ({})", rank_, describe(action_, rank_),
                       trace_.where(rank_, action_.site, action_.line));
  }

  bool finalized = false;

 private:
  const Trace& trace_;
  Rank rank_;
  Warnings repeated_warnings_;
  std::unique_ptr<Reader> reader_;
  Action action_;
  bool has_call_ = false;
};

}  // namespace

void refuse_lost_communicators(const Trace& trace, const std::string& stuck_in_collective) {
  if (!trace.info().lost_communicators) return;
  std::string difference;
  for (Rank rank = 0; rank < trace.info().ranks; ++rank) {
    CollectiveCalls first(trace, 0);
    CollectiveCalls own(trace, rank);
    for (bool more = true; more;) {
      more = own.next();
      if (!difference.empty()) continue;
      first.next();
      if (!own.agrees_with(first))
        difference = fmt::format("the collectives differ in kind, root or size: {}, and {}",
                                 first.describe_latest(), own.describe_latest());
    }
    if (!own.finalized) return;
  }
  if (difference.empty() && stuck_in_collective.empty()) return;
  throw InputError(fmt::format(
      "SimGrid's text format lost the communicators, so this trace cannot be replayed or checked. Every rank "
      "finished, but its collectives do not fit MPI_COMM_WORLD, as when a program uses sub-communicators. "
      "Record the program with 'ti record', which keeps them.\n{}",
      difference.empty() ? stuck_in_collective : difference));
}

}  // namespace ti
