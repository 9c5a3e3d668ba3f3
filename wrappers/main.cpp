// ticc, ticxx and tifort: run the compiler with the pass, the runtime and the MPI library.

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <stdexcept>

#include "wrappers/command_line.h"
#include "wrappers/mpi_f08.h"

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
    "TICC_MPI=openmpi|mpich picks the MPI library; TICC_CC, TICC_CXX and TICC_FC pick the compiler.\n"
    "All other options go to the compiler:\n\n";

[[noreturn]] void execute(Words words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::fflush(stdout);
  execvp(arguments[0], arguments.data());
  throw std::runtime_error("cannot run " + words[0] + ": " + std::strerror(errno));
}

int run(const Words& arguments) {
  Request request = parse_arguments(arguments);
  bool chooses_compiler = is_fortran() && std::getenv("TICC_FC") == nullptr;
  std::string f08_source = chooses_compiler ? source_with_mpi_f08(request) : "";
  Toolchain tools = find_toolchain(!f08_source.empty());
  if (!request.query.empty()) {
    std::puts(shell_command(answer_query(tools, request)).c_str());
    return 0;
  }
  if (request.counting == Counting::thorough && tools.driver == Driver::other)
    throw std::runtime_error("--ti-count-work needs the pass, which " + tools.compiler[0] + " cannot load");
  if (!f08_source.empty())
    std::fprintf(stderr,
                 "tifort: note: %s uses mpi_f08, which only gfortran can read, so gfortran compiles it; set "
                 "TICC_FC=gfortran for the whole build, and add -g for the lines of calls\n",
                 f08_source.c_str());
  if (arguments == Words{"--help"}) std::printf(own_help, wrapper_name);
  execute(command_line(tools, request));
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
