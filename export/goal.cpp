// GOAL, the input of LogGOPSim: for each rank, a graph of sends, receives and computations.
//
// "a requires b" starts a when b has ended, and "a irequires b" when b has started. Each new operation
// depends on the rank's frontier, and then becomes the frontier: by its end if it blocks, by its start if
// not. A wait writes nothing, but adds the ends of its operations to the frontier.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "export/messages/flatten.h"
#include "export/output_file.h"

namespace ti {
namespace {

using namespace messages;

class GoalSink : public Sink {
 public:
  explicit GoalSink(const ExportJob& job) : job_(job) {}

  void start_rank(Rank rank, double /*flops_a_second*/) override {
    if (rank == 0) file_.emplace(job_.output).write(fmt::format("num_ranks {}\n", job_.trace.info().ranks));
    file_->write(fmt::format("\nrank {} {{\n", rank));
    frontier_.clear();
    labels_ = 0;
    owed_nanoseconds_ = 0;
  }

  void end_rank() override {
    if (labels_ == 0) add("calc 0", true);
    file_->write("}\n");
  }

  void finish() { file_->flush(); }

  void compute(double seconds) override { sleep(seconds); }

  // Times are whole nanoseconds. What rounding leaves goes to the next one, so that it does not add up.
  void sleep(double seconds) override {
    double nanoseconds = std::round(owed_nanoseconds_ += seconds * 1e9);
    if (nanoseconds < 1) return;
    owed_nanoseconds_ -= nanoseconds;
    add(fmt::format("calc {:.0f}", nanoseconds), true);
  }

  void transfer(const Message& message) override { add(operation(message), true); }
  Handle post(const Message& message) override { return {add(operation(message), false)}; }

  void wait(const Handles& handles) override {
    for (const Handle& handle : handles) {
      if (!frontier_.empty() && frontier_[0].label == handle.id)
        frontier_[0].ended = true;
      else
        frontier_.push_back({handle.id, true});
    }
  }

  void start_background() override {
    foreground_ = frontier_;
    last_foreground_label_ = labels_;
  }

  Handles end_background() override {
    Handles handles;
    for (const Dependency& last : std::exchange(frontier_, foreground_))
      if (last.ended || last.label > last_foreground_label_) handles.push_back({last.label});
    return handles;
  }

 private:
  struct Dependency {
    uint64_t label;
    bool ended;
  };

  // LogGOPSim charges for all bytes but the first, so an empty message has one. Both wildcards are -1.
  static std::string operation(const Message& message) {
    static_assert(any_source == -1 && any_tag == -1);
    return fmt::format("{} {}b {} {} tag {}", message.is_send ? "send" : "recv",
                       std::max<int64_t>(message.side.bytes(), 1), message.is_send ? "to" : "from",
                       message.side.peer, message.side.tag);
  }

  uint64_t add(const std::string& operation, bool blocks) {
    file_->write(fmt::format("l{}: {}\n", ++labels_, operation));
    for (const Dependency& earlier : frontier_)
      file_->write(
          fmt::format("l{} {} l{}\n", labels_, earlier.ended ? "requires" : "irequires", earlier.label));
    frontier_.assign(1, {labels_, blocks});
    return labels_;
  }

  const ExportJob& job_;
  std::optional<OutputFile> file_;
  double owed_nanoseconds_ = 0;
  uint64_t labels_ = 0;
  std::vector<Dependency> frontier_;
  std::vector<Dependency> foreground_;
  uint64_t last_foreground_label_ = 0;
};

}  // namespace

std::string export_goal(const ExportJob& job) {
  GoalSink sink(job);
  flatten_trace(job, {.has_background = true}, sink);
  sink.finish();
  return fmt::format("Simulate it with: txt2bin -i {0} -o {0}.bin && LogGOPSim -f {0}.bin", job.destination);
}

}  // namespace ti
