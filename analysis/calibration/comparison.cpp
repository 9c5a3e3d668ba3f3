#include "analysis/calibration/comparison.h"

#include <cmath>

#include "replay/replay.h"

namespace ti::calibration {
namespace {

constexpr int steps = 40;

// Two ranks that take turns to send, or that both send at each step.
class PatternTrace final : public Trace {
 public:
  PatternTrace(const std::string& library, bool exchange, int64_t bytes)
      : info_{.ranks = 2, .library = library}, exchange_(exchange), bytes_(bytes) {}

  const TraceInfo& info() const override { return info_; }
  std::unique_ptr<Reader> read(Rank, Rank, Warnings&) const override { return std::make_unique<Pass>(*this); }
  std::string file_of(Rank) const override { return "the calibration benchmark"; }

 private:
  class Pass final : public Reader {
   public:
    explicit Pass(const PatternTrace& trace) : trace_(trace) {}
    double progress() const override { return 0; }
    bool next(Rank rank, Action& action) override {
      int step = done_[rank]++;
      Side side{.peer = 1 - rank, .count = trace_.bytes_};
      Kind kind = trace_.exchange_ ? Kind::sendrecv : step % 2 == rank ? Kind::send : Kind::recv;
      action = {.kind = kind, .send = side, .recv = side, .comm = &trace_.world_};
      return step < steps;
    }

   private:
    const PatternTrace& trace_;
    int done_[2] = {};
  };

  TraceInfo info_;
  Communicator world_{2};
  bool exchange_;
  int64_t bytes_;
};

Series replay_curve(const Curve& curve, bool exchange, const std::string& library, const Scenario& scenario) {
  Series series{exchange ? "exchange" : "ping-pong, one way"};
  auto model = [&](int64_t bytes) {
    Warnings ignored;
    double seconds = replay(PatternTrace(library, exchange, bytes), scenario, ignored).simulated_time / steps;
    series.modelled.push_back({static_cast<double>(bytes), seconds});
    return seconds;
  };
  std::vector<double> errors;
  int64_t previous = 0;
  for (const auto& [bytes, timing] : curve) {
    for (int64_t quarter = 1; quarter < 4 && bytes - previous >= 4; ++quarter)
      model(previous + (bytes - previous) * quarter / 4);
    series.measured.push_back({static_cast<double>(bytes), timing.seconds()});
    errors.push_back(std::abs(model(bytes) / timing.seconds() - 1));
    previous = bytes;
  }
  series.median_error = median(errors);
  return series;
}

}  // namespace

std::vector<Comparison> compare(const Measurements& measured, const std::string& platform_file) {
  std::vector<Comparison> comparisons;
  for (bool within : {true, false}) {
    const std::optional<PathMeasurements>& path = within ? measured.host : measured.network;
    if (!path) continue;
    Warnings ignored;
    // The curves were measured on connections that were already made.
    Scenario scenario = make_scenario(
        {.platform = platform_file, .cfg = {"ti/connect-time:0"}, .ranks_per_node = within ? 2 : 1},
        {.ranks = 2, .library = measured.library}, ignored);
    comparisons.push_back({within ? "Within a node" : "Between nodes",
                           replay_curve(path->ping_pong, false, measured.library, scenario),
                           replay_curve(path->exchange, true, measured.library, scenario)});
  }
  return comparisons;
}

}  // namespace ti::calibration
