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
    if (flow >= waiting_.size()) waiting_.resize(flow + 1);
    uint32_t index = std::bit_cast<uint64_t>(delay) * 0x9e3779b97f4a7c15 >> (64 - line_bits);
    Waiting* const all = waiting_.data();
    FlowId& last = last_of_line_[index];
    all[flow] = {now + delay, absent, index};
    // Two latencies may share a line. A flow that would overtake starts a new queue.
    if (last != absent && all[last].end <= all[flow].end)
      all[last].next = flow;
    else
      heap_.push(all[flow].end, flow);
    last = flow;
  }

  FlowId pop() {
    FlowId flow = heap_.top().item;
    const Waiting& waiting = waiting_[flow];
    if (waiting.next != absent) {
      heap_.replace_top(waiting_[waiting.next].end, waiting.next);
    } else {
      heap_.remove(0);
      if (last_of_line_[waiting.line] == flow) last_of_line_[waiting.line] = absent;
    }
    return flow;
  }

 private:
  static constexpr int line_bits = 8;

  struct Waiting {
    double end;
    FlowId next;
    uint32_t line;
  };

  std::vector<Waiting> waiting_;
  std::vector<FlowId> last_of_line_ = std::vector<FlowId>(size_t{1} << line_bits, absent);
  TimeHeap<FlowId> heap_;
};

}  // namespace ti::flow
