// What launchers tell the processes that they start. The runtime reads it too, so it needs only libc.
#pragma once

#include <cstdlib>
#include <optional>

namespace ti::toolchain {

struct LauncherVariables {
  const char* rank;
  const char* ranks;
  const char* rank_on_node;
  const char* ranks_on_node;
};

// An MPI library's own launcher comes first, since it may have started within a step of Slurm's.
inline constexpr LauncherVariables open_mpi_variables = {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                                                         "OMPI_COMM_WORLD_LOCAL_RANK",
                                                         "OMPI_COMM_WORLD_LOCAL_SIZE"};
// Others that speak PMI set the first two as well.
inline constexpr LauncherVariables mpich_variables = {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID",
                                                      "MPI_LOCALNRANKS"};
inline constexpr LauncherVariables slurm_variables = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID",
                                                      "SLURM_STEP_TASKS_PER_NODE"};
inline constexpr LauncherVariables launchers[] = {open_mpi_variables, mpich_variables, slurm_variables};

// Only a rank has one of these. Slurm gives its own variable to a batch script too.
inline constexpr const char* pmix_rank = "PMIX_RANK";
inline constexpr const char* rank_variables[] = {open_mpi_variables.rank, mpich_variables.rank, pmix_rank};

inline std::optional<int> number_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? std::optional(std::atoi(value)) : std::nullopt;
}

// From the first launcher that has set it.
inline std::optional<int> launcher_says(const char* LauncherVariables::* what) {
  for (const LauncherVariables& launcher : launchers)
    if (std::optional<int> value = number_in(launcher.*what)) return value;
  return std::nullopt;
}

}  // namespace ti::toolchain
