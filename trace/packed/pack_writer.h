#pragma once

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
  void end_rank();
  // Readers of the file will repeat `warnings`. Returns its size.
  uint64_t finish(const Warnings& warnings);

  uint64_t actions() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ti
