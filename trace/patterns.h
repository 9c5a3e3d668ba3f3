// The standard benchmark patterns, action for action those of bench/gen_ti.py.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "trace/action.h"
#include "trace/packed/pack_writer.h"

namespace ti {

const std::vector<std::string>& pattern_names();

// Gives `emit` the actions of one rank. Compute is in flops, about a million a step.
void generate_rank(const std::string& pattern, const Communicator& world, Rank rank, int64_t steps,
                   const std::function<void(const Action&)>& emit);
// The same, but that the rank computes in every step as long as in its first. Its time does not follow
// `steps`.
void generate_regular_rank(const std::string& pattern, const Communicator& world, Rank rank, int64_t steps,
                           PackWriter& writer);

}  // namespace ti
