// Sends each call where it would have gone without the shim: through the runtime, if that is an MPI library.
//
// Nothing is decided until a process calls MPI, so it does not matter when or how it loads its library. The
// shim's symbols also catch references that are not meant for one: those that a plugin's own libraries would
// have met, and weak ones that nothing would have met. Those are put back, at the start and whenever the
// program looks into a module that it has loaded.

#include <sys/auxv.h>

#include <cerrno>
#include <utility>

#include "runtime/containers.h"
#include "runtime/notices.h"
#include "runtime/shim/entry_points.h"
#include "runtime/shim/modules.h"

extern "C" int __cxa_thread_atexit_impl(void (*function)(void*), void* argument, void* in_module);

namespace ti::runtime::shim {
namespace {

// Every MPI library has it, the shim does not, and tools have no reason to.
constexpr char library_mark[] = "PMPI_Comm_rank";

struct Attached {
  void* library = nullptr;  // Its base.
  bool was_local = false;   // Only plugins saw it, until the runtime had to.
  StandIn* stand_in = nullptr;
  Functions next = {};
  Functions entries = {};
};
constinit Attached attached;

struct Name {
  explicit Name(int index) {
    bool is_call = index < first_dispatcher;
    std::snprintf(text, sizeof text, "%s%s", is_call && index % 2 != 0 ? "P" : "",
                  is_call ? calls::recorded_calls[index / 2].name : dispatchers[index - first_dispatcher]);
  }

  // Under its own name, or else under that which an extension had before MPI 4.
  template <typename Find>
  void* look_up(Find find) const {
    void* found = find(text);
    if (found != nullptr || !std::string_view(text).ends_with("_init")) return found;
    char extension[sizeof text + 1];
    int prefix = static_cast<int>(std::strchr(text, '_') - text);
    std::snprintf(extension, sizeof extension, "%.*sX%s", prefix, text, text + prefix);
    return find(extension);
  }

  char text[64];
};

bool is_in_library(const void* address) {
  return attached.library != nullptr && module_of(address).dli_fbase == attached.library;
}

void* find_behind_shim(const char* name) { return system_dlsym()(RTLD_NEXT, name); }

// What a call from `caller` would have reached.
void* find_for(const void* caller, const char* name) {
  if (void* found = find_behind_shim(name)) return found;
  void* found = find_from(module_of(caller).dli_fname, name);
  return found != nullptr && !is_in_shim(found) ? found : find_anywhere(name);
}

// Which runtime fits an MPI library, by a symbol that its mpi.h makes programs use. Null for any other
// module.
const char* family_of(const Dl_info& module) {
  if (module.dli_fbase == nullptr ||
      module_of(find_from(module.dli_fname, library_mark)).dli_fbase != module.dli_fbase)
    return nullptr;
  if (std::strstr(module.dli_fname, "libmpi_abi") != nullptr) return nullptr;  // It has other handles.
  if (find_from(module.dli_fname, "ompi_mpi_comm_world") != nullptr) return "openmpi";
  return find_from(module.dli_fname, "MPIR_Dup_fn") != nullptr ? "mpich"
                                                               : std::getenv(native::family_variable);
}

void decline(JobNote note, const char* text, const char* reason = nullptr) {
  static bool has_told = false;
  if (std::exchange(has_told, true) || !is_first_process()) return;
  leave_note(note, text);
  if (reason != nullptr) say("warning: nothing is recorded, because no runtime fits %s: %s", text, reason);
}

Attach* load_runtime(const Dl_info& library, const char* family) {
  // The runtime names no library, lest it bring one in. So the process's own must be in sight, behind the
  // shim.
  for (const char* module : {own_module().dli_fname, library.dli_fname})
    dlopen(module, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  const char* own = own_module().dli_fname;
  char path[PATH_MAX];
  std::snprintf(path, sizeof path, "%.*sticc-runtime-%s.so",
                static_cast<int>(std::strrchr(own, '/') + 1 - own), own, family);
  void* runtime = dlopen(path, RTLD_NOW);
  if (runtime == nullptr) return nullptr;
  attached.stand_in = reinterpret_cast<StandIn*>(system_dlsym()(runtime, stand_in_symbol));
  return reinterpret_cast<Attach*>(system_dlsym()(runtime, attach_symbol));
}

void restore_references(bool in_all_modules = false);

// Threads that race here all store the same values.
void attach(const Dl_info& library) {
  static void* declined = nullptr;
  if (attached.library != nullptr || library.dli_fbase == declined) return;
  declined = library.dli_fbase;
  if (variable_is("TI_RECORD", "0")) return decline(JobNote::switched_off, program_invocation_name);
  const char* family = family_of(library);
  if (family == nullptr) {
    if (find_from(library.dli_fname, "PMPI_Get_library_version") != nullptr)
      decline(JobNote::other_mpi, library.dli_fname, "it is neither Open MPI nor of MPICH's family");
    return;
  }
  attached.was_local = find_globally(library_mark) == nullptr;
  Attach* attach_runtime = load_runtime(library, family);
  if (attach_runtime == nullptr) return decline(JobNote::other_mpi, library.dli_fname, dlerror());
  for (int index = 0; index < function_count; ++index)
    attached.next[index] = Name(index).look_up(find_behind_shim);
  attach_runtime(attached.next, attached.entries, shim_targets);
  attached.library = library.dli_fbase;
  for (int index = 0; index < function_count; ++index)
    if (attached.entries[index] != nullptr)
      __atomic_store_n(&shim_targets[index], attached.entries[index], __ATOMIC_RELEASE);
  restore_references(true);
}

// True if, but for the shim, the scope that all modules search first would not have the name.
bool is_caught(const char* name) {
  void* first = find_globally(name);
  if (first == nullptr) return false;
  if (is_in_shim(first)) first = find_behind_shim(name);
  return first == nullptr || (attached.was_local && is_in_library(first));
}

void* stand_in_for(const Reference& reference) {
  if (attached.stand_in == nullptr || reference.is_own) return reference.bound_to;
  void* function = find_globally(reference.name);
  if (function == nullptr) function = find_from(reference.module, reference.name);
  // In the program it may be a stub, which jumps through this very reference.
  if (function == nullptr ||
      module_of(function).dli_fbase == module_of(handle_from<void*>(getauxval(AT_PHDR))).dli_fbase)
    return reference.bound_to;
  void* stand_in = attached.stand_in(reference.name, function);
  return stand_in != nullptr ? stand_in : reference.bound_to;
}

void* natural_target(const Reference& reference) {
  if (!reference.is_mpi) return stand_in_for(reference);
  void* own = find_from(reference.module, reference.name);
  if (own == nullptr || is_in_shim(own)) {
    bool is_absent = reference.is_weak && is_in_shim(reference.bound_to) && is_caught(reference.name) &&
                     (reference.module == nullptr || find_anywhere(reference.name) == nullptr);
    return is_absent ? nullptr : reference.bound_to;
  }
  if (attached.library != nullptr ? !is_in_library(own) : family_of(module_of(own)) == nullptr)
    return is_caught(reference.name) ? own : reference.bound_to;
  // RTLD_DEEPBIND makes a plugin prefer its own libraries to the shim.
  void* first = find_globally(reference.name);
  return is_in_shim(first) ? first : reference.bound_to;
}

void restore_references(bool in_all_modules) {
  // Waiting for another thread could deadlock: it may need the dynamic linker's lock, and this one hold it.
  static bool is_busy = false;
  if (__atomic_test_and_set(&is_busy, __ATOMIC_ACQUIRE)) return;
  rebind(natural_target, in_all_modules);
  __atomic_clear(&is_busy, __ATOMIC_RELEASE);
}

void* target_of_call(int index, const void* caller) {
  Name name(index);
  void* target = name.look_up([&](const char* text) { return find_for(caller, text); });
  if (target == nullptr) {
    dprintf(STDERR_FILENO, "%s: symbol lookup error: undefined symbol: %s\n", program_invocation_name,
            name.text);
    _exit(127);
  }
  Dl_info library = module_of(find_for(caller, library_mark));
  if (library.dli_fbase != nullptr) attach(library);
  if (attached.entries[index] != nullptr && attached.next[index] == target) return attached.entries[index];
  if (attached.library == nullptr) decline(JobNote::stubs, module_of(target).dli_fname);
  if (target == name.look_up(find_behind_shim))
    __atomic_store_n(&shim_targets[index], target, __ATOMIC_RELAXED);
  return target;
}

// The index of MPI_X for either of its names, or -1.
int index_of(const char* name) {
  if (name == nullptr || std::strncmp(name += *name == 'P' ? 1 : 0, "MPI_", 4) != 0) return -1;
  const calls::CallInfo* call = calls::find_call(name);
  return call != nullptr ? 2 * static_cast<int>(call - calls::recorded_calls) : -1;
}

void* look_behind_shim(void* /*handle*/, const char* name) { return find_behind_shim(name); }

// Language bindings open the library by name and look its functions up, which would go past the shim.
void* look_up_call(void* handle, const char* name) {
  void* found = system_dlsym()(handle, name);
  if (found == nullptr) return nullptr;
  if (is_in_shim(found))
    return find_anywhere(name) != nullptr ? system_dlsym()(handle, name) : find_behind_shim(name);
  if (family_of(module_of(found)) != nullptr) attach(module_of(found));
  dlerror();
  // A tool may be asking, so the answer must not lead back through tools.
  int first = index_of(name);
  for (int index : {first, first + 1})
    if (is_in_library(found) && is_in_library(attached.next[index])) return attached.entries[index];
  return found;
}

Dlsym* target_of_dlsym(void* handle, const char* name) {
  bool is_call = index_of(name) >= 0;
  if (handle == RTLD_DEFAULT || handle == RTLD_NEXT)
    return is_call && find_anywhere(name) == nullptr ? look_behind_shim : system_dlsym();
  restore_references();
  return is_call ? look_up_call : system_dlsym();
}

// MPICH meets a local call before MPI_Init with a plain exit. The runtime can still say so.
void attach_if_in_local_call(void* /*unused*/) {
  if (__ticc_local_site != nullptr) attach(module_of(find_anywhere(library_mark)));
}

[[gnu::constructor]] void check_loading() {
  // Unlike atexit, this comes before the libraries' destructors, after which no module can be loaded.
  __cxa_thread_atexit_impl(attach_if_in_local_call, nullptr, &attached);
  restore_references();
  void* first = find_globally("PMPI_Init");
  if (first != nullptr && !is_in_shim(first) && is_first_process() &&
      module_of(first).dli_fbase == module_of(find_globally(library_mark)).dli_fbase)
    say("warning: nothing will be recorded, because %s has MPI's functions and comes before libticc.so; link "
        "the program with ticc and a shared MPI library, or run it under 'ti record'",
        module_of(first).dli_fname);
  dlerror();
}

}  // namespace

void* shim_find_target(int index, void* caller, void* first, const char* second) {
  int saved = errno;
  void* target = nullptr;
  if (index == dlsym_index) {
    target = reinterpret_cast<void*>(target_of_dlsym(first, second));
  } else {
    target = target_of_call(index, caller);
    dlerror();  // What the library lacks is no error of the program's.
  }
  errno = saved;
  return target;
}

}  // namespace ti::runtime::shim
