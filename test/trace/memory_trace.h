// A trace that a test builds action by action.
#pragma once

#include <deque>
#include <vector>

#include "trace/trace.h"

namespace ti {

class MemoryTrace : public Trace {
 public:
  explicit MemoryTrace(Rank ranks) : world(ranks), actions(ranks) { details.ranks = ranks; }

  // The action is on the world unless it says otherwise.
  void add(Rank rank, Action action) {
    if (action.comm == nullptr) action.comm = &world;
    actions[rank].push_back(action);
  }
  const Lists* keep(Lists lists) { return &lists_.emplace_back(std::move(lists)); }

  const TraceInfo& info() const override { return details; }
  std::string file_of(Rank rank) const override { return "rank-" + std::to_string(rank); }
  std::unique_ptr<Reader> read(Rank /*first*/, Rank /*end*/, Warnings& /*warnings*/) const override {
    return std::make_unique<MemoryReader>(*this);
  }

  TraceInfo details;
  Communicator world;
  std::vector<std::vector<Action>> actions;

 private:
  class MemoryReader : public Reader {
   public:
    explicit MemoryReader(const MemoryTrace& trace) : trace_(trace), next_(trace.actions.size()) {}
    bool next(Rank rank, Action& action) override {
      if (next_[rank] == trace_.actions[rank].size()) return false;
      action = trace_.actions[rank][next_[rank]++];
      return true;
    }
    double progress() const override { return 0; }

   private:
    const MemoryTrace& trace_;
    std::vector<size_t> next_;
  };

  std::deque<Lists> lists_;
};

}  // namespace ti
