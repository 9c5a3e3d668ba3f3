// What one call moves, and with whom.
#pragma once

#include "replay/observer.h"

namespace ti::viewers {

struct Moved {
  static constexpr Rank nobody = -1;
  static constexpr Rank several = -2;

  // World ranks. A collective's root and a one-sided call's target are destinations.
  Rank destination = nobody;
  Rank source = nobody;
  int64_t sent = 0;
  int64_t received = 0;

  // Each of the call's actions.
  void add(Rank rank, const Action& action);
  // Each message that it completes.
  void add(const Message& message);

  // Negative if there is none, or no single one.
  Rank peer() const { return destination != nobody ? destination : source; }
};

}  // namespace ti::viewers
