// The laws of compute and of message sizes. A donor keeps its own amounts, and with them the base's
// imbalance; a law only says by how much all those of one stretch of code, or of one site and direction,
// change.
#pragma once

#include "scale/structure.h"

namespace ti::scale {

// How far the sizes of an exchange are evened out, so that each sender and its receiver agree on them.
enum class Pooling : uint8_t { none, over_ranks, over_all };

class Amounts {
 public:
  // With `steps_differ`, totals say nothing. With `is_blind`, the laws are fitted without the base, so that
  // they can be tested on it.
  Amounts(const Structure& structure, bool steps_differ, bool is_blind = false);

  // Against the base.
  struct Factors {
    std::vector<Estimate> work;
    std::vector<Estimate> counted;  // Its time.
    std::vector<Estimate> timed;
    std::vector<Estimate> bytes;
    std::map<EndId, double> mean_bytes;  // By exchange.
  };
  Factors at(const Setting& setting) const;
  Factors unchanged() const;

  uint32_t stretch_before(Rank rank, size_t call) const { return stretches_[rank][call]; }

  struct Size {
    Estimate bytes;
    uint32_t unit = 1;
    int power_of_distance = 0;  // The stages of a butterfly or a tree may double or halve.
  };
  Size size_of(Rank rank, size_t leg, Pooling pooling, const Factors& factors) const;

  // The laws that predict worst, for their share of the compute or of the bytes.
  struct Doubt {
    double error = 0;  // Of them all.
    SiteId site = 0;
  };
  Doubt doubt_in_compute;
  Doubt doubt_in_sizes;

 private:
  struct SentLeg {
    uint32_t key = 0;
    double bytes = 0;  // At a distance of one.
    double pooled = 0;
  };
  struct Exchange {
    int power_of_distance = 0;
    uint32_t unit = 1;
    double legs = 0;
    std::map<uint32_t, double> bytes_by_key;
  };

  void fit_compute(bool steps_differ);
  void find_powers_of_distance();
  void fit_sizes();
  void pool_sizes();
  double plain_bytes(const Leg& leg, const Grid& grid, Rank rank, int power) const;
  Law fit(std::vector<Sample> samples, const Prior& prior) const;
  void add_means(Factors& factors) const;

  const Structure& structure_;
  bool is_blind_;
  std::vector<std::vector<uint32_t>> stretches_;  // By the base's rank and call.
  std::vector<std::vector<SentLeg>> legs_;        // By its rank and leg.
  std::map<EndId, Exchange> exchanges_;
  std::vector<Law> work_;
  std::vector<std::optional<Law>> clocks_;  // Where the time of counted work does not follow it.
  std::vector<Law> timed_;
  std::vector<Law> bytes_;
};

}  // namespace ti::scale
