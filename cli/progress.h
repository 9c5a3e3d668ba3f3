#pragma once

#include <chrono>
#include <string>

namespace ti::cli {

// A line on standard error, once a job has taken a second, if that is a terminal. It is erased at the end.
class ProgressLine {
 public:
  explicit ProgressLine(std::string verb);
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void update(double share_done);

 private:
  using Clock = std::chrono::steady_clock;

  std::string verb_;
  bool on_terminal_;
  bool shown_ = false;
  double latest_share_ = -1;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_update_ = start_ + std::chrono::seconds(1);
};

}  // namespace ti::cli
