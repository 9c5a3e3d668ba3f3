#include "scale/amounts.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "scale/levels.h"

namespace ti::scale {
namespace {

constexpr double noise_of_counts = 0.005;
constexpr double noise_of_clock = 0.08;
constexpr double noise_of_crowded_clock = 0.15;

// One quantity of one key, in all recordings.
struct Tracked {
  Levels levels;
  double in_base = 0;
};

// Numbers keys as they come.
class Numbering {
 public:
  uint32_t of(uint64_t key) { return numbers_.try_emplace(key, numbers_.size()).first->second; }

 private:
  struct Scramble {
    size_t operator()(uint64_t key) const { return add_to_hash(0, key); }
  };
  tsl::robin_map<uint64_t, uint32_t, Scramble> numbers_;
};

template <class Item>
Item& entry_at(std::vector<Item>& items, size_t index) {
  if (index >= items.size()) items.resize(index + 1);
  return items[index];
}

bool goes_with(const std::vector<Sample>& own, const std::vector<Sample>& all, double tolerance) {
  return std::ranges::all_of(own, [&](const Sample& sample) {
    auto other = std::ranges::find_if(all, [&](const Sample& other) {
      return other.setting.grid == sample.setting.grid && other.setting.size == sample.setting.size;
    });
    return other != all.end() && std::abs(sample.value - other->value) <= tolerance * other->value;
  });
}

// The root can be compared even with a run of one rank.
uint64_t class_for_amounts(const Structure& structure, const Grid& grid, Rank rank) {
  return rank == 0 ? 0 : structure.class_of(structure.edges, grid, rank);
}

// How much the counted work of ranks of one class differs, as a share. A mean over a few is that uncertain.
double spread_of_work(const Structure& structure) {
  std::map<uint64_t, std::vector<double>> by_class;
  for (Rank rank = 0; const RankCalls& own : structure.base().ranks) {
    double& work =
        by_class[structure.class_of(structure.edges, structure.base_grid(), rank++)].emplace_back();
    for (const Call& call : own.calls) work += call.before.work;
  }
  double squares = 0;
  double freedom = 0;
  for (const auto& [rank_class, works] : by_class) {
    double mean = std::reduce(works.begin(), works.end()) / static_cast<double>(works.size());
    for (double work : works) squares += mean > 0 ? std::pow(work / mean - 1, 2) : 0;
    freedom += static_cast<double>(works.size() - 1);
  }
  return freedom > 0 ? std::sqrt(squares / freedom) : 0;
}

class DoubtTally {
 public:
  void add(SiteId site, double weight, double error) {
    total_ += weight;
    doubt_.error += weight * error;
    if (weight * error > most_) std::tie(most_, doubt_.site) = std::pair(weight * error, site);
  }
  Amounts::Doubt result() const { return {total_ > 0 ? doubt_.error / total_ : 0, doubt_.site}; }

 private:
  Amounts::Doubt doubt_;
  double total_ = 0;
  double most_ = 0;
};

}  // namespace

Amounts::Amounts(const Structure& structure, bool steps_differ, bool is_blind)
    : structure_(structure), is_blind_(is_blind) {
  fit_compute(steps_differ);
  find_powers_of_distance();
  fit_sizes();
  pool_sizes();
}

Law Amounts::fit(std::vector<Sample> samples, const Prior& prior) const {
  if (is_blind_ && samples.size() > 1) samples.pop_back();
  return {std::move(samples), prior};
}

void Amounts::fit_compute(bool steps_differ) {
  struct Stretch {
    Tracked work;
    Tracked timed;
    Levels clock;  // Of the counted part.
    double counted = 0;
    double ranks = 0;
    SiteId site = 0;
  };
  struct Sum {
    Effort effort;
    double visits = 0;
    bool is_by_visit = false;
  };
  std::vector<Stretch> stretches;
  Stretch all;
  // Totals hold however the calls cut the compute up, but not if loops change their length.
  bool are_totals_alike = !steps_differ && std::ranges::none_of(structure_.growth, [](const auto& list) {
    return list.has_value();
  });
  Numbering numbers;
  stretches_.resize(structure_.base().ranks.size());
  for (size_t i = 0; i < structure_.recordings.size(); ++i) {
    const Grid& grid = structure_.layout.grids[i];
    bool is_base = i + 1 == structure_.recordings.size();
    for (Rank rank = 0; rank < grid.ranks(); ++rank) {
      std::vector<Sum> sums;
      std::vector<Rank> visits(structure_.sites.size());
      SiteId previous = 0;
      for (const Call& call : structure_.recordings[i]->ranks[rank].calls) {
        // What comes before a growing loop happens once, however long the loop is.
        bool is_first = visits[call.site]++ % std::max(1, structure_.turns_of(call.site, grid, rank)) == 0;
        uint32_t key =
            numbers.of(uint64_t{previous} << 32 | call.site << 2 | (is_first ? 2 : 0) | (rank == 0));
        entry_at(stretches, key).site = call.site;
        Sum& sum = entry_at(sums, key);
        sum.effort = {sum.effort.counted + call.before.counted, sum.effort.timed + call.before.timed,
                      sum.effort.work + call.before.work};
        ++sum.visits;
        sum.is_by_visit = steps_differ || structure_.growth[call.site] || structure_.growth[previous];
        if (is_base) stretches_[rank].push_back(key);
        previous = call.site;
      }
      uint64_t rank_class = class_for_amounts(structure_, grid, rank);
      Effort total;
      for (size_t key = 0; key < sums.size(); ++key) {
        const auto& [effort, count, is_by_visit] = sums[key];
        if (count == 0) continue;
        Stretch& stretch = stretches[key];
        stretch.work.levels.add(i, rank_class, effort.work, is_by_visit ? count : 1);
        stretch.timed.levels.add(i, rank_class, effort.timed, is_by_visit ? count : 1);
        total.work += effort.work;
        total.timed += effort.timed;
        stretch.clock.add(i, rank_class, effort.counted, is_by_visit ? count : 1);
        if (!are_totals_alike) {
          all.work.levels.add(i, add_to_hash(rank_class, key), effort.work, is_by_visit ? count : 1);
          all.timed.levels.add(i, add_to_hash(rank_class, key), effort.timed, is_by_visit ? count : 1);
        }
        if (!is_base) continue;
        ++stretch.ranks;
        stretch.work.in_base += effort.work;
        all.work.in_base += effort.work;
        stretch.counted += effort.counted;
        stretch.timed.in_base += effort.timed;
        all.counted += effort.counted;
        all.timed.in_base += effort.timed;
      }
      if (!are_totals_alike) continue;
      all.work.levels.add(i, rank_class, total.work, 1);
      all.timed.levels.add(i, rank_class, total.timed, 1);
    }
  }

  constexpr double most_spread = 0.1;
  double spread = std::min(spread_of_work(structure_), most_spread);
  double base_ranks = structure_.base_grid().ranks();
  auto noise_of_mean = [&](double ranks) {
    double in_smallest = ranks * structure_.layout.grids[0].ranks() / base_ranks;
    return std::max(noise_of_counts, spread / std::sqrt(std::max(in_smallest, 1.0)));
  };
  double time_noise =
      structure_.base().trace->info().recorded_on.is_crowded() ? noise_of_crowded_clock : noise_of_clock;
  std::vector<Sample> all_work = all.work.levels.samples(structure_.settings);
  std::vector<Sample> all_timed = all.timed.levels.samples(structure_.settings);
  Law law_of_work = fit(all_work, {noise_of_mean(base_ranks)});
  Law law_of_time = fit(all_timed, {time_noise});
  // A stretch has a law of its own only if it clearly goes another way than all compute together.
  auto law_for = [&](const Tracked& own, double noise, const std::vector<Sample>& common, const Law& usual) {
    std::vector<Sample> samples = own.levels.samples(structure_.settings);
    return goes_with(samples, common, 2 * noise) ? usual : fit(samples, {noise});
  };
  DoubtTally doubt;
  for (const Stretch& stretch : stretches) {
    work_.push_back(stretch.counted > 0
                        ? law_for(stretch.work, noise_of_mean(stretch.ranks), all_work, law_of_work)
                        : Law());
    timed_.push_back(stretch.timed.in_base > 0 ? law_for(stretch.timed, time_noise, all_timed, law_of_time)
                                               : Law());
    // The clock says little about a brief stretch, or one that only one recording disturbed.
    constexpr double brief = 0.02;
    if (stretch.timed.in_base < brief * (all.timed.in_base + all.counted) &&
        timed_.back().error() > time_noise)
      timed_.back() = law_of_time;
    // Page faults and the like take time that no count shows.
    constexpr double far_slower = 50;
    std::optional<Law>& clock = clocks_.emplace_back();
    if (stretch.counted * all.work.in_base > far_slower * stretch.work.in_base * all.counted)
      if (Law law = fit(stretch.clock.samples(structure_.settings), {time_noise}); law.growth().empty())
        clock = law;
    doubt.add(stretch.site, stretch.counted, work_.back().error());
    doubt.add(stretch.site, stretch.timed.in_base, timed_.back().error());
  }
  doubt_in_compute = doubt.result();
}

double Amounts::plain_bytes(const Leg& leg, const Grid& grid, Rank rank, int power) const {
  if (power == 0 || leg.peer < 0) return leg.bytes;
  return leg.bytes / std::pow(structure_.ends[leg.end].list.distance(grid, rank, leg.peer), power);
}

void Amounts::find_powers_of_distance() {
  struct Trial {
    std::map<EndId, double> bytes;
    bool holds = true;
  };
  constexpr std::array powers = {0, 1, -1};
  std::map<EndId, std::array<Trial, powers.size()>> trials;
  for (Rank rank = 0; rank < structure_.base_grid().ranks(); ++rank)
    for (const Leg& leg : structure_.base().ranks[rank].legs) {
      const EndRule& rule = structure_.ends[leg.end];
      if (leg.peer < 0 || leg.role() == Role::member) continue;
      for (size_t i = 0; Trial & trial : trials[rule.exchange]) {
        int power = powers[i++];
        if (trial.holds &= rule.peers == EndRule::Peers::list; !trial.holds) continue;
        double bytes = plain_bytes(leg, structure_.base_grid(), rank, power);
        trial.holds = trial.bytes.try_emplace(leg.end, bytes).first->second == bytes;
      }
    }
  for (const auto& [exchange, tried] : trials)
    if (auto found = std::ranges::find(tried, true, &Trial::holds); found != tried.end())
      exchanges_[exchange].power_of_distance = powers[found - tried.begin()];
}

void Amounts::fit_sizes() {
  struct Key {
    Tracked bytes;
    SiteId site = 0;
    Axes direction = 0;
    EndId exchange = 0;
  };
  std::vector<Key> keys;
  std::map<EndId, Levels> of_exchanges;
  Numbering numbers;
  legs_.resize(structure_.base().ranks.size());
  for (size_t i = 0; i < structure_.recordings.size(); ++i) {
    const Grid& grid = structure_.layout.grids[i];
    bool is_base = i + 1 == structure_.recordings.size();
    for (Rank rank = 0; rank < grid.ranks(); ++rank) {
      std::vector<std::pair<double, double>> sums;
      for (const Leg& leg : structure_.recordings[i]->ranks[rank].legs) {
        const EndRule& rule = structure_.ends[leg.end];
        bool is_member = leg.role() == Role::member;
        Axes direction = rule.peers == EndRule::Peers::offsets && leg.peer >= 0
                             ? axes_of(grid.offset_between(rank, leg.peer, 0))
                             : 0;
        // The members of a collective may call it from different lines.
        uint32_t key =
            numbers.of(uint64_t{is_member ? rule.exchange : leg.end} << 8 | direction << 1 | is_member);
        double bytes =
            plain_bytes(leg, grid, rank, is_member ? 0 : exchanges_[rule.exchange].power_of_distance);
        Key& entry = entry_at(keys, key);
        std::tie(entry.site, entry.direction, entry.exchange) =
            std::tuple(site_of(leg.end), direction, rule.exchange);
        if (is_base) legs_[rank].push_back({key, bytes});
        if (leg.role() == Role::receive || rule.peers == EndRule::Peers::irregular) continue;
        entry_at(sums, key).first += bytes;
        ++sums[key].second;
      }
      uint64_t rank_class = class_for_amounts(structure_, grid, rank);
      for (size_t key = 0; key < sums.size(); ++key) {
        auto [bytes, count] = sums[key];
        if (count == 0) continue;
        keys[key].bytes.levels.add(i, rank_class, bytes, count);
        of_exchanges[keys[key].exchange].add(i, add_to_hash(rank_class, key), bytes, count);
        if (is_base) keys[key].bytes.in_base += bytes;
      }
    }
  }
  std::vector<Axes> group_axes(structure_.sites.size());
  for (const RankCalls& own : structure_.base().ranks)
    for (const Call& call : own.calls)
      group_axes[call.site] = structure_.families[structure_.family_of_form[call.form]].axes;
  DoubtTally doubt;
  for (const Key& key : keys) {
    std::vector<Sample> samples = key.bytes.levels.samples(structure_.settings);
    if (samples.size() == 1) samples = of_exchanges[key.exchange].samples(structure_.settings);
    // A face is divided along the axes that it does not point along, and a block among its communicator.
    Axes across =
        key.direction != 0 ? structure_.base_grid().all_axes() & ~key.direction : group_axes[key.site];
    bytes_.push_back(key.bytes.in_base > 0 ? fit(samples, {noise_of_counts, across}) : Law());
    doubt.add(key.site, key.bytes.in_base, bytes_.back().error());
  }
  doubt_in_sizes = doubt.result();
}

// Over the ranks, each message gets the mean of those in the same place of their senders' order.
void Amounts::pool_sizes() {
  const Recording& base = structure_.base();
  Numbering numbers;
  std::vector<std::pair<double, double>> sums;
  std::vector<std::vector<uint32_t>> pools(legs_.size());
  for (size_t rank = 0; rank < legs_.size(); ++rank) {
    std::vector<uint64_t> seen;
    for (size_t i = 0; const Leg& leg : base.ranks[rank].legs) {
      const SentLeg& sent = legs_[rank][i];
      const EndRule& rule = structure_.ends[leg.end];
      uint64_t stream = add_to_hash(0, sent.key);
      for (Rank step : structure_.offsets[rank][i++]) stream = add_to_hash(stream, step);
      bool is_in_order = rule.peers != EndRule::Peers::list || leg.role() == Role::member;
      bool is_source = leg.role() != Role::receive;
      uint64_t turn = is_in_order && is_source ? ++entry_at(seen, numbers.of(stream)) : 0;
      pools[rank].push_back(static_cast<uint32_t>(numbers.of(add_to_hash(stream, turn))));
      entry_at(sums, pools[rank].back()).first += sent.bytes;
      ++sums[pools[rank].back()].second;
      Exchange& exchange = exchanges_[rule.exchange];
      exchange.unit = std::lcm(exchange.unit, leg.unit);
      if (!is_source || (leg.peer < 0 && leg.role() == Role::send)) continue;
      exchange.bytes_by_key[sent.key] += sent.bytes;
      ++exchange.legs;
    }
  }
  for (size_t rank = 0; rank < legs_.size(); ++rank)
    for (size_t i = 0; i < legs_[rank].size(); ++i)
      legs_[rank][i].pooled = sums[pools[rank][i]].first / sums[pools[rank][i]].second;
}

void Amounts::add_means(Factors& factors) const {
  for (const auto& [id, exchange] : exchanges_)
    for (double& mean = factors.mean_bytes[id]; auto [key, bytes] : exchange.bytes_by_key)
      mean += bytes * factors.bytes[key].value / exchange.legs;
}

Amounts::Factors Amounts::at(const Setting& setting) const {
  Factors factors;
  for (const Law& law : work_) factors.work.push_back(law.anchored_at(setting));
  // No one reading of the clock is better than the fit of them all.
  for (const Law& law : timed_) factors.timed.push_back(law.at(setting));
  for (size_t i = 0; i < clocks_.size(); ++i) {
    Estimate& time = factors.counted.emplace_back(clocks_[i] ? clocks_[i]->at(setting) : factors.work[i]);
    // A rise that the counts do not share is that of crowded cores.
    time.high = std::min(time.high, std::max({time.value, factors.work[i].high, 1.0}));
  }
  for (const Law& law : bytes_) factors.bytes.push_back(law.anchored_at(setting));
  add_means(factors);
  return factors;
}

Amounts::Factors Amounts::unchanged() const {
  Factors factors{std::vector<Estimate>(work_.size()), std::vector<Estimate>(work_.size()),
                  std::vector<Estimate>(timed_.size()), std::vector<Estimate>(bytes_.size())};
  add_means(factors);
  return factors;
}

Amounts::Size Amounts::size_of(Rank rank, size_t index, Pooling pooling, const Factors& factors) const {
  const Leg* leg = &structure_.base().ranks[rank].legs[index];
  if (leg->role() == Role::receive && leg->partner != Leg::alone) {
    std::tie(rank, index) = std::pair(leg->peer, leg->partner);
    leg = &structure_.base().ranks[rank].legs[index];
  }
  EndId id = structure_.ends[leg->end].exchange;
  const Exchange& exchange = exchanges_.at(id);
  const SentLeg& sent = legs_[rank][index];
  Estimate factor = factors.bytes[sent.key];
  double bytes = pooling == Pooling::none ? sent.bytes : sent.pooled;
  Size size{{bytes * factor.value, bytes * factor.low, bytes * factor.high},
            leg->unit,
            leg->role() == Role::member ? 0 : exchange.power_of_distance};
  if (pooling == Pooling::over_all)
    std::tie(size.bytes.value, size.unit) = std::pair(factors.mean_bytes.at(id), exchange.unit);
  return size;
}

}  // namespace ti::scale
