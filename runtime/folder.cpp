// The ranks of a run agree on a folder without a message. Each derives the same run number from its launcher.
// The first to reach a free folder writes that number into it, and the others find it there. A folder with
// another number holds another run, so they all move on to NAME.2, NAME.3 and so on.

#include "runtime/folder.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>

#include "runtime/containers.h"
#include "runtime/ticks.h"
#include "trace/native/format.h"

namespace ti::runtime {
namespace {

using Path = char[PATH_MAX + 32];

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

int make_folders(char* path) {
  for (char* slash = std::strchr(path + 1, '/'); slash != nullptr; slash = std::strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0777);
    *slash = '/';
  }
  return mkdir(path, 0777) == 0 || errno == EEXIST ? 0 : errno;
}

int write_run_file(int file, const char* path, std::string_view text) {
  rlimit limit{};
  bool allowed = getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= text.size();
  int error = !allowed ? EFBIG : write(file, text.data(), text.size()) < 0 ? errno : 0;
  if (close(file) != 0 && error == 0) error = errno;
  if (error != 0) unlink(path);
  return error;
}

// 0 if the folder is now this run's, EEXIST if it is another's, or else the error.
int claim_folder(const char* name, uint64_t run) {
  constexpr int attempts = 3000;
  constexpr useconds_t pause = 10'000;
  Path path;
  char ours[32];
  char theirs[32];
  std::snprintf(path, sizeof path, "%s/%s", name, native::run_file);
  std::snprintf(ours, sizeof ours, "%016" PRIx64 "\n", run);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0) return write_run_file(file, path, ours);
    if (errno != EEXIST) return errno;
    ssize_t size = read_file(path, theirs);
    if (size > 0) return std::strcmp(ours, theirs) == 0 ? 0 : EEXIST;
    if (size < 0 && errno != ENOENT) return EEXIST;
    // Another rank is about to write it, unless it is left from long ago.
    struct stat status{};
    if (stat(path, &status) == 0 && std::time(nullptr) - status.st_mtime > 600) return EEXIST;
    usleep(pause);
  }
  return EEXIST;
}

}  // namespace

void say(const char* format, ...) {
  char message[2 * PATH_MAX];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  dprintf(STDERR_FILENO, "ticc: %s\n", message);
}

bool variable_is(const char* name, const char* value) {
  const char* actual = std::getenv(name);
  return actual != nullptr && std::strcmp(actual, value) == 0;
}

int Folder::claim(int rank, int ranks) {
  run_ = run_number(ranks);
  const char* wanted = std::getenv("TI_TRACE");
  if (wanted == nullptr || *wanted == '\0') wanted = "ti-trace";
  int length = static_cast<int>(std::strlen(wanted));
  while (length > 1 && wanted[length - 1] == '/') --length;

  for (int number = 1;; ++number) {
    int size = number == 1 ? std::snprintf(path_, sizeof path_, "%.*s", length, wanted)
                           : std::snprintf(path_, sizeof path_, "%.*s.%d", length, wanted, number);
    int error = size < PATH_MAX ? make_folders(path_) : ENAMETOOLONG;
    if (error == 0) error = claim_folder(path_, run_);
    // Where a launcher gives two runs one number, the rank's own file tells them apart.
    if (int earlier = error == 0 ? open_file(rank) : -1; earlier >= 0) {
      close(earlier);
      error = EEXIST;
    }
    if (error == EEXIST) continue;
    if (error != 0) return error;
    if (number > 1 && rank == 0)
      say("%.*s holds an earlier trace, so this run goes to %s", length, wanted, path_);
    // The program may change its working folder.
    if (char absolute[PATH_MAX]; realpath(path_, absolute) != nullptr) std::strcpy(path_, absolute);
    return 0;
  }
}

int Folder::open_rank_file(int rank, int flags) const {
  Path path;
  std::snprintf(path, sizeof path, "%s/%s%d%s", path_, native::rank_prefix, rank, native::rank_suffix);
  return open(path, flags | O_CLOEXEC, 0666);
}

int Folder::create_file(int rank) const { return open_rank_file(rank, O_RDWR | O_CREAT | O_EXCL); }
int Folder::open_file(int rank) const { return open_rank_file(rank, O_RDONLY); }

void Folder::warn(int error) {
  if (warned_) return;
  warned_ = true;
  // An abstract socket's name can be taken only once, needs no disk, and goes away with the process.
  sockaddr_un name{.sun_family = AF_UNIX};
  std::snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "ticc-warned-%" PRIx64, run_);
  int token = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (token >= 0 && bind(token, reinterpret_cast<sockaddr*>(&name), sizeof name) != 0 &&
      errno == EADDRINUSE) {
    close(token);
    return;
  }
  say("warning: cannot write the trace in %s: %s; the program goes on unrecorded", path_,
      std::strerror(error));
}

}  // namespace ti::runtime
