// ticc, ticxx and tifort: run the compiler with the pass, the runtime and the MPI library.

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <stdexcept>

#include "wrappers/command_line.h"

namespace ti::wrappers {
namespace {

constexpr char own_help[] =
    "Usage: %s [OPTIONS] FILE...\n\n"
    "Compiles and links an MPI program so that running it records a trace for 'ti replay'.\n\n"
    "  --ti-count-work   also count the work between MPI calls, for 'ti replay --compute work'\n"
    "  -Wno-ti-NAME      turn off one of the warnings about MPI calls\n"
    "  -show, --showme   print the command instead of running it\n"
    "  --showme:PART     print command, compile, link, incdirs, libdirs, libs or version\n\n"
    "TICC_MPI=openmpi|mpich picks the MPI library; TICC_CC, TICC_CXX and TICC_FC pick the compiler.\n"
    "All other options go to the compiler:\n\n";

std::string for_shell(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\"'\\$`*?;&|<>()[]{}#~!") == std::string::npos) return word;
  std::string quoted = "\"";
  for (char c : word) {
    if (std::strchr("\"\\$`", c) != nullptr) quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

void print(const Words& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + for_shell(word);
  std::puts(line.c_str());
}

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
  Toolchain tools = find_toolchain(!request.f08_source.empty());
  if (!request.query.empty()) {
    print(answer_query(tools, request));
    return 0;
  }
  if (request.counts_work && tools.driver == Driver::other)
    throw std::runtime_error("--ti-count-work needs the pass, which " + tools.compiler[0] + " cannot load");
  if (!request.f08_source.empty() && std::getenv("TICC_FC") == nullptr)
    std::fprintf(stderr,
                 "tifort: note: %s uses mpi_f08, which only gfortran can read, so gfortran compiles it; set "
                 "TICC_FC=gfortran for the whole build, and add -g for the lines of calls\n",
                 request.f08_source.c_str());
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
