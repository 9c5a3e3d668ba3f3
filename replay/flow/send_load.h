// Without an interface that does it alone, a sender's core feeds the wire after the call has returned: the
// kernel interrupts it for each packet. Computation that overlaps a transfer is slower for that.
#pragma once

#include <algorithm>
#include <vector>

#include "trace/definitions.h"

namespace ti::flow {

class SendLoad {
 public:
  // A message that has the wire for `seconds`, if alone, takes `share` of its sender's core meanwhile.
  void add(Rank rank, double share, double now, double seconds) {
    if (static_cast<size_t>(rank) >= senders_.size()) senders_.resize(rank + 1);
    senders_[rank] = {share, std::max(senders_[rank].busy_until, now) + seconds};
  }

  // What `seconds` of computation become.
  double stretch(Rank rank, double now, double seconds) const {
    if (static_cast<size_t>(rank) >= senders_.size()) return seconds;
    auto [share, busy_until] = senders_[rank];
    return seconds + share * std::clamp(busy_until - now, 0.0, seconds / (1 - share));
  }

 private:
  struct Sender {
    double share = 0;
    double busy_until = 0;
  };

  std::vector<Sender> senders_;
};

}  // namespace ti::flow
