#include "replay/engine/tally.h"

#include <cstring>
#include <type_traits>

namespace ti::engine {
namespace {

// Writing and reading share one list of fields, so they cannot drift apart.
template <bool reading>
class Archive {
 public:
  explicit Archive(std::string bytes = {}) : bytes_(std::move(bytes)) {}
  std::string take() { return std::move(bytes_); }

  template <class... Fields>
  void fields(Fields&... all) {
    (field(all), ...);
  }

 private:
  void raw(void* data, size_t size) {
    if constexpr (reading) {
      std::memcpy(data, bytes_.data() + offset_, size);
      offset_ += size;
    } else {
      bytes_.append(static_cast<const char*>(data), size);
    }
  }

  template <class Sequence>
  void length(Sequence& sequence) {
    size_t size = sequence.size();
    field(size);
    sequence.resize(size);
  }

  template <class T>
    requires std::is_trivially_copyable_v<T>
  void field(T& value) {
    raw(&value, sizeof value);
  }
  void field(std::string& text) {
    length(text);
    raw(text.data(), text.size());
  }
  template <class T>
  void field(std::vector<T>& items) {
    length(items);
    for (T& item : items) field(item);
  }
  template <class Key, class Value>
  void field(std::map<Key, Value>& map) {
    std::vector<std::pair<Key, Value>> entries(map.begin(), map.end());
    length(entries);
    for (auto& [key, value] : entries) fields(key, value);
    map = {entries.begin(), entries.end()};
  }
  void field(Warnings::Entry& entry) { fields(entry.where, entry.count, entry.order, entry.concern); }
  void field(StuckRank::Need& need) { fields(need.is_send, need.traffic, need.peer, need.tag, need.where); }
  void field(StuckRank& stuck) {
    fields(stuck.rank, stuck.doing, stuck.where, stuck.needs, stuck.names_its_need, stuck.might_return);
  }
  void field(Tally& tally) {
    fields(tally.counts, tally.phases, tally.passages[0], tally.passages[1], tally.stuck, tally.cut_off,
           tally.strays, tally.failure, tally.error);
  }

  std::string bytes_;
  size_t offset_ = 0;
};

}  // namespace

void Tally::merge(Tally other) {
  const Counts& more = other.counts;
  for (ExactSum Counts::* sum : {&Counts::compute, &Counts::transfer, &Counts::waiting,
                                 &Counts::counted_compute, &Counts::timed_compute})
    (counts.*sum).add(more.*sum);
  for (uint64_t Counts::* count :
       {&Counts::actions, &Counts::messages, &Counts::simulated_messages, &Counts::unmodelled_calls,
        &Counts::wildcard_receives, &Counts::timing_dependent_calls, &Counts::node_groups})
    counts.*count += more.*count;
  if (more.end >= counts.end) {
    counts.end = more.end;
    counts.origin = more.origin;
    counts.last_rank = more.last_rank;
  }
  for (auto [level, seconds] : other.phases) phases[level] = std::max(phases[level], seconds);
  for (size_t what = 0; what < passages.size(); ++what) {
    passages[what].resize(std::max(passages[what].size(), other.passages[what].size()));
    for (size_t cut = 0; cut < other.passages[what].size(); ++cut)
      passages[what][cut].merge(other.passages[what][cut]);
  }
  stuck.insert(stuck.end(), other.stuck.begin(), other.stuck.end());
  cut_off.insert(cut_off.end(), other.cut_off.begin(), other.cut_off.end());
  strays.insert(strays.end(), other.strays.begin(), other.strays.end());
  if (other.failure > failure) {
    failure = other.failure;
    error = std::move(other.error);
  }
}

std::string serialise(const Tally& tally, const Warnings& warnings) {
  Archive<false> archive;
  Tally copy = tally;
  auto entries = warnings.entries();
  archive.fields(copy, entries);
  return archive.take();
}

Tally deserialise(const std::string& bytes, Warnings& warnings) {
  Tally tally;
  std::map<std::string, Warnings::Entry> entries;
  Archive<true>(bytes).fields(tally, entries);
  for (const auto& [message, entry] : entries) warnings.add(message, entry);
  return tally;
}

}  // namespace ti::engine
