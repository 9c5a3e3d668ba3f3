#include "cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

namespace ti::cli {

ProgressLine::ProgressLine(std::string verb)
    : verb_(std::move(verb)), on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressLine::~ProgressLine() {
  if (shown_) std::fputs("\r\033[K", stderr);
}

void ProgressLine::update(double share_done) {
  Clock::time_point now = Clock::now();
  if (!on_terminal_ || now < next_update_) return;
  next_update_ = now + std::chrono::milliseconds(200);
  shown_ = true;
  fmt::print(stderr, "\r\033[K{}: {:.0f}%", verb_, 100 * share_done);
  double elapsed = std::chrono::duration<double>(now - start_).count();
  // Inside one long call the share stands still, and says nothing of what is left.
  if (share_done == std::exchange(latest_share_, share_done))
    fmt::print(stderr, ", {:.0f} s so far", elapsed);
  else if (share_done > 0.02 && share_done < 1)
    fmt::print(stderr, ", {:.0f} s left", elapsed * (1 / share_done - 1));
}

}  // namespace ti::cli
