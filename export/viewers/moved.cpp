#include "export/viewers/moved.h"

#include "analysis/stats.h"

namespace ti::viewers {
namespace {

void add_rank(Rank& known, Rank rank) {
  known = known == Moved::nobody || known == rank ? rank : Moved::several;
}

void add_bytes(int64_t& total, int64_t bytes) {
  if (__builtin_add_overflow(total, bytes, &total)) total = INT64_MAX;
}

}  // namespace

void Moved::add(Rank rank, const Action& action) {
  auto add_peer = [&](Rank& known, Rank peer) {
    if (peer >= 0) add_rank(known, action.comm->world_peer(rank, peer));
  };
  switch (action.kind) {
    case Kind::send:
    case Kind::sendrecv:
      add_peer(destination, action.send.peer);
      return add_bytes(sent, bytes_of(action, rank));
    // Whatever else receives learns its source from the message.
    case Kind::recv:
    case Kind::probe:
      if (action.kind == Kind::probe || action.has(flag::nonblocking)) add_peer(source, action.recv.peer);
      return;
    case Kind::collective: {
      CollectiveShare share = share_in_collective(action, rank);
      if (share.has_root) add_peer(destination, action.root);
      add_bytes(sent, share.sent);
      return add_bytes(received, share.received);
    }
    case Kind::epoch: return add_peer(destination, action.send.peer);
    case Kind::rma:
      if (action.send.peer == proc_null) return;
      add_peer(destination, action.send.peer);
      [[fallthrough]];
    case Kind::io: add_bytes(sent, action.send.bytes()); return add_bytes(received, action.recv.bytes());
    default: return;
  }
}

void Moved::add(const Message& message) {
  if (message.traffic != Traffic::point_to_point) return;
  add_rank(source, message.sender.rank);
  add_bytes(received, message.bytes);
}

}  // namespace ti::viewers
