#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "cli/command.h"
#include "cli/terminal.h"
#include "support/install.h"
#include "support/text.h"
#include "trace/native/format.h"
#include "trace/native/native_trace.h"

namespace ti::cli::record_command {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The name of the program that a word would run, behind all links; empty if there is none.
std::string real_name(const std::string& word) {
  std::istringstream folders(word.find('/') != std::string::npos ? "." : variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::error_code missing;
    fs::path target = fs::canonical(fs::path(folder) / word, missing);
    if (!missing && fs::is_regular_file(target, missing)) return target.filename();
  }
  return {};
}

// The library that a launcher or compiler belongs to, or empty.
std::string library_of(const std::string& word) {
  std::string name = real_name(word);
  if (name == "orterun" || name == "prterun" || name == "opal_wrapper") return "openmpi";
  return name == "mpiexec.hydra" || name.ends_with(".mpich") ? "mpich" : "";
}

fs::path runtime_for(const std::string& library) {
  return install_prefix() / "lib" / fmt::format("libticc-{}.so", library);
}

// A wrong guess is put right by the runtime, when it sees what the program is linked with.
fs::path choose_runtime(const Arguments& arguments) {
  std::string library = arguments.text("--mpi");
  for (const std::string& word : arguments.launcher)
    if (library.empty()) library = library_of(word);
  if (library.empty()) library = library_of("mpirun");
  if (library.empty()) library = fs::exists(runtime_for("openmpi")) ? "openmpi" : "mpich";
  if (!fs::exists(runtime_for(library)))
    throw InputError(fmt::format("this ticc was built without {}: there is no {}", library,
                                 runtime_for(library).string()));
  return runtime_for(library);
}

// As the runtime would: NAME, then NAME.2 and so on.
std::string free_folder(std::string wanted) {
  while (wanted.size() > 1 && wanted.ends_with('/')) wanted.pop_back();
  std::string folder = wanted;
  std::error_code ignored;
  for (int number = 2; fs::exists(fs::path(folder) / native::run_file, ignored) || is_native_trace(folder);
       ++number)
    folder = fmt::format("{}.{}", wanted, number);
  if (folder != wanted)
    fmt::print(stderr, "ti: {} holds an earlier trace, so this run goes to {}\n", wanted, folder);
  return folder;
}

void add_to_variable(const char* name, const std::string& value, bool at_front) {
  std::string old = variable(name);
  setenv(name, (old.empty() ? value : at_front ? value + ":" + old : old + ":" + value).c_str(), 1);
}

// Returns the variables that every rank needs.
Words prepare_environment(const fs::path& runtime, const std::string& folder) {
  Words names = {"LD_PRELOAD", "TI_TRACE", "TI_COLLECT"};
  // LD_PRELOAD cannot hold a space. A sanitizer that is already there must stay first.
  bool has_space = runtime.string().find(' ') != std::string::npos;
  add_to_variable("LD_PRELOAD", has_space ? runtime.filename() : runtime, false);
  if (has_space) {
    add_to_variable("LD_LIBRARY_PATH", runtime.parent_path(), true);
    names.emplace_back("LD_LIBRARY_PATH");
  }
  setenv("TI_TRACE", fs::absolute(folder).c_str(), 1);
  setenv("TI_COLLECT", "1", 0);
  unsetenv("TI_RECORD");
  return names;
}

// Open MPI gives ranks on other nodes only the variables that it is told to, for each program of the run.
Words forwarding(const Words& command, const Words& names) {
  if (std::string list = variable("OMPI_MCA_mca_base_env_list"); !list.empty()) {  // It excludes -x.
    for (const std::string& name : names) list += ";" + name;
    setenv("OMPI_MCA_mca_base_env_list", list.c_str(), 1);
    return command;
  }
  Words words;
  bool launched = false;
  for (const std::string& word : command) {
    words.push_back(word);
    if (launched ? word != ":" : library_of(word) != "openmpi") continue;
    launched = true;
    for (const std::string& name : names) words.insert(words.end(), {"-x", name});
  }
  return words;
}

volatile std::sig_atomic_t child = 0;

// Returns the status as a shell would give it.
int run_to_end(Words command) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  pid_t process = 0;
  if (int error = posix_spawnp(&process, words[0], nullptr, nullptr, words.data(), environ); error != 0)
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

void finish_trace(const std::string& folder) {
  if (!is_native_trace(folder))
    throw InputError(
        fmt::format("nothing was recorded in {}: the command must run a program that calls MPI_Init, "
                    "linked dynamically with Open MPI or MPICH, and the folder must be writable",
                    folder));
  TraceInfo info = open_native_trace(folder)->info();
  save_native_symbols(folder);
  fmt::print(stderr, "ti: recorded {} in {}{}\n", counted(info.ranks, "rank"), folder,
             info.complete ? "" : "; the trace is incomplete");
}

int record(const Arguments& arguments) {
  if (arguments.launcher.empty())
    throw InputError(
        "the command to record is missing; it goes after '--', as in 'ti record -- mpirun -n 4 ./app'");
  fs::path runtime = choose_runtime(arguments);
  std::string wanted = arguments.text("--output", variable("TI_TRACE"));
  std::string folder = free_folder(wanted.empty() ? "ti-trace" : wanted);
  int status = run_to_end(forwarding(arguments.launcher, prepare_environment(runtime, folder)));
  try {
    finish_trace(folder);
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
          "earlier trace is never overwritten.",
      .examples = {"ti record -o trace -- mpirun -n 4 lmp -in in.melt",
                   "ti record -- mpirun -n 2 python3 script.py"},
      .options = {{"-o,--output", "DIR", "The trace's folder (default: ti-trace)"},
                  {"--mpi", "NAME", "The program's MPI library (default: found out)", {"openmpi", "mpich"}}},
      .launcher = "mpirun -n 4 ./app",
      .run = record};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::record_command
