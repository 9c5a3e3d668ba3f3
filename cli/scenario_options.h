// The options that describe a machine and how to replay on it, for every subcommand that replays.
#pragma once

#include <vector>

#include "cli/command.h"
#include "replay/scenario.h"

namespace ti::cli {

std::vector<Option> scenario_options();
// Throws InputError.
ScenarioOptions read_scenario_options(const Arguments& arguments);
int read_threads(const Arguments& arguments, int fallback);

}  // namespace ti::cli
