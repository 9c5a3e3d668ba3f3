#include "analysis/report/traffic.h"

#include <algorithm>
#include <bit>

namespace ti::report {
namespace {

constexpr Rank most_cells = 128;
constexpr size_t most_links = 10;

}  // namespace

Routes::Routes(const Scenario& scenario)
    : platform_(*scenario.platform),
      host_of_rank_(*scenario.host_of_rank),
      uniform_(platform_.uniform_route()) {}

std::span<const LinkId> Routes::between(Rank source, Rank destination) {
  HostId from = host_of_rank_[source];
  HostId to = host_of_rank_[destination];
  links_.clear();
  if (uniform_.empty() || from == to)
    platform_.route(from, to, links_);
  else
    for (const Hop& hop : uniform_) links_.push_back(hop.link(from, to));
  return links_;
}

std::optional<LinkId> Routes::busiest(Rank source, Rank destination, const TrafficSummary& traffic) {
  std::span<const LinkId> way = between(source, destination);
  auto link = std::ranges::max_element(way, {}, [&](LinkId each) { return traffic.utilisation[each]; });
  if (link == way.end() || traffic.utilisation[*link] == 0) return std::nullopt;
  return *link;
}

TrafficCounter::TrafficCounter(const Scenario& scenario, Routes& routes)
    : scenario_(scenario), routes_(routes), link_bytes_(scenario.platform->links().size()) {
  auto last = static_cast<Rank>(scenario.host_of_rank->size()) - 1;
  while (last >> cell_shift_ >= most_cells) ++cell_shift_;
  summary_.ranks_per_cell = 1 << cell_shift_;
  summary_.cells = (last >> cell_shift_) + 1;
  summary_.bytes.resize(static_cast<size_t>(summary_.cells) * summary_.cells);
  summary_.messages.resize(summary_.bytes.size());
}

void TrafficCounter::add(Rank from, Rank to, int64_t bytes_of_each, Traffic traffic, int64_t times) {
  double bytes = static_cast<double>(times) * static_cast<double>(bytes_of_each);
  Rank cell = (from >> cell_shift_) * summary_.cells + (to >> cell_shift_);
  summary_.bytes[cell] += bytes;
  summary_.messages[cell] += times;

  auto& size = grown(summary_.sizes, std::bit_width(static_cast<uint64_t>(bytes_of_each)));
  size.messages += times;
  size.of_collectives += traffic == Traffic::collective ? times : 0;
  size.bytes += bytes;

  for (LinkId link : routes_.between(from, to)) link_bytes_[link] += bytes;
}

// Receivers in a row that share their host, their cell and their size count as one.
double TrafficCounter::add_to_all(Rank from, const Communicator& comm, const Exchange& sends, int64_t times) {
  const std::vector<HostId>& hosts = *scenario_.host_of_rank;
  auto traits_of = [&](Rank position) {
    Rank to = comm.member(position);
    return std::tuple(hosts[to], to >> cell_shift_, sends.bytes_to(position), to == from);
  };
  double total = 0;
  for (Rank first = 0, end = 1; first < comm.size(); first = end++) {
    for (auto traits = traits_of(first); end < comm.size() && traits_of(end) == traits;) ++end;
    if (comm.member(first) == from) continue;
    add(from, comm.member(first), sends.bytes_to(first), Traffic::collective, times * (end - first));
    total += static_cast<double>(sends.bytes_to(first)) * (end - first);
  }
  return total;
}

TrafficSummary TrafficCounter::conclude(double seconds) && {
  const std::vector<Link>& links = scenario_.platform->links();
  std::vector<LinkLoad> loads;
  summary_.utilisation.resize(links.size());
  for (LinkId id = 0; id < links.size(); ++id) {
    // A FATPIPE link gives each message its whole bandwidth, so it is never full.
    if (link_bytes_[id] == 0 || links[id].fatpipe || seconds <= 0) continue;
    summary_.utilisation[id] = link_bytes_[id] / (links[id].bandwidth * seconds);
    summary_.mean_utilisation += summary_.utilisation[id];
    loads.push_back({id, link_bytes_[id], summary_.utilisation[id]});
  }
  summary_.links_used = loads.size();
  if (!loads.empty()) summary_.mean_utilisation /= static_cast<double>(loads.size());
  summary_.busiest_links.resize(std::min(loads.size(), most_links));
  auto order = [](const LinkLoad& load) { return std::pair(-load.utilisation, load.link); };
  std::ranges::partial_sort_copy(loads, summary_.busiest_links, {}, order, order);
  return std::move(summary_);
}

}  // namespace ti::report
