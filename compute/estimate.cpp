#include "compute/estimate.h"

#include "compute/model.h"
#include "support/error.h"

namespace ti {
namespace compute {
namespace {

class EstimatingReader final : public Reader {
 public:
  EstimatingReader(const Model& model, Intervals intervals, Rank first, std::vector<Model::Visits> visits)
      : model_(model), intervals_(std::move(intervals)), first_(first), visits_(std::move(visits)) {}

  bool next(Rank rank, Action& action) override {
    if (!intervals_.next(rank, action)) return false;
    if (is_call(action)) return true;
    const Interval& interval = intervals_.interval(rank);
    if (!interval.is_empty)
      model_.apply(rank, interval, visits_[rank - first_], action);
    else if (!model_.fill(rank, interval.stretch, action))
      return intervals_.next(rank, action);
    return true;
  }
  std::unique_ptr<Reader> fork(Rank rank, Warnings& warnings) const override {
    std::optional<Intervals> intervals = intervals_.fork(rank, warnings);
    if (!intervals) return nullptr;
    return std::make_unique<EstimatingReader>(model_, std::move(*intervals), rank,
                                              std::vector{visits_[rank - first_]});
  }
  void expect_soon(Rank rank) const override { intervals_.reader().expect_soon(rank); }
  void expect_next(Rank rank) const override { intervals_.reader().expect_next(rank); }
  double progress() const override { return intervals_.reader().progress(); }

 private:
  const Model& model_;
  Intervals intervals_;
  Rank first_;
  std::vector<Model::Visits> visits_;
};

class EstimatedTrace final : public Trace {
 public:
  EstimatedTrace(std::unique_ptr<Trace> trace, const EstimateOptions& options)
      : trace_(std::move(trace)),
        model_(*trace_),
        info_(trace_->info()),
        keeps_amounts_(options.keeps_amounts) {
    if (options.rates_from != nullptr) model_.adopt_rates(Model(*options.rates_from), options.rates_name);
    info_.estimate = model_.summary();
  }

  const TraceInfo& info() const override { return info_; }
  std::string file_of(Rank rank) const override { return trace_->file_of(rank); }
  std::unique_ptr<Reader> read(Rank first, Rank end, Warnings& warnings) const override {
    std::unique_ptr<Reader> reader = trace_->read(first, end, warnings);
    if (keeps_amounts_) return reader;
    return std::make_unique<EstimatingReader>(model_, Intervals(std::move(reader), first, end), first,
                                              std::vector<Model::Visits>(end - first));
  }

 private:
  std::unique_ptr<Trace> trace_;
  Model model_;
  TraceInfo info_;
  bool keeps_amounts_;
};

}  // namespace
}  // namespace compute

std::unique_ptr<Trace> estimate_compute(std::unique_ptr<Trace> trace, const EstimateOptions& options) {
  if (trace->info().estimate && options.rates_from != nullptr)
    throw InputError(
        "this trace's compute is estimated already; give --rates-from to the ti scale that wrote it");
  if (trace->info().estimate) return trace;
  if (trace->info().compute_unit == ComputeUnit::nanoseconds)
    return std::make_unique<compute::EstimatedTrace>(std::move(trace), options);
  if (options.rates_from != nullptr)
    throw InputError("--rates-from needs a recording, and this trace's compute is in flops");
  return trace;
}

}  // namespace ti
