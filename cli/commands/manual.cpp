#include <filesystem>

#include "cli/command.h"
#include "cli/manuals.h"
#include "support/file.h"

namespace ti::cli::manual_command {
namespace {

void write(const std::filesystem::path& path, const std::string& text) {
  std::filesystem::create_directories(path.parent_path());
  File::create(path).write_at(0, text);
}

int run(const Arguments& arguments) {
  std::filesystem::path share = arguments.text("--output");
  write(share / "man/man1/ti.1", man_page());
  for (const Command& command : commands())
    write(share / "man/man1" / ("ti-" + command.name + ".1"), man_page(command));
  write(share / "bash-completion/completions/ti", bash_completion());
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
