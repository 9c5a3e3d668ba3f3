#pragma once

#include <functional>
#include <memory>
#include <string>

#include "support/output.h"
#include "trace/trace.h"

namespace ti {

extern const OutputKind packed_trace_kind;

// Writes a packed trace, one rank after the other.
class PackWriter {
 public:
  PackWriter(const std::string& path, const TraceInfo& info);
  ~PackWriter();

  // What the action points to must last until finish().
  void add(const Action& action);
  // The actions that `add_turn` adds happen `turns` times. Loops in what add() is given are found anyway.
  void add_turns(uint64_t turns, const std::function<void()>& add_turn);
  void end_rank();
  // All of a rank, without going through the turns of the loops that the trace knows.
  void copy_rank(const Trace& trace, Reader& reader, Rank rank);
  // Readers of the file will repeat `warnings`. Returns its size.
  uint64_t finish(const Warnings& warnings);

  uint64_t actions() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ti
