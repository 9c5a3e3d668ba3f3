#include "runtime/run_number.h"

#include <unistd.h>

#include "runtime/containers.h"
#include "runtime/processes.h"
#include "runtime/ticks.h"
#include "toolchain/launcher_variables.h"

namespace ti::runtime {
namespace {

// MPICH's launcher names no job, but its proxy on each node is told the launcher's address and port.
uint64_t hydra_job() {
  constexpr char option[] = "--control-port";
  for (pid_t process = getppid(); process > 1; process = parent_of(process)) {
    char words[1024];
    ssize_t size = read_about(process, "cmdline", words);
    if (const void* found = size > 0 ? memmem(words, size, option, sizeof option) : nullptr)
      return mix(0, static_cast<const char*>(found) + sizeof option);
  }
  return 0;
}

}  // namespace

uint64_t run_number(int ranks) {
  if (ranks == 1) return mix(getpid(), nanoseconds_on(CLOCK_REALTIME));
  uint64_t number = mix(ranks, std::getenv(toolchain::mpich_variables.rank) != nullptr ? hydra_job() : 0);
  // Each group names a job on all its ranks. Later groups may be set on only some ranks of an earlier one.
  constexpr const char* groups[][2] = {{"OMPI_MCA_orte_precondition_transports", "PMIX_NAMESPACE"},
                                       {"SLURM_JOB_ID", "SLURM_STEP_ID"},
                                       {"FLUX_JOB_ID", "PALS_APID"}};
  if (number != mix(ranks, uint64_t{0})) return number;
  for (const auto& group : groups) {
    uint64_t named = number;
    for (const char* name : group)
      if (const char* value = std::getenv(name)) named = mix(named, value);
    if (named != number) return named;
  }
  return number;
}

}  // namespace ti::runtime
