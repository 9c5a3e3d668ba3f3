// Paraver, as Extrae writes it. The .prv file has the records of all ranks in order of time, and the .pcf
// file the names of their numbers. A message is one record with the times of both ends, which place each end
// in a call.

#include <fmt/core.h>

#include <charconv>
#include <deque>
#include <filesystem>
#include <map>
#include <tuple>

#include "import/steps.h"
#include "support/error.h"
#include "support/text.h"
#include "support/text_file.h"

namespace ti::foreign {
namespace {

// Extrae's types of event.
namespace extrae {
constexpr int64_t flushing = 40000003;
constexpr int64_t tracing = 40000012;
constexpr int64_t first_mpi = 50000001;
constexpr int64_t last_mpi = 50000005;
constexpr int64_t sent = 50100001;
constexpr int64_t received = 50100002;
constexpr int64_t is_root = 50100003;
constexpr int64_t communicator = 50100004;
constexpr int64_t caller = 70000001;
constexpr int64_t caller_line = 80000001;

bool is_mpi(int64_t type) { return type >= first_mpi && type <= last_mpi; }
bool is_used(int64_t type) {
  return is_mpi(type) || (type >= sent && type <= communicator) || type == caller || type == caller_line ||
         type == flushing || type == tracing;
}
}  // namespace extrae

constexpr size_t longest_line = 64 << 20;
constexpr size_t most_open_receives = 4096;

// The number that `text` starts with, or -1.
int64_t leading_number(std::string_view text) {
  int64_t number = -1;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

// By type and value.
using Labels = std::map<std::pair<int64_t, int64_t>, std::string>;

Labels read_labels(std::filesystem::path trace) {
  if (trace.extension() == ".gz" || trace.extension() == ".zst") trace.replace_extension();
  std::string path = trace.replace_extension(".pcf");
  if (file_kind(path) == FileKind::missing)
    throw InputError(path, 0, "this file is missing, and only it has the names of the trace's calls");
  Labels labels;
  std::vector<int64_t> types;
  bool in_values = false;
  std::string text = read_text_file(path);
  for (std::string_view line : split(text, '\n')) {
    int64_t number = leading_number(line);
    std::string_view rest = trimmed(line.substr(std::min(line.find_first_of(" \t"), line.size())));
    if (number < 0 && !line.empty()) {
      in_values = line == "VALUES";
      if (!in_values) types.clear();
    } else if (number >= 0 && !in_values) {
      if (extrae::is_used(leading_number(rest))) types.push_back(leading_number(rest));
    } else if (number >= 0) {
      // A long name comes as "short..ened [in full]".
      if (size_t full = rest.find(" ["); full != rest.npos && rest.ends_with(']'))
        rest = rest.substr(full + 2, rest.size() - full - 3);
      for (int64_t type : types) labels[{type, number}] = rest;
    }
  }
  return labels;
}

struct Mark {
  // At one time, in this order: so a message ends in the call that returns then, and starts in the one that
  // begins.
  enum class What : uint8_t { arrival, event, send, receive, receive_and_arrival };

  Rank rank = 0;
  int64_t time = 0;
  What what = What::event;
  uint64_t number = 0;  // Counts events and messages, in the file's order.
  int64_t type = 0;     // Of an event.
  int64_t value = 0;
  Rank peer = 0;  // Of a message.
  int32_t tag = 0;
  int64_t bytes = 0;

  bool operator<(const Mark& other) const {
    return std::tie(rank, time, what, number) < std::tie(other.rank, other.time, other.what, other.number);
  }
};

// Sorts the file's records by rank.
class ParaverFile {
 public:
  explicit ParaverFile(Run& run) : run_(run) {
    std::string rest;
    stream_text_file(run.path, UINT64_MAX, [&](std::string_view piece) {
      for (size_t end = 0; (end = piece.find('\n')) != piece.npos; piece.remove_prefix(end + 1)) {
        read_line(rest += piece.substr(0, end));
        rest.clear();
      }
      if ((rest += piece).size() > longest_line) fail("the next line is above the limit of 64 MiB");
      return true;
    });
    read_line(rest);
  }

  bool ends_early() const { return latest_ < duration_; }

  SpillingSorter<Mark, std::less<>> marks{{}};
  std::map<int64_t, const Communicator*> communicators;

 private:
  [[noreturn]] void fail(const std::string& cause) const { throw InputError(run_.path, line_, cause); }

  void read_line(std::string_view line) {
    if (++line_ == 1) return read_header(line);
    if (line.empty() || std::string_view("123c").find(line[0]) == line.npos) return;
    fields_.clear();
    for (std::string_view field : split(line, ':')) {
      if (!fields_.empty() && (field.empty() || field.find_first_not_of("-0123456789") != field.npos))
        fail("a field is not a number: the trace is cut off or damaged");
      fields_.push_back(leading_number(field));
    }
    size_t size = fields_.size();
    if (line[0] == 'c' && size > 4 && std::cmp_equal(size - 4, fields_[3])) return read_communicator();
    if (line[0] == '1' && size == 8) return static_cast<void>(time(6));
    if (line[0] == '2' && size >= 8 && size % 2 == 0) return read_events();
    if (line[0] == '3' && size == 15) return read_message();
    fail("the record has the wrong number of fields: the trace is cut off or damaged");
  }

  // #Paraver (DATE):DURATION_ns:NODES(CPUS):APPLICATIONS:TASKS(THREADS:NODE,...)
  void read_header(std::string_view line) {
    std::vector<std::string_view> parts = split(line.substr(std::min(line.find("):"), line.size())), ':');
    if (parts.size() < 5 || leading_number(parts[1]) < 0) fail("the header is not Paraver's");
    if (parts[3] != "1") fail("the trace has several applications, and only one can be imported");
    unit_ = parts[1].ends_with("_ns") ? 1 : parts[1].ends_with("_ms") ? 1'000'000 : 1000;
    fields_ = {leading_number(parts[1])};
    duration_ = time(0);
    latest_ = 0;
    run_.set_ranks(leading_number(parts[4]));
  }

  int64_t time(size_t field) {
    if (fields_[field] < 0 || fields_[field] > 1'000'000'000'000'000'000 / unit_)
      fail("a time is out of range");
    latest_ = std::max(latest_, fields_[field] * unit_);
    return fields_[field] * unit_;
  }

  Rank rank(size_t field) const {
    if (fields_[field] < 1 || fields_[field] > run_.info.ranks)
      fail(fmt::format("there is no task {}", fields_[field]));
    return static_cast<Rank>(fields_[field] - 1);
  }

  bool on_main_thread(size_t field) {
    if (fields_[field] != 1 && !std::exchange(has_threads_, true))
      run_.warnings.add(only_main_threads, fmt::format("{}:{}", run_.path, line_));
    return fields_[field] == 1;
  }

  // c:APPLICATION:ID:SIZE:TASK...
  void read_communicator() {
    std::vector<Rank> members;
    for (size_t field = 4; field < fields_.size(); ++field) members.push_back(rank(field));
    communicators[fields_[2]] = run_.define_communicator(members, members.size());
  }

  // 2:CPU:APPLICATION:TASK:THREAD:TIME:TYPE:VALUE...
  void read_events() {
    Mark mark{rank(3), time(5)};
    for (size_t field = 6; field < fields_.size() && on_main_thread(4); field += 2) {
      if (!extrae::is_used(fields_[field])) continue;
      mark.number = ++count_;
      mark.type = fields_[field];
      mark.value = fields_[field + 1];
      marks.add(mark);
    }
  }

  // 3:SENDER:POSTED:LEFT:RECEIVER:POSTED:ARRIVED:BYTES:TAG, where each end is CPU:APPLICATION:TASK:THREAD
  void read_message() {
    using enum Mark::What;
    if (!on_main_thread(4) || !on_main_thread(10)) return;
    Mark mark{.number = ++count_, .tag = static_cast<int32_t>(fields_[14] & INT32_MAX), .bytes = fields_[13]};
    auto add = [&](Mark::What what, size_t own, size_t other, size_t when) {
      std::tie(mark.what, mark.rank, mark.peer, mark.time) =
          std::tuple(what, rank(own), rank(other), time(when));
      marks.add(mark);
    };
    add(send, 3, 9, 5);
    bool takes_time = time(11) < time(12);
    add(takes_time ? receive : receive_and_arrival, 9, 3, 11);
    if (takes_time) add(arrival, 9, 3, 12);
  }

  Run& run_;
  uint64_t line_ = 0;
  uint64_t count_ = 0;
  std::vector<int64_t> fields_;
  int64_t unit_ = 1;
  int64_t duration_ = 0;
  int64_t latest_ = 0;
  bool has_threads_ = false;
};

class ParaverRank {
 public:
  ParaverRank(Run& run, const Labels& labels, const ParaverFile& file, const Mark& first)
      : rank(first.rank), run_(run), labels_(labels), file_(file) {
    run.begin_rank(rank, first.time);
  }

  void take(const Mark& mark) {
    now_ = mark.time;
    if (mark.what == Mark::What::event) return take_event(mark.type, mark.value);
    if (mark.what != Mark::What::arrival) start_message(mark);
    if (mark.what != Mark::What::arrival && mark.what != Mark::What::receive_and_arrival) return;
    Record record = receives_.extract(mark.number).mapped();
    run_.end(record);
    run_.add(record);
  }

  void finish() { run_.end_rank(now_); }

  const Rank rank;
  bool finalized = false;

 private:
  std::string label(int64_t type, int64_t value) const {
    auto found = labels_.find({type, value});
    return found != labels_.end() ? found->second : "";
  }

  void take_event(int64_t type, int64_t value) {
    if (extrae::is_mpi(type)) return value != 0 ? enter(type, value) : leave();
    if (type == extrae::flushing || type == extrae::tracing) {
      if ((type == extrae::flushing) == (value != 0))
        paused_at_ = now_;
      else if (paused_at_)
        run_.skip(*std::exchange(paused_at_, std::nullopt), now_);
      if (type == extrae::tracing && value == 0)
        run_.warnings.add(partly_measured, run_.where(run_.start(Record::Type::call)));
      return;
    }
    if (!run_.in_call()) return;
    if (type == extrae::sent) collective_.bytes = value;
    if (type == extrae::received) collective_.received = value;
    if (type == extrae::is_root && value != 0) collective_.peer = rank;
    if (type == extrae::communicator && file_.communicators.contains(value))
      collective_.comm = file_.communicators.at(value);
    if (type == extrae::caller || type == extrae::caller_line) place_call(type, label(type, value));
  }

  // A line comes as "71 (balance.F90, epoch2d)".
  void place_call(int64_t type, const std::string& text) {
    size_t open = text.find('(');
    if (type == extrae::caller && text != "Unresolved" && text != "_NOT_Found") site_.function = text;
    if (type == extrae::caller_line && leading_number(text) > 0 && open != text.npos) {
      site_.line = static_cast<uint32_t>(leading_number(text));
      site_.file = text.substr(open + 1, text.find_first_of(",)", open) - open - 1);
    }
    run_.place_call(run_.definitions.intern(site_));
  }

  void enter(int64_t type, int64_t value) {
    leave();
    site_ = {label(type, value)};
    if (site_.call.empty())
      run_.refuse(fmt::format("the .pcf file has no name for value {} of event {}", value, type));
    run_.enter(now_, run_.definitions.intern(site_));
    collective_ = run_.start(Record::Type::collective);
    finalized |= run_.call_kind().role == CallKind::Role::finalize;
    if (site_.call != "MPI_Irecv" && !site_.call.starts_with("MPI_Start")) return;
    open_receives_.push_back(*(latest_receive_ = run_.start(Record::Type::recv)));
    if (open_receives_.size() > most_open_receives) open_receives_.pop_front();
  }

  void leave() {
    if (!run_.in_call()) return;
    const CallKind& kind = run_.call_kind();
    if (kind.collective && collective_.comm != nullptr) {
      collective_.collective = *kind.collective;
      collective_.site = run_.definitions.intern(site_);
      if (!kind.immediate) run_.end(collective_);
      run_.add(collective_);
    }
    if (site_.call == "MPI_Waitall") open_receives_.clear();
    run_.leave(now_);
  }

  void start_message(const Mark& mark) {
    bool sends = mark.what == Mark::What::send;
    Record record = run_.start(sends ? Record::Type::send : Record::Type::recv);
    // The trace may date a nonblocking receive by its wait. It was posted by the oldest call that has none
    // yet.
    if (!sends && run_.call_kind().ends_requests() && latest_receive_) {
      const Record& posted = open_receives_.empty() ? *latest_receive_ : open_receives_.front();
      std::tie(record.time, record.call) = std::tie(posted.time, posted.call);
      if (!open_receives_.empty()) open_receives_.pop_front();
    }
    record.comm = run_.world;
    record.meeting = mark.number;
    std::tie(record.peer, record.tag, record.bytes) = std::tie(mark.peer, mark.tag, mark.bytes);
    if (!sends) return static_cast<void>(receives_.emplace(mark.number, record));
    if (!run_.call_kind().immediate) run_.end(record);
    run_.add(record);
  }

  Run& run_;
  const Labels& labels_;
  const ParaverFile& file_;
  int64_t now_ = 0;
  std::optional<int64_t> paused_at_;
  Site site_;
  Record collective_;
  std::map<uint64_t, Record> receives_;  // By their message's number.
  std::deque<Record> open_receives_;
  std::optional<Record> latest_receive_;
};

}  // namespace

void read_paraver(const std::string& path, Run& run) {
  run.tracer = Tracer::extrae;
  Labels labels = read_labels(path);
  ParaverFile file(run);
  std::optional<ParaverRank> current;
  Rank finalized = 0;
  auto finish = [&] {
    if (!current) return;
    current->finish();
    finalized += current->finalized ? 1 : 0;
  };
  file.marks.drain([&](const Mark& mark) {
    if (!current || current->rank != mark.rank) {
      finish();
      current.emplace(run, labels, file, mark);
    }
    current->take(mark);
  });
  finish();
  // Either alone is a trace that was filtered, or a window cut out on purpose.
  if (file.ends_early() && finalized < run.info.ranks)
    run.refuse(
        "the trace is cut off: it ends before MPI_Finalize, and before the time that its header gives");
}

}  // namespace ti::foreign
