#include "wrappers/toolchain.h"

#include "toolchain/install.h"

namespace ti::wrappers {
namespace {

namespace fs = std::filesystem;

using toolchain::split_words;
using toolchain::variable;

struct Language {
  std::string_view wrapper;
  Words mpi_wrappers;    // None for mpicc itself.
  const char* variable;  // Names another compiler.
  const char* llvm_compiler;
};

const Language& language() {
  static const Language languages[] = {{"ticc", {}, "TICC_CC", "clang"},
                                       {"ticxx", {"mpicxx", "mpic++"}, "TICC_CXX", "clang++"},
                                       {"tifort", {"mpifort", "mpif90"}, "TICC_FC", "flang"}};
  const Language* found = languages;
  while (found->wrapper != wrapper_name) ++found;
  return *found;
}

// In another version of LLVM, or a vendor's own build, the pass would crash or miss symbols.
bool takes_pass(const Compiler& compiler, const std::string& version_text) {
  std::string llvm = built_with("llvm");
  if (llvm.empty() || version_text.find(" version " + llvm + ".") == std::string::npos) return false;
  std::string plugin = install_prefix() / "lib/TiccPass.so";
  return ask(compiler.command + Words{"-fpass-plugin=" + plugin, "-S", "-o", "-", "-x",
                                      compiler.driver == Driver::flang ? "f95" : "c", "/dev/null"})
      .succeeded;
}

}  // namespace

bool is_fortran() { return language().wrapper == "tifort"; }

Compiler identify(const Words& command) {
  std::string text = ask(command + Words{"--version"}).text;
  auto says = [&](const char* part) { return text.find(part) != std::string::npos; };
  Compiler compiler{command};
  if (says("Free Software Foundation")) compiler.driver = Driver::gcc;
  if (says("clang version") && !is_fortran()) compiler.driver = Driver::clang;
  if (says("flang version") || says("flang-new version")) compiler.driver = Driver::flang;
  compiler.loads_pass =
      (compiler.driver == Driver::clang || compiler.driver == Driver::flang) && takes_pass(compiler, text);
  return compiler;
}

Toolchain find_toolchain(bool prefers_llvm) {
  Toolchain tools{.mpi = toolchain::find_mpi_library(), .library_folder = install_prefix() / "lib"};
  tools.mpi_command =
      language().mpi_wrappers.empty() ? tools.mpi.c : tools.mpi.ask_sibling(language().mpi_wrappers);
  Words named = split_words(variable(language().variable));
  std::string ours = built_with(language().llvm_compiler);
  if (named.empty() && prefers_llvm && fs::exists(ours))
    tools.compiler = {{ours}, is_fortran() ? Driver::flang : Driver::clang, true};
  else
    tools.compiler = identify(named.empty() ? tools.mpi_command.compiler : named);
  // The library's Fortran folders hold gfortran's modules, and its C folders hold mpif.h.
  if (tools.compiler.driver == Driver::flang) tools.mpi_command.compile_flags = tools.mpi.c.compile_flags;
  return tools;
}

Words openmp_search_flags(const Toolchain& tools, bool linking) {
  std::string folder = tools.library_folder + "/ticc/openmp";
  if (!tools.is_llvm() || !fs::exists(folder + "/libomp.so")) return {};
  Words flags = {is_fortran() ? "-I" : "-idirafter", folder};
  if (linking) flags.insert(flags.end(), {"-L" + folder, "-Wl,-rpath," + folder});
  return flags;
}

}  // namespace ti::wrappers
