#include "cli/recorded_job.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include "cli/terminal.h"
#include "support/error.h"
#include "support/text.h"
#include "trace/native/format.h"
#include "trace/native/native_trace.h"
#include "trace/native/notes.h"

namespace ti::cli {
namespace {

namespace fs = std::filesystem;
using native::JobNote;
using JobNotes = std::map<JobNote, std::vector<std::string>>;

JobNotes read_notes(const fs::path& path) {
  JobNotes notes;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);)
    if (!line.empty()) notes[static_cast<JobNote>(line[0])].push_back(line.substr(1));
  return notes;
}

// Keeps a later run from moving a trace, as the ranks did.
class HeldTrace {
 public:
  HeldTrace(const std::string& folder, const std::string& run)
      : file_(open((fs::path(folder) / native::run_file).c_str(), O_RDONLY | O_CLOEXEC)) {
    struct flock both{.l_type = F_RDLCK, .l_len = 2};
    fcntl(file_, F_OFD_SETLKW, &both);
    both = {.l_type = F_UNLCK, .l_start = 1, .l_len = 1};
    fcntl(file_, F_OFD_SETLK, &both);
    std::string found;
    std::ifstream(fs::path(folder) / native::run_file) >> found;
    is_there = found == run;
  }
  HeldTrace(const HeldTrace&) = delete;
  ~HeldTrace() { close(file_); }

  bool is_there = false;

 private:
  int file_;
};

// Why the shim never saw the calls of a program; empty if nothing is odd about it.
std::string obstacle_in(const std::string& program) {
  const char* search = std::getenv("PATH");
  std::istringstream folders(program.find('/') != std::string::npos || search == nullptr ? "." : search);
  int file = -1;
  for (std::string folder; file < 0 && std::getline(folders, folder, ':');)
    file = open((fs::path(folder) / program).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(file, ELF_C_READ_MMAP, nullptr);
  bool is_static = elf_kind(elf) == ELF_K_ELF;
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) is_static &= segment.p_type != PT_INTERP;
  bool has_mpi = false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr ||
        (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
      continue;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(elf_getdata(section, nullptr), i, &symbol) != nullptr; ++i) {
      const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
      has_mpi |= symbol.st_shndx != SHN_UNDEF && name != nullptr && std::strcmp(name, "MPI_Init") == 0;
    }
  }
  struct stat status{};
  bool is_privileged = fstat(file, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0;
  elf_end(elf);
  close(file);
  if (is_static) return program + " is linked statically, so no library can be preloaded into it";
  if (has_mpi)
    return program + " has MPI, or stubs of it, linked in statically; link it with a shared MPI library";
  return is_privileged ? program + " is set-user-ID or set-group-ID, and so ignores LD_PRELOAD" : "";
}

std::string why_nothing(JobNotes notes, const std::string& program, int status) {
  using enum JobNote;
  auto last = [&](JobNote kind) { return notes[kind].empty() ? "" : notes[kind].back(); };
  if (notes.contains(unwritable)) return "the ranks cannot write in " + last(unwritable);
  if (notes.contains(trace))
    return "the trace was written on another node, or has been removed: " + last(trace).substr(17);
  if (notes.contains(switched_off)) return last(switched_off) + " ran with TI_RECORD=0";
  if (notes.contains(other_mpi)) return "no runtime fits the MPI library " + last(other_mpi);
  if (notes.contains(stubs))
    return "the calls went to " + last(stubs) + ", which has stubs and is no MPI library";
  std::string rank = last(launched);
  if (std::string obstacle = obstacle_in(rank.empty() ? program : rank); !obstacle.empty()) return obstacle;
  if (status != 0)
    return fmt::format("the command ended with status {} before any process had started MPI", status);
  if (notes.contains(cleared))
    return last(cleared) +
           " was started with a cleared environment; put 'ti record' after whatever clears it";
  if (!rank.empty()) return rank + " ran as a rank, and never called MPI_Init";
  return "no process called MPI_Init, on this node or on one that shares the folder, before the command "
         "ended";
}

void save_and_report(const std::string& folder, const std::string& shown) {
  TraceInfo info = open_native_trace(folder)->info();
  Warnings warnings;
  save_native_symbols(folder, warnings);
  if (!info.complete) print_warnings(warnings.lines());
  fmt::print(stderr, "ti: recorded {} in {}{}\n", counted(info.ranks, "rank"), shown,
             info.complete ? "" : "; the trace is incomplete");
}

}  // namespace

RecordedJob::RecordedJob(std::string folder) : as_typed_(std::move(folder)) {
  while (as_typed_.size() > 1 && as_typed_.ends_with('/')) as_typed_.pop_back();
  folder_ = fs::absolute(as_typed_);
  std::error_code error;
  made_folder_ = fs::create_directories(folder_, error);
  // In the folder, where the ranks of other nodes can reach it too.
  std::string name = folder_ / ".notes-XXXXXX";
  int file = error ? -1 : mkstemp(name.data());
  if (file < 0)
    throw InputError(as_typed_, 0,
                     "cannot write the trace here: " + (error ? error.message() : std::strerror(errno)));
  close(file);
  notes_ = name;
}

RecordedJob::~RecordedJob() {
  unlink(notes_.c_str());
  if (made_folder_) rmdir(folder_.c_str());  // Only if it is empty.
}

void RecordedJob::finish(const std::string& program, int status) const {
  JobNotes notes = read_notes(notes_);
  std::error_code ignored;
  std::string real_folder = fs::canonical(folder_, ignored);
  bool found_any = false;
  for (const std::string& note :
       notes.contains(JobNote::trace) ? notes[JobNote::trace] : std::vector<std::string>{}) {
    std::string run = note.substr(0, note.find(' '));
    std::string first = note.substr(note.find(' ') + 1);
    // Another run may have moved it on since.
    std::string stem = first == real_folder ? folder_.string() : first;
    for (int number = 1;; ++number) {
      std::string folder = number == 1 ? stem : fmt::format("{}.{}", stem, number);
      if (!fs::exists(folder, ignored)) break;
      HeldTrace held(folder, run);
      if (!held.is_there || !is_native_trace(folder)) continue;
      std::string own = folder_;
      save_and_report(folder, folder.starts_with(own) ? as_typed_ + folder.substr(own.size()) : folder);
      found_any = true;
      break;
    }
  }
  if (!found_any)
    throw InputError(
        fmt::format("nothing was recorded in {}: {}", as_typed_, why_nothing(notes, program, status)));
}

}  // namespace ti::cli
