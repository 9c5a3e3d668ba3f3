// Man pages and shell completion, from the same definitions as --help.
#pragma once

#include <string>

#include "cli/command.h"

namespace ti::cli {

// Of ti itself, and of one subcommand.
std::string man_page();
std::string man_page(const Command& command);

std::string bash_completion();

}  // namespace ti::cli
