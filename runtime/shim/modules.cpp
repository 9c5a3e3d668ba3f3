#include "runtime/shim/modules.h"

#include <link.h>
#include <sys/mman.h>

#include "runtime/containers.h"

// The linker puts these around the shim's own code.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], __etext[];

namespace ti::runtime::shim {
namespace {

using Relocations = std::span<const ElfW(Rela)>;

bool starts_with(const char* name, std::string_view start) {
  return std::strncmp(name, start.data(), start.size()) == 0;
}
bool is_of_mpi(const char* name) { return starts_with(name, "MPI_") || starts_with(name, "PMPI_"); }

// Calls `visit(slot, symbol, name)` for each of a module's relocations that concerns us.
template <typename Visit>
void for_each_reference(const dl_phdr_info& module, Visit visit) {
  ElfW(Xword) tags[DT_JMPREL + 1] = {};
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (auto* entry = handle_from<ElfW(Dyn)*>(module.dlpi_addr + segment.p_vaddr); entry->d_tag != DT_NULL;
         ++entry)
      if (entry->d_tag <= DT_JMPREL) tags[entry->d_tag] = entry->d_un.d_val;
  }
  // The dynamic linker has added the base, unless the section is read-only.
  auto address = [&](int tag) {
    return tags[tag] < module.dlpi_addr ? module.dlpi_addr + tags[tag] : tags[tag];
  };
  const auto* symbols = handle_from<const ElfW(Sym)*>(address(DT_SYMTAB));
  const auto* names = handle_from<const char*>(address(DT_STRTAB));
  for (auto [table, size] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
    for (const auto& relocation :
         Relocations(handle_from<const ElfW(Rela)*>(address(table)), tags[size] / sizeof(ElfW(Rela)))) {
      if (ELF64_R_SYM(relocation.r_info) == 0 || relocation.r_addend != 0) continue;
      const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      const char* name = names + symbol.st_name;
      if (is_of_mpi(name) || starts_with(name, "GOMP_") || starts_with(name, "__kmpc_") ||
          std::strcmp(name, "sched_yield") == 0)
        visit(handle_from<void**>(module.dlpi_addr + relocation.r_offset), symbol, name);
    }
  }
}

void overwrite(const dl_phdr_info& module, void** slot, void* value) {
  auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  bool is_data = false;
  bool is_sealed = false;
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    uintptr_t begin = module.dlpi_addr + segment.p_vaddr;
    uintptr_t end = begin + segment.p_memsz;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0)
      is_data |= bits_of(slot) >= begin && bits_of(slot) < end;
    if (segment.p_type == PT_GNU_RELRO)
      is_sealed = bits_of(slot) >= begin / page * page && bits_of(slot) < end / page * page;
  }
  void* start = handle_from<void*>(bits_of(slot) / page * page);
  if (!is_data || (is_sealed && mprotect(start, page, PROT_READ | PROT_WRITE) != 0)) return;
  __atomic_store_n(slot, value, __ATOMIC_RELAXED);
  if (is_sealed) mprotect(start, page, PROT_READ);
}

// The dynamic linker must not be called while it lists its modules, so the list is copied first.
struct ModuleList {
  ModuleList() = default;
  ModuleList(const ModuleList&) = delete;
  ~ModuleList() {
    for (dl_phdr_info& module : modules) std::free(const_cast<char*>(module.dlpi_name));
    modules.release();
  }
  void add(dl_phdr_info module) {
    module.dlpi_name = strdup(module.dlpi_name);
    modules.push_back(module);
  }

  Vector<dl_phdr_info> modules;
};

// Modules are listed in the order in which they came, so the new ones are the last, until one is removed.
struct NewUsers : ModuleList {
  static inline size_t seen = 0;
  static inline unsigned long long removed = 0;
  size_t listed = 0;

  static int visit(dl_phdr_info* module, size_t /*size*/, void* data) {
    auto& list = *static_cast<NewUsers*>(data);
    if (std::exchange(removed, module->dlpi_subs) != module->dlpi_subs) seen = 0;
    if (++list.listed <= seen) return 0;
    seen = list.listed;
    bool is_user = false;
    for_each_reference(*module, [&](auto&&...) { is_user = true; });
    if (is_user) list.add(*module);
    return 0;
  }
};

}  // namespace

Dlsym* system_dlsym() {
  static void* known = nullptr;
  void* found = __atomic_load_n(&known, __ATOMIC_RELAXED);
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"})
    if (found == nullptr)
      __atomic_store_n(&known, found = dlvsym(RTLD_NEXT, "dlsym", version), __ATOMIC_RELAXED);
  return reinterpret_cast<Dlsym*>(found);
}

Dl_info module_of(const void* address) {
  Dl_info info{};
  return address != nullptr && dladdr(address, &info) != 0 ? info : Dl_info{};
}

const Dl_info& own_module() {
  static Dl_info own{};
  if (own.dli_fbase == nullptr) own = module_of(&own);
  return own;
}

bool is_in_shim(const void* address) { return address >= __ehdr_start && address < __etext; }

void* find_from(const char* module, const char* name) {
  void* handle = module != nullptr ? dlopen(module, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return nullptr;
  void* found = system_dlsym()(handle, name);
  dlclose(handle);
  return found;
}

void* find_globally(const char* name) { return find_from("", name); }

void* find_anywhere(const char* name) {
  ModuleList all;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* list) {
        static_cast<ModuleList*>(list)->add(*module);
        return 0;
      },
      &all);
  for (const dl_phdr_info& module : all.modules)
    if (void* found = find_from(module.dlpi_name, name); found != nullptr && !is_in_shim(found)) return found;
  return nullptr;
}

void rebind(void* (*choose)(const Reference&), bool all) {
  if (all) NewUsers::seen = 0;
  // Those that came with the program stay for good, and opening one would run its constructors too early.
  static bool are_from_start = true;
  bool may_go = !std::exchange(are_from_start, false);
  NewUsers users;
  dl_iterate_phdr(NewUsers::visit, &users);
  for (const dl_phdr_info& module : users.modules) {
    void* held = may_go ? dlopen(module.dlpi_name, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (may_go && held == nullptr) continue;
    for_each_reference(module, [&](void** slot, const ElfW(Sym) & symbol, const char* name) {
      void* target =
          choose({may_go ? module.dlpi_name : nullptr, name, ELF64_ST_BIND(symbol.st_info) == STB_WEAK,
                  symbol.st_shndx != SHN_UNDEF, is_of_mpi(name), *slot});
      if (target != *slot) overwrite(module, slot, target);
    });
    if (held != nullptr) dlclose(held);
  }
}

}  // namespace ti::runtime::shim
