#include "replay/node/recorded_nodes.h"

#include <fmt/core.h>

#include <numeric>
#include <unordered_map>

#include "replay/config/placement.h"
#include "support/error.h"
#include "support/text.h"

namespace ti::node {
namespace {

// Less than this is a query: a count of the nodes, or a name that is passed round.
constexpr double real_share = 0.1;
constexpr double least_weight_of_a_rank = 64 << 10;
constexpr double weight_of_a_call = 1024;

double weight_of(const Action& action) {
  bool moves_data = action.kind == Kind::send || action.kind == Kind::sendrecv || action.kind == Kind::rma ||
                    action.kind == Kind::collective;
  if (!moves_data) return 0;
  double weight = weight_of_a_call + static_cast<double>(std::max(action.send.bytes(), action.recv.bytes()));
  if (action.lists == nullptr) return weight;
  const std::vector<int64_t>& counts = action.lists->send_counts;
  return weight +
         std::accumulate(counts.begin(), counts.end(), 0.0) * static_cast<double>(action.send.type->size);
}

class Audit {
 public:
  Audit(const Trace& trace, const Scenario& scenario)
      : trace_(trace), host_of_rank_(*scenario.host_of_rank), ranks_on_(ranks_on_each_host(host_of_rank_)) {
    const TraceInfo& info = trace.info();
    recorded_size_ = info.ranks_per_node > 0 ? info.ranks_per_node : info.recorded_on.ranks;
  }

  void see(Rank rank, const Action& action) {
    if (makes_node_group(action)) {
      auto [group, is_new] = groups_.try_emplace(action.comm);
      if (is_new && is_contradicted(*action.comm))
        group->second = trace_.where(rank, action.site, action.line);
      if (!group->second.empty() && action.object == Object::window)
        refuse(group->second, "this window is memory that the ranks of a node share", *action.comm);
    }
    double weight = weight_of(action);
    total_ += weight;
    auto group = groups_.find(action.comm);
    if (group == groups_.end() || group->second.empty()) return;
    contradicted_ += weight;
    if (example_ == nullptr) example_ = action.comm;
  }

  void conclude() const {
    if (contradicted_ <= real_share * total_ || contradicted_ <= least_weight_of_a_rank * trace_.info().ranks)
      return;
    refuse(groups_.at(example_),
           fmt::format("{:.0f}% of the traffic is on communicators of the ranks that share a node",
                       100 * contradicted_ / total_),
           *example_);
  }

 private:
  // A smaller group than the recording's node may be a socket's, which no placement contradicts by being
  // larger.
  bool is_contradicted(const Communicator& comm) const {
    HostId host = host_of_rank_[comm.member(0)];
    for (Rank position = 1; position < comm.size(); ++position)
      if (host_of_rank_[comm.member(position)] != host) return true;
    return comm.size() == recorded_size_ && ranks_on_[host] > recorded_size_;
  }

  [[noreturn]] void refuse(const std::string& where, const std::string& cause,
                           const Communicator& comm) const {
    int32_t replayed = std::ranges::max(ranks_on_);
    Rank recorded = std::max(recorded_size_, comm.size());
    throw InputError(
        fmt::format("{}: {}, and the recording's node had {} that this replay places otherwise. Record again "
                    "with TI_RANKS_PER_NODE={} "
                    "(or 'ti record --ranks-per-node {}'), or replay with --ranks-per-node {} and "
                    "consecutive ranks on each node",
                    where, cause, counted(recorded, "rank"), replayed, replayed, recorded));
  }

  const Trace& trace_;
  const std::vector<HostId>& host_of_rank_;
  std::vector<int32_t> ranks_on_;
  int32_t recorded_size_ = 0;
  std::unordered_map<const Communicator*, std::string>
      groups_;  // Where each was made, if it is contradicted.
  const Communicator* example_ = nullptr;
  double total_ = 0;
  double contradicted_ = 0;
};

}  // namespace

bool makes_node_group(const Action& action) {
  if (action.kind != Kind::create || action.comm == nullptr) return false;
  std::string_view call = call_name(action);
  return call == "MPI_Comm_split_type" || call.starts_with("MPI_Win_allocate_shared");
}

void refuse_contradicted_nodes(const Trace& trace, const Scenario& scenario) {
  Audit audit(trace, scenario);
  Warnings ignored;  // The replay has met them.
  std::unique_ptr<Reader> reader = trace.read_all(ignored);
  Action action;
  for (Rank rank = 0; rank < trace.info().ranks; ++rank)
    while (reader->next(rank, action)) audit.see(rank, action);
  audit.conclude();
}

}  // namespace ti::node
