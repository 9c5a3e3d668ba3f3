#include "analysis/report/steps.h"

#include <algorithm>
#include <utility>

namespace ti::report {
namespace {

constexpr size_t page_steps = 16;
constexpr size_t most_stays = 10000;

void add_step(PathCosts& costs, const Step& step, double times, int64_t messages) {
  step.split([&](Cost cost, double seconds) {
    (cost == Cost::latency     ? costs.latency
     : cost == Cost::bandwidth ? costs.bandwidth
                               : costs.compute) += times * seconds;
  });
  if (step.kind == Step::Kind::overhead) costs.overhead += times * step.seconds;
  costs.contention = std::min(costs.contention + times * step.contention, costs.bandwidth);
  costs.messages += messages;
}

// A stay lasts through skipped steps only if it covers those that stand for them.
void unfold_stays(CriticalPath& path, const Folds& folds) {
  for (Stay& stay : path.stays) {
    double offset = folds.offset_at(stay.end);
    double covered = 0;
    for (const Fold& fold : folds.all)
      covered += stay.begin <= fold.begin && fold.end < stay.end ? fold.skipped() : 0;
    stay = {stay.rank, stay.begin + offset - covered, stay.end + offset};
  }
  path.has_all_stays &= folds.all.empty();
}

void keep_longest_stays(CriticalPath& path) {
  if (path.stays.size() <= most_stays) return;
  std::ranges::nth_element(path.stays, path.stays.begin() + most_stays, {},
                           [](const Stay& stay) { return stay.begin - stay.end; });
  path.stays.resize(most_stays);
  path.has_all_stays = false;
}

}  // namespace

StepLog::StepLog(size_t steps_in_memory)
    : capacity_(steps_in_memory), latest_(std::make_unique_for_overwrite<Step[]>(capacity_)) {}

void StepLog::spill() {
  if (!file_) file_.emplace(File::temporary());
  file_->write({reinterpret_cast<const char*>(latest_.get()), capacity_ * sizeof(Step)});
  spilled_ = size_;
}

Step StepLog::operator[](StepId id) const {
  uint64_t index = id - 1;
  if (index >= spilled_) return latest_[index - spilled_];
  if (index - page_start_ >= page_.size()) {
    page_start_ = index - index % page_steps;
    page_.resize(std::min<uint64_t>(page_steps, spilled_ - page_start_));
    file_->read_at(page_start_ * sizeof(Step), reinterpret_cast<char*>(page_.data()),
                   page_.size() * sizeof(Step));
  }
  return page_[index - page_start_];
}

CriticalPath follow_critical_path(const StepLog& steps, StepId last, double origin, double end,
                                  const Folds& folds,
                                  const std::function<void(const Step&, double, double)>& visit) {
  CriticalPath path;
  std::vector<PathCosts> by_place;
  std::vector<WorkShares> work;
  std::optional<Stay> stay;
  double time = end;
  double messages_left = 0;  // One may lie only partly in a fold.
  for (StepId id = last; id != no_step && time > origin;) {
    Step step = steps[id];
    id = step.previous;
    if (origin > 0) step.seconds = std::min(step.seconds, time - origin);
    double times = folds.times(time - step.seconds, time);
    if (step.counted) {
      int64_t whole = step.is_message() ? std::llround(messages_left += times) : 0;
      messages_left -= static_cast<double>(whole);
      add_step(path.costs, step, times, whole);
      add_step(grown(by_place, step.place), step, times, whole);
      if (step.kind <= Step::Kind::work_inside) grown(work, step.place).add(step.work, times * step.seconds);
    }
    visit(step, time, times);

    if (stay && stay->rank != step.rank) path.stays.push_back(*std::exchange(stay, std::nullopt));
    if (!stay) stay = {step.rank, time, time};
    time -= step.seconds;
    if (!step.is_message()) stay->begin = time;
    if (path.stays.size() >= 2 * most_stays) keep_longest_stays(path);
  }
  if (stay) path.stays.push_back(*stay);
  keep_longest_stays(path);
  unfold_stays(path, folds);
  std::ranges::sort(path.stays, {}, [](const auto& each) { return std::pair(each.begin, each.end); });

  for (PlaceId place = 0; place < by_place.size(); ++place)
    if (by_place[place].total() > 0)
      path.lines.push_back({place, by_place[place], grown(work, place).most()});
  std::ranges::sort(path.lines, {},
                    [](const auto& line) { return std::pair(-line.costs.total(), line.place); });
  return path;
}

}  // namespace ti::report
