#include <dlfcn.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <regex>

#include "cli/command.h"
#include "cli/recorded_job.h"
#include "cli/terminal.h"
#include "toolchain/command.h"
#include "toolchain/install.h"
#include "trace/native/notes.h"
#include "trace/trace.h"

namespace ti::cli::record_command {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

using toolchain::variable;

// The shim's posix_spawnp, which gives the command the shim, as it then does for every process below it.
decltype(&posix_spawnp) load_spawner() {
  fs::path shim = install_prefix() / "lib/libticc.so";
  void* library = dlopen(shim.c_str(), RTLD_NOW);
  if (library == nullptr) throw InputError(fmt::format("cannot load the recording library: {}", dlerror()));
  // LD_PRELOAD cannot hold such a path.
  if (std::string paths = variable("LD_LIBRARY_PATH"); shim.string().find(' ') != std::string::npos)
    setenv("LD_LIBRARY_PATH", (shim.parent_path().string() + (paths.empty() ? "" : ":") + paths).c_str(), 1);
  return reinterpret_cast<decltype(&posix_spawnp)>(dlsym(library, "posix_spawnp"));
}

// The shim adds itself to Open MPI's command for other nodes through a variable, which would override the
// command in the user's files.
void export_daemon_commands() {
  const std::regex setting(R"(\s*([op])rte_launch_agent\s*=\s*"?([^"#]*[^"#\s]).*)");
  for (const std::string& path :
       {variable("OMPI_MCA_mca_base_param_files"), variable("HOME") + "/.openmpi/mca-params.conf",
        variable("HOME") + "/.prte/mca-params.conf", std::string("/etc/openmpi/openmpi-mca-params.conf")}) {
    std::ifstream file(path);
    std::smatch parts;
    for (std::string line; std::getline(file, line);)
      if (line.find("_launch_agent") != std::string::npos && std::regex_match(line, parts, setting))
        setenv(parts[1] == "o" ? "OMPI_MCA_orte_launch_agent" : "PRTE_MCA_prte_launch_agent",
               parts.str(2).c_str(), 0);
  }
}

volatile std::sig_atomic_t child = 0;

// Returns the status as a shell would give it.
int run_to_end(decltype(&posix_spawnp) spawn, Words command) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  pid_t process = 0;
  if (int error = spawn(&process, words[0], nullptr, nullptr, words.data(), environ); error != 0)
    throw InputError(fmt::format("cannot run {}: {}", command[0], std::strerror(error)));
  child = process;
  // A terminal signals the launcher itself.
  struct sigaction pass_on{};
  pass_on.sa_flags = SA_SIGINFO;
  pass_on.sa_sigaction = [](int signal, siginfo_t* info, void*) {
    if (info->si_code != SI_KERNEL) kill(child, signal);
  };
  for (int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &pass_on, nullptr);
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
  }
  for (int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_DFL);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int record(const Arguments& arguments) {
  if (arguments.launcher.empty())
    throw InputError(
        "the command to record is missing; it goes after '--', as in 'ti record -- mpirun -n 4 ./app'");
  if (auto ranks = arguments.integer("--ranks-per-node", 1, max_ranks))
    setenv("TI_RANKS_PER_NODE", std::to_string(*ranks).c_str(), 1);
  std::string folder = arguments.text("--output", variable("TI_TRACE"));
  RecordedJob job(folder.empty() ? "ti-trace" : folder);
  setenv("TI_TRACE", job.folder().c_str(), 1);
  setenv(native::notes_variable, job.notes().c_str(), 1);
  setenv("TI_COLLECT", "1", 0);
  unsetenv("TI_RECORD");
  if (arguments.has("--mpi")) setenv(native::family_variable, arguments.text("--mpi").c_str(), 1);
  export_daemon_commands();

  int status = run_to_end(load_spawner(), arguments.launcher);
  try {
    job.finish(arguments.launcher[0], status);
  } catch (const InputError& error) {
    if (status == 0) throw;
    print_error(error.what());
  }
  return status;
}

Command define() {
  return {
      .name = "record",
      .summary = "Record an MPI program that was not compiled with ticc",
      .description =
          "Runs the command with the recording library preloaded, and exits with its status. Call sites come "
          "from return addresses, and have a file and a line where the program has debug information. An "
          "earlier trace in the folder moves to NAME.2, NAME.3 and so on.",
      .examples = {"ti record -o trace -- mpirun -n 4 lmp -in in.melt",
                   "ti record -- mpirun -n 2 python3 script.py"},
      .options =
          {{"-o,--output", "DIR", "The trace's folder (default: ti-trace)"},
           {"--ranks-per-node", "N", "Show nodes of this size to a program that asks for its node"},
           {"--mpi", "NAME", "The family of an MPI library that is not recognised", {"openmpi", "mpich"}}},
      .launcher = "mpirun -n 4 ./app",
      .run = record};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::record_command
