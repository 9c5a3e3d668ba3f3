// ticc, ticxx and tifort: run the compiler with the pass, the runtime and the MPI library.

#include <cstdio>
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
    "TICC_CC, TICC_CXX and TICC_FC pick the compiler. tifort counts work only with flang, which it\n"
    "runs for --ti-count-work.\n"
    "All other options go to the compiler:\n\n";

int run(const Words& arguments) {
  if (!toolchain::variable(toolchain::asking_variable).empty()) {
    std::puts(toolchain::asking_variable);
    return 1;
  }
  Request request = parse_arguments(arguments);
  Toolchain tools = find_toolchain(request.counting == Counting::thorough);
  if (request.has_input) fit_flags(tools, request);
  if (!request.query.empty()) {
    std::puts(shell_command(answer_query(tools, request)).c_str());
    return 0;
  }
  if (request.counting == Counting::thorough && !tools.compiler.loads_pass)
    throw std::runtime_error("--ti-count-work needs the pass, which " + tools.compiler.command[0] +
                             " cannot load");
  if (arguments == Words{"--help"}) std::printf(own_help, wrapper_name);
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
