#include <fmt/ranges.h>

#include "cli/manuals.h"
#include "cli/parser.h"

namespace ti::cli {
namespace {

// With no reply, the shell completes file names.
std::string reply_for(const Option& option) {
  if (!option.choices.empty()) return fmt::format("words='{}'", fmt::join(option.choices, " "));
  bool is_path =
      option.value == "FILE" || option.value == "DIR" || option.value == "TRACE" || option.value == "OUT";
  return is_path ? "words=" : "compopt +o default 2>/dev/null";
}

std::string command_case(const Command& command) {
  std::string text = fmt::format("    {})\n      case $previous in\n", command.name);
  std::string flags = "--help";
  std::string positional = "words=";
  for (const Option& option : command.options) {
    if (is_positional(option)) {
      if (!option.choices.empty()) positional = reply_for(option);
      continue;
    }
    flags += fmt::format(" {}", fmt::join(names_of(option), " "));
    if (!option.value.empty())
      text += fmt::format("        {}) {} ;;\n", fmt::join(names_of(option), " | "), reply_for(option));
  }
  return text +
         fmt::format(
             "        *) if [[ $current == -* ]]; then words='{}'; else {}; fi ;;\n      esac\n      ;;\n",
             flags, positional);
}

}  // namespace

std::string bash_completion() {
  std::string names;
  std::string cases;
  for (const Command& command : commands()) {
    names += command.name + " ";
    cases += command_case(command);
  }
  return fmt::format(R"(# bash completion for ti
_ti() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  # The shell splits --flag=value into three words.
  if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=${{COMP_WORDS[COMP_CWORD - 2]}}; fi
  ((COMP_CWORD > 1)) && case ${{COMP_WORDS[1]}} in
{}  esac
  ((COMP_CWORD > 1)) || words='{}--help --version'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _ti ti
)",
                     cases, names);
}

}  // namespace ti::cli
