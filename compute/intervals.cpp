#include "compute/intervals.h"

namespace ti::compute {

// For the last action read, which ends the interval.
void Intervals::keep_call(Ahead& ahead) {
  Action& call = ahead.actions.back();
  ahead.interval.stretch.to = call.site;
  ahead.interval.ends_polling = call.kind == Kind::poll || call.has(flag::timing_dependent);
  if (call.lists == nullptr) return;
  // A fork may have them too.
  if (ahead.lists.use_count() != 1) ahead.lists = std::make_shared<Lists>();
  *ahead.lists = *call.lists;
  call.lists = ahead.lists.get();
}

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
    return keep_call(ahead);
  }
}

std::optional<Intervals> Intervals::fork(Rank rank, Warnings& warnings) const {
  std::unique_ptr<Reader> reader = reader_->fork(rank, warnings);
  if (reader == nullptr) return std::nullopt;
  Intervals other(std::move(reader), rank, rank + 1);
  other.ranks_[0] = ranks_[rank - first_];
  return other;
}

bool Intervals::next(Rank rank, Action& action) {
  Ahead& ahead = ranks_[rank - first_];
  if (ahead.taken < ahead.actions.size()) {
    action = ahead.actions[ahead.taken++];
  } else {
    if (!reader_->next(rank, action)) return false;
    ahead.interval.is_empty =
        ahead.follows_call && is_call(action) && action.site != nullptr && !action.has(flag::continued);
    if (ahead.interval.is_empty) {
      ahead.actions.assign(1, action);
      ahead.taken = 0;
      ahead.interval.sleep = 0;
      keep_call(ahead);
      action = {.kind = Kind::compute, .line = action.line};
    } else if (!is_call(action)) {
      read_to_next_call(rank, ahead, action);
    }
  }
  bool is_poll = action.kind == Kind::poll;
  if (is_call(action)) {
    // A loop that polls at several sites has a record for each.
    int64_t before = ahead.last_was_poll ? ahead.interval.polls : 0;
    ahead.interval.polls = is_poll ? std::max(before, action.send.count) : 0;
    ahead.interval.stretch.from = action.site;
  }
  ahead.last_was_poll = is_poll;
  ahead.follows_call = is_call(action) && !is_poll && action.site != nullptr;
  return true;
}

}  // namespace ti::compute
