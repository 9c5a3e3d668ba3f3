#include "support/output.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

#include "support/error.h"
#include "support/file.h"

namespace ti {
namespace {

namespace fs = std::filesystem;

constexpr int ending_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                  SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
constexpr size_t telling_bytes = 4096;
constexpr int most_links = 40;

Output* newest_output = nullptr;

// Puts off signals while it exists.
class Uninterrupted {
 public:
  Uninterrupted() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~Uninterrupted() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// A signal that is ignored, as under nohup, stays so.
void handle_if_default(int signal, void (*handler)(int)) {
  struct sigaction action{};
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_handler = handler;
  sigfillset(&action.sa_mask);
  sigaction(signal, &action, nullptr);
}

// Only system calls, unlike fs::remove_all, so that a signal handler may call it.
void remove_tree(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0) return;
  int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return;
  alignas(dirent64) char entries[4096];
  for (ssize_t size = 0; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries + at);
      if (std::string_view child = entry->d_name; child != "." && child != "..")
        remove_tree(folder, entry->d_name);
      at += entry->d_reclen;
    }
  }
  close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

bool same_file(const fs::path& one, const fs::path& other) {
  struct stat a{};
  struct stat b{};
  return stat(one.c_str(), &a) == 0 && stat(other.c_str(), &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

// /dev/fd/3 leads here. It may stand for a file that is being appended to, or that has no name.
bool names_descriptor(const fs::path& path) { return path.native().starts_with("/proc/"); }

// Also where the last link leads to nothing yet.
fs::path follow_links(fs::path path) {
  path = fs::absolute(path);
  for (int links = 0; links < most_links; ++links) {
    if (!path.has_filename()) path = path.parent_path();
    path = fs::weakly_canonical(path.parent_path()) / path.filename();
    if (names_descriptor(path) || !fs::is_symlink(path)) break;
    path = path.parent_path() / fs::read_symlink(path);
  }
  return fs::is_directory(path) ? fs::canonical(path) : path;
}

bool looks_like(const fs::path& path, const OutputKind& kind) {
  if (!fs::is_regular_file(path)) return false;
  std::string head(telling_bytes, '\0');
  head.resize(File::open(path).read(head.data(), head.size()));
  return head.starts_with(kind.starts) && head.find(kind.holds) != std::string::npos;
}

}  // namespace

Output::Output(std::string path, const OutputKind& kind, const std::vector<Input>& inputs)
    : path_(std::move(path)), kind_(kind) {
  if (path_.empty()) throw InputError("the name of an output is empty");
  try {
    choose_route();
    if (fs::is_regular_file(target_) || fs::is_directory(target_)) refuse_inputs(inputs);
    if (route_ == Route::rename || route_ == Route::merge_into_folder) refuse_other_kind();
    make_stage();
  } catch (const fs::filesystem_error& error) {
    cannot_write(error.code().value());
  }
}

Output::~Output() {
  Uninterrupted guard;
  remove_tree(AT_FDCWD, stage_.c_str());
  Output** link = &newest_output;
  while (*link != this) link = &(*link)->earlier_;
  *link = earlier_;
}

void Output::choose_route() {
  target_ = follow_links(path_ == "-" ? "/dev/stdout" : path_);
  FileKind found = file_kind(target_);
  if (kind_.members != nullptr) {
    if (found != FileKind::missing && found != FileKind::folder) refuse("it exists and is not a folder");
    if (found == FileKind::folder) route_ = Route::merge_into_folder;
  } else if (found == FileKind::folder || path_.ends_with('/')) {
    refuse("it is a folder, and the output is a file");
  } else if (same_file(target_, "/dev/stdout")) {
    route_ = Route::standard_output;
    return;
  } else if (found == FileKind::stream || names_descriptor(target_)) {
    route_ = Route::stream;
  }
  if ((found != FileKind::missing || route_ == Route::stream) && access(target_.c_str(), W_OK) != 0)
    cannot_write(errno);
}

void Output::refuse_inputs(const std::vector<Input>& inputs) const {
  for (const Input& input : inputs) {
    bool clashes = same_file(input.path, target_);
    if (route_ == Route::merge_into_folder && !clashes && file_kind(input.path) == FileKind::regular)
      clashes = is_member(fs::canonical(input.path).lexically_relative(target_));
    if (clashes)
      refuse(fmt::format("the {} itself is here; choose another place for the output", input.role));
  }
}

void Output::refuse_other_kind() const {
  for (const Output* other = newest_output; other != nullptr; other = other->earlier_)
    if (other->target_ == target_) refuse("two outputs have this name");
  if (route_ == Route::rename) {
    if (fs::exists(target_) && !fs::is_empty(target_) && !looks_like(target_, kind_))
      refuse(fmt::format("it exists and is not {}; choose another name, or remove it", kind_.name));
    return;
  }
  bool is_earlier = looks_like(target_ / kind_.telling_member, kind_);
  for (const fs::path& name : members_in(target_)) {
    bool replaceable = is_earlier;
    if (fs::is_directory(target_ / name))
      for (const fs::path& inner : fs::recursive_directory_iterator(target_ / name))
        replaceable &= is_member(inner.lexically_relative(target_));
    if (!replaceable)
      throw InputError(
          path_ / name, 0,
          fmt::format("this is in the way, and is no part of {}; choose another folder", kind_.name));
  }
}

void Output::make_stage() {
  fs::path beside = route_ == Route::rename              ? target_.parent_path()
                    : route_ == Route::merge_into_folder ? target_
                                                         : fs::path(temporary_folder());
  // The missing parents of a folder are made at commit().
  while (kind_.members != nullptr && !fs::exists(beside)) beside = beside.parent_path();
  stage_ = beside / ".ti-part-XXXXXX";

  Uninterrupted guard;
  if (mkdtemp(stage_.data()) == nullptr) cannot_write(errno);
  earlier_ = std::exchange(newest_output, this);
  for (int signal : ending_signals) handle_if_default(signal, remove_stages_and_end);
  // So that a write past `ulimit -f` fails like one to a full disk.
  handle_if_default(SIGXFSZ, [](int) {});
}

void Output::remove_stages_and_end(int signal) {
  for (const Output* output = newest_output; output != nullptr; output = output->earlier_)
    remove_tree(AT_FDCWD, output->stage_.c_str());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void Output::fill(const std::function<void(const std::string&)>& make) {
  std::string place = stage_ + "/new";
  if (kind_.members != nullptr && mkdir(place.c_str(), 0777) != 0) cannot_write(errno);
  try {
    make(place);
  } catch (const InputError& error) {
    std::string_view message = error.what();
    if (!message.starts_with(place)) throw;
    throw InputError(path_ + std::string(message.substr(place.size())));
  }
}

void Output::write(std::string_view text) {
  fill([&](const std::string& place) {
    File file = File::create(place);
    file.write(text);
    file.close();
  });
}

void Output::commit() {
  if (route_ == Route::stream || route_ == Route::standard_output) return copy_to_stream();
  Uninterrupted guard;
  try {
    if (route_ == Route::merge_into_folder) return merge_into_folder();
    if (fs::exists(target_)) fs::permissions(stage_ + "/new", fs::status(target_).permissions());
    fs::create_directories(target_.parent_path());
    fs::rename(stage_ + "/new", target_);
  } catch (const fs::filesystem_error& error) {
    cannot_write(error.code().value());
  }
}

// The first names, such as index.txt and rank-0.txt, leave first and arrive last, so that not even SIGKILL
// leaves a folder that reads as a whole one. An error puts everything back.
void Output::merge_into_folder() const {
  fs::path stage = stage_;
  std::vector<std::pair<fs::path, fs::path>> moves;
  for (const fs::path& name : members_in(stage / "new"))
    moves.emplace_back(stage / "new" / name, target_ / name);
  std::vector<fs::path> earlier = members_in(target_);
  while (!earlier.empty()) {
    moves.emplace_back(target_ / earlier.back(), stage / earlier.back());
    earlier.pop_back();
  }
  for (size_t left = moves.size(); left-- > 0;) {
    if (std::rename(moves[left].first.c_str(), moves[left].second.c_str()) == 0) continue;
    int error = errno;
    while (++left < moves.size()) std::rename(moves[left].second.c_str(), moves[left].first.c_str());
    cannot_write(error);
  }
}

void Output::copy_to_stream() const {
  std::fflush(stdout);
  File from = File::open(stage_ + "/new");
  File to = is_standard_output() ? File::standard_output() : File::append_to(path_);
  std::string piece(64 << 10, '\0');
  while (size_t size = from.read(piece.data(), piece.size())) to.write({piece.data(), size});
  to.close();
}

bool Output::is_member(const fs::path& relative) const {
  return fnmatch(kind_.members, relative.c_str(), FNM_EXTMATCH | FNM_PATHNAME) == 0;
}

// Those at its top, sorted.
std::vector<fs::path> Output::members_in(const fs::path& folder) const {
  std::vector<fs::path> names;
  for (const fs::path& path : fs::directory_iterator(folder))
    if (is_member(path.filename())) names.push_back(path.filename());
  std::ranges::sort(names);
  return names;
}

void Output::refuse(const std::string& cause) const { throw InputError(path_, 0, cause); }

void Output::cannot_write(int error) const { refuse(fmt::format("cannot write: {}", std::strerror(error))); }

}  // namespace ti
