// Finds a program's steps among a rank's calls.
#pragma once

#include <optional>
#include <span>

#include "trace/loops.h"

namespace ti::scale {

struct MainLoop {
  Loop loop;
  int64_t turns = 0;          // With a last one that is nearly whole.
  int64_t steps_in_turn = 1;  // More if the program reduces or prints only now and then.
};

struct CallSummaries {
  std::vector<uint64_t> hashes;
  std::vector<double> compute;  // Before each.
  std::vector<bool> is_message;
};

std::optional<MainLoop> find_main_loop(const CallSummaries& calls);

}  // namespace ti::scale
