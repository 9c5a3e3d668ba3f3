// Text that SimGrid 3.32 replays: an index, and a file for each rank.
//
// SimGrid names a request only by (source, destination, tag), and a wait takes the oldest of that key. To
// wait for a newer one, the export first waits for those before it. That cannot deadlock: messages with one
// key match in order, so the older ones have matched by the time that the newer one has.

#include <fmt/core.h>

#include <bit>
#include <deque>
#include <filesystem>
#include <optional>
#include <unordered_set>
#include <utility>

#include "export/messages/flatten.h"
#include "export/output_file.h"
#include "replay/compute_rule.h"
#include "support/error.h"
#include "trace/text/fields.h"
#include "trace/text/requests.h"
#include "trace/text/writer.h"

namespace ti {
namespace {

using namespace messages;

constexpr int widest_code = 27;  // Of 32 bytes.

// SimGrid aborts in its pairwise algorithm unless the ranks are a power of two, and in Bruck's with no data.
bool aborts_alltoall(int64_t bytes, Rank ranks) {
  if (bytes == 0) return ranks >= 32;
  if (std::has_single_bit(static_cast<uint32_t>(ranks))) return false;
  if (ranks < 8) return bytes >= 524288 && bytes < 1048576;
  return ranks >= 64 && ranks < 1024 && bytes >= (ranks >= 256 && ranks < 512 ? 32768 : 262144);
}

bool has_collective(const Action& action, Rank ranks) {
  if (action.collective == Collective::alltoall) return !aborts_alltoall(action.send.bytes(), ranks);
  return action.collective <= Collective::reduce_scatter_block;
}

bool has_true_size(const Datatype& type) {
  const Datatype* basic = simgrid_datatype(type.code);
  return basic != nullptr && basic->size == type.size;
}

void count_in_bytes(Side& side, std::vector<int64_t>& counts) {
  for (int64_t& count : counts) count *= side.type->size;
  side.count = side.bytes();
  side.type = &byte_type;
}

// With a type that SimGrid gives the right size, and a count that fits its 32 bits.
Side expressible(Side side) {
  if (has_true_size(*side.type) && side.count <= INT32_MAX) return side;
  int64_t bytes = side.bytes();
  side.type = simgrid_datatype(bytes <= INT32_MAX      ? byte_code
                               : bytes / 8 < INT32_MAX ? double_code
                                                       : widest_code);
  side.count = (bytes + side.type->size - 1) / side.type->size;
  return side;
}

void make_expressible(Action& action, Lists& lists, Rank ranks) {
  if (action.lists != nullptr) lists = *action.lists;
  action.lists = &lists;
  if (action.collective == Collective::alltoallw) action.collective = Collective::alltoallv;
  if (action.collective == Collective::reduce_scatter_block) {
    action.collective = Collective::reduce_scatter;
    lists.recv_counts.assign(ranks, action.recv.count);
  }
  // SimGrid sizes buffers from the side that MPI ignores, too.
  bool sends = action.send.count != 0 || !lists.send_counts.empty();
  bool receives = action.recv.count != 0 || !lists.recv_counts.empty();
  if (!sends)
    action.send = {.count = action.collective == Collective::scatter ? action.recv.count : 0,
                   .type = action.recv.type};
  if (!receives)
    action.recv = {.count = action.collective == Collective::gather ? action.send.count : 0,
                   .type = action.send.type};
  if (*action.send.type == *action.recv.type && has_true_size(*action.send.type)) return;
  count_in_bytes(action.send, lists.send_counts);
  count_in_bytes(action.recv, lists.recv_counts);
}

class SimgridSink : public Sink {
 public:
  // SimGrid reads the index's names from its working directory, so only absolute ones work from anywhere.
  explicit SimgridSink(const ExportJob& job)
      : folder_(job.output),
        destination_(std::filesystem::weakly_canonical(std::filesystem::absolute(job.destination))),
        world_(job.trace.info().ranks),
        index_(folder_ / "index.txt") {}

  void start_rank(Rank rank, double flops_a_second) override {
    rank_ = rank;
    speed_ = flops_a_second;
    std::string name = fmt::format("rank-{}.txt", rank);
    file_.emplace(folder_ / name);
    index_.write((destination_ / name).string() + "\n");
    queues_.clear();
    pending_.clear();
    location_ = nullptr;
    is_empty_ = true;
  }

  void end_rank() override {
    if (is_empty_) write({.kind = Kind::compute});
    file_->flush();
  }

  // Only the hidden file tells an export, which may be replaced, from a trace with the same names.
  void finish() {
    index_.flush();
    File::create(folder_ / ".ti-export");
  }

  void start_action(const Action& action) override {
    const Site* site = action.kind != Kind::compute ? action.site : nullptr;
    location_ = site != nullptr && site->line != 0 && !site->file.empty() ? site : nullptr;
  }

  void pass(const Action& original) override {
    Action action = original;
    Lists lists;
    if (action.kind == Kind::collective) make_expressible(action, lists, world_.size());
    action.amount = flops_in(action.amount);
    action.send = expressible(action.send);
    action.recv = expressible(action.recv);
    write(action);
  }

  void compute(double seconds) override {
    if (seconds > 0 && !background_) write({.kind = Kind::compute, .amount = flops_in(seconds)});
  }

  void sleep(double seconds) override {
    if (seconds > 0 && !background_) write({.kind = Kind::sleep, .seconds = seconds});
  }

  void transfer(const Message& message) override {
    if (background_)
      post(message);
    else
      write(action_of(message, 0));
  }

  Handle post(const Message& message) override {
    Action action = action_of(message, flag::nonblocking);
    write(action);
    Handle handle{++posted_, text::key_posted_by(action, rank_)};
    queues_[handle.key].push_back(handle.id);
    pending_.insert(handle.id);
    if (background_) background_->push_back(handle);
    return handle;
  }

  void wait(const Handles& handles) override {
    if (background_) {
      background_->insert(background_->end(), handles.begin(), handles.end());
      return;
    }
    std::vector<RequestKey> keys;
    for (const Handle& handle : handles) {
      std::deque<uint64_t>& queue = queues_[handle.key];
      for (; pending_.contains(handle.id); queue.pop_front()) {
        pending_.erase(queue.front());
        keys.push_back(handle.key);
      }
      if (queue.empty()) queues_.erase(handle.key);
    }
    if (pending_.empty() && keys.size() > 1) return write({.kind = Kind::wait_all});
    for (const RequestKey& key : keys) write_keyed(Kind::wait_key, key);
  }

  void test(const Handle& handle) override {
    if (!pending_.contains(handle.id)) return;
    write_keyed(Kind::test_key, handle.key);
    // SimGrid puts what it has tested behind the others of its key.
    std::deque<uint64_t>& queue = queues_[handle.key];
    queue.push_back(queue.front());
    queue.pop_front();
  }

  void start_background() override { background_.emplace(); }
  Handles end_background() override { return *std::exchange(background_, std::nullopt); }

 private:
  // To 15 digits, so that an amount that was round before it became seconds is round again.
  double flops_in(double seconds) const {
    return std::strtod(fmt::format("{:.15g}", seconds * speed_).c_str(), nullptr);
  }

  Action action_of(const Message& message, uint16_t flags) const {
    Action action{.kind = message.is_send ? Kind::send : Kind::recv, .flags = flags, .comm = &world_};
    (message.is_send ? action.send : action.recv) = expressible(message.side);
    if (message.polls) action.recv.count = unknown_size;
    return action;
  }

  void write_keyed(Kind kind, const RequestKey& key) {
    write({.kind = kind, .send = {key.destination, key.tag}, .recv = {key.source}});
  }

  void write(Action action) {
    line_.clear();
    if (const Site* site = std::exchange(location_, nullptr)) {
      text::append_escaped(line_ = fmt::format("{} location ", rank_), site->file, "#");
      line_ += fmt::format(" {}\n", site->line);
    }
    action.comm = &world_;
    text::append_plain(line_, rank_, action);
    file_->write(line_ += '\n');
    is_empty_ = false;
  }

  std::filesystem::path folder_;
  std::filesystem::path destination_;
  Communicator world_;
  OutputFile index_;
  std::optional<OutputFile> file_;
  std::string line_;
  Rank rank_ = 0;
  double speed_ = 1;
  bool is_empty_ = true;
  const Site* location_ = nullptr;  // Of the current action, until its first line.
  std::map<RequestKey, std::deque<uint64_t>, text::KeyOrder> queues_;
  uint64_t posted_ = 0;
  std::unordered_set<uint64_t> pending_;
  std::optional<Handles> background_;
};

}  // namespace

std::string export_simgrid(const ExportJob& job) {
  const TraceInfo& info = job.trace.info();
  SimgridSink sink(job);
  flatten_trace(job, {.keeps = has_collective, .has_tests = true}, sink);
  sink.finish();

  std::string advice =
      fmt::format("Replay it with: smpirun -replay {} -np {} -platform PLATFORM -hostfile HOSTS",
                  (std::filesystem::path(job.destination) / "index.txt").string(), info.ranks);
  if (info.compute_unit == ComputeUnit::flops || job.scenario.options.recorded_speed) return advice;
  return advice + fmt::format(
                      "\nCompute is in flops, and keeps its duration on hosts of {:g} Gflop/s; --platform "
                      "writes it for other hosts.",
                      ComputeRule(info, job.scenario).speed_of(0) / 1e9);
}

}  // namespace ti
