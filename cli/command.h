// A subcommand's one definition, from which come its parser, help, man page and completion.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/error.h"

namespace ti::cli {

struct Option {
  // "--platform" or "-o,--output"; a name with no dash, such as "TRACE", is a positional argument.
  std::string names;
  // "FILE", "DIR", "N" and so on; empty for a switch. FILE, DIR and TRACE complete as paths.
  std::string value;
  std::string help;
  std::vector<std::string> choices;
  bool required = false;
  bool repeatable = false;
  bool takes_several = false;  // Of the words that follow it.
};

// What the user gave, under each option's last name.
class Arguments {
 public:
  bool has(const std::string& name) const { return values.contains(name); }
  std::vector<std::string> all(const std::string& name) const;
  std::string text(const std::string& name, const std::string& fallback = {}) const;
  // Errors name the option.
  std::optional<double> parsed(const std::string& name, double (*parse)(std::string_view)) const;
  std::optional<double> positive(const std::string& name, double (*parse)(std::string_view)) const;
  std::optional<int64_t> integer(const std::string& name, int64_t least, int64_t most) const;

  std::map<std::string, std::vector<std::string>> values;
  std::vector<std::string> launcher;  // What follows "--".
};

struct Command {
  std::string name;
  std::string summary;      // One line.
  std::string description;  // A paragraph or two.
  std::vector<std::string> examples;
  std::vector<Option> options;
  // What the command line after "--" is, such as "mpirun -n 4 ./app"; empty if there is none.
  std::string launcher;
  // Returns the exit status. InputError gives 2, and ProgramFault 1.
  std::function<int(const Arguments&)> run;
};

// Each subcommand's file holds one of these at namespace scope.
struct Registration {
  explicit Registration(Command (*define)());
};

// Sorted by name.
const std::vector<Command>& commands();

std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second);

}  // namespace ti::cli
