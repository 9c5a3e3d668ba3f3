#include "support/process_group.h"

#include <dlfcn.h>

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "support/error.h"
#include "support/install.h"

namespace ti {
namespace {

bool several(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::strtol(value, nullptr, 10) > 1;
}

std::vector<std::string> words_in(const std::string& path) {
  std::vector<std::string> words;
  std::ifstream file(path);
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

// The variables also reach whatever a rank starts, and then the other ranks may never come.
bool is_one_of_equals(const std::string& size_variable) {
  auto is_size = [&](const std::string& variable) { return variable.starts_with(size_variable + "="); };
  return several(size_variable.c_str()) && !several("OMPI_NUM_APP_CTX") &&
         std::ranges::none_of(words_in("/proc/" + std::to_string(getppid()) + "/environ"), is_size);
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
  const char* library = is_one_of_equals("OMPI_COMM_WORLD_SIZE") ? "openmpi"
                        : is_one_of_equals("PMI_SIZE")           ? "mpich"
                                                                 : nullptr;
  if (library == nullptr) return nullptr;
  std::string path = install_prefix() / "lib" / (std::string("ticc-spread-") + library + ".so");
  // Open MPI's own plugins look for its symbols in the global scope.
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* join = module != nullptr ? dlsym(module, "ticc_join_process_group") : nullptr;
  if (join == nullptr) throw InputError(std::string("cannot run under this MPI launcher: ") + dlerror());
  std::unique_ptr<ProcessGroup> group(reinterpret_cast<ProcessGroup* (*)()>(join)());
  std::vector<std::string> jobs = group->all_gather(job_digest());
  if (std::ranges::count(jobs, jobs[0]) != std::ssize(jobs)) group.reset();
  return group;
}

}  // namespace ti
