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

// Adds the function at `address` and those inlined there, from the outermost in. Fortran and C++ may define
// one function within another, but looking there takes much longer.
void find_functions(Dwarf_Die& parent, Dwarf_Addr address, bool within_others,
                    std::vector<Dwarf_Die>& found) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    int tag = dwarf_tag(&child);
    bool holds = dwarf_haspc(&child, address) == 1;
    size_t before = found.size();
    if (holds && (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)) found.push_back(child);
    if (holds || within_others || tag == DW_TAG_namespace || tag == DW_TAG_module)
      find_functions(child, address, within_others, found);
    if (holds || found.size() > before) return;
  }
}

std::string name_of(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  const char* name = dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
  if (name == nullptr) name = dwarf_diename(&function);
  return name != nullptr ? name : "";
}

// The file and the line of the call that was inlined.
Frame call_of(Dwarf_Die& inlined, Dwarf_Die& unit) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
    return {};
  const char* path = dwarf_filesrc(files, file, nullptr, nullptr);
  return path != nullptr ? Frame{path, static_cast<uint32_t>(line)} : Frame{};
}

// `symbol` names the function that holds the address.
std::vector<Frame> frames_at(Dwarf_Die& unit, Dwarf_Addr address, const std::string& symbol) {
  std::vector<Frame> frames(1);
  Dwarf_Line* line = dwarf_getsrc_die(&unit, address);
  const char* file = dwarf_linesrc(line, nullptr, nullptr);
  if (int number = 0; file != nullptr && dwarf_lineno(line, &number) == 0 && number > 0)
    frames[0] = {file, static_cast<uint32_t>(number)};
  std::vector<Dwarf_Die> functions;
  for (bool within_others : {false, true})
    if (functions.empty()) find_functions(unit, address, within_others, functions);
  for (; !functions.empty(); functions.pop_back()) {
    frames.back().function = name_of(functions.back());
    if (functions.size() > 1) frames.push_back(call_of(functions.back(), unit));
  }
  if (frames.back().function.empty()) frames.back().function = symbol;
  return frames;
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

  std::vector<Frame> locate(uint64_t address) {
    if (module_ == nullptr) return {};
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char* name = dwfl_module_addrinfo(module_, address, &offset, &symbol, nullptr, nullptr, nullptr);
    if (name == nullptr || offset >= symbol.st_size) name = "";
    // Clang writes no index of addresses, so each unit is asked.
    Dwarf_Addr bias = 0;
    for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr;)
      if (dwarf_haspc(unit, address - bias) == 1) return frames_at(*unit, address - bias, name);
    return {{.function = name}};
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
    Frame frame;
    fields >> code.stamp >> code.address >> frame.line;
    fields.ignore();
    if (!std::getline(fields, code.module, '\t') || !std::getline(fields, frame.file, '\t'))
      throw InputError(path_, number,
                       "expected a stamp, an address, a line, a module, a file and a function");
    std::getline(fields, frame.function);
    found_[code].push_back(frame);
  }
}

void Symbols::save() const {
  std::lock_guard lock(mutex_);
  std::string text;
  for (const auto& [code, frames] : found_) {
    for (const Frame& frame : frames) {
      bool fits_a_line =
          (code.module + frame.file + frame.function).find_first_of("\t\n") == std::string::npos;
      if (fits_a_line && frame != Frame{})
        text += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", code.stamp, code.address, frame.line, code.module,
                            frame.file, frame.function);
    }
  }
  if (text.empty()) return;
  Output output(path_, {"a recording's symbols"});
  output.write(text);
  output.commit();
}

std::vector<Frame> Symbols::look_up(const CodeAddress& code) {
  if (code.stamp == 0 || stamp_of(code.module.c_str()) != code.stamp) return {};
  std::unique_ptr<Module>& module = modules_[code.module];
  if (module == nullptr) module = std::make_unique<Module>(code.module);
  return module->locate(code.address - 1);  // Within the call, not after it.
}

void Symbols::locate(const CodeAddress& code, Site& site) {
  std::lock_guard lock(mutex_);
  auto [entry, is_new] = found_.try_emplace(code);
  if (is_new) entry->second = look_up(code);
  std::vector<Frame> frames = entry->second;
  if (frames.empty()) frames.emplace_back();
  for (Frame& frame : frames) {
    if (frame.line == 0)
      frame.file = fmt::format("{}+{:#x}", code.module.substr(code.module.rfind('/') + 1), code.address);
    frame.function = readable_name(frame.function.empty() ? site.function : frame.function);
  }
  site = {site.call, frames[0].file, frames[0].line, frames[0].function, {frames.begin() + 1, frames.end()}};
}

}  // namespace ti::native
