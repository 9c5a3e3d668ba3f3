// Short ways to write the programs of a MemoryTrace.
#pragma once

#include <array>
#include <random>

#include "replay/replay.h"
#include "test/trace/memory_trace.h"

namespace ti::programs {

// The built-in cluster's hosts do 1 Gflop/s.
inline Action compute(double seconds) { return {.kind = Kind::compute, .amount = seconds * 1e9}; }
inline Action send(Rank peer, int64_t bytes, int32_t tag = 0) {
  return {.kind = Kind::send, .send = {peer, tag, bytes}};
}
inline Action recv(Rank peer, int64_t bytes, int32_t tag = 0) {
  return {.kind = Kind::recv, .recv = {peer, tag, bytes}};
}
inline Action wait(int32_t request) { return {.kind = Kind::wait, .request = request}; }
inline Action collective(Collective kind, int64_t bytes, Rank root = 0) {
  return {.kind = Kind::collective,
          .collective = kind,
          .root = root,
          .send = {.count = bytes},
          .recv = {.count = bytes}};
}
inline Action immediate(Action action, int32_t request) {
  action.flags |= flag::nonblocking;
  action.request = request;
  return action;
}
inline Action epoch(Epoch kind, Rank target = proc_null, const Lists* group = nullptr) {
  return {.kind = Kind::epoch, .epoch = kind, .send = {target}, .lists = group};
}

inline void program(MemoryTrace& trace, Rank rank, const std::vector<Action>& actions) {
  for (const Action& action : actions) trace.add(rank, action);
}

inline Prediction predict(const Trace& trace, const ScenarioOptions& options,
                          const ReplayControl& control = {}) {
  Warnings warnings;
  return replay(trace, make_scenario(options, trace, warnings), warnings, control);
}

// Rounds of traffic, each of which ends before a rank begins the next.
inline void add_random_round(MemoryTrace& trace, std::mt19937& random, int32_t tag) {
  Rank ranks = trace.info().ranks;
  auto size = [&] { return int64_t{1} << random() % 19; };
  for (Rank rank = 0; rank < ranks; ++rank)
    trace.add(rank, compute(static_cast<double>(random() % 4) * 1e-5));
  if (random() % 3 == 0) {
    Action call = collective(
        std::array{Collective::bcast, Collective::allreduce, Collective::alltoall}[random() % 3], size());
    bool overlapped = random() % 2 == 0;
    for (Rank rank = 0; rank < ranks; ++rank)
      program(trace, rank,
              overlapped ? std::vector{immediate(call, 0), compute(1e-5), wait(0)} : std::vector{call});
    return;
  }
  bool wildcards = random() % 2 == 0;
  for (Rank left = 2 * ranks; left > 0; --left) {
    auto from = static_cast<Rank>(random() % ranks);
    auto to = static_cast<Rank>(random() % ranks);
    trace.add(from, immediate(send(to, size(), tag), no_request));
    trace.add(to, immediate(recv(wildcards ? any_source : from, 1 << 20, tag), no_request));
    if (random() % 8 == 0) trace.add(to, {.kind = Kind::test_key, .flags = flag::newest});
  }
  for (Rank rank = 0; rank < ranks; ++rank) trace.add(rank, {.kind = Kind::wait_all});
}

}  // namespace ti::programs
