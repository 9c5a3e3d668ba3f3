// Prints docs/mpi-coverage.md from the call table.

#include <cstdio>
#include <string>
#include <vector>

#include "calls/calls.h"

namespace ti::calls {
namespace {

using Names = std::vector<std::string>;

constexpr const char* meaning_texts[] = {
#define TI_MEANING(name, text) text,
#include "calls/meanings.def"
#undef TI_MEANING
};

const Names local_calls = {
#define TI_LOCAL(name) Names::value_type("MPI_" #name),
#include "calls/local.def"
};

Names calls_that_mean(Meaning meaning) {
  Names names;
  for (const CallInfo& call : recorded_calls)
    if (call.meaning == meaning) names.emplace_back(call.name);
  return names;
}

std::string as_code(const Names& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "`" : " `") + name + "`";
  return text;
}

void print_coverage() {
  Names unmodelled = calls_that_mean(Meaning::unmodelled);
  std::printf(
      "# MPI coverage\n\n"
      "Every function in the `mpi.h` of Open MPI 5.0 and of MPICH 5.0 is on this page: %zu are modelled, %zu "
      "are local\nand %zu are unmodelled. The page comes from the table in `calls/`, with "
      "`build/calls/print_coverage`.\n\n## Modelled\n\n| recorded as | functions |\n|---|---|\n",
      recorded_call_count - unmodelled.size(), local_calls.size(), unmodelled.size());
  for (int meaning = 0; meaning < static_cast<int>(Meaning::unmodelled); ++meaning)
    std::printf("| %s | %s |\n", meaning_texts[meaning],
                as_code(calls_that_mean(static_cast<Meaning>(meaning))).c_str());
  std::printf(
      "\n## Unmodelled\n\nThese reach processes outside `MPI_COMM_WORLD`. Each, and each call on a "
      "communicator that it made, is counted\nand named in a warning with its site. Spawned processes are "
      "not recorded.\n\n%s\n",
      as_code(unmodelled).c_str());
  std::printf(
      "\n## Local\n\nThese neither communicate nor wait. They are left alone, and their time belongs to the "
      "code around them.\n\n%s\n",
      as_code(local_calls).c_str());
}

}  // namespace
}  // namespace ti::calls

int main() { ti::calls::print_coverage(); }
