#include "runtime/stacks.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <unwind.h>

#include <algorithm>
#include <cerrno>

#include "runtime/call.h"
#include "runtime/python.h"

namespace ti::runtime {
namespace {

// Arrays of ever new sizes on the stack would otherwise fill the memory.
constexpr size_t most_stacks = 1 << 14;

struct AddressRange {
  uintptr_t begin = 0;
  uintptr_t size = 0;
  bool holds(uintptr_t address) const { return address - begin < size; }
};

Vector<AddressRange> other_tools;
Vector<NativeStack*> all_stacks;

struct LoadedModule {
  const void* identity = nullptr;
  const char* path = "";
};

LoadedModule find_module(uintptr_t address) {
  std::pair<uintptr_t, LoadedModule> search{address, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* data) {
        auto& [wanted, found] = *static_cast<decltype(search)*>(data);
        for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD ||
              !AddressRange{module->dlpi_addr + segment.p_vaddr, segment.p_memsz}.holds(wanted))
            continue;
          found = {module->dlpi_phdr, module->dlpi_name};
          return 1;
        }
        return 0;
      },
      &search);
  return search.second;
}

enum class Owner { program, mpi, python, system };

Owner owner_of(uintptr_t address) {
  if (std::ranges::any_of(other_tools, [&](const AddressRange& tool) { return tool.holds(address); }))
    return Owner::mpi;
  LoadedModule module = find_module(address);
  auto is_any = [&](auto... names) { return (... || (std::strstr(module.path, names) != nullptr)); };
  if (is_any("/libmpi_mpifh", "/libmpi_usempi", "/libmpi_cxx", "/libmpichfort", "/libmpichcxx", "/libmpifort",
             "/libmpicxx"))
    return Owner::mpi;
  if (python::is_present && (is_any("/mpi4py/", "/libffi", "/_ctypes", "/_cffi_backend") ||
                             module.identity == module_holding(python::interpreter_address())))
    return Owner::python;
  return is_any("/libc.so", "/libpthread.so", "/ld-linux", "/libticc") ? Owner::system : Owner::program;
}

// GCC's, which is also what glibc's `backtrace` loads. That one does not say where the frames lie.
struct Unwinder {
  decltype(&_Unwind_Backtrace) walk = nullptr;
  decltype(&_Unwind_GetIP) address_of = nullptr;
  decltype(&_Unwind_GetCFA) end_of_callee = nullptr;
  bool was_sought = false;

  bool load() {
    if (std::exchange(was_sought, true)) return walk != nullptr;
    void* library = dlopen("libgcc_s.so.1", RTLD_NOW);
    if (library == nullptr) return false;
    address_of = reinterpret_cast<decltype(address_of)>(dlsym(library, "_Unwind_GetIP"));
    end_of_callee = reinterpret_cast<decltype(end_of_callee)>(dlsym(library, "_Unwind_GetCFA"));
    walk = reinterpret_cast<decltype(walk)>(dlsym(library, "_Unwind_Backtrace"));
    return walk != nullptr;
  }
} unwinder;

// False if the stack ends with this frame, or before it.
bool add_frame(NativeStack& stack, NativeStack::Return frame) {
  Owner owner = owner_of(frame.address - 1);
  // Recursion would give as many stacks as it has paths.
  bool repeats = std::ranges::count(stack.returns, frame.address, &NativeStack::Return::address) != 0;
  // Even a frame that is left out tells this stack from one that goes on.
  stack.returns[stack.size++] = frame;
  if (repeats || owner == Owner::python || (owner == Owner::system && stack.size > 1)) return false;
  if (owner == Owner::mpi && stack.first_own == stack.size - 1) ++stack.first_own;
  stack.end_of_own = stack.size;
  stack.hash = mix(stack.hash, frame.address);
  return stack.size < NativeStack::most_frames;
}

[[gnu::no_sanitize_address]] _Unwind_Reason_Code visit_frame(_Unwind_Context* frame, void* data) {
  auto& stack = *static_cast<NativeStack*>(data);
  const uintptr_t* inner = stack.returns[stack.size - 1].slot;
  const auto* end = handle_from<const uintptr_t*>(unwinder.end_of_callee(frame));
  uintptr_t address = unwinder.address_of(frame);
  // The runtime's own frames come first, and then the one that is already there.
  if (end <= inner + 1 || (stack.size == 1 && address == stack.returns[0].address)) return _URC_NO_REASON;
  // On x86-64 it is the callee's first word. A larger step is one onto another stack.
  constexpr ptrdiff_t most_words = 1 << 17;
  const uintptr_t* slot = end - 1;
  if (*slot != address && end - inner > most_words) return _URC_END_OF_STACK;
  while (slot > inner && *slot != address) --slot;
  return slot > inner && add_frame(stack, {slot, address}) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// A fiber's stack may end in anything, and the unwinder would follow it.
bool is_on_threads_stack(const uintptr_t* slot) {
  static pthread_t asked_by;
  static AddressRange range;
  if (range.size == 0 || pthread_equal(asked_by, pthread_self()) == 0) {
    pthread_attr_t attributes;
    if (pthread_getattr_np(asked_by = pthread_self(), &attributes) != 0) return range.size = 0, false;
    void* lowest = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    // A stack with no limit is said to reach down to the heap.
    range.size = std::min(size, size_t{1} << 36);
    range.begin = bits_of(lowest) + size - range.size;
  }
  return range.holds(bits_of(slot));
}

void forget_stacks() {
  for (NativeStack* stack : all_stacks) std::free(stack);
  all_stacks.clear();
  stacks_by_branch.release();
}

}  // namespace

const NativeStack& stack_from(const uintptr_t* slot) {
  if (all_stacks.size() >= most_stacks) forget_stacks();
  uint64_t branch = 0;
  if (const NativeStack* known = known_stack(slot, &branch)) return *known;
  int saved = errno;
  auto* stack = create<NativeStack>({.hash = mix(0, *slot)});
  if (add_frame(*stack, {slot, *slot}) && is_on_threads_stack(slot) && unwinder.load())
    unwinder.walk(visit_frame, stack);
  errno = saved;
  all_stacks.push_back(stack);
  stacks_by_branch.set(branch, stack);
  return *stack;
}

// Such a tool has its own MPI_X, from which it calls our PMPI_X.
void find_other_tools() {
  Dl_info shim{};
  dladdr(reinterpret_cast<void*>(ticc_work), &shim);
  for (const calls::CallInfo& call : calls::recorded_calls) {
    void* function = next_functions[2 * (&call - calls::recorded_calls)] != nullptr
                         ? dlsym(RTLD_DEFAULT, call.name)
                         : nullptr;
    Dl_info info{};
    void* symbol = nullptr;
    if (function != nullptr && dladdr1(function, &info, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr &&
        info.dli_fbase != shim.dli_fbase)
      other_tools.push_back({bits_of(function), static_cast<ElfW(Sym)*>(symbol)->st_size});
  }
  forget_stacks();
}

const void* module_holding(uintptr_t address) { return find_module(address).identity; }

}  // namespace ti::runtime
