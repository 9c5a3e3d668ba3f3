#include "analysis/check/signature.h"

#include <algorithm>
#include <map>

namespace ti::check {
namespace {

using Runs = std::vector<Datatype::Run>;

// Signatures repeat, so one that agrees this far is taken to agree.
constexpr int most_runs_compared = 4096;

// TI codes.
constexpr int int_code = 1, short_code = 3, long_code = 4, float_code = 5, long_double_code = 14;

// The types for MPI_MAXLOC are pairs of basic ones.
Runs basic_runs(const Datatype& type) {
  static const std::map<int, std::pair<int, int>> pairs = {
      {30, {float_code, int_code}},     {31, {long_code, int_code}},  {32, {double_code, int_code}},
      {33, {short_code, int_code}},     {34, {int_code, int_code}},   {35, {float_code, float_code}},
      {36, {double_code, double_code}}, {37, {long_code, long_code}}, {50, {long_double_code, int_code}}};
  Runs runs;
  for (Datatype::Run run : type.code == derived_code ? type.signature : Runs{{type.code, 1}}) {
    if (simgrid_datatype(run.code) == nullptr) return {};
    if (run.count <= 0) continue;
    auto pair = pairs.find(run.code);
    if (pair == pairs.end()) {
      runs.push_back(run);
      continue;
    }
    for (int64_t i = 0; i < run.count; ++i) {
      if (runs.size() > most_runs_compared) return {};
      runs.insert(runs.end(), {{pair->second.first, 1}, {pair->second.second, 1}});
    }
  }
  return runs;
}

// One code for each representation.
int canonical(int code) {
  static const std::vector<std::vector<int>> aliases = {
      {2, 8, 17, 45}, {3, 18, 46}, {1, 19, 47},  {4, 7, 20, 28, 29, 48, 59},
      {9, 21},        {10, 22},    {11, 23},     {12, 13, 24},
      {5, 38, 39},    {0, 40},     {25, 42, 52}, {26, 43, 53},
      {27, 54},       {16, 51}};
  for (const std::vector<int>& names : aliases)
    if (std::ranges::count(names, code) != 0) return names[0];
  return code;
}

// Walks a signature, which repeats until `bytes` are used up.
class Walker {
 public:
  Walker(const Datatype& type, int64_t count) : runs_(basic_runs(type)), bytes_(type.size * count) {
    if (!runs_.empty()) left_ = runs_.size() == 1 ? bytes_ : runs_[0].count;
  }

  bool ended() const { return runs_.empty() || bytes_ <= 0; }
  int code() const { return runs_[index_].code; }
  int64_t left_in_run() const { return std::min(left_, (bytes_ + element_size() - 1) / element_size()); }

  void skip(int64_t elements) {
    bytes_ -= elements * element_size();
    if ((left_ -= elements) > 0) return;
    index_ = (index_ + 1) % runs_.size();
    left_ = runs_[index_].count;
  }

 private:
  int64_t element_size() const {
    // SimGrid's table has two slips.
    constexpr int complex32 = 44, integer1 = 45;
    if (code() == complex32 || code() == integer1) return code() == complex32 ? 32 : 1;
    return std::max<int64_t>(simgrid_datatype(code())->size, 1);
  }

  Runs runs_;
  int64_t bytes_;
  size_t index_ = 0;
  int64_t left_ = 0;
};

bool is_untyped(int code) { return code == byte_code || code == packed_code; }

}  // namespace

std::optional<TypeClash> find_clash(const Datatype& sent, int64_t sent_count, const Datatype& expected,
                                    int64_t expected_count) {
  if (&sent == &expected || is_untyped(sent.code) || is_untyped(expected.code)) return std::nullopt;
  Walker from(sent, sent_count);
  Walker to(expected, expected_count);
  std::optional<TypeClash> harmless;
  int64_t element = 0;
  for (int run = 0; run < most_runs_compared && !from.ended() && !to.ended(); ++run) {
    if (from.code() != to.code()) {
      if (is_untyped(from.code()) || is_untyped(to.code())) break;
      TypeClash clash{element, from.code(), to.code(), canonical(from.code()) == canonical(to.code())};
      if (!clash.harmless) return clash;
      if (!harmless) harmless = clash;
    }
    int64_t elements = std::min(from.left_in_run(), to.left_in_run());
    from.skip(elements);
    to.skip(elements);
    element += elements;
  }
  return harmless;
}

}  // namespace ti::check
