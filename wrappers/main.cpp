// ticc, ticxx and tifort: run the compiler with the pass, the runtime and the MPI library.

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "wrappers/command_line.h"
#include "wrappers/foreign_flags.h"

namespace ti::wrappers {
namespace {

constexpr char own_help[] =
    "Usage: %s [OPTIONS] FILE...\n\n"
    "Compiles and links an MPI program so that running it records a trace for 'ti replay'.\n\n"
    "  --ti-no-count-work  do not count the work between MPI calls, and only time it\n"
    "  --ti-count-work     also time the briefest calls to other code, for 'ti replay --compute work'\n"
    "  -Wno-ti-NAME        turn off one of the warnings about MPI calls\n"
    "  -show, --showme     print the command instead of running it\n"
    "  --showme:PART       print command, compile, link, incdirs, libdirs, libs or version\n\n"
    "The MPI library is that of the mpicc on the PATH, unless TICC_MPI names openmpi, mpich or another "
    "mpicc.\n"
    "TICC_CC, TICC_CXX and TICC_FC pick the compiler. mpi_f08 needs TICC_FC=gfortran.\n"
    "All other options go to the compiler:\n\n";

bool is_fortran_source(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  return !path.starts_with('-') && (extension.starts_with(".f") || extension.starts_with(".F"));
}

// Fortran compilers cannot read each other's modules, and mpi_f08 is the library's own compiler's. So only a
// command that builds a whole program can change to that one by itself.
int compile_with_flang(const Toolchain& tools, const Request& request, const Words& arguments) {
  toolchain::Answer answer = toolchain::ask(command_line(tools, request), toolchain::Errors::kept);
  bool needs_own = !answer.succeeded && answer.text.find("module 'mpi_f08'") != std::string::npos;
  const char* own = tools.mpi_command.compiler[0].c_str();
  if (needs_own && request.links &&
      std::ranges::none_of(request.passed, [](auto& path) { return path.ends_with(".o"); }) &&
      request.counting != Counting::thorough) {
    std::fprintf(stderr,
                 "tifort: note: flang cannot read mpi_f08, so %s compiles it, and no work is counted\n", own);
    toolchain::execute(command_line(find_toolchain(false), parse_arguments(arguments)));
  }
  if (needs_own)
    throw std::runtime_error(std::string("flang cannot read mpi_f08; build the whole project with TICC_FC=") +
                             own);
  std::fputs(answer.text.c_str(), stderr);
  return answer.succeeded ? 0 : 1;
}

int run(const Words& arguments) {
  if (!toolchain::variable(toolchain::asking_variable).empty()) {
    std::puts(toolchain::asking_variable);
    return 1;
  }
  Request request = parse_arguments(arguments);
  Toolchain tools = find_toolchain(true);
  keep_to_own_mpi(tools, request);
  if (request.has_input) fit_flags(tools, request);
  if (!request.query.empty()) {
    std::puts(shell_command(answer_query(tools, request)).c_str());
    return 0;
  }
  if (request.counting == Counting::thorough && !tools.compiler.loads_pass)
    throw std::runtime_error("--ti-count-work needs the pass, which " + tools.compiler.command[0] +
                             " cannot load");
  if (arguments == Words{"--help"}) std::printf(own_help, wrapper_name);
  auto prints_result = [](const std::string& word) { return word == "-E" || word == "-" || word == "-v"; };
  if (tools.compiler.driver == Driver::flang && toolchain::variable("TICC_FC").empty() &&
      std::ranges::any_of(request.passed, is_fortran_source) &&
      std::ranges::none_of(arguments, prints_result))
    return compile_with_flang(tools, request, arguments);
  toolchain::execute(command_line(tools, request));
}

}  // namespace
}  // namespace ti::wrappers

int main(int argc, char** argv) {
  try {
    return ti::wrappers::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: error: %s\n", ti::wrappers::wrapper_name, error.what());
    return 1;
  }
}
