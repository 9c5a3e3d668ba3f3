// A site as a person reads it.
#pragma once

#include <string>
#include <vector>

#include "trace/definitions.h"

namespace ti {

// An MPI call in the source, by way of certain callers. With the call "compute", a loop or function that does
// work.
struct NamedSite {
  std::string call;
  std::string file;
  uint32_t line = 0;
  std::string function;
  std::vector<Frame> callers;
  // These count frames from the call's own, which is 0.
  size_t lead = 0;           // The line that a person would change.
  std::vector<size_t> from;  // Those beyond it that tell the site from others.

  Frame frame(size_t index) const { return index == 0 ? Frame{file, line, function} : callers[index - 1]; }
  // Of the lead: "solver.c:88", without the folders; empty if unknown.
  std::string location() const;
  // "via comm.c:9, from main.c:20"; often empty.
  std::string context() const;
  // "MPI_Recv at solver.c:88 (via comm.c:9)"
  std::string describe() const;
  // The same for a sentence, where "in forward_comm" reads better than "at liblammps.so+0x2b0bf4".
  std::string brief() const;
  // Shorter still: "solver.c:88", or "MPI_Recv in forward_comm".
  std::string as_landmark() const;
  // Of compute: "in force, at force.c:173"
  std::string as_work() const;
};

// In leads.cpp. Sets each one's `lead` and `from`, which depend on the others.
void choose_leads(std::vector<NamedSite>& sites);

}  // namespace ti
