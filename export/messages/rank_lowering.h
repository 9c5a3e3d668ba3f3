#pragma once

#include <deque>
#include <map>
#include <string>

#include "export/formats.h"
#include "export/messages/ledger.h"
#include "export/messages/sink.h"
#include "trace/text/requests.h"

namespace ti::messages {

struct Pass {
  const ExportJob& job;
  const Target& target;
  Ledger& ledger;
  Sink& sink;
  bool is_first;  // It fills the ledger, and its output is thrown away.
};

// One rank's actions, as messages.
class RankLowering {
 public:
  RankLowering(const Pass& pass, Rank rank);
  void lower(const Action& action);
  // Waits for what the program itself never does.
  void finish();

 private:
  struct Window {
    uint64_t fences = 0;
    std::map<Rank, Handles> issued;  // By target.
    Handles served;                  // For other ranks' calls, since the last fence.
    std::vector<Rank> origins;       // Of an MPI_Win_post.
    std::vector<Rank> targets;       // Of an MPI_Win_start.
  };
  struct Keyed {
    uint64_t order;
    Handles handles;
  };

  void lower_compute(const Action& action);
  void lower_message(const Action& action);
  void lower_sendrecv(const Action& action);
  void lower_wait(const Action& action);
  void lower_test(const Action& action);
  std::optional<Message> user_message(const Action& action, bool is_send);
  Message message(bool is_send, const Channel& channel, Side side);
  Message unmatched_message(bool is_send, const Channel& channel, Side side);
  void keep(const Action& action, Handles handles);
  void take_numbered(int32_t request, Handles& handles);
  void take_keyed(const RequestKey& key, bool newest, Handles& handles);
  RequestKey key_meant_by(const Action& action) const;

  // In group_lowering.cpp.
  void lower_collective(const Action& action);
  bool passes_whole(const Action& action);
  void follow_schedule(const Action& action);
  void lower_barrier(const Communicator& comm);
  void lower_io(const Action& action);
  void lower_rma(const Action& action);
  void lower_epoch(const Action& action);
  void serve_visits(uint64_t window);
  void flush(Window& window, Rank target);
  void notify(const std::vector<Rank>& peers, const Channel& channel, bool is_send);

  double flops_of(double amount) const;
  Rank world_peer(const Action& action, Rank peer) const {
    return peer < 0 ? peer : action.comm->world_peer(rank_, peer);
  }
  void warn(const Action& action, const std::string& message) const;

  Pass pass_;
  Sink& sink_;
  Rank rank_;
  std::map<int32_t, Handles> numbered_;
  std::map<RequestKey, std::deque<Keyed>, text::KeyOrder> keyed_;
  uint64_t keyed_so_far_ = 0;
  Handles loose_;  // Nothing in the trace waits for them.
  std::map<std::pair<uint64_t, Collective>, uint32_t> nonblocking_calls_;
  std::map<uint64_t, Window> windows_;
  bool unserved_ = true;
  Schedule schedule_;
};

inline void append(Handles& handles, const Handles& more) {
  handles.insert(handles.end(), more.begin(), more.end());
}

}  // namespace ti::messages
