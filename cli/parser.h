#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"

namespace ti::cli {

// Parses the words after the subcommand's name. Prints the help and returns nothing if that was asked for.
std::optional<Arguments> parse(const Command& command, std::vector<std::string> words);

inline bool is_positional(const Option& option) { return !option.names.starts_with('-'); }

// "-o,--output" as {"-o", "--output"}.
std::vector<std::string> names_of(const Option& option);

}  // namespace ti::cli
