#include "platform/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "platform/limits.h"
#include "support/error.h"
#include "support/text.h"

namespace ti {
namespace {

constexpr size_t max_digits = 18;

std::optional<uint64_t> whole_number(std::string_view digits) {
  uint64_t number = 0;
  auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end() || digits.size() > max_digits) return std::nullopt;
  return number;
}

}  // namespace

uint64_t Radical::size() const {
  uint64_t total = 0;
  for (const Range& range : ranges) total += range.count;
  return total;
}

void Radical::truncate(uint64_t size) {
  for (Range& range : ranges) {
    range.count = std::min(range.count, size);
    size -= range.count;
  }
  std::erase_if(ranges, [](const Range& range) { return range.count == 0; });
}

Radical parse_radical(std::string_view text) {
  Radical radical;
  uint64_t total = 0;
  for (std::string_view part : split(text, ',')) {
    std::vector<std::string_view> ends = split(part, '-');
    std::optional<uint64_t> first = whole_number(ends.front());
    std::optional<uint64_t> last = whole_number(ends.back());
    if (ends.size() > 2 || !first || !last || *last < *first)
      throw InputError(fmt::format("'{}' is neither a number nor a range such as 0-15", part));
    radical.ranges.push_back({*first, *last - *first + 1});
    total += radical.ranges.back().count;
    if (total > max_hosts) throw InputError(fmt::format("more than {} hosts, which is the limit", max_hosts));
  }
  return radical;
}

void HostNames::add(const std::string& name) {
  refuse_known(name);
  runs_.push_back({size_, {0, 1}, &singles_.emplace(name, size_).first->first});
  ++size_;
}

void HostNames::add(const std::string& prefix, const Radical& numbers, const std::string& suffix) {
  auto& [kept_prefix, by_suffix] = *families_.try_emplace(prefix).first;
  auto& [kept_suffix, family] = *by_suffix.try_emplace(suffix).first;
  for (const Radical::Range& range : numbers.ranges) {
    Run run{size_, range, &kept_prefix, &kept_suffix};
    refuse_overlap(family, run);
    family[range.first] = runs_.size();
    runs_.push_back(run);
    size_ += range.count;
  }
}

void HostNames::refuse_known(const std::string& name) const {
  if (find(name)) throw InputError(fmt::format("the host '{}' is declared twice", name));
}

void HostNames::refuse_overlap(const Family& family, const Run& run) const {
  auto name_of = [&](uint64_t number) { return *run.prefix + std::to_string(number) + *run.suffix; };
  uint64_t last = run.numbers.first + run.numbers.count - 1;
  refuse_known(name_of(run.numbers.first));
  refuse_known(name_of(last));
  if (auto next = family.lower_bound(run.numbers.first); next != family.end() && next->first <= last)
    refuse_known(name_of(next->first));
  if (singles_.empty()) return;
  for (uint64_t number = run.numbers.first; number <= last; ++number)
    if (singles_.contains(name_of(number))) refuse_known(name_of(number));
}

std::string HostNames::name(HostId host) const {
  const Run& run = *std::prev(std::ranges::upper_bound(runs_, host, {}, &Run::first_host));
  if (run.suffix == nullptr) return *run.prefix;
  return *run.prefix + std::to_string(run.numbers.first + (host - run.first_host)) + *run.suffix;
}

std::optional<HostId> HostNames::find_number(const Family& family, uint64_t number) const {
  auto after = family.upper_bound(number);
  if (after == family.begin()) return std::nullopt;
  const Run& run = runs_[std::prev(after)->second];
  if (number - run.numbers.first >= run.numbers.count) return std::nullopt;
  return run.first_host + (number - run.numbers.first);
}

std::optional<HostId> HostNames::find(std::string_view name) const {
  if (auto single = singles_.find(name); single != singles_.end()) return single->second;
  // A prefix may end in digits and a suffix start with them, so try every place for the number.
  for (size_t start = 0; start < name.size(); ++start) {
    auto by_suffix = families_.find(name.substr(0, start));
    if (by_suffix == families_.end()) continue;
    size_t longest = name[start] == '0' ? 1 : name.size() - start;
    for (size_t digits = 1; digits <= longest; ++digits) {
      std::optional<uint64_t> number = whole_number(name.substr(start, digits));
      if (!number) break;
      auto family = by_suffix->second.find(name.substr(start + digits));
      if (family == by_suffix->second.end()) continue;
      if (std::optional<HostId> host = find_number(family->second, *number)) return host;
    }
  }
  return std::nullopt;
}

}  // namespace ti
