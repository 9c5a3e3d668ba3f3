// Two levels at once, after Luo and others, "HAN: a Hierarchical AutotuNed Collective Communication
// Framework". The data goes in segments, and while one crosses the network in a nonblocking collective, the
// nodes work on others. The leaders are the ranks with the root's place.
#include "replay/collectives/algorithms.h"
#include "replay/collectives/levels.h"

namespace ti::collectives {
namespace {

// One level's work on each segment, so many rounds after the first stage has had it.
struct Stage {
  Collective kind;
  bool across_nodes;
  Rank lag;
};

// What is left to do once a phase has only its last message to go need not hold up the next phase.
void leave_running(std::vector<Step>& steps) {
  while (!steps.empty() && steps.back().op == Step::Op::wait_all) steps.pop_back();
  if (steps.empty()) return;
  if (steps.back().op == Step::Op::send) steps.back().op = Step::Op::isend;
  if (steps.back().op == Step::Op::recv) steps.back().op = Step::Op::irecv;
}

void run_stages(const Call& call, std::initializer_list<Stage> stages, Schedule& schedule) {
  constexpr int64_t segment_bytes = 64 << 10;
  constexpr int64_t most_segments = 1 << 16;
  const Levels& levels = *call.levels;
  int64_t each = std::max({segment_bytes / call.element_size, (call.count - 1) / most_segments + 1});
  auto segments = static_cast<Rank>((call.count - 1) / each + 1);
  Rank root_place = levels.place_of(call.root);
  schedule.rounds(0, segments + std::ranges::max(stages, {}, &Stage::lag).lag, [&](Rank round) {
    for (const Stage& stage : stages) {
      Rank segment = round - stage.lag;
      if (segment < 0 || segment >= segments ||
          (stage.across_nodes && levels.place_of(call.rank) != root_place))
        continue;
      Call phase = call.phase(stage.kind, stage.across_nodes ? levels.node_of(call.root) : root_place,
                              std::min(each, call.count - segment * each));
      // A broadcast has nothing to overlap its first segment with.
      phase.nonblocking = stage.across_nodes && (call.kind != Collective::bcast || segment > 0);
      Schedule part(true);  // Rounds do not nest.
      stage.across_nodes ? plan_across_nodes(phase, part) : plan_within_node(phase, part);
      if (phase.nonblocking) leave_running(part.steps());
      schedule.steps().insert(schedule.steps().end(), part.steps().begin(), part.steps().end());
    }
    schedule.wait_all();
  });
}

}  // namespace

void bcast_segmented(const Call& call, Schedule& schedule) {
  run_stages(call, {{Collective::bcast, true, 0}, {Collective::bcast, false, 1}}, schedule);
}

void reduce_segmented(const Call& call, Schedule& schedule) {
  run_stages(call, {{Collective::reduce, true, 1}, {Collective::reduce, false, 0}}, schedule);
}

void allreduce_segmented(const Call& call, Schedule& schedule) {
  using enum Collective;
  run_stages(call.phase(call.kind, 0, call.count),
             {{bcast, true, 2}, {reduce, true, 1}, {reduce, false, 0}, {bcast, false, 3}}, schedule);
}

}  // namespace ti::collectives
