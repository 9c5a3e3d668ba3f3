// The start and the end of a recording.

#include <dlfcn.h>

#include "runtime/collect.h"
#include "runtime/crowding.h"
#include "runtime/endings.h"
#include "runtime/folder.h"
#include "runtime/meanings/meanings.h"
#include "runtime/notices.h"
#include "runtime/operation.h"
#include "runtime/shown_nodes.h"
#include "runtime/sites.h"
#include "runtime/thread_count.h"
#include "toolchain/launcher_variables.h"

namespace ti::runtime {
namespace {

int open_sessions = 0;  // MPI_Init counts as one.
uint64_t started_at = 0;
MPI_Group world = MPI_GROUP_NULL;

// Under a serial build's stubs, MPI_Init succeeds and the library that came with the wrapper never starts.
bool is_own_world() {
  int has_started = 0;
  MPI_Comm parent = MPI_COMM_NULL;
  PMPI_Initialized(&has_started);
  if (has_started != 0) PMPI_Comm_get_parent(&parent);
  return has_started != 0 && parent == MPI_COMM_NULL;
}

// Returns the level of thread support.
int find_world(const Call& call) {
  int level = MPI_THREAD_MULTIPLE;
  if (call.has(Role::session)) {
    // An mpi.h may be older than sessions, whose handles are like all others.
    using Session = MPI_Comm;
    auto* group_of = reinterpret_cast<int (*)(Session, const char*, MPI_Group*)>(
        dlsym(RTLD_DEFAULT, "PMPI_Group_from_session_pset"));
    group_of(*static_cast<Session*>(call.session), "mpi://WORLD", &world);
  } else {
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Query_thread(&level);
  }
  PMPI_Group_rank(world, &recorder.rank);
  PMPI_Group_size(world, &recorder.ranks);
  return level;
}

// The library that runs may be newer than the mpi.h of this build. Its text has the version as its first
// number.
void find_library_version(native::Header& header) {
  static char text[2 * MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  if (PMPI_Get_library_version(text, &length) != MPI_SUCCESS) return;
  char* rest = text + std::strcspn(text, "0123456789");
  for (uint16_t& number : header.library_version)
    number = static_cast<uint16_t>(std::strtoul(rest + (*rest == '.' ? 1 : 0), &rest, 10));
}

int open_file(int shown_node_ranks = 0) {
  if (int error = folder.claim(recorder.rank, recorder.ranks); error != 0) return error;
  int file = folder.create_file(recorder.rank);
  if (file < 0) return errno;
  native::Header header{.version = native::version,
                        .run = folder.run(),
                        .rank = recorder.rank,
                        .ranks = recorder.ranks,
                        .library = TICC_MPI,
                        .node_cores = static_cast<uint32_t>(node.cores),
                        .node_ranks = static_cast<uint32_t>(node.ranks),
                        .shown_node_ranks = static_cast<uint32_t>(shown_node_ranks)};
  find_library_version(header);
  std::memcpy(header.magic, native::magic, sizeof native::magic);
  return stream.open(file, header);
}

// The call that ends MPI, while it runs.
struct Ending {
  const Call* call = nullptr;
  Written written;
};
Ending ending;

void close_trace() {
  if (!recorder.active || ending.call == nullptr) return;
  stream.withdraw(ending.written);
  stream.note(*ending.call, {.kind = Kind::finalize});
  if (stream.is_open()) {
    stream.header().elapsed = tick_rate.nanoseconds(excess(ending.call->entered_at, started_at));
    if (stream.header().threads != 0) stream.header().own_time = recorder.credited;
    if (stream.error() == 0) stream.set_flag(native::file_flag::complete);
  }
  recorder.active = false;
  stream.close();
}

// A rank that cannot write goes through the same steps as the others, to no effect.
void start_recording(Call& call) {
  if (find_world(call) == MPI_THREAD_MULTIPLE) {
    recorder.concurrent = true;
    pthread_mutex_lock(&recorder.mutex);
  }
  survey_node();
  if (int error = open_file(choose_shown_nodes()); error != 0) folder.warn(error);
  // The child shares the mapped file, and must leave it alone.
  pthread_atfork(nullptr, nullptr, [] {
    recorder.active = false;
    recorder.repeater = nullptr;
  });
  survey_process();
  // Only now is it known whether this call came through another tool, or from Python.
  if (call.context->site == nullptr) take_site(call, thread.frame);
  if (!call.has(Role::session)) arrange_collection(close_trace);
  start_scopes(world);
  stream.note(call, {.kind = Kind::init});
  tick_rate.end();
  recorder.active = recorder.ever_started = true;
  recorder.threads = 1;
  open_sessions = 1;
  thread.clock.start(0);
  restart_clock();
  started_at = ticks();
}

void mention_missing_sites() {
  bool is_fortran = dlsym(RTLD_DEFAULT, "mpi_init_") != nullptr;  // With gfortran there is no choice.
  if (recorder.rank != 0 || recorder.saw_compiled_site || is_fortran ||
      std::getenv(native::notes_variable) != nullptr)
    return;
  say("note: the ticc pass did not compile this program, so its calls have a file and a line only where it "
      "has debug information; use ticc as the compiler, or add -g");
}

}  // namespace

bool open_file_before_init() {
  recorder.ranks = 1;
  for (const toolchain::LauncherVariables& launcher : toolchain::launchers) {
    std::optional<int> rank = toolchain::number_in(launcher.rank);
    std::optional<int> ranks = toolchain::number_in(launcher.ranks);
    if (!rank || !ranks) continue;
    recorder.rank = *rank;
    recorder.ranks = *ranks;
    break;
  }
  return open_file() == 0;
}

int meaning::init(Call& call) {
  if (recorder.active) {
    int result = perform(call, Note{});
    open_sessions += result == MPI_SUCCESS ? 1 : 0;
    return result;
  }
  tick_rate.begin();
  thread_count.before_init();
  int result = call.run();
  thread_count.after_init();
  if (result != MPI_SUCCESS) return result;
  if (recorder.ever_started) {
    if (recorder.rank == 0)
      say("warning: MPI was started again after it had ended, and that part is not recorded");
  } else if (call.has(Role::session) || is_own_world()) {
    start_recording(call);
  }
  return result;
}

int meaning::finalize(Call& call) {
  forget_ending();  // It may come from an exit handler.
  if (--open_sessions > 0) return perform(call, Note{});
  mention_missing_sites();
  // Callbacks may yet make communicators, which takes the world's group; MPI frees it itself.
  ending = {&call, stream.note(call, {.kind = Kind::finalize, .state = native::state::unfinished})};
  int result = call.run_with_callbacks();
  close_trace();
  return result;
}

int meaning::abort(Call& call) { return perform(call, Note{}); }

int meaning::phase(Call& call) {
  return perform(call, [](Description& action) {
    action.shape = {.kind = stored(Kind::phase), .root = action.call.key.number};
  });
}

int meaning::unmodelled(Call& call) {
  recorder.has_outsiders = true;
  return perform(call,
                 Note{.kind = Kind::unmodelled,
                      .label = stream.label("it involves processes outside the recorded MPI_COMM_WORLD")});
}

}  // namespace ti::runtime
