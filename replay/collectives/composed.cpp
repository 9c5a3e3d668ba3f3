#include "replay/collectives/algorithms.h"

namespace ti::collectives {
namespace {

void run_phase(const Call& phase, Schedule& schedule) {
  plan(phase, schedule);
  schedule.wait_all();
}

// A phase on the library's own bookkeeping, which is a few ints.
Call on_ints(Call call, Collective kind, int64_t count) {
  call.element_size = 4;
  return call.phase(kind, 0, count);
}

}  // namespace

void allreduce_reduce_bcast(const Call& call, Schedule& schedule) {
  run_phase(call.phase(Collective::reduce, 0, call.count), schedule);
  run_phase(call.phase(Collective::bcast, 0, call.count), schedule);
}

void allgather_gather_bcast(const Call& call, Schedule& schedule) {
  Call collect = call;
  collect.kind = call.kind == Collective::allgather ? Collective::gather : Collective::gatherv;
  collect.root = 0;
  run_phase(collect, schedule);
  // The blocks travel as one element, which no algorithm can split.
  Call spread = call;
  spread.element_size = call.recv.bytes(0, call.size);
  run_phase(spread.phase(Collective::bcast, 0, 1), schedule);
}

void reduce_scatter_reduce_scatterv(const Call& call, Schedule& schedule) {
  run_phase(call.phase(Collective::reduce, 0, call.count), schedule);
  Collective kind = call.kind == Collective::reduce_scatter ? Collective::scatterv : Collective::scatter;
  Call spread = call.phase(kind, 0, call.recv.bytes(call.rank));
  spread.element_size = 1;
  spread.send = call.recv;
  run_phase(spread, schedule);
}

// Rank 0 collects every colour and key, and tells each rank its group.
void split_through_root(const Call& call, Schedule& schedule) {
  run_phase(on_ints(call, Collective::gather, 2), schedule);
  run_phase(on_ints(call, Collective::scatter, 2), schedule);
}

void split_by_allgather(const Call& call, Schedule& schedule) {
  run_phase(on_ints(call, Collective::allgather, 2), schedule);
  run_phase(on_ints(call, Collective::duplicate, 0), schedule);
}

void agree_on_context(const Call& call, Schedule& schedule) {
  run_phase(on_ints(call, Collective::allreduce, 1), schedule);
}

}  // namespace ti::collectives
