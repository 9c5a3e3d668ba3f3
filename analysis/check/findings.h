// Collects findings, one for each rule and set of call sites.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>

#include "analysis/check/check.h"

namespace ti::check {

// In the order of rules().
enum class Fault : uint8_t {
  refused_call,
  invalid_argument,
  deadlock,
  latent_deadlock,
  collective_mismatch,
  truncation,
  type_mismatch,
  unreceived_message,
  incomplete_request,
  outside_epoch,
  overlapping_epochs,
  missing_finalize,
  leak,
  wildcard_race,
  cut_off,
};

enum class Severity : uint8_t { error, note };

// A call in one rank's trace.
struct Call {
  Rank rank = 0;
  const Site* site = nullptr;
  uint64_t line = 0;
  std::string_view name;

  static Call of(Rank rank, const Action& action) {
    return {rank, action.site, action.line, call_name(action)};
  }
};

class Findings {
 public:
  struct Text {
    std::string message;
    std::vector<std::string>
        places;  // For the first calls, which are the ones shown. Empty: the message says it.
  };

  explicit Findings(const Trace& trace) : trace_(trace) {}

  // `describe` is only called for a finding that is new.
  void add(Fault fault, Severity severity, std::span<const Call> calls,
           const std::function<Text()>& describe);
  void add(Fault fault, Severity severity, std::initializer_list<Call> calls,
           const std::function<Text()>& describe) {
    add(fault, severity, std::span(calls), describe);
  }

  // Turns the errors of one rule into notes.
  void doubt(Fault fault);
  std::vector<Finding> take();

 private:
  using SiteKey = std::pair<const Site*, std::string_view>;
  struct Entry {
    size_t index = 0;
    std::set<Rank> ranks;
  };

  Place place_of(const Call& call, std::string text) const;

  const Trace& trace_;
  std::map<std::tuple<Fault, Severity, std::set<SiteKey>>, Entry> entries_;
  std::vector<Finding> findings_;
};

}  // namespace ti::check
