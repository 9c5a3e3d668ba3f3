// A table with one row for each call, by rank and time.

#include <fmt/compile.h>

#include <map>

#include "analysis/main_phase.h"
#include "export/escaping.h"
#include "export/output_file.h"
#include "export/viewers/events.h"
#include "support/text.h"

namespace ti {
namespace {

struct CsvRow {
  Rank rank = 0;
  report::PlaceId place = 0;
  uint64_t action = 0;  // Its first.
  double begin = 0;
  double end = 0;
  double waiting = 0;
  viewers::Moved moved;
  int64_t communicator = -1;
  int64_t calls = 0;  // None between calls.
};

struct CsvOrder {
  bool operator()(const CsvRow& a, const CsvRow& b) const {
    return std::pair(a.rank, a.action) < std::pair(b.rank, b.action);
  }
};

class CsvCollector : public Observer {
 public:
  explicit CsvCollector(const ExportJob& job) : selection_(job.selection), open_(job.trace.info().ranks) {}

  void action_began(Rank rank, uint64_t index, const Action& action, double time) override {
    if (is_mark(action)) return;
    CsvRow& row = open_[rank];
    bool is_row = is_call(action);
    report::PlaceId place = is_row ? places.find(action.site, call_name(action)) : 0;
    if (place != row.place || !action.has(flag::continued)) {
      close(row);
      row = {rank, place, index, time, time};
    }
    if (!is_row) return;
    row.calls = std::max<int64_t>({row.calls, calls_in(action), 1});
    row.moved.add(rank, action);
    if (action.comm != nullptr && row.communicator < 0) row.communicator = number_of(*action.comm);
  }

  void segment(const Segment& segment) override {
    if (segment.track >= open_.size()) return;
    open_[segment.rank].end = segment.end;
    if (segment.activity == Activity::blocked) open_[segment.rank].waiting += segment.ready - segment.begin;
  }

  void delivered(const Message& message, uint64_t /*action*/, double /*time*/) override {
    if (message.traffic != Traffic::point_to_point) return;
    CsvRow& row = open_[message.receiver.rank];
    row.moved.add(message);
    if (row.communicator < 0 && message.comm != nullptr) row.communicator = number_of(*message.comm);
  }

  void conclude() {
    for (const CsvRow& row : open_) close(row);
    places.conclude();
  }

  report::Places places;
  SpillingSorter<CsvRow, CsvOrder> rows{{}};

 private:
  void close(const CsvRow& row) {
    if (row.calls > 0 && selection_.has(row.rank, row.begin, row.end)) rows.add(row);
  }

  // An id is too long for the floats that a column with gaps becomes.
  int64_t number_of(const Communicator& comm) {
    return numbers_.try_emplace(comm.id(), numbers_.size()).first->second;
  }

  const RunSelection& selection_;
  std::vector<CsvRow> open_;
  std::map<uint64_t, int64_t> numbers_ = {{Communicator::world_id, 0}};
};

}  // namespace

std::string export_csv(const ExportJob& job) {
  CsvCollector collector(job);
  viewers::observe_run(job, collector);
  collector.conclude();
  // The fields before the numbers, and those after.
  std::vector<std::pair<std::string, std::string>> texts;
  for (const report::Place& place : collector.places.all())
    texts.emplace_back(
        fmt::format("{},{},{}", quoted_for_csv(place.call), quoted_for_csv(place.file), place.line),
        quoted_for_csv(place.function) + "," + quoted_for_csv(viewers::callers_of(place)));

  OutputFile file(job.output);
  file.write(csv_columns);
  file.write(",source,calls,function,callers\n");
  auto if_known = [](int64_t number) { return number < 0 ? "" : std::to_string(number); };
  uint64_t count = 0;
  collector.rows.drain([&](const CsvRow& row) {
    ++count;
    file.write(fmt::format(FMT_COMPILE("{},{},{},{},{},{},{},{},{},{},{},{}\n"), row.rank, row.begin, row.end,
                           texts[row.place].first, if_known(row.moved.peer()), row.moved.sent,
                           row.moved.received, if_known(row.communicator), row.waiting,
                           if_known(row.moved.source), row.calls, texts[row.place].second));
  });
  file.flush();
  return fmt::format("It has {}.", counted(count, "row"));
}

}  // namespace ti
