// Finds faults in a program's use of MPI, from its trace.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace ti::check {

struct Rule {
  std::string_view name;   // "deadlock"
  std::string_view title;  // A few words.
  std::string_view why;    // One sentence.
  std::string_view fix;
};

const std::vector<Rule>& rules();

// One call that takes part in a finding.
struct Place {
  Rank rank = 0;
  std::string call;
  // The source's if it is known, else the trace's. The line may be 0.
  std::string file;
  uint64_t line = 0;
  std::string text;  // "rank 2 is in MPI_Recv from rank 0, tag 7"; empty if the message says it.
  std::string function;
  std::vector<Frame> callers;

  std::string location() const { return line == 0 ? file : file + ":" + std::to_string(line); }
};

struct Finding {
  const Rule* rule = nullptr;
  bool is_error = true;  // Certain. Otherwise it is a note.
  // These two describe the first time that it was met. The first place is where to look.
  std::string message;
  std::vector<Place> places;
  uint64_t count = 0;  // Times, on all ranks.
  uint64_t ranks = 0;  // That were the first place.
};

// Errors first. Throws InputError for an unreadable trace.
std::vector<Finding> find_faults(const Trace& trace, Warnings& warnings);

}  // namespace ti::check
