#include <fmt/core.h>

#include <cerrno>
#include <cstring>

#include "cli/command.h"
#include "cli/parser.h"
#include "cli/terminal.h"
#include "support/memory.h"
#include "support/nearest.h"

namespace ti::cli {
namespace {

constexpr int program_at_fault = 1;
constexpr int bad_input = 2;

void print_overview(std::FILE* stream) {
  fmt::print(stream, "Predict how long an MPI program takes on another machine, and why.\n\n");
  fmt::print(stream, "Usage: ti COMMAND [OPTIONS]\n\nCommands:\n");
  for (const Command& command : commands())
    fmt::print(stream, "  {}{}\n", styled(stream, Style::bold, fmt::format("{:12}", command.name)),
               command.summary);
  fmt::print(stream,
             "\nExample:\n  ticc -O2 app.c -o app\n  mpirun -n 4 ./app\n"
             "  ti replay ti-trace --bandwidth 10Gbps --latency 5us\n\n"
             "'ti COMMAND --help' describes a command, and 'ti --version' gives the version.\n");
}

int dispatch(std::vector<std::string> words) {
  if (words.empty()) {
    print_overview(stderr);
    return bad_input;
  }
  if (words[0] == "help" && words.size() > 1) words = {words[1], "--help"};
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_overview(stdout);
    return 0;
  }
  if (words[0] == "--version") {
    fmt::print("ti {}\n", TICC_VERSION);
    return 0;
  }
  std::vector<std::string> names = {"--help", "--version"};
  for (const Command& command : commands()) {
    names.push_back(command.name);
    if (command.name != words[0]) continue;
    std::optional<Arguments> arguments = parse(command, {words.begin() + 1, words.end()});
    return arguments ? command.run(*arguments) : 0;
  }
  throw InputError(fmt::format("unknown command '{}'{}", words[0], did_you_mean(words[0], names)));
}

}  // namespace
}  // namespace ti::cli

int main(int argc, char** argv) {
  using namespace ti::cli;
  ti::use_huge_pages();
  try {
    int status = dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw ti::InputError(fmt::format("cannot write the output: {}", std::strerror(errno)));
    return status;
  } catch (const ti::ProgramFault& fault) {
    print_error(fault.what());
    return program_at_fault;
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
    return bad_input;
  } catch (const std::exception& error) {
    print_error(error.what());
    return bad_input;
  }
}
