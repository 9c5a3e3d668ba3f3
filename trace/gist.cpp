#include "trace/gist.h"

#include "trace/loops.h"

namespace ti {

Gist gist_of(const Action& action, bool hashes) {
  if (action.kind == Kind::compute) return {true, {action.amount, action.work, action.uncounted}};
  return {.other = {action.kind, action.flags, action.site, hashes ? exact_hash(action) : 0, action.polls,
                    action.seconds}};
}

uint64_t Batch::actions() const {
  uint64_t count = 0;
  for (size_t i = 0; i < size_; ++i) count += gists_[i].actions();
  return count;
}

}  // namespace ti
