#include "compute/intervals.h"

namespace ti::compute {

void Intervals::read_to_next_call(Rank rank, Ahead& ahead, const Action& first) {
  // A recording has at most a few in a row. Text may have any number.
  constexpr size_t most = 8;
  Interval& interval = ahead.interval;
  interval.stretch.to = nullptr;
  interval.ends_polling = false;
  interval.sleep = first.kind == Kind::sleep ? first.amount : 0;
  ahead.actions.clear();
  ahead.taken = 0;
  while (ahead.actions.size() < most) {
    Action& action = ahead.actions.emplace_back();
    if (!reader_->next(rank, action)) return ahead.actions.pop_back();
    if (action.kind == Kind::sleep) interval.sleep += action.amount;
    if (!is_call(action)) continue;
    interval.stretch.to = action.site;
    interval.ends_polling = action.kind == Kind::poll || action.has(flag::timing_dependent);
    if (action.lists == nullptr) return;
    if (ahead.lists == nullptr) ahead.lists = std::make_unique<Lists>();
    *ahead.lists = *action.lists;
    action.lists = ahead.lists.get();
    return;
  }
}

bool Intervals::next(Rank rank, Action& action) {
  Ahead& ahead = ranks_[rank - first_];
  if (ahead.taken < ahead.actions.size()) {
    action = ahead.actions[ahead.taken++];
  } else {
    if (!reader_->next(rank, action)) return false;
    if (!is_call(action)) read_to_next_call(rank, ahead, action);
  }
  bool is_poll = action.kind == Kind::poll;
  if (is_call(action)) {
    // A loop that polls at several sites has a record for each.
    int64_t before = ahead.last_was_poll ? ahead.interval.polls : 0;
    ahead.interval.polls = is_poll ? std::max(before, action.send.count) : 0;
    ahead.interval.stretch.from = action.site;
  }
  ahead.last_was_poll = is_poll;
  return true;
}

}  // namespace ti::compute
