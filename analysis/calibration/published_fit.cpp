#include "analysis/calibration/published_fit.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "analysis/calibration/measurements.h"
#include "support/error.h"
#include "support/text.h"
#include "support/units.h"

namespace ti::calibration {
namespace {

using config::peak_rate;
using config::Times;
using Tables = std::vector<PublishedTable>;

constexpr double faster_than_any_network = 0.7e-6;
constexpr double slower_than_any_rdma = 8e-6;
constexpr int64_t ranks_that_fill_a_card = 16;
constexpr int64_t beyond_caches = 4 << 20;

double shortest_time(const PublishedTable& table) { return table.times.begin()->second; }

// A ping-pong is within a node if no network is so fast, or if another is far slower at both ends. So is the
// rest of its file, if that has no other ping-pong.
void find_tables_within_nodes(Tables& tables) {
  const PublishedTable* slowest = nullptr;
  auto is_ping_pong = [](const PublishedTable& table) {
    return table.pattern == PublishedTable::Pattern::ping_pong;
  };
  for (const PublishedTable& table : tables)
    if (is_ping_pong(table) && (slowest == nullptr || shortest_time(table) > shortest_time(*slowest)))
      slowest = &table;
  std::set<std::string> within;
  std::set<std::string> between;
  for (PublishedTable& table : tables) {
    if (!is_ping_pong(table)) continue;
    table.within_node |= shortest_time(table) < faster_than_any_network ||
                         (2 * shortest_time(table) < shortest_time(*slowest) &&
                          peak_rate(table.times) > 1.5 * peak_rate(slowest->times));
    (table.within_node ? within : between).insert(table.file);
  }
  for (PublishedTable& table : tables)
    table.within_node |= within.contains(table.file) && !between.contains(table.file);
}

// Without -npmin, IMB runs on its first 2, 4, 8... ranks, and then on all. If some of those runs are much
// faster than the last, the first half of the ranks share a node.
void find_runs_on_first_ranks(Tables& tables) {
  std::map<std::pair<std::string, PublishedTable::Pattern>, std::vector<PublishedTable*>> jobs;
  for (PublishedTable& table : tables)
    if (table.is_intels && table.pattern != PublishedTable::Pattern::ring)
      jobs[{table.file, table.pattern}].push_back(&table);
  for (const auto& [job, runs] : jobs) {
    const PublishedTable* all = std::ranges::max(runs, {}, &PublishedTable::ranks);
    auto is_faster = [&](const PublishedTable* run) {
      return run->ranks < all->ranks && peak_rate(run->times) > 1.3 * peak_rate(all->times);
    };
    if (std::ranges::none_of(runs, is_faster)) continue;
    for (PublishedTable* run : runs) run->within_node |= run->ranks < all->ranks;
  }
}

double least_of(std::vector<double> values) { return std::ranges::min(values); }

// Of two in the middle the faster, since noise only adds time.
double typical_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

double midway_of(std::vector<double> values) {
  return (std::ranges::min(values) + std::ranges::max(values)) / 2;
}

// Some tables, size by size.
struct Selection {
  std::map<int64_t, std::vector<double>> times;
  size_t tables = 0;

  Times each(double (*summary)(std::vector<double>)) const {
    Times result;
    for (const auto& [bytes, seconds] : times) result[bytes] = summary(seconds);
    return result;
  }
  std::string source() const { return "from " + counted(tables, "table"); }
};

Selection select_tables(const Tables& tables, PublishedTable::Pattern pattern, bool within_node,
                        int64_t fewest_ranks = 0, int64_t most_ranks = INT64_MAX) {
  Selection selection;
  for (const PublishedTable& table : tables) {
    if (table.pattern != pattern || table.within_node != within_node || table.ranks < fewest_ranks ||
        table.ranks > most_ranks)
      continue;
    ++selection.tables;
    for (auto [bytes, seconds] : table.times) selection.times[bytes].push_back(seconds);
  }
  return selection;
}

bool has_long_messages(const Times& times) { return !times.empty() && times.rbegin()->first >= long_message; }

// Makes the ping-pong run from 0 bytes to long messages, which it takes from the streams if it has to.
void complete_curve(config::PathFigures& path, double latency, double bandwidth, const std::string& where,
                    PublishedFit& fit) {
  constexpr int64_t one_packet = 1024;
  Times& times = path.ping_pong;
  if (times.empty() || times.begin()->first > one_packet) {
    times[0] = times.empty() ? latency : std::min(latency, times.begin()->second / 2);
    fit.assumed.push_back(fmt::format("a latency of {} {}; osu_latency or IMB's PingPong measures it",
                                      format_seconds(times[0]), where));
  }
  times.emplace(0, times.begin()->second);
  if (has_long_messages(times)) return;
  if (has_long_messages(path.one_pair) || has_long_messages(path.all_pairs))
    bandwidth = peak_rate(has_long_messages(path.one_pair) ? path.one_pair : path.all_pairs);
  else
    fit.assumed.push_back(
        fmt::format("a bandwidth of {} {}; osu_bw measures it", format_bandwidth(bandwidth), where));
  auto [last, seconds] = *times.rbegin();
  for (int64_t bytes = 1; bytes <= beyond_caches; bytes *= 2)
    if (bytes > last) times[bytes] = seconds + static_cast<double>(bytes - last) / bandwidth;
}

void fit_network(const Tables& tables, PublishedFit& fit) {
  using enum PublishedTable::Pattern;
  config::MachineFigures& figures = fit.figures;
  config::PathFigures& path = figures.network;
  Selection ping_pongs = select_tables(tables, ping_pong, false);
  Selection one_pair = select_tables(tables, stream, false, 0, 2);
  Selection pairs = select_tables(tables, stream, false, 3);
  path = {ping_pongs.each(typical_of), one_pair.each(typical_of), pairs.each(least_of)};
  // With few pairs, the ranks limit short messages and not the card.
  if (select_tables(tables, stream, false, ranks_that_fill_a_card).tables == 0)
    std::erase_if(path.all_pairs, [](const auto& row) { return row.first < long_message; });
  BuiltinCluster usual;
  complete_curve(path, usual.latency, usual.bandwidth, "between nodes", fit);
  if (ping_pongs.tables > 0)
    fit.found.push_back(fmt::format("a ping-pong between nodes, {}: {} and {}", ping_pongs.source(),
                                    format_seconds(path.ping_pong.at(0)),
                                    format_bandwidth(peak_rate(path.ping_pong))));
  for (auto [name, selection, times] :
       {std::tuple("one pair", &one_pair, &path.one_pair), {"several pairs", &pairs, &path.all_pairs}})
    if (!times->empty())
      fit.found.push_back(fmt::format("streams of {}, {}: {}", name, selection->source(),
                                      format_bandwidth(peak_rate(*times))));

  Selection both = select_tables(tables, both_ways, false);
  Times both_times = both.each(least_of);
  if (!has_long_messages(both_times)) {
    fit.assumed.emplace_back("that both directions have the full bandwidth at once; osu_bibw measures it");
    return;
  }
  // Like is compared with like: as many pairs as went both ways.
  double one_way = std::max(peak_rate(path.ping_pong), peak_rate(path.one_pair));
  if (select_tables(tables, both_ways, false, 3).tables > 0)
    one_way = std::max(one_way, peak_rate(path.all_pairs));
  figures.duplex = std::clamp(peak_rate(both_times) / one_way, 1.0, 2.0);
  fit.found.push_back(
      fmt::format("both directions at once, {}: {:.2f} times one", both.source(), figures.duplex));
}

// A program's pairs of cores are both near and far, however many tables there are of each kind.
void fit_host(const Tables& tables, PublishedFit& fit) {
  Selection ping_pongs = select_tables(tables, PublishedTable::Pattern::ping_pong, true);
  Selection streams = select_tables(tables, PublishedTable::Pattern::stream, true, 0, 2);
  if (ping_pongs.tables == 0) {
    fit.assumed.emplace_back("a usual server's shared memory; a ping-pong on one node measures it");
    return;
  }
  config::PathFigures& path =
      fit.figures.host.emplace(config::PathFigures{ping_pongs.each(midway_of), streams.each(typical_of)});
  complete_curve(path, assumed_shared_memory.latency, assumed_shared_memory.bandwidth, "within a node", fit);
  fit.found.push_back(fmt::format(
      "messages within a node, from {}: {} and {}", counted(ping_pongs.tables + streams.tables, "table"),
      format_seconds(path.ping_pong.at(0)), format_bandwidth(peak_rate(path.ping_pong))));
}

// In a ring on full nodes, nearly every message is a copy within one. With a rank on each node, it is as fast
// as the network, and says nothing about memory.
void fit_memory(const Tables& tables, PublishedFit& fit) {
  std::vector<double> rates;
  for (const PublishedTable& table : tables) {
    auto [bytes, seconds] = *table.times.rbegin();
    double rate = static_cast<double>(bytes) / seconds;
    if (table.pattern == PublishedTable::Pattern::ring &&
        table.ranks >= fit.cores.value_or(ranks_that_fill_a_card) && bytes >= beyond_caches &&
        (table.within_node || 3 * rate < peak_rate(fit.figures.network.ping_pong)))
      rates.push_back(rate * accesses_for_a_byte);
  }
  if (rates.empty()) {
    fit.assumed.emplace_back("a usual server's memory bandwidth; give STREAM's with --memory-bandwidth");
    return;
  }
  fit.figures.memory_bandwidth_of_core = median(rates);
  fit.found.push_back(fmt::format("memory bandwidth, from {} of Sendrecv: {}/s for each core",
                                  counted(rates.size(), "table"), format_bytes(median(rates))));
}

void describe_rates(PublishedFit& fit) {
  config::Rates rates = rates_of(fit.figures);
  (rates.overhead_is_assumed ? fit.assumed : fit.found)
      .push_back(fmt::format("an overhead of {} for each message{}", format_seconds(rates.overhead),
                             rates.overhead_is_assumed ? "; osu_bw measures it" : ""));
  (rates.message_gap_is_assumed ? fit.assumed : fit.found)
      .push_back(
          fmt::format("{:.3g} million messages a second from a node{}", 1e-6 / rates.message_gap,
                      rates.message_gap_is_assumed ? "; osu_mbw_mr on 8 pairs or more measures it" : ""));
  if (!fit.figures.cards && !has_long_messages(fit.figures.network.all_pairs))
    fit.assumed.emplace_back(
        "that a node has only the bandwidth that one pair got; give --cards, or osu_mbw_mr");
}

}  // namespace

PublishedFit fit_published(Tables tables, const KnownFacts& known) {
  using enum PublishedTable::Pattern;
  if (std::ranges::none_of(tables, [](const PublishedTable& table) {
        return table.pattern == ping_pong || table.pattern == stream;
      }))
    throw InputError(
        "no table is of messages between two ranks' own memory; give the output of osu_latency, osu_bw, "
        "osu_mbw_mr, or "
        "IMB's PingPong or Uniband");
  find_tables_within_nodes(tables);
  find_runs_on_first_ranks(tables);
  PublishedFit fit{.figures = {.cards = known.cards, .memory_bandwidth = known.memory_bandwidth},
                   .cores = known.cores};
  fit_network(tables, fit);
  bool is_slow = fit.figures.network.ping_pong.at(0) > slower_than_any_rdma;
  fit.figures.transport = known.transport.value_or(is_slow ? Transport::tcp : Transport::ucx);
  describe_rates(fit);
  fit_host(tables, fit);
  if (!known.memory_bandwidth) fit_memory(tables, fit);
  if (!known.transport)
    fit.assumed.push_back(fmt::format("the protocols of {}, by the latency; --transport names others",
                                      is_slow ? "TCP" : "UCX"));
  if (!known.cores) fit.assumed.emplace_back("a core for each rank, however many share a node; give --cores");

  std::map<std::string, bool> is_used;
  for (const PublishedTable& table : tables) is_used[table.file] |= table.pattern != other;
  for (const auto& [file, used] : is_used)
    if (!used) fit.unused.push_back(file);
  return fit;
}

}  // namespace ti::calibration
