#include "wrappers/command_line.h"

#include <cstring>
#include <stdexcept>

#include "toolchain/install.h"
#include "wrappers/mpi_module.h"

namespace ti::wrappers {
namespace {

using toolchain::values_of;

// These come before the user's flags, so that the user's own -Rpass wins.
Words pass_flags(const Toolchain& tools, const Request& request) {
  std::string plugin = tools.library_folder + "/TiccPass.so";
  // Asking for remarks makes the compiler keep lines, with no debug section in its output.
  Words flags = {"-fpass-plugin=" + plugin, "-Rpass=ticc-none"};
  // Options are parsed before pass plugins load, so it must also load earlier.
  if (tools.compiler.driver == Driver::flang) {
    if (!request.pass_options.empty()) flags += {"-Xflang", "-load", "-Xflang", plugin};
    for (const std::string& option : request.pass_options) flags += {"-mllvm", option};
    return flags;
  }
  Words options = request.pass_options;
  if (!request.may_use_lines) {
    // This gives lines too, and the variables' types for the warnings. The pass removes it all.
    flags.back() = "-Xclang=-debug-info-kind=constructor";
    // LLVM 16 does not track them unasked, and has no such value.
    if (built_with("llvm") != "16") flags.emplace_back("-Xclang=-fexperimental-assignment-tracking=disabled");
    options.emplace_back("-ticc-drop-lines");
  }
  if (!options.empty()) flags.push_back("-fplugin=" + plugin);
  for (const std::string& option : options) flags += {"-Xclang", "-mllvm", "-Xclang", option};
  return flags;
}

// First and always, or calls from precompiled libraries would go straight to MPI.
Words shim_flags(const Toolchain& tools) {
  return {"-L" + tools.library_folder, "-Wl,-rpath," + tools.library_folder,
          "-Wl,--push-state,--no-as-needed", "-lticc-link", "-Wl,--pop-state"};
}

// Clang would warn about flags that a step does not use, as when it assembles.
Words quietly(const Toolchain& tools, const Words& flags) {
  if (tools.compiler.driver != Driver::clang || !tools.compiler.loads_pass) return flags;
  Words words = {"--start-no-unused-arguments"};
  words += flags;
  return words += {"--end-no-unused-arguments"};
}

// With no pass, sites come from the table of lines, which a call that became a jump would miss.
Words line_flags(const Toolchain& tools, const Request& request) {
  if (tools.compiler.driver == Driver::other) return {};
  Words flags = values_of(request.flags, "-g").empty() ? Words{"-g1"} : Words{};
  if (tools.compiler.driver != Driver::flang) flags.emplace_back("-fno-optimize-sibling-calls");
  return flags;
}

// --ti-count-work may have made flang compile the objects, and yet be absent from the step that links them.
Words flang_runtime(const Toolchain& tools) {
  if (!is_fortran() || tools.compiler.driver != Driver::gcc) return {};
  Words archives;
  for (const char* name : {"/libFortranRuntime.a", "/libFortranDecimal.a"})
    if (std::string path = built_with("llvm-libraries") + name; std::filesystem::exists(path))
      archives.push_back(path);
  return archives;
}

std::string for_shell(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\"'\\$`*?;&|<>()[]{}#~!") == std::string::npos) return word;
  std::string quoted = "\"";
  for (char c : word) {
    if (std::strchr("\"\\$`", c) != nullptr) quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

}  // namespace

std::string shell_command(const Words& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + for_shell(word);
  return line;
}

Words command_line(const Toolchain& tools, const Request& request) {
  Words words = tools.compiler.command;
  // As with --version or -v: a library would make the compiler link.
  if (!request.has_input) return words += request.passed;

  words +=
      quietly(tools, tools.compiler.loads_pass ? pass_flags(tools, request) : line_flags(tools, request));
  if (tools.compiler.driver == Driver::flang) words.push_back("-I" + flang_module_folder(tools));
  if (request.links) words += shim_flags(tools);
  words += request.passed;
  Words search = tools.mpi_command.compile_flags;
  if (request.uses_openmp) search += openmp_search_flags(tools, request.links);
  // ccache sets this for the compiler that it runs.
  if (!request.links && !is_fortran() && std::getenv("CCACHE_DISABLE") != nullptr)
    search += {"-include", install_prefix() / "share/ticc/uncached.h"};
  words += quietly(tools, search);
  if (request.links) words += tools.mpi_command.link_flags + flang_runtime(tools);
  return words;
}

// Build systems hand the partial answers to a compiler of their own, so those lack the pass.
Words answer_query(const Toolchain& tools, Request request) {
  const std::string& query = request.query;
  // Build systems move such flags away from the libraries, so this one cannot be taken back after ours.
  Words link = {"-L" + tools.library_folder, "-Wl,-rpath," + tools.library_folder, "-Wl,--no-as-needed",
                "-lticc-link"};
  link += tools.mpi_command.link_flags;
  if (query == "all" || query == "compile-command") {
    request.has_input = true;
    request.links &= query == "all";
    return command_line(tools, request);
  }
  if (query == "command") return tools.compiler.command;
  if (query == "compile") return tools.mpi_command.compile_flags;
  if (query == "link") return link;
  if (query == "incdirs") return values_of(tools.mpi_command.compile_flags, "-I");
  if (query == "libdirs") return values_of(link, "-L");
  if (query == "libs") return values_of(link, "-l");
  if (query == "version") return {wrapper_name, TICC_VERSION, "for", tools.mpi.family};
  throw std::runtime_error("unknown option '--showme:" + query +
                           "'; the choices are command, compile, link, incdirs, libdirs, libs and version");
}

}  // namespace ti::wrappers
