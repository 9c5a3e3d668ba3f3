#include <filesystem>
#include <list>

#include "cli/command.h"
#include "cli/manuals.h"
#include "support/output.h"

namespace ti::cli::manual_command {
namespace {

constexpr OutputKind page_kind{"a man page of ti", ".TH TI", "\"ticc manual\""};
constexpr OutputKind completion_kind{"ti's completion", "# bash completion for ti\n"};

int run(const Arguments& arguments) {
  std::filesystem::path share = arguments.text("--output");
  std::list<Output> outputs;
  auto write = [&](const std::filesystem::path& path, const OutputKind& kind, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    outputs.emplace_back(path, kind).write(text);
  };
  write(share / "man/man1/ti.1", page_kind, man_page());
  for (const Command& command : commands())
    write(share / "man/man1" / ("ti-" + command.name + ".1"), page_kind, man_page(command));
  write(share / "bash-completion/completions/ti", completion_kind, bash_completion());
  for (Output& output : outputs) output.commit();
  return 0;
}

Command define() {
  return {.name = "manual",
          .summary = "Write the man pages and the bash completion",
          .description = "Writes man/ and bash-completion/ into a share folder. An install already has them.",
          .examples = {"ti manual -o ~/.local/share"},
          .options = {{"-o,--output", "DIR", "The share folder", {}, true}},
          .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::manual_command
