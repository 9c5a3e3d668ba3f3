// A trace of any size, whose actions are made from scripts as they are read.
#pragma once

#include <deque>

#include "scale/script.h"
#include "scale/target.h"

namespace ti::scale {

// The structure and the amounts must outlive it.
class ScaledTrace final : public Trace {
 public:
  // Exchanges whose ends cannot be made to agree are carried over.
  ScaledTrace(Plan plan, const std::vector<Rank>& donors, const Steps& steps);

  const TraceInfo& info() const override { return details; }
  std::unique_ptr<Reader> read(Rank first, Rank end, Warnings& warnings) const override;
  std::string file_of(Rank rank) const override;
  std::optional<std::vector<Loop>> loops_of(Rank rank) const override;

  const Plan& plan() const { return plan_; }
  // Of the busiest rank, as factors around 1.
  Estimate range_of(Estimate Script::* quantity) const;
  double most_carried_calls() const;
  // By site, over all ranks.
  std::vector<double> calls() const;

  TraceInfo details;
  // 0 if some rank has no main loop.
  int64_t recorded_steps = 0;
  int64_t steps = 0;

 private:
  class ScriptReader;

  void write_scripts(const std::vector<Rank>& donors, const Steps& wanted);
  void finish_scripts(const Steps& wanted);
  bool treat_disagreements();
  void make_communicators();
  void describe(const std::vector<Rank>& donors);
  Rank peer_of(const PlacedLeg& leg, Rank rank, uint32_t turn) const;

  Plan plan_;
  std::deque<Script> scripts_;
  std::vector<double> users_;  // By script.
  std::vector<const Script*> script_of_;
  std::vector<std::vector<Communicator>> communicators_;  // By family, and position along the other axes.
};

}  // namespace ti::scale
