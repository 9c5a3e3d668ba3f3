#include "scale/laws/law.h"

#include <fmt/core.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace ti::scale {
namespace {

// A second factor must earn its place, and a formula within this ratio of the best is its rival.
constexpr double oddity_of_two_terms = 2;
constexpr double oddity_of_chance = 1.5;
constexpr double oddity_of_unseen_rise = 4;
constexpr double rivalry = 1.6;

std::vector<Term> terms_for(const std::vector<Sample>& samples, const Prior& prior) {
  const Grid& grid = samples.back().setting.grid;
  bool is_whole = prior.shared_along == 0 || prior.shared_along == grid.all_axes();
  std::vector<Term> terms = {{}, {.power = -1, .oddity = is_whole ? 1.1 : 1.5}};
  for (Axes axes = 1; axes < grid.all_axes(); ++axes) {
    terms.push_back({.axes = axes, .power_of_extents = -1, .oddity = axes == prior.shared_along ? 1.1 : 1.8});
    terms.push_back({.power = -1,
                     .axes = axes,
                     .power_of_extents = -1,
                     .oddity = axes == prior.shared_along ? 1.15 : 1.9});
    terms.push_back({.axes = axes, .power_of_extents = 1, .oddity = 2});
  }
  for (double power : {1.0, -2.0}) terms.push_back({.power = power, .oddity = 1.5});
  terms.push_back({.has_logarithm = true, .oddity = 1.5});
  for (double power : {-0.5, -2.0 / 3, -1.0 / 3, -1.5, 0.5, 1.0 / 3, 2.0 / 3, 2.0})
    terms.push_back({.power = power, .oddity = 1.85});
  // Where the other axes are alike in all samples, these fit just as well as the powers of the ranks.
  for (double power : {-0.5, -2.0 / 3, -1.0 / 3})
    if (!is_whole) terms.push_back({.axes = prior.shared_along, .power_of_extents = power, .oddity = 1.5});
  for (double power : {-1.0, 1.0}) terms.push_back({.power = power, .has_logarithm = true, .oddity = 2.2});

  auto has_last_size = [&](const Sample& sample) {
    return sample.setting.size == samples.back().setting.size;
  };
  if (std::ranges::all_of(samples, has_last_size)) return terms;
  size_t plain = terms.size();
  for (int power = 1; power <= std::max(3, grid.dimensions); ++power)
    for (size_t i = 0; i < plain; ++i) {
      terms.push_back(terms[i]);
      terms.back().power_of_size = power;
      terms.back().oddity *= 1.05;
    }
  return terms;
}

class Search {
 public:
  struct Candidate {
    Formula formula;
    double error = 0;
    double score = 0;
  };

  Search(const std::vector<Sample>& samples, const Prior& prior)
      : noise_(prior.noise), terms_(terms_for(samples, prior)) {
    auto count = std::ssize(samples);
    values_.resize(count);
    columns_.resize(count, std::ssize(terms_));
    for (Eigen::Index i = 0; i < count; ++i) {
      values_[i] = samples[i].value;
      for (Eigen::Index term = 0; term < columns_.cols(); ++term)
        columns_(i, term) = terms_[term].at(samples[i].setting);
    }
    rises_ = count > 1 && values_[count - 1] > values_[count - 2] * (1 + noise_);
    scales_ = values_.cwiseMax(std::max(1e-4 * values_.maxCoeff(), 1e-300));
  }

  std::vector<Candidate> run() {
    int terms = static_cast<int>(terms_.size());
    for (int term = 0; term < terms; ++term) consider({term, term}, 1, 1);
    for (int first = 0; first < terms; ++first)
      for (int second = first + 1; second < terms; ++second)
        consider({first, second}, 1, oddity_of_two_terms);
    // A block with a margin round it.
    for (int term = 1; term < terms; ++term)
      for (int power : {2, 3}) consider({0, term}, power, 1.2 * oddity_of_two_terms);
    std::erase_if(found_, [&](const Candidate& candidate) { return candidate.score > rivalry * least_; });
    std::iter_swap(found_.begin(), std::ranges::min_element(found_, {}, &Candidate::score));
    return std::move(found_);
  }

 private:
  // Least squares of the relative errors, without the sample `left_out`.
  Eigen::Vector2d fit(std::array<int, 2> chosen, int power, Eigen::Index left_out) const {
    Eigen::Matrix2d gram = Eigen::Matrix2d::Zero();
    Eigen::Vector2d moments = Eigen::Vector2d::Zero();
    for (Eigen::Index i = 0; i < values_.size(); ++i) {
      if (i == left_out) continue;
      double scale = std::pow(scales_[i], 1.0 / power);
      Eigen::Vector2d row(columns_(i, chosen[0]), chosen[0] == chosen[1] ? 0 : columns_(i, chosen[1]));
      gram += row * row.transpose() / (scale * scale);
      moments += row * std::pow(values_[i], 1.0 / power) / (scale * scale);
    }
    return gram.ldlt().solve(moments);
  }

  double error_at(Eigen::Index i, std::array<int, 2> chosen, int power,
                  const Eigen::Vector2d& factors) const {
    double sum = factors[0] * columns_(i, chosen[0]) + factors[1] * columns_(i, chosen[1]);
    return (std::pow(sum, power) - values_[i]) / scales_[i];
  }

  bool grows(int term) const {
    const Term& of = terms_[term];
    return of.power > 0 || of.power_of_extents > 0 || (of.power == 0 && of.has_logarithm);
  }

  // A negative part must fade as the ranks grow, as in p - 1 and 1 - 1/p.
  bool stays_positive(std::array<int, 2> chosen, const Eigen::Vector2d& factors) const {
    if (factors.minCoeff() >= 0) return true;
    return chosen[0] == 0 && terms_[chosen[1]].power_of_size == 0 && factors[grows(chosen[1]) ? 1 : 0] > 0;
  }

  void consider(std::array<int, 2> chosen, int power, double oddity) {
    int count = chosen[0] == chosen[1] ? 1 : 2;
    oddity *= terms_[chosen[0]].oddity * (count == 2 ? terms_[chosen[1]].oddity : 1);
    // Among so many pairs, some fit a few samples by chance. Above all, a rise needs to have been seen.
    if (count == 2 && chosen[0] != 0 && values_.size() <= 3) oddity *= oddity_of_chance;
    if (!rises_ && count == 2 && (grows(chosen[0]) || grows(chosen[1]))) oddity *= oddity_of_unseen_rise;
    if (noise_ * oddity > rivalry * least_ || values_.size() < count) return;
    if (values_.size() == 1 && chosen[0] != 0) return;
    Eigen::Vector2d factors = fit(chosen, power, -1);
    if (!factors.allFinite() || !stays_positive(chosen, factors)) return;
    // With no sample to spare, it cannot be tested.
    bool is_untested = values_.size() == count;
    constexpr double untested_error = 0.03;
    double squares = 0;
    for (Eigen::Index i = 0; i < values_.size(); ++i)
      squares += std::pow(error_at(i, chosen, power, is_untested ? factors : fit(chosen, power, i)), 2);
    double error = std::sqrt(squares / static_cast<double>(values_.size()));
    if (is_untested && count == 2) error += untested_error + noise_;
    if (!std::isfinite(error)) return;
    double score = std::hypot(error, noise_) * oddity;
    least_ = std::min(least_, score);
    found_.push_back(
        {{{terms_[chosen[0]], terms_[chosen[1]]}, count, power, {factors[0], factors[1]}}, error, score});
  }

  double noise_;
  bool rises_ = false;  // Up to the last sample.
  std::vector<Term> terms_;
  Eigen::VectorXd values_;
  Eigen::VectorXd scales_;
  Eigen::MatrixXd columns_;
  std::vector<Candidate> found_;
  double least_ = INFINITY;
};

}  // namespace

double Term::at(const Setting& setting) const {
  double ranks = setting.grid.ranks();
  return std::pow(ranks, power) * (has_logarithm ? std::log2(ranks) : 1) *
         std::pow(setting.grid.size_along(axes), power_of_extents) * std::pow(setting.size, power_of_size);
}

double Formula::at(const Setting& setting) const {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += factors[i] * terms[i].at(setting);
  return std::pow(std::max(sum, 0.0), power);
}

Law::Law(std::vector<Sample> samples, const Prior& prior) : last_(samples.back()) {
  if (std::ranges::all_of(samples, [&](const Sample& sample) { return sample.value == last_.value; })) {
    formulas_[0].factors[0] = last_.value;
    return;
  }
  std::vector<Search::Candidate> found = Search(samples, prior).run();
  error_ = found[0].error;
  formulas_.clear();
  for (const Search::Candidate& candidate : found) formulas_.push_back(candidate.formula);
}

Estimate Law::evaluate(const Setting& setting, bool is_anchored) const {
  auto value_of = [&](const Formula& formula) {
    double anchor = is_anchored ? formula.at(last_.setting) : 0;
    return anchor > 0 ? formula.at(setting) / anchor * last_.value : formula.at(setting);
  };
  double best = value_of(formulas_[0]);
  Estimate estimate{best, best, best};
  for (const Formula& formula : formulas_) {
    estimate.low = std::min(estimate.low, value_of(formula));
    estimate.high = std::max(estimate.high, value_of(formula));
  }
  return estimate;
}

Estimate Law::at(const Setting& setting) const { return evaluate(setting, false); }
Estimate Law::anchored_at(const Setting& setting) const { return evaluate(setting, true); }

bool Law::is_constant() const {
  const Term& term = formulas_[0].terms[0];
  return formulas_[0].count == 1 && term.power == 0 && !term.has_logarithm && term.power_of_extents == 0 &&
         term.power_of_size == 0;
}

std::string Law::growth() const {
  const Formula& formula = formulas_[0];
  std::pair<double, bool> fastest(0, false);
  for (int i = 0; i < formula.count; ++i)
    if (formula.factors[i] > 0)
      fastest = std::max(fastest, {formula.terms[i].power * formula.power, formula.terms[i].has_logarithm});
  auto [power, has_logarithm] = fastest;
  std::string text = power == 0 ? "" : power == 1 ? "p" : fmt::format("p^{:.2g}", power);
  if (!has_logarithm) return text;
  std::string logarithm = formula.power == 1 ? "log p" : fmt::format("(log p)^{}", formula.power);
  return text.empty() ? logarithm : text + " " + logarithm;
}

}  // namespace ti::scale
