// Flows in their latency phase.
//
// A platform has few distinct latencies, and flows with the same one turn active in the order that they
// began. So each latency gets a plain queue, and only the queues' heads need a heap.
#pragma once

#include <bit>
#include <vector>

#include "replay/flow/sharing.h"

namespace ti::flow {

class DelayLines {
 public:
  double next_end() const { return heap_.earliest(); }

  void push(FlowId flow, double now, double delay) {
    auto index =
        static_cast<uint32_t>(std::bit_cast<uint64_t>(delay) * 0x9e3779b97f4a7c15 >> (64 - line_bits));
    Line& line = lines_[index];
    double end = now + delay;
    // Two latencies may share a line. A flow that would overtake waits in the heap by itself.
    if (!line.flows.empty() && end < line.flows.back().end) return heap_.push(end, flow | lone_flow);
    if (line.flows.empty()) heap_.push(end, index);
    // Field by field: a copy of a whole temporary would stall on its two stores.
    Waiting& waiting = line.flows.emplace_back();
    waiting.end = end;
    waiting.flow = flow;
  }

  // Appends the flows whose delay ends before `horizon`.
  void finish(double horizon, std::vector<FlowId>& finished) {
    while (heap_.earliest() < horizon) {
      uint32_t item = heap_.top().item;
      if ((item & lone_flow) != 0) {
        finished.push_back(item & ~lone_flow);
        heap_.remove(0);
        continue;
      }
      auto& [flows, head] = lines_[item];
      for (; head < flows.size() && flows[head].end < horizon; ++head) finished.push_back(flows[head].flow);
      if (head * 2 >= flows.size()) flows.erase(flows.begin(), flows.begin() + std::exchange(head, 0));
      flows.empty() ? heap_.remove(0) : heap_.change(0, flows[head].end);
    }
  }

 private:
  static constexpr int line_bits = 8;
  static constexpr uint32_t lone_flow = 1U << 31;

  struct Waiting {
    double end;
    FlowId flow;
  };
  struct Line {
    std::vector<Waiting> flows;
    uint32_t head = 0;
  };

  std::vector<Line> lines_ = std::vector<Line>(size_t{1} << line_bits);
  TimeHeap<uint32_t> heap_;
};

}  // namespace ti::flow
