// Whether Reader::skim gives what Reader::next does.
#pragma once

#include "trace/trace.h"

namespace ti {

inline bool is_gist_of_next(const Gist& gist, Reader& reader, Rank rank) {
  Action action;
  if (gist.computes && (!reader.next(rank, action) || action.kind != Kind::compute ||
                        gist_of(action, true).compute != gist.compute))
    return false;
  if (!gist.has_other()) return true;
  if (!reader.next(rank, action)) return false;
  Gist::Other other = gist_of(action, true).other;
  // An estimate changes a sleep.
  if (other.kind == Kind::sleep) other.hash = gist.other.hash;
  return other == gist.other;
}

// After each batch, both readers also take `singly` actions one by one.
inline bool skims_as_it_reads(const Trace& trace, uint64_t singly = 0) {
  Warnings warnings;
  std::unique_ptr<Reader> skimmed = trace.read_all(warnings);
  std::unique_ptr<Reader> read = trace.read_all(warnings);
  Batch batch(true);
  for (Rank rank = 0; rank < trace.info().ranks; ++rank) {
    while (skimmed->skim(rank, batch)) {
      for (const Gist& gist : batch.gists())
        if (!is_gist_of_next(gist, *read, rank)) return false;
      skimmed->skip(rank, singly);
      read->skip(rank, singly);
    }
    if (Action action; read->next(rank, action)) return false;
  }
  return true;
}

}  // namespace ti
