#include "analysis/report/folds.h"

#include <algorithm>

namespace ti::report {
namespace {

// In the copy of the fold that comes `offset` later than the clock shows it.
Stretch stretch_in_copy(const Fold& fold, double offset, double time) {
  Stretch inner = fold.inner.stretch_at(time - offset);
  return {offset + inner.offset, offset + std::max(inner.begin, fold.begin),
          offset + std::min(inner.end, fold.begin + fold.length())};
}

}  // namespace

double Folds::offset_at(double clock) const {
  double offset = 0;
  for (const Fold& fold : all) offset += clock > fold.end ? fold.skipped() : fold.inner.offset_at(clock);
  return offset;
}

double Folds::times(double begin, double end) const {
  double times = 1;
  for (auto fold = std::ranges::lower_bound(all, begin, {}, &Fold::end);
       fold != all.end() && fold->begin < end; ++fold) {
    auto [from, to] = std::pair(std::max(begin, fold->begin), std::min(end, fold->end));
    double more = static_cast<double>(1 + fold->copies) * fold->inner.times(from, to) - 1;
    times += more * (end > begin ? (to - from) / (end - begin) : 1);
  }
  return times;
}

// As many steps again before a fold went at its pace, so any two copies in a row can be shown.
Stretch Folds::stretch_at(double time) const {
  Stretch stretch;
  for (const Fold& fold : all) {
    double first_copy = stretch.offset + fold.end;
    if (!fold.inner.all.empty()) {
      double begin = stretch.offset + fold.begin;
      double end = first_copy + fold.skipped();
      if (time <= begin) return {stretch.offset, stretch.begin, begin};
      if (time < end)
        return stretch_in_copy(
            fold, stretch.offset + std::floor((time - begin) / fold.length()) * fold.length(), time);
      stretch = {stretch.offset + fold.skipped(), end};
      continue;
    }
    if (time <= first_copy) return {stretch.offset, stretch.begin, first_copy};
    double last_two = first_copy + fold.skipped() - 2 * fold.length();
    if (time <= last_two) {
      double ahead = std::ceil((time - first_copy) / fold.length()) * fold.length();
      return {stretch.offset + ahead, std::max(first_copy, first_copy + ahead - 2 * fold.length()),
              first_copy + ahead};
    }
    stretch = {stretch.offset + fold.skipped(), std::max(first_copy, last_two)};
  }
  return stretch;
}

}  // namespace ti::report
