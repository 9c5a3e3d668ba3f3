#include "replay/engine/part.h"

namespace ti::engine {
namespace {

semantics::Library library_for(const Job& job) {
  semantics::Library library = library_of(job.scenario);
  library.rounds = job.cuts.rounds;
  library.has_like_routes = !job.scenario.platform->uniform_route().empty();
  library.merged = job.cuts.merged;
  return library;
}

}  // namespace

Part::Part(const Job& job, Rank first, Rank end)
    : job(job),
      settings(job.scenario.settings),
      recorded(job.trace.info().compute_unit == ComputeUnit::nanoseconds),
      worth_prefetching(end - first > 1024),
      reporter(job.control.observer != nullptr ? std::make_unique<Reporter>(*job.control.observer, end)
                                               : nullptr),
      repeats(job.cuts, first, end, job.trace.info().ranks, job.control.observer),
      feed(job, first, end, reporter.get(), repeats),
      lanes(first, end, reporter.get()),
      posts(reporter.get()),
      compute_rule(job.trace.info(), job.scenario),
      lowering(job.trace.info(), first, end, library_for(job), &job.io_times),
      protocols(job.scenario) {
  for (RankState& rank : lanes.ranks()) {
    if (settings.init_seconds > 0)
      rank.program.instructions = {{.op = Op::sleep, .seconds = settings.sleep(settings.init_seconds)},
                                   {Op::mark_init}};
    posts.runnable.push_back(&rank);
  }
}

}  // namespace ti::engine
