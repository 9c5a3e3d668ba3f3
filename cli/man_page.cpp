#include <fmt/ranges.h>

#include "cli/manuals.h"
#include "cli/parser.h"

namespace ti::cli {
namespace {

std::string roff(std::string_view text) {
  std::string escaped;
  for (char c : text) {
    bool starts_line = escaped.empty() || escaped.back() == '\n';
    if (starts_line && c == ' ') continue;
    if (starts_line && c == '.') escaped += "\\&";
    switch (c) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '\n': escaped += starts_line ? ".PP\n" : "\n"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string heading(const std::string& name, const std::string& summary) {
  std::string title;
  for (char c : name) title += static_cast<char>(std::toupper(c));
  return fmt::format(".TH {} 1 \"\" \"ticc {}\" \"ticc manual\"\n.SH NAME\n{} \\- {}\n", title, TICC_VERSION,
                     roff(name), roff(summary));
}

std::string examples(const std::vector<std::string>& lines) {
  std::string page = ".SH EXAMPLES\n.nf\n";
  for (const std::string& line : lines) page += roff(line) + "\n";
  return page + ".fi\n";
}

constexpr char exit_status[] =
    ".SH EXIT STATUS\n.TP\n0\nDone.\n.TP\n1\nThe traced program is at fault, as in a deadlock, or a gate "
    "failed.\n"
    ".TP\n2\nBad usage or unreadable input.\n";

}  // namespace

std::string man_page() {
  std::string page = heading("ti", "predict how long an MPI program takes on another machine, and why");
  page += ".SH SYNOPSIS\n.B ti\n.I COMMAND\n.RI [ OPTIONS ]\n.SH COMMANDS\n";
  for (const Command& command : commands())
    page += fmt::format(".TP\n.BR ti\\-{} (1)\n{}.\n", command.name, roff(command.summary));
  page += ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nIf set, a terminal gets no colour.\n";
  return page + exit_status +
         examples({"ticc -O2 app.c -o app", "mpirun -n 4 ./app",
                   "ti replay ti-trace --bandwidth 10Gbps --latency 5us"});
}

std::string man_page(const Command& command) {
  std::string page = heading("ti-" + command.name, command.summary);
  page += fmt::format(".SH SYNOPSIS\n.B ti {}\n.RI [ OPTIONS ]\n", command.name);
  for (const Option& option : command.options)
    if (is_positional(option)) page += fmt::format(".I {}\n", roff(option.names));
  if (!command.launcher.empty()) page += fmt::format(".B \\-\\-\n.I {}\n", roff(command.launcher));
  page += fmt::format(".SH DESCRIPTION\n{}\n.SH OPTIONS\n", roff(command.description));
  for (const Option& option : command.options) {
    std::string value =
        option.choices.empty() ? option.value : fmt::format("{}", fmt::join(option.choices, "|"));
    page += fmt::format(".TP\n\\fB{}\\fR", roff(fmt::format("{}", fmt::join(names_of(option), ", "))));
    if (!is_positional(option) && !value.empty()) page += fmt::format(" \\fI{}\\fR", roff(value));
    page += fmt::format("\n{}\n", roff(option.help));
  }
  return page + exit_status + examples(command.examples) + ".SH SEE ALSO\n.BR ti (1)\n";
}

}  // namespace ti::cli
