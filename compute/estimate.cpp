#include "compute/estimate.h"

#include "compute/model.h"
#include "support/error.h"

namespace ti {
namespace compute {
namespace {

class EstimatingReader final : public Reader {
 public:
  EstimatingReader(const Model& model, std::unique_ptr<Reader> reader, Rank first, Rank end)
      : model_(model), reader_(std::move(reader)), first_(first), ranks_(end - first) {}

  bool next(Rank rank, Action& action) override {
    RankState& state = ranks_[rank - first_];
    if (state.taken == state.ahead.size() && !read_to_next_call(rank, state)) return false;
    action = state.ahead[state.taken++];
    return true;
  }

  bool skim(Rank rank, Batch& batch) override {
    RankState& state = ranks_[rank - first_];
    if (state.taken < state.ahead.size()) {
      batch.clear();
      while (state.taken < state.ahead.size()) batch.add(state.ahead[state.taken++]);
      return true;
    }
    if (!reader_->skim(rank, batch)) return false;
    model_.apply(rank, state.place, batch.gists());
    return true;
  }

  std::unique_ptr<Reader> fork(Rank rank, Warnings& warnings) const override {
    std::unique_ptr<Reader> reader = reader_->fork(rank, warnings);
    if (reader == nullptr) return nullptr;
    auto other = std::make_unique<EstimatingReader>(model_, std::move(reader), rank, rank + 1);
    other->ranks_[0] = ranks_[rank - first_];
    return other;
  }
  void expect_soon(Rank rank) const override { reader_->expect_soon(rank); }
  void expect_next(Rank rank) const override { reader_->expect_next(rank); }
  double progress() const override { return reader_->progress(); }

 private:
  struct RankState {
    Model::Place place;
    std::vector<Action> ahead;  // Estimated, and not yet given out from `taken` on.
    size_t taken = 0;
    std::shared_ptr<Lists> lists;  // The reader's own last only until its next action.
  };

  bool read_to_next_call(Rank rank, RankState& state) {
    std::vector<Action>& ahead = state.ahead;
    ahead.clear();
    gists_.clear();
    state.taken = 0;
    while (ahead.size() < Batch::longest_gap && (ahead.empty() || !is_call(ahead.back()))) {
      if (!reader_->next(rank, ahead.emplace_back())) {
        ahead.pop_back();
        break;
      }
      gists_.push_back(gist_of(ahead.back(), false));
    }
    if (ahead.empty()) return false;
    model_.apply(rank, state.place, gists_);
    if (gists_[0].actions() > 1) ahead.insert(ahead.begin(), {.kind = Kind::compute, .line = ahead[0].line});
    for (size_t i = 0; i < gists_.size(); ++i) {
      if (ahead[i].kind == Kind::sleep) ahead[i].seconds = gists_[i].other.seconds;
      if (ahead[i].kind != Kind::compute) continue;
      ahead[i].amount = gists_[i].compute.amount;
      ahead[i].uncounted = gists_[i].compute.uncounted;
    }
    Action& last = ahead.back();
    if (last.lists == nullptr) return true;
    // A fork may have them too.
    if (state.lists.use_count() != 1) state.lists = std::make_shared<Lists>();
    last.lists = &(*state.lists = *last.lists);
    return true;
  }

  const Model& model_;
  std::unique_ptr<Reader> reader_;
  Rank first_;
  std::vector<RankState> ranks_;
  std::vector<Gist> gists_;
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
    return std::make_unique<EstimatingReader>(model_, std::move(reader), first, end);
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
