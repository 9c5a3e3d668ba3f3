#include "runtime/run_number.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "runtime/containers.h"
#include "runtime/ticks.h"

namespace ti::runtime {
namespace {

// The size read, or -1. The text ends in a zero.
ssize_t read_file(const char* path, std::span<char> text) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return -1;
  ssize_t size = read(file, text.data(), text.size() - 1);
  close(file);
  text[size > 0 ? size : 0] = '\0';
  return size;
}

pid_t parent_of(pid_t process) {
  char path[64];
  char text[512];
  std::snprintf(path, sizeof path, "/proc/%d/stat", process);
  const char* name_end = read_file(path, text) > 0 ? std::strrchr(text, ')') : nullptr;
  return name_end != nullptr ? std::atoi(name_end + std::strlen(") S ")) : 0;
}

// MPICH's launcher names no job, but its proxy on each node is told the launcher's address and port.
uint64_t hydra_job() {
  constexpr char option[] = "--control-port";
  for (pid_t process = getppid(); process > 1; process = parent_of(process)) {
    char path[64];
    char words[1024];
    std::snprintf(path, sizeof path, "/proc/%d/cmdline", process);
    ssize_t size = read_file(path, words);
    if (const void* found = size > 0 ? memmem(words, size, option, sizeof option) : nullptr)
      return mix(0, static_cast<const char*>(found) + sizeof option);
  }
  return 0;
}

}  // namespace

uint64_t run_number(int ranks) {
  if (ranks == 1) return mix(getpid(), nanoseconds_on(CLOCK_REALTIME));
  uint64_t number = mix(ranks, std::getenv("PMI_RANK") != nullptr ? hydra_job() : 0);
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
