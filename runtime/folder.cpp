// The ranks of a run agree on a folder without a message. The first to reach a free folder writes the run's
// number into its run file, and the others find it there. They give rank 0 a head start, so that thousands do
// not all ask a file server to make the same files.
//
// The newest run gets the name that was asked for, so the trace of a run that has ended moves on to NAME.2,
// NAME.3 and so on. A run that is still going keeps its folder, and the new one takes the next such name. Two
// locks on the run file make that safe: every rank holds the first for as long as it lives, and the rank that
// decides what happens to the folder holds the second.

#include "runtime/folder.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <cinttypes>
#include <ctime>
#include <string_view>
#include <utility>

#include "runtime/notices.h"
#include "runtime/run_number.h"
#include "toolchain/launcher_variables.h"
#include "trace/native/format.h"

namespace ti::runtime {
namespace {

using Path = char[PATH_MAX + 320];

enum class Lock : uint8_t { alive, deciding };

struct flock range_of(Lock lock, short type) {
  return {.l_type = type, .l_start = static_cast<int>(lock), .l_len = 1};
}

bool take(int file, Lock lock) {
  struct flock range = range_of(lock, lock == Lock::alive ? F_RDLCK : F_WRLCK);
  return TEMP_FAILURE_RETRY(fcntl(file, F_SETLKW, &range)) == 0;
}

// False too on a file system with no locks, where nobody can tell.
bool has_ended(int run_file) {
  struct flock range = range_of(Lock::alive, F_WRLCK);
  return fcntl(run_file, F_GETLK, &range) == 0 && range.l_type == F_UNLCK;
}

int open_in(const char* folder, const char* name, int flags) {
  Path path;
  std::snprintf(path, sizeof path, "%s/%s", folder, name);
  return open(path, flags | O_CLOEXEC, 0666);
}

int open_rank_file(const char* folder, int rank, int flags) {
  char name[32];
  std::snprintf(name, sizeof name, "%s%d%s", native::rank_prefix, rank, native::rank_suffix);
  return open_in(folder, name, flags);
}

int make_folders(char* path) {
  if (mkdir(path, 0777) == 0 || errno == EEXIST) return 0;
  for (char* slash = std::strchr(path + 1, '/'); slash != nullptr; slash = std::strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0777);
    *slash = '/';
  }
  return mkdir(path, 0777) == 0 || errno == EEXIST ? 0 : errno;
}

bool move_file(const char* name, const char* from, const char* to) {
  Path old_path;
  Path new_path;
  std::snprintf(old_path, sizeof old_path, "%s/%s", from, name);
  std::snprintf(new_path, sizeof new_path, "%s/%s", to, name);
  return rename(old_path, new_path) == 0 || errno == ENOENT;
}

// Only the trace's own files move: the folder may hold the user's too, or be a link or a mount point.
bool move_trace(const char* from, const char* to) {
  DIR* listing = opendir(from);
  if (listing == nullptr) return false;
  bool moved = true;
  while (const dirent* entry = moved ? readdir(listing) : nullptr) {
    std::string_view name = entry->d_name;
    if ((name.starts_with(native::rank_prefix) && name.ends_with(native::rank_suffix)) ||
        name == native::symbols_file)
      moved = move_file(entry->d_name, from, to);
  }
  closedir(listing);
  return moved && move_file(native::run_file, from, to);
}

// One rank's search for its run's folder.
class Search {
 public:
  Search(std::string_view wanted, uint64_t run, int rank, char (&path)[PATH_MAX])
      : wanted_(wanted), rank_(rank), path_(path) {
    std::snprintf(number_, sizeof number_, "%016" PRIx64 "\n", run);
  }

  // Leaves the folder's name in the path. Returns errno's value, or 0.
  int find() {
    if (wanted_.size() + 16 > PATH_MAX) return ENAMETOOLONG;
    if (await_earlier_rank()) return 0;
    constexpr int attempts = 100;  // Each further one means that yet another run came between.
    int result = EAGAIN;
    for (int attempt = 0; result == EAGAIN && attempt < attempts; ++attempt) result = try_wanted();
    for (int number = 2; result == EEXIST || result == EAGAIN; ++number) {
      result = enter(number);
      if (result == 0 && is_first_here)
        say("%.*s is in use, so this run goes to %s", static_cast<int>(wanted_.size()), wanted_.data(),
            path_);
    }
    if (deciding_ >= 0) close(deciding_);
    return result;
  }

  bool is_first_here = false;

 private:
  char* name(int number) {
    std::snprintf(path_, PATH_MAX, number == 1 ? "%.*s" : "%.*s.%d", static_cast<int>(wanted_.size()),
                  wanted_.data(), number);
    return path_;
  }

  // Rank 0 may have another disk, or not record. Then the first rank of each node is next.
  bool await_earlier_rank() {
    if (rank_ == 0) return false;
    bool leads_node = toolchain::launcher_says(&toolchain::LauncherVariables::rank_on_node) == 0;
    useconds_t patience = leads_node ? 200'000 : 400'000;
    for (useconds_t waited = 0; waited < patience && !number_is_shared_;) {
      if (join(1) == 0) return true;
      useconds_t pause = 200 + waited / 4;
      usleep(pause);
      waited += pause;
    }
    return false;
  }

  // 0 if the folder is this run's, ENOENT if it is free, EEXIST if it is another's. The run file then stays
  // open until the process ends.
  int join(int number) {
    constexpr int attempts = 3000;
    constexpr useconds_t pause = 10'000;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      name(number);
      bool has_trace = has_file_of(0);  // One that was copied here may lack its run file.
      int file = open_in(path_, native::run_file, O_RDONLY);
      if (file < 0) return has_trace ? EEXIST : ENOENT;
      char found[sizeof number_] = {};
      struct stat status{};
      // Another rank is about to write it, unless it is left from long ago.
      bool is_coming = read(file, found, sizeof found - 1) == 0 && fstat(file, &status) == 0 &&
                       std::time(nullptr) - status.st_mtime < 600;
      if (is_own(found)) {
        take(file, Lock::alive);
        return 0;
      }
      close(file);
      if (!is_coming) break;
      usleep(attempt < 20 ? pause / 20 : pause);
    }
    return EEXIST;
  }

  // Where a launcher gives two runs one number, the rank's own file tells them apart.
  bool is_own(const char* number) {
    if (std::strcmp(number, number_) != 0) return false;
    bool is_earlier_run = has_file_of(rank_);
    number_is_shared_ |= is_earlier_run;
    return !is_earlier_run;
  }

  bool has_file_of(int rank) const {
    int file = open_rank_file(path_, rank, O_RDONLY);
    return file >= 0 && close(file) == 0;
  }

  // As `join`, but a free folder becomes this run's.
  int enter(int number) {
    for (int attempt = 0; attempt < 3; ++attempt) {
      if (int result = join(number); result != ENOENT) return result;
      if (int error = make_folders(path_); error != 0) return error;
      int file = open_in(path_, native::run_file, O_RDWR | O_CREAT | O_EXCL);
      if (file >= 0) return write_number(file);
      if (errno != EEXIST) return errno;
    }
    return EEXIST;
  }

  int write_number(int file) {
    take(file, Lock::alive);
    rlimit limit{};
    size_t size = std::strlen(number_);
    bool allowed = getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= size;
    int error = !allowed ? EFBIG : write(file, number_, size) < 0 ? errno : 0;
    is_first_here = error == 0;
    if (error != 0) {
      Path path;
      std::snprintf(path, sizeof path, "%s/%s", path_, native::run_file);
      unlink(path);
      close(file);
    }
    return error;
  }

  // Other ranks may have gone elsewhere while the wanted folder was in use.
  bool join_later_name() {
    int result = EEXIST;
    for (int number = 2; result == EEXIST; ++number) result = join(number);
    return result == 0;
  }

  // EAGAIN after a change, and EEXIST if the folder stays another run's.
  int try_wanted() {
    int result = join(1);
    if (result == 0 || (result == ENOENT && join_later_name())) return 0;
    if (result == ENOENT) return (result = enter(1)) == EEXIST ? EAGAIN : result;

    deciding_ = open_in(name(1), native::run_file, O_RDWR);
    if (deciding_ < 0) return errno == ENOENT ? EAGAIN : EEXIST;
    if (!take(deciding_, Lock::deciding)) return EEXIST;
    if (is_unchanged()) {
      if (join_later_name()) return 0;
      if (!has_ended(deciding_) || !move_aside()) return EEXIST;
    }
    close(std::exchange(deciding_, -1));
    return EAGAIN;
  }

  // Whether the locked file is still in its place, and another run's. Opening it again would drop the lock.
  bool is_unchanged() {
    Path path;
    std::snprintf(path, sizeof path, "%s/%s", name(1), native::run_file);
    struct stat locked{};
    struct stat named{};
    if (fstat(deciding_, &locked) != 0 || stat(path, &named) != 0 || locked.st_ino != named.st_ino)
      return false;
    char found[sizeof number_] = {};
    return pread(deciding_, found, sizeof found - 1, 0) < 0 || !is_own(found);
  }

  bool move_aside() {
    char from[PATH_MAX];
    std::strcpy(from, name(1));
    for (int number = 2; mkdir(name(number), 0777) != 0; ++number)
      if (errno != EEXIST) return false;
    if (!move_trace(from, path_)) return false;
    say("the earlier trace in %s is now in %s", from, path_);
    return true;
  }

  std::string_view wanted_;
  int rank_;
  char* path_;
  char number_[32];
  bool number_is_shared_ = false;
  int deciding_ = -1;  // The other run's file, while this rank holds its second lock.
};

}  // namespace

int Folder::claim(int rank, int ranks) {
  run_ = run_number(ranks);
  const char* variable = std::getenv("TI_TRACE");
  std::string_view wanted = variable != nullptr && *variable != '\0' ? variable : "ti-trace";
  while (wanted.size() > 1 && wanted.ends_with('/')) wanted.remove_suffix(1);
  Search search(wanted, run_, rank, path_);
  if (int error = search.find(); error != 0) return error;
  // The program may change its working folder.
  if (char absolute[PATH_MAX]; realpath(path_, absolute) != nullptr) std::strcpy(path_, absolute);
  if (search.is_first_here) {
    Path note;
    std::snprintf(note, sizeof note, "%016" PRIx64 " %s", run_, path_);
    leave_note(JobNote::trace, note);
  }
  return 0;
}

int Folder::create_file(int rank) const { return open_rank_file(path_, rank, O_RDWR | O_CREAT | O_EXCL); }

int Folder::open_file(int rank) const { return open_rank_file(path_, rank, O_RDONLY); }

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
  Path cause;
  std::snprintf(cause, sizeof cause, "%s: %s", path_, std::strerror(error));
  say("warning: cannot write the trace in %s; the program goes on unrecorded", cause);
  leave_note(JobNote::unwritable, cause);
}

}  // namespace ti::runtime
