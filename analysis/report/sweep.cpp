#include "analysis/report/sweep.h"

#include <cstring>
#include <mutex>
#include <set>
#include <utility>

#include "support/error.h"
#include "support/parallel.h"

namespace ti::report {
namespace {

// What one replay gives, in a form that can go to another process.
struct PointResult {
  struct Numbers {
    double simulated_time = 0;
    TimeSplit mean;
    bool bad_input = false;
  } numbers;
  std::string error;
  std::vector<std::string> warnings;

  // The numbers; then the error and each warning, with a zero byte after it; then one more.
  void append_to(std::string& bytes) const {
    bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers);
    bytes.append(error.c_str()).push_back('\0');
    for (const std::string& warning : warnings) bytes.append(warning.c_str()).push_back('\0');
    bytes.push_back('\0');
  }

  static PointResult take_from(const char*& bytes) {
    auto take_text = [&] { return std::string(std::exchange(bytes, bytes + std::strlen(bytes) + 1)); };
    PointResult result;
    std::memcpy(&result.numbers, std::exchange(bytes, bytes + sizeof numbers), sizeof numbers);
    result.error = take_text();
    for (std::string text = take_text(); !text.empty(); text = take_text()) result.warnings.push_back(text);
    return result;
  }
};

PointResult replay_point(const Trace& trace, const ScenarioOptions& options) {
  PointResult result;
  Warnings warnings;
  try {
    Prediction prediction = replay(trace, make_scenario(options, trace, warnings), warnings);
    result.numbers = {prediction.simulated_time, prediction.mean};
  } catch (const ProgramFault& fault) {
    result.error = fault.what();
  } catch (const InputError& error) {
    result = {{.bad_input = true}, error.what()};
  }
  result.warnings = warnings.lines();
  return result;
}

}  // namespace

void run_sweep(const Trace& trace, Sweep& sweep, int threads, ProcessGroup* processes, Warnings& warnings,
               const std::function<void(double)>& progress) {
  size_t first = processes != nullptr ? processes->rank() : 0;
  size_t stride = processes != nullptr ? processes->size() : 1;
  std::vector<PointResult> results(sweep.points.size());
  std::vector<std::function<void()>> tasks;
  std::mutex mutex;
  double done = 0;
  for (size_t i = first; i < results.size(); i += stride)
    tasks.emplace_back([&, i] {
      results[i] = replay_point(trace, sweep.points[i].options);
      std::lock_guard lock(mutex);
      progress(++done / static_cast<double>(tasks.size()));
    });
  run_in_parallel(tasks, threads);

  if (processes != nullptr) {
    std::string own;
    for (size_t i = first; i < results.size(); i += stride) results[i].append_to(own);
    std::vector<std::string> shares = processes->all_gather(own);
    for (size_t process = 0; process < stride; ++process) {
      const char* bytes = shares[process].data();
      for (size_t i = process; i < results.size(); i += stride) results[i] = PointResult::take_from(bytes);
    }
  }

  std::set<std::string> warned;
  for (size_t i = 0; i < results.size(); ++i) {
    const auto& [numbers, error, lines] = results[i];
    for (const std::string& line : lines)
      if (warned.insert(line).second) warnings.add(line);
    if (numbers.bad_input) throw InputError(error);
    sweep.points[i].simulated_time = numbers.simulated_time;
    sweep.points[i].mean = numbers.mean;
    sweep.points[i].fault = error;
  }
}

}  // namespace ti::report
