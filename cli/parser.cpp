#include "cli/parser.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "support/nearest.h"

namespace ti::cli {
namespace {

std::vector<std::string> flags_of(const Command& command) {
  std::vector<std::string> flags = {"--help", "-h"};
  for (const Option& option : command.options)
    if (!is_positional(option))
      for (const std::string& name : names_of(option)) flags.push_back(name);
  return flags;
}

// smpirun spells long options with one dash: -np, -platform.
void accept_single_dashes(const Command& command, std::vector<std::string>& words) {
  std::vector<std::string> flags = flags_of(command);
  for (std::string& word : words)
    if (word.starts_with('-') &&
        std::count(flags.begin(), flags.end(), "-" + word.substr(0, word.find('='))) != 0)
      word.insert(0, "-");
}

std::string footer(const Command& command) {
  std::string text;
  if (!command.launcher.empty())
    text += fmt::format("After '--' comes a command line: {}\n\n", command.launcher);
  text += command.examples.size() > 1 ? "Examples:" : "Example:";
  for (const std::string& example : command.examples) text += "\n  " + example;
  return text;
}

CLI::Option* declare(CLI::App& app, const Option& option) {
  if (option.value.empty() && !is_positional(option))
    return app.add_flag(option.names)->description(option.help);
  CLI::Option* declared = app.add_option(option.names)->description(option.help)->expected(1);
  declared->type_name(option.choices.empty() ? option.value
                                             : fmt::format("{}", fmt::join(option.choices, "|")));
  if (is_positional(option) && option.repeatable) declared->expected(1, -1)->allow_extra_args();
  if (is_positional(option)) return declared->type_name("");
  if (option.takes_several) declared->expected(1, -1)->allow_extra_args();
  return declared->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void refuse_leftovers(const Command& command, const std::vector<std::string>& leftovers) {
  for (const std::string& word : leftovers) {
    if (!word.starts_with('-')) continue;
    std::string flag = word.substr(0, word.find('='));
    throw InputError(fmt::format("unknown option '{}'{}", flag, did_you_mean(flag, flags_of(command))));
  }
  if (!leftovers.empty())
    throw InputError(fmt::format("unexpected argument '{}'; see 'ti {} --help'", leftovers[0], command.name));
}

void check_values(const Option& option, const std::vector<std::string>& values) {
  if (option.choices.empty()) return;
  for (const std::string& value : values)
    if (std::count(option.choices.begin(), option.choices.end(), value) == 0)
      throw InputError(fmt::format("{}: '{}' is not one of {}{}", names_of(option).back(), value,
                                   fmt::join(option.choices, ", "), did_you_mean(value, option.choices)));
}

}  // namespace

std::vector<std::string> names_of(const Option& option) { return CLI::detail::split(option.names, ','); }

std::optional<Arguments> parse(const Command& command, std::vector<std::string> words) {
  Arguments arguments;
  if (auto dashes = std::find(words.begin(), words.end(), "--");
      dashes != words.end() && !command.launcher.empty()) {
    arguments.launcher.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  accept_single_dashes(command, words);

  CLI::App app(command.description + "\n", "ti " + command.name);
  app.allow_extras()->footer(footer(command));
  app.get_formatter()->column_width(34);
  std::vector<CLI::Option*> declared;
  for (const Option& option : command.options) declared.push_back(declare(app, option));
  try {
    std::reverse(words.begin(), words.end());
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what());
  }
  std::vector<std::string> leftovers = app.remaining();
  std::erase(leftovers, "--");
  refuse_leftovers(command, leftovers);

  for (size_t i = 0; i < declared.size(); ++i) {
    const Option& option = command.options[i];
    std::string name = names_of(option).back();
    if (declared[i]->count() == 0) {
      if (option.required)
        throw InputError(fmt::format("{} is missing; see 'ti {} --help'", name, command.name));
      continue;
    }
    check_values(option, declared[i]->results());
    arguments.values[name] = declared[i]->results();
  }
  return arguments;
}

}  // namespace ti::cli
