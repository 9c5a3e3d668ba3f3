// Other simulators know less of MPI than a trace does, so an export says the rest with plain messages:
// communicators become tags, collectives become the steps of the scenario's algorithms, and a one-sided call
// becomes a message that its target also posts.
//
// A rank cannot do that alone. It needs the tags that are free, the sizes of what it receives, and the
// one-sided calls that others aim at it. So the same lowering runs twice: once to fill a ledger, with its
// output thrown away, and once to write.

#include "export/messages/lower.h"

#include "export/messages/rank_lowering.h"

namespace ti::messages {
namespace {

void run_pass(const ExportJob& job, const Target& target, Ledger& ledger, Sink& sink, bool first_pass) {
  std::unique_ptr<Reader> reader = job.trace.read_all(job.warnings);
  Action action;
  for (Rank rank = 0; rank < job.trace.info().ranks; ++rank) {
    sink.start_rank(rank);
    RankLowering lowering({job, target, ledger, sink, first_pass}, rank);
    while (reader->next(rank, action)) lowering.lower(action);
    lowering.finish();
    sink.end_rank();
  }
}

Ledger fill_ledger(const ExportJob& job, const Target& target, bool lower_every_collective) {
  Warnings said_again_later;
  Sink nowhere;
  Ledger ledger;
  ledger.lowers_every_collective = lower_every_collective;
  run_pass({job.trace, job.scenario, job.output, said_again_later}, target, ledger, nowhere, true);
  return ledger;
}

}  // namespace

void lower_trace(const ExportJob& job, const Target& target, Sink& sink) {
  refuse_lost_communicators(job.trace);
  Ledger ledger = fill_ledger(job, target, false);
  if (ledger.lowers_every_collective) ledger = fill_ledger(job, target, true);
  run_pass(job, target, ledger, sink, false);
  if (uint64_t count = ledger.unreceived(); count > 0)
    job.warnings.add("no receive matches a send, so the export may not replay", {}, count);
  if (!is_complete(job.trace.info(), job.warnings))
    job.warnings.add("the recording is incomplete, so the export may not replay");
  if (job.scenario.options.phase) job.warnings.add("--phase is not kept: the export has the whole run");
}

double speed_of(const Scenario& scenario, Rank rank) {
  return scenario.platform->hosts()[(*scenario.host_of_rank)[rank]].speed;
}

}  // namespace ti::messages
