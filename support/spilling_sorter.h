#pragma once

#include <algorithm>
#include <optional>
#include <type_traits>
#include <vector>

#include "support/file.h"

namespace ti {

// Sorts more records than memory holds: sorted runs go to a temporary file, and are merged from there.
template <class Record, class Less>
class SpillingSorter {
  static_assert(std::is_trivially_copyable_v<Record>);

 public:
  explicit SpillingSorter(Less less, size_t run_size = size_t{1} << 18) : less_(less), run_size_(run_size) {}

  void add(const Record& record) {
    records_.push_back(record);
    if (records_.size() == run_size_) spill();
  }

  // Calls `visit` for each record, in order. Once only.
  template <class Visit>
  void drain(Visit visit) {
    if (!file_) {
      std::sort(records_.begin(), records_.end(), less_);
      for (const Record& record : records_) visit(record);
      return;
    }
    if (!records_.empty()) spill();
    records_.shrink_to_fit();
    std::vector<Run*> heap;
    for (Run& run : runs_)
      if (refill(run)) heap.push_back(&run);
    auto later = [&](const Run* a, const Run* b) { return less_(b->buffer[b->next], a->buffer[a->next]); };
    std::make_heap(heap.begin(), heap.end(), later);
    while (!heap.empty()) {
      std::pop_heap(heap.begin(), heap.end(), later);
      Run& run = *heap.back();
      visit(run.buffer[run.next]);
      if (++run.next < run.buffer.size() || refill(run))
        std::push_heap(heap.begin(), heap.end(), later);
      else
        heap.pop_back();
    }
  }

 private:
  struct Run {
    uint64_t position = 0;  // In records, of what has yet to be read.
    uint64_t end = 0;
    std::vector<Record> buffer;
    size_t next = 0;
  };

  void spill() {
    std::sort(records_.begin(), records_.end(), less_);
    if (!file_) file_.emplace(File::temporary());
    file_->write({reinterpret_cast<const char*>(records_.data()), records_.size() * sizeof(Record)});
    uint64_t position = runs_.empty() ? 0 : runs_.back().end;
    runs_.push_back({position, position + records_.size()});
    records_.clear();
  }

  // All buffers together take no more than one run did.
  bool refill(Run& run) {
    run.buffer.resize(std::min(run.end - run.position, std::max<uint64_t>(1, run_size_ / runs_.size())));
    file_->read_at(run.position * sizeof(Record), reinterpret_cast<char*>(run.buffer.data()),
                   run.buffer.size() * sizeof(Record));
    run.position += run.buffer.size();
    run.next = 0;
    return !run.buffer.empty();
  }

  Less less_;
  size_t run_size_;
  std::vector<Record> records_;
  std::vector<Run> runs_;
  std::optional<File> file_;
};

}  // namespace ti
