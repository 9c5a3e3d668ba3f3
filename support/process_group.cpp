#include "support/process_group.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "support/error.h"
#include "toolchain/launcher.h"

namespace ti {
namespace {

std::vector<std::string> words_in(const std::string& path) {
  std::vector<std::string> words;
  std::ifstream file(path);
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

// The variables also reach whatever a rank starts, and then the other ranks may never come.
bool is_one_of_equals(const toolchain::Launcher& launcher) {
  auto is_mark = [&](const std::string& variable) { return variable.starts_with(launcher.mark + "="); };
  return launcher.processes > 1 && std::atoi(toolchain::variable("OMPI_NUM_APP_CTX").c_str()) <= 1 &&
         std::ranges::none_of(words_in("/proc/" + std::to_string(getppid()) + "/environ"), is_mark);
}

ProcessGroup* start_mpi(const toolchain::Launcher& launcher) try {
  void* join = toolchain::load_for_launcher(launcher, "ticc-spread", "ticc_join_process_group");
  return reinterpret_cast<ProcessGroup* (*)()>(join)();
} catch (const std::runtime_error& error) {
  throw InputError(std::string("cannot run under this MPI launcher: ") + error.what());
}

// The command, where it runs, and the size and start of each file that it names.
std::string job_digest() {
  namespace fs = std::filesystem;
  std::error_code absent;
  std::string job = fs::current_path(absent);
  for (const std::string& word : words_in("/proc/self/cmdline")) {
    job += '\0' + word;
    fs::path path = word.substr(word.starts_with('-') ? word.find('=') + 1 : 0);
    if (fs::is_directory(path, absent)) path /= "run";
    if (!fs::is_regular_file(path, absent)) continue;
    std::string start(1 << 16, '\0');
    std::ifstream(path).read(start.data(), std::ssize(start));
    job += std::to_string(fs::file_size(path, absent)) + start;
  }
  return std::to_string(std::hash<std::string>{}(job));
}

}  // namespace

std::unique_ptr<ProcessGroup> join_process_group() {
  toolchain::Launcher launcher = toolchain::find_launcher();
  if (!is_one_of_equals(launcher)) return nullptr;
  std::unique_ptr<ProcessGroup> group(start_mpi(launcher));
  if (group->size() != launcher.processes)
    throw InputError("the launcher started " + std::to_string(launcher.processes) +
                     " processes, but the MPI library does not understand it, and sees " +
                     std::to_string(group->size()) + "; set TICC_MPI to the mpicc that belongs to it");
  std::vector<std::string> jobs = group->all_gather(job_digest());
  if (std::ranges::count(jobs, jobs[0]) != std::ssize(jobs)) group.reset();
  return group;
}

}  // namespace ti
