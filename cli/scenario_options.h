// The options that describe a machine and how to replay on it, for every subcommand that replays.
#pragma once

#include <vector>

#include "cli/command.h"
#include "replay/scenario.h"

namespace ti::cli {

std::vector<Option> scenario_options();
// Throws InputError.
ScenarioOptions read_scenario_options(const Arguments& arguments);

// The trace at `path`, with the compute that the options ask for.
std::unique_ptr<Trace> open_to_replay(const Arguments& arguments, const std::string& path);

// "5%" is 0.05.
double parse_percent(std::string_view text);
int read_threads(const Arguments& arguments, int fallback);

}  // namespace ti::cli
