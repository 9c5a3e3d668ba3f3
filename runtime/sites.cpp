// A call that the pass did not compile is known by its return address. If that lies in one of MPI's own
// language bindings, or in another tool's MPI_X, the program's address is further up the stack. Unwinding to
// it takes microseconds, so that is done once for each address, which also shows how far up the next return
// address lies.

#include "runtime/sites.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include "runtime/stream.h"
#include "trace/native/stamp.h"

namespace ti::runtime {
namespace {

constexpr int max_frames = 12;
constexpr int max_frame_words = 4096;
constexpr int varies = -1;

Vector<AddressRange> binding_segments;
HashMap<int> frame_words;     // By a return address in a binding: how far up the next one is.
HashMap<bool> known_callers;  // The addresses that unwinding has confirmed.
HashMap<int64_t> site_numbers;

bool in_binding(uintptr_t address) {
  for (const AddressRange& segment : binding_segments)
    if (segment.holds(address)) return true;
  return false;
}

int add_binding(dl_phdr_info* module, size_t /*size*/, void* /*unused*/) {
  bool is_binding = false;
  for (const char* name : {"/libmpi_mpifh", "/libmpi_usempi", "/libmpi_cxx", "/libmpichfort", "/libmpichcxx",
                           "/libmpifort", "/libmpicxx"})
    is_binding |= std::strstr(module->dlpi_name, name) != nullptr;
  for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, is_binding ? module->dlpi_phnum : 0))
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
      binding_segments.push_back({module->dlpi_addr + segment.p_vaddr, segment.p_memsz});
  return 0;
}

// A tool that comes before the runtime has its own MPI_X, from which it calls our PMPI_X.
void add_other_tools() {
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
      binding_segments.push_back({bits_of(function), static_cast<ElfW(Sym)*>(symbol)->st_size});
  }
}

// Zero if a frame's size is not known.
uintptr_t caller_by_known_frames(const uintptr_t* slot) {
  while (in_binding(*slot)) {
    int words = frame_words.find(*slot);
    if (words <= 0) return 0;
    slot += words;
  }
  return *slot;
}

uintptr_t caller_by_unwinding(const uintptr_t* slot) {
  void* frames[max_frames];
  int count = backtrace(frames, max_frames);
  int next = 0;
  while (next < count && bits_of(frames[next++]) != *slot) {
  }
  for (; next < count && in_binding(*slot); ++next) {
    int words = 1;
    while (words < max_frame_words && slot[words] != bits_of(frames[next])) ++words;
    if (words == max_frame_words) break;
    int known = frame_words.find(*slot);
    frame_words.set(*slot, known == 0 || known == words ? words : varies);
    slot += words;
  }
  known_callers.set(*slot, true);
  return *slot;
}

}  // namespace

native::SiteDefinition site_at(uint64_t where, char (&resolved)[PATH_MAX]) {
  if ((where & Key::by_address) == 0) {
    const auto* site = handle_from<const calls::CallSite*>(where);
    return {.file = site->file, .function = site->function, .line = site->line};
  }
  uintptr_t address = where & ~Key::by_address;
  Dl_info info{};
  link_map* module = nullptr;
  if (dladdr1(handle_from<void*>(address - 1), &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) ==
      0)
    return {};
  const char* path = realpath(module->l_name[0] != '\0' ? module->l_name : "/proc/self/exe", resolved);
  if (path == nullptr) path = info.dli_fname;
  return {.file = path,
          .function = info.dli_sname != nullptr ? info.dli_sname : "",
          .address = address - module->l_addr,
          .stamp = native::stamp_of(path)};
}

void find_bindings() {
  binding_segments.clear();
  dl_iterate_phdr(add_binding, nullptr);
  add_other_tools();
  uintptr_t begin = UINTPTR_MAX;
  uintptr_t end = 0;
  for (const AddressRange& segment : binding_segments) {
    begin = std::min(begin, segment.begin);
    end = std::max(end, segment.begin + segment.size);
  }
  bindings = {begin, excess(end, begin)};
}

uintptr_t caller_of(const uintptr_t* slot) {
  if (!in_binding(*slot)) return *slot;
  uintptr_t caller = caller_by_known_frames(slot);
  return known_callers.find(caller) ? caller : caller_by_unwinding(slot);
}

uint64_t take_site(calls::CallId call, uintptr_t frame) {
  uint64_t where = known_site(call, frame);
  if (where == 0) {
    // A binding or another tool may make other calls before the one that the site is for.
    if (std::strcmp(thread.site->call, calls::info_of(call).name) != 0)
      return caller_of(return_slot(frame)) | Key::by_address;
    thread.site->cache = static_cast<uint32_t>(call) + 1;
    recorder.saw_compiled_site = true;
    where = bits_of(thread.site);
  }
  thread.site = nullptr;
  return where;
}

int64_t site_number(const Key& key) {
  // One indirect call can reach several functions.
  uint64_t identity = mix(key.where, static_cast<uint64_t>(key.call));
  int64_t number = site_numbers.find(identity);
  if (number != 0) return number;
  char path[PATH_MAX];
  native::SiteDefinition site = site_at(key.where, path);
  site.call = calls::info_of(key.call).name;
  number = stream.define_site(site);
  site_numbers.set(identity, number);
  return number;
}

}  // namespace ti::runtime
