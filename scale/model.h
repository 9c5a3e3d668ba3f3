// What a series of recordings says about the same program on other ranks. docs/scaling.md has the method.
#pragma once

#include <functional>

#include "scale/counts.h"
#include "scale/scaled_trace.h"
#include "support/error.h"

namespace ti::scale {

// The recordings do not support an answer. The text says what to record next.
class Refusal : public InputError {
 public:
  using InputError::InputError;
};

struct Scaled {
  std::unique_ptr<ScaledTrace> trace;  // Its provenance says what it rests on.
  std::string carried_over;            // The sites that follow no rule, or empty,
  double carried_seconds = 0;          // and the time that stands in for their messages.
  double drift = 0;  // The share of the time that is in doubt, as counts or amounts follow no rule.
};

// The time of a trace on the user's platform. Only that says what share of it some calls have.
using Predict = std::function<double(const Trace&)>;

// The recordings must outlive it, and it its traces.
class Model {
 public:
  // The largest comes last. Throws Refusal.
  Model(std::vector<const Recording*> recordings, const Sites& sites, Predict predict);

  const Structure& structure() const { return structure_; }
  // `ranks`, or else the nearest that the program can take.
  std::optional<Rank> nearest_count(Rank ranks) const;
  // Throws Refusal if the recordings cannot tell the size's effect from that of the ranks.
  void refuse_unseen_size(const Target& target) const;

  // Throws Refusal.
  Scaled scale(const Target& target) const;
  // The base's own calls, with the sizes and compute that the other recordings predict for them.
  Scaled predict_base_amounts() const;

 private:
  void refuse_erratic_counts() const;
  void weigh_erratic_amounts(Scaled& scaled) const;
  double base_time() const;
  double compute_share() const;
  Grid grid_for(const Target& target) const;
  std::vector<Rank> donors_on(const Grid& grid) const;
  Plan plan_for(const Grid& grid, Amounts::Factors factors) const;
  Scaled make(Plan plan, const std::vector<Rank>& donors, const Steps& steps) const;
  double pause_for(const std::vector<Treatment>& treatments, const std::string& sites) const;
  std::vector<std::string> provenance_of(const Scaled& scaled, const Target& target) const;
  bool steps_follow_law() const;

  Structure structure_;
  Counts counts_;
  Amounts amounts_;
  Predict predict_;
  mutable std::optional<double> base_time_;
  mutable std::map<std::string, double> pauses_;
};

}  // namespace ti::scale
