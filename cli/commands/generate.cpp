#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "trace/patterns.h"

namespace ti::cli::generate_command {
namespace {

constexpr int64_t default_steps = 10;
constexpr int64_t most_steps = 1'000'000'000;

int run(const Arguments& arguments) {
  Communicator world(static_cast<Rank>(arguments.integer("--ranks", 1, max_ranks).value()));
  int64_t steps = arguments.integer("--steps", 0, most_steps).value_or(default_steps);
  std::string pattern = arguments.text("PATTERN");
  Output output(arguments.text("--output"), packed_trace_kind);
  write_packed(output, {.ranks = world.size()}, {}, [&](PackWriter& writer) {
    ProgressLine progress("generating");
    for (Rank rank = 0; rank < world.size(); ++rank) {
      if (arguments.has("--regular"))
        generate_regular_rank(pattern, world, rank, steps, writer);
      else
        generate_rank(pattern, world, rank, steps, [&](const Action& action) { writer.add(action); });
      writer.end_rank();
      progress.update(static_cast<double>(rank) / world.size());
    }
  });
  return 0;
}

Command define() {
  return {
      .name = "generate",
      .summary = "Write a standard pattern as a packed trace, at any size",
      .description =
          "Writes a synthetic trace, with about a million flops a step on each rank. halo is a 3-D stencil "
          "with\n"
          "an allreduce, ring a shift, alltoall a transpose, and wavefront a 2-D sweep with blocking calls.",
      .examples = {"ti generate halo --ranks 1048576 --steps 5 -o halo.tip",
                   "ti generate halo --ranks 65536 --steps 1000000 --regular -o long.tip"},
      .options = {{"PATTERN", "PATTERN", "halo, ring, alltoall or wavefront", pattern_names(), true},
                  {"--ranks", "N", "The number of ranks", {}, true},
                  {"--steps", "N", "The number of steps (default 10)"},
                  {"--regular", "",
                   "Give each rank the same compute in every step, so that any length takes the same space"},
                  {"-o,--output", "FILE", "The trace to write", {}, true}},
      .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::generate_command
