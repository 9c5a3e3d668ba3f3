#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "trace/text/layout.h"
#include "trace/text/requests.h"

namespace ti::text {

// What a reader keeps for one rank. What clean lines touch comes first, in two cache lines.
struct alignas(64) RankState {
  // Requests that the text names only by a negative tag, and to which the reader gives numbers.
  struct Numbered {
    int32_t tag;
    int32_t number;
  };
  // Most traces need none of this.
  struct Rare {
    std::vector<Numbered> numbered;  // Oldest first.
    std::vector<int32_t> free_numbers;
    uint64_t waitany_calls = 0;             // Since the last waitall. Each ended one of the pending requests.
    uint64_t tests = 0;                     // Likewise. Each may have.
    bool lost_requests = false;             // A Startall posted requests that we know nothing of.
    std::optional<KeyCounts> first_posted;  // The line that first posts each key.
  };

  Rare& rare() { return *(rare_state != nullptr ? rare_state : rare_state = std::make_unique<Rare>()); }
  // While a waitall has ended all that was pending and no line has named a request, none reads ahead.
  bool has_only_plain_waitalls() const { return waitall_ends_all && !named_requests; }

  PendingKeys pending;
  const Datatype* default_type = &byte_type;
  const Site* location = nullptr;  // From a `location` line, for the next call.
  std::unique_ptr<Rare> rare_state;
  uint64_t last_line = 0;  // Of an action, or 0.
  // The rank's digits, as the first bytes of a word, if its lines start with them and they fit.
  uint64_t prefix = 0;
  uint8_t prefix_size = 0;
  bool waitall_ends_all = false;
  bool named_requests = false;
  bool initialized = false;
  bool finalized = false;
  bool opened = false;
  bool ended = false;
  RankLines lines;
  uint64_t first_offset = 0;
};

}  // namespace ti::text
