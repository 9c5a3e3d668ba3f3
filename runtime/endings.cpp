// A rank that MPI aborts gets no chance to write, and afterwards looks like one that was killed. An error
// handler of our own would tell the two apart, but the program could see it.
//
// Both libraries pass every error, of any call, to its handler through a function that they export. The
// shim defines that function too. The runtime writes the error into the file's header, goes on to the
// library's definition, and wipes the error if that returns. The header is mapped for as long as the process
// lives, so this takes no lock, leaves the stream alone, and works after MPI_Finalize.

#include "runtime/endings.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>

#include "runtime/errors.h"
#include "runtime/meanings/meanings.h"
#include "runtime/sites.h"
#include "runtime/stream.h"

namespace ti::runtime {
namespace {

using native::Cause;

// What the stack says of the MPI call that the thread is in.
struct Stack {
  Stack() {
    void* frames[32];
    Dl_info runtime{};
    dladdr(&recorder, &runtime);
    bool has_reached_runtime = false;  // A sanitizer's own backtrace comes first.
    for (void* frame : std::span(frames, backtrace(frames, std::size(frames)))) {
      Dl_info code{};
      if (dladdr(static_cast<char*>(frame) - 1, &code) == 0) return;
      has_reached_runtime |= code.dli_fbase == runtime.dli_fbase;
      if (!has_reached_runtime || code.dli_fbase == runtime.dli_fbase) continue;
      auto is_in = [&](const char* library) {
        return std::string_view(basename(code.dli_fname)).starts_with(library);
      };
      if (!is_in("libmpi") && !is_in("libticc") && !is_in("libc.so")) {
        caller = bits_of(frame);
        return;
      }
      is_in_mpi |= is_in("libmpi");
      if (code.dli_sname != nullptr && std::strstr(code.dli_sname, "MPI_") != nullptr)
        function = code.dli_sname;
    }
  }

  bool is_in_mpi = false;
  const char* function = "an MPI call";
  uintptr_t caller = 0;
};

struct Culprit {
  const char* name = "";
  Spot spot;
  uint64_t record = 0;
};

// `name` is the library's own word for the call, if it gave one.
Culprit find_culprit(const char* name) {
  if (__ticc_local_site != nullptr && (thread.frame == 0 || thread.runs_callbacks))
    return {__ticc_local_site->call, {__ticc_local_site}};
  if (thread.frame != 0) {
    const Key& key = thread.call != nullptr ? thread.call->key : stream.last_repeated();
    // Other threads may be adding contexts, but then no call is a repeated one.
    const Context* context = thread.call != nullptr ? thread.call->context : &context_of(key.where);
    return {calls::info_of(key.call).name, context != nullptr ? context->spot() : Spot{}, thread.in_flight};
  }
  if (thread.site != nullptr && !recorder.active) return {thread.site->call, {thread.site}};
  Stack stack;
  return {name != nullptr ? name : stack.function, {.address = stack.caller}};
}

// The first thread to fail has the say.
void write_ending(Cause cause, const Culprit& culprit, const char* label) {
  native::Header* header = stream.lasting_header();
  if (header == nullptr) return;
  forget_ending();
  std::atomic_ref stored(header->ending.cause);
  if (Cause none = Cause::none; !stored.compare_exchange_strong(none, Cause::being_written)) return;
  thread.wrote_ending = true;

  // MPICH calls MPI_Send "internal_Send", and a symbol may be the profiling name.
  std::string_view name = culprit.name;
  bool is_alias = name.starts_with("internal_") || name.starts_with("PMPI_");
  if (is_alias) name.remove_prefix(name.find('_') + 1);
  char path[PATH_MAX];
  Location site = locate(culprit.spot, path);
  native::Ending& ending = header->ending;
  ending.line = static_cast<uint32_t>(site.line);
  ending.record = culprit.record;
  ending.address = site.address;
  ending.stamp = site.stamp;
  std::snprintf(ending.texts, sizeof ending.texts, "%s%s%c%s%c%.*s%c%.*s", is_alias ? "MPI_" : "",
                name.data(), 0, label, 0, static_cast<int>(site.file.size()), site.file.data(), 0,
                static_cast<int>(site.function.size()), site.function.data());
  stored = cause;
  stream.flush();
}

// MPI is about to end the process while nothing is being recorded.
void note_call_outside(const char* name) {
  int initialized = 0;
  int finalized = 0;
  PMPI_Initialized(&initialized);
  PMPI_Finalized(&finalized);
  if (recorder.ever_started && (initialized == 0 || finalized != 0))
    write_ending(Cause::outside, find_culprit(name), "it comes after MPI_Finalize");
  else if (initialized == 0 && thread.frame == 0 && open_file_before_init())
    write_ending(Cause::outside, find_culprit(name), "it comes before MPI_Init");
}

void note_exit(int status, void* /*unused*/) {
  stream.flush();
  if (thread.wrote_ending) return;
  bool by_mpi = Stack().is_in_mpi;
  if (!recorder.active) {
    if (by_mpi) note_call_outside(nullptr);
  } else if (thread.call != nullptr && thread.call->info.meaning == calls::Meaning::abort) {
    return;
  } else if (by_mpi) {
    write_ending(Cause::refused, find_culprit(nullptr), "MPI ended the process");
  } else if (status == 0 && thread.frame == 0) {  // Any other exit says by itself that the run failed.
    write_ending(Cause::exited, {.name = "exit"}, "MPI_Finalize was not called");
  }
}

template <typename Handle>
int dispatch_error(int error, const char* name, Handle handle) {
  if (thread.asks_quietly) return error;
  if (recorder.active) {
    int kind = error_class(error);
    // A message that was too long did move, and its two calls say more than the error does.
    bool took_effect = kind == MPI_ERR_TRUNCATE || kind == MPI_ERR_IN_STATUS;
    write_ending(took_effect ? Cause::failed_midway : Cause::refused, find_culprit(name),
                 ErrorText({}, error).text);
  }
  int result = handle();
  forget_ending();
  return result;
}

consteval int dispatcher_index(std::string_view name) {
  return first_dispatcher + static_cast<int>(std::ranges::find(dispatchers, name) - dispatchers);
}

template <int index, typename Function>
Function* in_library(Function& /*ours*/) {
  return reinterpret_cast<Function*>(next_functions[index]);
}

#ifdef OPEN_MPI

constexpr int invoke_index = dispatcher_index("ompi_errhandler_invoke");
int invoke_handler(void* handler, void* object, int type, int error, const char* name) {
  return dispatch_error(error, name, [&] {
    return in_library<invoke_index>(invoke_handler)(handler, object, type, error, name);
  });
}

// Outside MPI_Init and MPI_Finalize, errors go straight to this handler.
constexpr int fatal_index = dispatcher_index("ompi_mpi_errors_are_fatal_comm_handler");
void fatal_handler(MPI_Comm* comm, int* error, ...) {
  va_list more;
  va_start(more, error);
  const char* name = va_arg(more, const char*);
  va_end(more);
  if (!recorder.active) note_call_outside(name);
  in_library<fatal_index>(fatal_handler)(comm, error, name, nullptr);
}

void offer_dispatchers(Functions& entries) {
  entries[invoke_index] = reinterpret_cast<void*>(invoke_handler);
  entries[fatal_index] = reinterpret_cast<void*>(fatal_handler);
}

#else

template <int index>
int return_error(void* object, const char* name, int error) {
  return dispatch_error(error, name,
                        [&] { return in_library<index>(return_error<index>)(object, name, error); });
}

void offer_dispatchers(Functions& entries) {
  constexpr int on_comm = dispatcher_index("MPIR_Err_return_comm");
  constexpr int on_window = dispatcher_index("MPIR_Err_return_win");
  entries[on_comm] = reinterpret_cast<void*>(return_error<on_comm>);
  entries[on_window] = reinterpret_cast<void*>(return_error<on_window>);
}

#endif

}  // namespace

void watch_endings(Functions& entries) {
  offer_dispatchers(entries);
  on_exit(note_exit, nullptr);
}

QuietErrors::QuietErrors() { thread.asks_quietly = true; }
QuietErrors::~QuietErrors() { thread.asks_quietly = false; }

void forget_ending() {
  if (std::exchange(thread.wrote_ending, false)) {
    std::atomic_ref(stream.lasting_header()->ending.cause) = Cause::none;
    stream.flush();
  }
}

}  // namespace ti::runtime
