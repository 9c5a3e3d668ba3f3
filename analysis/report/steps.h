// The dependencies of a run. Each step names the one that it had to wait for, so the steps form a tree, and
// the way from any step to the root is the critical path up to that moment.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "analysis/report/explanation.h"
#include "support/file.h"

namespace ti::report {

// Later steps have larger numbers.
using StepId = uint64_t;
inline constexpr StepId no_step = 0;

struct Step {
  enum class Kind : uint8_t { compute_before, work_inside, overhead, message, collective_message };

  static constexpr int work_bits = 17;

  StepId previous : 38;
  uint64_t work : work_bits;  // A PlaceId.
  bool counted : 1;           // It lies in the phase that the user chose, if any.
  Kind kind;
  double seconds;
  Rank rank;
  PlaceId place;
  // Of a message's `seconds`; the rest is bandwidth.
  float latency;
  float contention;

  bool is_message() const { return kind >= Kind::message; }
  // Calls `add(Cost, seconds)` for each of its costs.
  template <class Add>
  void split(Add add) const {
    if (kind == Kind::compute_before) return add(Cost::compute_before, seconds);
    if (kind == Kind::work_inside) return add(Cost::work_inside, seconds);
    double delay = kind == Kind::overhead ? seconds : std::min<double>(latency, seconds);
    add(Cost::latency, delay);
    add(Cost::bandwidth, seconds - delay);
  }
};

// Holds the latest steps in memory, and the others in a temporary file.
class StepLog {
 public:
  explicit StepLog(size_t steps_in_memory = size_t{1} << 20);

  StepId add(const Step& step) {
    if (size_ - spilled_ == capacity_) spill();
    latest_[size_ - spilled_] = step;
    return ++size_;
  }
  Step operator[](StepId id) const;
  uint64_t size() const { return size_; }

 private:
  void spill();

  size_t capacity_;
  std::unique_ptr<Step[]> latest_;
  uint64_t size_ = 0;
  uint64_t spilled_ = 0;
  std::optional<File> file_;
  mutable std::vector<Step> page_;
  mutable uint64_t page_start_ = 0;
};

// The path that ends with step `last` at clock `end`, back to `origin`. `visit` gets each step, its end, and
// how many times it counts. Ranks pass a fold at different times, so only one rank's make the path add up.
CriticalPath follow_critical_path(const StepLog& steps, StepId last, double origin, double end,
                                  const Folds& folds,
                                  const std::function<void(const Step&, double, double)>& visit);

}  // namespace ti::report
