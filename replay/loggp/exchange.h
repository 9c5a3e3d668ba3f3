// How the parts of a split replay talk to each other.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "replay/engine/post.h"
#include "support/process_group.h"

namespace ti::loggp {

// A send on its way to its receiver's part, or the answer that completes it.
struct Packet {
  engine::Post* original;  // An address in the sender's part.
  const Site* site;
  uint64_t context;
  int64_t bytes;
  double ready;  // These four as in Post.
  double arrival;
  double latency;
  double wire;
  Rank source;
  Rank destination;
  int32_t tag;
  uint32_t line;
  uint16_t traits;  // An answer lacks trait::is_send.
  int8_t type;
};

// One part's end.
class Exchange {
 public:
  virtual ~Exchange() = default;
  // Empties `packets`. Packets between two parts keep their order.
  virtual void send(int part, std::vector<Packet>& packets) = 0;
  // Fills the empty `packets`; false if nothing has come.
  virtual bool receive(std::vector<Packet>& packets) = 0;
  // A hint that some part has nothing to do.
  virtual bool someone_idles() const = 0;
  // Blocks until packets have come, and returns nothing; or until every part is idle and no packet is on its
  // way, and returns the least `vote` of all parts.
  virtual std::optional<double> idle(double vote) = 0;
};

// One for each thread.
std::vector<std::unique_ptr<Exchange>> thread_exchanges(int parts);
std::unique_ptr<Exchange> process_exchange(ProcessGroup& group);

}  // namespace ti::loggp
