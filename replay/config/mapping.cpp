// The ranks are the vertices of a graph, and what two send each other is the weight of their edge. Scotch
// cuts it in two again and again, so parts with close numbers are close in the graph too. Collectives count
// only where the program says who gets what: the messages of the others depend on the placement themselves.
#include "replay/config/mapping.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <mutex>
#include <numeric>

#include "platform/builtin.h"
#include "replay/config/placement.h"
#include "semantics/lowering.h"
#include "support/error.h"

// It needs <cstdio> first.
#include <scotch.h>

namespace ti {
namespace {

// A message costs about as much as this many more bytes.
constexpr double bytes_of_a_message = 4096;

// Each rank's neighbours, in rows.
struct TrafficGraph {
  std::vector<SCOTCH_Num> firsts{0};
  std::vector<SCOTCH_Num> neighbours;
  std::vector<SCOTCH_Num> weights;
};

using Row = tsl::robin_map<Rank, double>;

template <class Add>
void for_each_destination(Rank rank, const Action& action, Add add) {
  auto to = [&](Rank peer, int64_t bytes) {
    if (peer >= 0) add(semantics::world_peer(rank, action, peer), bytes);
  };
  if (action.kind == Kind::send || action.kind == Kind::sendrecv) to(action.send.peer, action.send.bytes());
  if (action.kind == Kind::rma) to(action.send.peer, action.send.bytes() + action.recv.bytes());
  if (action.kind != Kind::collective || action.lists == nullptr) return;
  const Lists& lists = *action.lists;
  bool to_neighbours = action.collective == Collective::neighbor;
  if (!to_neighbours && !lists_send_counts(action.collective, false)) return;
  for (size_t i = 0; i < lists.send_counts.size(); ++i)
    if (lists.send_counts[i] > 0)
      to(to_neighbours ? lists.destinations[i] : static_cast<Rank>(i),
         lists.send_counts[i] * action.send.type->size);
}

TrafficGraph read_traffic(const Trace& trace) {
  Warnings ignored;  // The replay meets the same.
  std::unique_ptr<Reader> reader = trace.read_all(ignored);
  std::vector<Row> rows(trace.info().ranks);
  double total = 0;
  Action action;
  for (Rank rank = 0; rank < trace.info().ranks; ++rank) {
    while (reader->next(rank, action)) {
      for_each_destination(rank, action, [&](Rank peer, int64_t bytes) {
        if (peer == rank) return;
        double weight = static_cast<double>(bytes) + bytes_of_a_message;
        rows[rank][peer] += weight;
        rows[peer][rank] += weight;
        total += 2 * weight;
      });
    }
  }
  // Scotch sums the weights in an int.
  constexpr double most_weight = 1 << 28;
  TrafficGraph graph;
  for (Row& row : rows) {
    for (auto [peer, weight] : row) {
      graph.neighbours.push_back(peer);
      graph.weights.push_back(static_cast<SCOTCH_Num>(std::ceil(weight / total * most_weight)));
    }
    graph.firsts.push_back(static_cast<SCOTCH_Num>(graph.neighbours.size()));
    row = {};
  }
  return graph;
}

// On one thread and from a fixed seed, so that the answer is always the same.
std::vector<SCOTCH_Num> partition(TrafficGraph& traffic, const std::vector<int32_t>& sizes) {
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  std::vector<SCOTCH_Num> parts(traffic.firsts.size() - 1);
  std::vector<SCOTCH_Num> loads(sizes.begin(), sizes.end());
  auto hosts = static_cast<SCOTCH_Num>(loads.size());
  SCOTCH_Context context;
  SCOTCH_Graph graph;
  SCOTCH_Graph bound;
  SCOTCH_Arch machine;
  SCOTCH_Strat strategy;
  SCOTCH_contextInit(&context);
  SCOTCH_graphInit(&graph);
  SCOTCH_graphInit(&bound);
  SCOTCH_archInit(&machine);
  SCOTCH_stratInit(&strategy);
  SCOTCH_randomReset();
  bool failed =
      SCOTCH_contextThreadSpawn(&context, 1, nullptr) != 0 ||
      SCOTCH_graphBuild(&graph, 0, static_cast<SCOTCH_Num>(parts.size()), traffic.firsts.data(), nullptr,
                        nullptr, nullptr, traffic.firsts.back(), traffic.neighbours.data(),
                        traffic.weights.data()) != 0 ||
      SCOTCH_contextBindGraph(&context, &graph, &bound) != 0 ||
      (sizes.front() == sizes.back() ? SCOTCH_archCmplt(&machine, hosts)
                                     : SCOTCH_archCmpltw(&machine, hosts, loads.data())) != 0 ||
      SCOTCH_stratGraphMapBuild(&strategy, SCOTCH_STRATRECURSIVE | SCOTCH_STRATBALANCE | SCOTCH_STRATQUALITY,
                                hosts, 0) != 0 ||
      SCOTCH_graphMap(&bound, &machine, &strategy, parts.data()) != 0;
  SCOTCH_stratExit(&strategy);
  SCOTCH_archExit(&machine);
  SCOTCH_graphExit(&bound);
  SCOTCH_graphExit(&graph);
  SCOTCH_contextExit(&context);
  if (failed) throw InputError("--placement best: Scotch could not partition the traffic");
  return parts;
}

// The traffic that leaves its host, and again what leaves its switch.
double cut_weight(const TrafficGraph& graph, const std::vector<HostId>& host_of_rank) {
  double cut = 0;
  for (size_t rank = 0; rank < host_of_rank.size(); ++rank) {
    for (SCOTCH_Num edge = graph.firsts[rank]; edge < graph.firsts[rank + 1]; ++edge) {
      HostId own = host_of_rank[rank];
      HostId other = host_of_rank[graph.neighbours[edge]];
      if (own != other)
        cut += graph.weights[edge] * (own / nodes_on_a_switch == other / nodes_on_a_switch ? 1 : 1.25);
    }
  }
  return cut;
}

}  // namespace

std::vector<HostId> place_by_traffic(const Trace& trace, const std::vector<HostId>& blocks) {
  std::vector<int32_t> sizes = ranks_on_each_host(blocks);
  if (sizes.size() < 2) return blocks;
  TrafficGraph graph = read_traffic(trace);
  if (graph.neighbours.empty()) return blocks;
  std::vector<SCOTCH_Num> parts = partition(graph, sizes);

  // A part may have a rank too many, which then spills into the next.
  std::vector<Rank> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Rank rank) { return std::pair(parts[rank], rank); });
  std::vector<HostId> slots = blocks;
  std::ranges::sort(slots);
  std::vector<HostId> mapped(blocks.size());
  for (size_t i = 0; i < order.size(); ++i) mapped[order[i]] = slots[i];
  return cut_weight(graph, mapped) < cut_weight(graph, blocks) ? mapped : blocks;
}

}  // namespace ti
