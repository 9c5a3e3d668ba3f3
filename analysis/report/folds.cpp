#include "analysis/report/folds.h"

#include <algorithm>

namespace ti::report {

double Folds::offset_at(double clock) const {
  double offset = 0;
  for (const Fold& fold : all) offset += clock > fold.end ? fold.skipped() : 0;
  return offset;
}

double Folds::times(double begin, double end) const {
  double times = 1;
  for (auto fold = std::ranges::lower_bound(all, begin, {}, &Fold::end);
       fold != all.end() && fold->begin < end; ++fold) {
    double within = std::min(end, fold->end) - std::max(begin, fold->begin);
    times += static_cast<double>(fold->copies) * (end > begin ? within / (end - begin) : 1);
  }
  return times;
}

// As many steps again before a fold went at its pace, so any two copies in a row can be shown.
Stretch Folds::stretch_at(double time) const {
  Stretch stretch;
  for (const Fold& fold : all) {
    double first_copy = stretch.offset + fold.end;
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
