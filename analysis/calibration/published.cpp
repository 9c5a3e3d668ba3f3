#include "analysis/calibration/published.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "support/error.h"
#include "support/text.h"

namespace ti::calibration {
namespace {

using Pattern = PublishedTable::Pattern;

enum class Unit : uint8_t { microseconds, megabytes_a_second, messages_a_second };

struct Benchmark {
  std::string_view title;
  Pattern pattern;
  size_t column;
  Unit unit;
};

constexpr std::string_view intel_mark = "# benchmarking ";

constexpr Benchmark other_benchmark{"", Pattern::other, 1, Unit::microseconds};

constexpr Benchmark benchmarks[] = {
    {"latency test", Pattern::ping_pong, 1, Unit::microseconds},
    {"bandwidth test", Pattern::stream, 1, Unit::megabytes_a_second},
    {"bi-directional bandwidth test", Pattern::both_ways, 1, Unit::megabytes_a_second},
    {"bidirectional bandwidth test", Pattern::both_ways, 1, Unit::megabytes_a_second},
    {"multiple bandwidth / message rate test", Pattern::stream, 1, Unit::megabytes_a_second},
    // Intel's megabyte has changed between releases, so its other columns are used.
    {"pingpong", Pattern::ping_pong, 2, Unit::microseconds},
    {"uniband", Pattern::stream, 3, Unit::messages_a_second},
    {"biband", Pattern::both_ways, 3, Unit::messages_a_second},
    {"sendrecv", Pattern::ring, 4, Unit::microseconds},
};

// What follows `mark`, if the line has it.
std::optional<std::string_view> text_after(std::string_view line, std::string_view mark) {
  size_t at = line.find(mark);
  if (at == std::string_view::npos) return std::nullopt;
  return trimmed(line.substr(at + mark.size()));
}

// Null unless the comment begins a table.
const Benchmark* benchmark_named_in(std::string_view comment) {
  std::optional<std::string_view> title = text_after(comment, intel_mark);
  if (std::optional<std::string_view> osu = text_after(comment, "osu mpi")) {
    if (osu->find(" test") == std::string_view::npos) return nullptr;
    // As in "OSU MPI-CUDA Latency Test". One-sided tests are "OSU MPI_Put ...".
    title = osu->starts_with('-') ? text_after(*osu, " ") : osu;
  }
  if (!title) return nullptr;
  for (const Benchmark& benchmark : benchmarks)
    if (*title == benchmark.title || title->starts_with(std::string(benchmark.title) + " "))
      return &benchmark;
  return &other_benchmark;
}

template <typename Number>
std::optional<Number> leading_number(std::string_view text, bool whole_text) {
  Number number{};
  auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || (whole_text && end != text.end())) return std::nullopt;
  return number;
}

void read_comment(std::string_view comment, PublishedTable& table) {
  constexpr int64_t most_ranks = 1 << 24;
  for (auto [mark, ranks_each] : {std::pair("pairs:", 2), {"#processes =", 1}})
    if (std::optional<std::string_view> text = text_after(comment, mark))
      table.ranks =
          std::clamp<int64_t>(leading_number<int64_t>(*text, false).value_or(1), 1, most_ranks) * ranks_each;
  if (comment.find("on device") != std::string_view::npos ||
      comment.find("on managed") != std::string_view::npos)
    table.pattern = Pattern::other;
}

// A launcher may put the rank before each line, as in "0: " or "[1,0]<stdout>:".
std::vector<std::string_view> words_of_row(std::string_view line) {
  if (size_t label = line.find_last_of(":]"); label != std::string_view::npos) line.remove_prefix(label + 1);
  std::vector<std::string_view> words = split(line, ' ');
  std::erase(words, "");
  return words;
}

class TableReader {
 public:
  explicit TableReader(const Benchmark& benchmark) : benchmark_(&benchmark) {}

  void read_row(std::string_view line, config::Times& times) {
    constexpr int64_t longest_message = int64_t{1} << 40;
    std::vector<std::string_view> words = words_of_row(line);
    if (words.size() <= benchmark_->column) return;
    std::string_view figure = words[benchmark_->column];
    std::optional<int64_t> bytes = leading_number<int64_t>(words[0], true);
    std::optional<double> value = leading_number<double>(figure, true);
    if (!bytes || !value || *bytes < 0 || *bytes > longest_message) return;
    // Numbers in the log after a table, and a last row that was cut off, do not look like its first row.
    std::pair look(words.size(), figure.size() - std::min(figure.find('.'), figure.size()));
    if (!times.empty() && (look != look_ || *bytes <= times.rbegin()->first)) return;
    look_ = look;
    double seconds = benchmark_->unit == Unit::microseconds ? *value * 1e-6
                     : benchmark_->unit == Unit::messages_a_second
                         ? 1 / *value
                         : static_cast<double>(*bytes) / (*value * 1e6);
    if (seconds > 1e-12 && seconds < 1e6) times[*bytes] = seconds;
  }

 private:
  const Benchmark* benchmark_;
  std::pair<size_t, size_t> look_;  // Its words, and its figure's decimals.
};

}  // namespace

std::vector<PublishedTable> parse_published(std::string_view text, const std::string& file) {
  std::string lower = lower_case(text);
  std::ranges::replace(lower, '\t', ' ');
  std::vector<PublishedTable> tables;
  std::optional<TableReader> reader;
  for (std::string_view line : split(lower, '\n')) {
    if (line.find('#') == std::string_view::npos) {
      if (reader) reader->read_row(line, tables.back().times);
    } else if (const Benchmark* benchmark = benchmark_named_in(line)) {
      tables.push_back({.pattern = benchmark->pattern,
                        .is_intels = text_after(line, intel_mark).has_value(),
                        .file = file});
      reader.emplace(*benchmark);
    } else if (reader && tables.back().times.empty()) {
      read_comment(line, tables.back());
    }
  }
  std::erase_if(tables, [](const PublishedTable& table) { return table.times.empty(); });
  if (tables.empty())
    throw InputError(file, 0, "there is no table of the OSU or the Intel MPI benchmarks here");
  return tables;
}

}  // namespace ti::calibration
