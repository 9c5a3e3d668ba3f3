#include "trace/trace.h"

namespace ti {

bool Reader::skim(Rank rank, Batch& batch) {
  batch.clear();
  for (Action action; !batch.is_full() && next(rank, action);) batch.add(action);
  return !batch.gists().empty();
}

void Reader::skip(Rank rank, uint64_t actions) {
  if (actions >= Batch::most_actions)
    for (Batch batch(false); actions >= Batch::most_actions && skim(rank, batch);) actions -= batch.actions();
  Action dropped;
  while (actions > 0 && next(rank, dropped)) --actions;
}

std::string Trace::where(Rank rank, const Site* site, uint64_t line) const {
  if (site != nullptr && !site->file.empty()) return site->location();
  return line == 0 ? file_of(rank) : file_of(rank) + ":" + std::to_string(line);
}

}  // namespace ti
