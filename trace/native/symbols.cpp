#include "trace/native/symbols.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <cstdlib>
#include <sstream>

#include "support/error.h"
#include "support/file.h"
#include "support/output.h"
#include "trace/native/stamp.h"

namespace ti::native {
namespace {

// "LAMMPS_NS::Comm::exchange", as the pass would name it.
std::string readable_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (text == nullptr) return symbol;
  std::string name = text.get();
  size_t end = name.rfind(')');
  for (int depth = 0; end != std::string::npos; --end) {
    depth += (name[end] == ')' ? 1 : 0) - (name[end] == '(' ? 1 : 0);
    if (depth == 0) break;
  }
  return name.substr(0, end);
}

// Debug files that are installed on this machine. libdwfl's own search would also ask servers.
int find_installed_debug_file(Dwfl_Module* module, void** /*user*/, const char* /*name*/, Dwarf_Addr /*base*/,
                              const char* /*file*/, const char* /*link*/, GElf_Word /*crc*/, char** found) {
  const unsigned char* id = nullptr;
  GElf_Addr ignored = 0;
  int length = dwfl_module_build_id(module, &id, &ignored);
  std::string path = "/usr/lib/debug/.build-id/";
  for (int i = 0; i < length; ++i) path += fmt::format("{:02x}{}", id[i], i == 0 ? "/" : "");
  path += ".debug";
  if (stamp_of(path.c_str()) != 0) *found = strdup(path.c_str());
  return -1;  // libdwfl opens what `found` names.
}

// Of the innermost function at `address`, which may be an inlined one.
const char* function_at(Dwarf_Die& unit, Dwarf_Addr address) {
  Dwarf_Die* scopes = nullptr;
  int count = dwarf_getscopes(&unit, address, &scopes);
  const char* name = nullptr;
  for (int i = 0; i < count && name == nullptr; ++i) {
    int tag = dwarf_tag(&scopes[i]);
    if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) continue;
    Dwarf_Attribute attribute;
    name = dwarf_formstring(dwarf_attr_integrate(&scopes[i], DW_AT_linkage_name, &attribute));
    if (name == nullptr) name = dwarf_diename(&scopes[i]);
  }
  if (count > 0) std::free(scopes);
  return name;
}

}  // namespace

class Symbols::Module {
 public:
  explicit Module(const std::string& path) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_installed_debug_file,
                                             .section_address = dwfl_offline_section_address};
    session_ = dwfl_begin(&callbacks);
    if (session_ == nullptr) return;
    module_ = dwfl_report_elf(session_, "", path.c_str(), -1, 0, true);
    dwfl_report_end(session_, nullptr, nullptr);
  }
  Module(const Module&) = delete;
  ~Module() { dwfl_end(session_); }

  Site locate(uint64_t address) {
    Site site;
    if (module_ == nullptr) return site;
    GElf_Off offset = 0;
    GElf_Sym symbol;
    if (const char* name =
            dwfl_module_addrinfo(module_, address, &offset, &symbol, nullptr, nullptr, nullptr))
      if (offset < symbol.st_size) site.function = name;
    // Clang writes no index of addresses, so each unit is asked.
    Dwarf_Addr bias = 0;
    for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr;) {
      if (dwarf_haspc(unit, address - bias) != 1) continue;
      Dwarf_Line* line = dwarf_getsrc_die(unit, address - bias);
      const char* file = dwarf_linesrc(line, nullptr, nullptr);
      int number = 0;
      if (file == nullptr || dwarf_lineno(line, &number) != 0 || number <= 0) continue;
      site.file = file;
      site.line = number;
      if (const char* name = function_at(*unit, address - bias)) site.function = name;
      break;
    }
    return site;
  }

 private:
  Dwfl* session_ = nullptr;
  Dwfl_Module* module_ = nullptr;
};

Symbols::Symbols(std::string path) : path_(std::move(path)) {
  if (file_kind(path_) == FileKind::regular) load();
}

Symbols::~Symbols() = default;

void Symbols::load() {
  File file = File::open(path_);
  std::string text(file.size(), '\0');
  text.resize(file.read_at(0, text.data(), text.size()));
  std::istringstream lines(text);
  uint64_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    std::istringstream fields(line);
    CodeAddress code;
    Site site;
    fields >> code.stamp >> code.address >> site.line;
    fields.ignore();
    if (!std::getline(fields, code.module, '\t') || !std::getline(fields, site.file, '\t'))
      throw InputError(path_, number,
                       "expected a stamp, an address, a line, a module, a file and a function");
    std::getline(fields, site.function);
    found_[code] = site;
  }
}

void Symbols::save() const {
  std::lock_guard lock(mutex_);
  std::string text;
  for (const auto& [code, site] : found_) {
    bool fits_a_line = (code.module + site.file + site.function).find_first_of("\t\n") == std::string::npos;
    if (fits_a_line && site != Site{})
      text += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", code.stamp, code.address, site.line, code.module,
                          site.file, site.function);
  }
  if (text.empty()) return;
  Output output(path_, {"a recording's symbols"});
  output.write(text);
  output.commit();
}

Site Symbols::look_up(const CodeAddress& code) {
  if (code.stamp == 0 || stamp_of(code.module.c_str()) != code.stamp) return {};
  std::unique_ptr<Module>& module = modules_[code.module];
  if (module == nullptr) module = std::make_unique<Module>(code.module);
  return module->locate(code.address - 1);  // Within the call, not after it.
}

void Symbols::locate(const CodeAddress& code, Site& site) {
  std::lock_guard lock(mutex_);
  auto [entry, is_new] = found_.try_emplace(code);
  if (is_new) entry->second = look_up(code);
  const Site& found = entry->second;
  site.line = found.line;
  site.file = found.line != 0
                  ? found.file
                  : fmt::format("{}+{:#x}", code.module.substr(code.module.rfind('/') + 1), code.address);
  site.function = readable_name(found.function.empty() ? site.function : found.function);
}

}  // namespace ti::native
