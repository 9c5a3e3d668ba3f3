#include "trace/trace.h"

namespace ti {

void Reader::skip(Rank rank, uint64_t actions) {
  Action dropped;
  while (actions > 0 && next(rank, dropped)) --actions;
}

std::string Trace::where(Rank rank, const Site* site, uint64_t line) const {
  if (site != nullptr && !site->file.empty()) return site->location();
  return line == 0 ? file_of(rank) : file_of(rank) + ":" + std::to_string(line);
}

}  // namespace ti
