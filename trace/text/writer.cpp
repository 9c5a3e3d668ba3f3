// A line starts with what SimGrid's syntax can say. To find out what that leaves unsaid, the writer hands
// the line to the reader's own parser, and adds a key=value field for each difference from the real action.
// So the two cannot drift apart, and an unusual action loses no more than a common one.

#include "trace/text/writer.h"

#include <fmt/core.h>

#include <charconv>
#include <numeric>

#include "trace/text/header.h"
#include "trace/text/requests.h"

namespace ti::text {
namespace {

int32_t source_code(Rank source) {
  return source == any_source ? any_source_key_code : source < 0 ? proc_null_code : source;
}

class PlainFields {
 public:
  PlainFields(std::string& out, Rank rank, const Action& action) : out_(out), rank_(rank), action_(action) {}

  void write() {
    const Side& send = action_.send;
    const Side& recv = action_.recv;
    switch (action_.kind) {
      case Kind::compute: return put(action_.amount);
      case Kind::sleep:
      case Kind::io: return put(action_.seconds);
      case Kind::local: return action_.amount != 0 ? put(action_.amount) : put();
      case Kind::send: return put(peer(send.peer), std::max(send.tag, 0), send.count, send.type);
      case Kind::recv: return put(peer(recv.peer), receive_tag(), recv.count, recv.type);
      case Kind::sendrecv:
        return put(send.count, peer(send.peer), recv.count, peer(recv.peer), send.type, recv.type);
      case Kind::probe: return put(peer(recv.peer), receive_tag());
      case Kind::wait: return action_.lists != nullptr ? put(action_.lists->requests.size()) : put();
      case Kind::wait_key:
      case Kind::test_key: return action_.has(flag::newest) ? put() : put(key_named_by(action_));
      case Kind::poll: return put(action_.polls);
      case Kind::phase: return put(action_.level);
      case Kind::collective: return write_collective();
      case Kind::rma: {
        const Side& data = action_.rma == Rma::get ? recv : send;
        return put(peer(send.peer), 0, data.count, data.type);
      }
      case Kind::epoch: return send.peer != proc_null ? put(peer(send.peer)) : put();
      default: return;
    }
  }

  template <class... Values>
  void put(const Values&... values) {
    (put_one(values), ...);
  }

 private:
  // A list of the right length, even on a rank that has none.
  struct Counts {
    const std::vector<int64_t>& values;
    size_t size;
    int64_t total() const { return std::accumulate(values.begin(), values.end(), int64_t{0}); }
  };

  void write_collective() {
    static const Lists no_lists;
    const Lists& lists = action_.lists != nullptr ? *action_.lists : no_lists;
    const Side& send = action_.send;
    const Side& recv = action_.recv;
    size_t peers = action_.comm->peer_group(rank_).size;
    Counts sends{lists.send_counts, peers};
    Counts receives{lists.recv_counts, peers};
    switch (action_.collective) {
      using enum Collective;
      case bcast: return put(send.count, root(), send.type);
      case reduce: return put(send.count, action_.amount, root(), send.type);
      case allreduce:
      case scan:
      case exscan: return put(send.count, action_.amount, send.type);
      case gather:
      case scatter: return put(send.count, recv.count, root(), send.type, recv.type);
      case allgather:
      case alltoall: return put(send.count, recv.count, send.type, recv.type);
      case gatherv: return put(send.count, receives, root(), send.type, recv.type);
      case scatterv: return put(sends, recv.count, root(), send.type, recv.type);
      case allgatherv: return put(send.count, receives, send.type, recv.type);
      case alltoallv:
      case alltoallw: return put(sends.total(), sends, receives.total(), receives, send.type, recv.type);
      case reduce_scatter:
        receives.size = action_.comm->local_group(rank_).size;
        return put(receives, action_.amount, recv.type);
      case reduce_scatter_block: return put(recv.count, action_.amount, recv.type);
      case neighbor: return put(send.type, recv.type);
      default: return;
    }
  }

  int32_t peer(Rank relative) const {
    if (relative < 0) return relative == any_source ? any_source_code : proc_null_code;
    return action_.comm->world_peer(rank_, relative);
  }
  int32_t root() const { return action_.root == inter_root ? inter_root_code : peer(action_.root); }
  int32_t receive_tag() const {
    return action_.recv.tag == any_tag ? any_tag_code : std::max(action_.recv.tag, 0);
  }

  template <class Number>
  void put_one(Number number) {
    char digits[24] = {' '};
    out_.append(digits, std::to_chars(digits + 1, std::end(digits), number).ptr);
  }
  void put_one(double amount) { out_ += fmt::format(" {}", amount); }
  void put_one(const Datatype* type) {
    put_one(simgrid_datatype(type->code) != nullptr ? type->code : derived_code);
  }
  void put_one(Counts counts) {
    for (size_t i = 0; i < counts.size; ++i) put_one(i < counts.values.size() ? counts.values[i] : 0);
  }
  void put_one(RequestKey key) {
    put(source_code(key.source), key.destination < 0 ? proc_null_code : key.destination,
        key.tag == any_tag ? any_tag_code : key.tag);
  }

  std::string& out_;
  Rank rank_;
  const Action& action_;
};

const Tagging& always_tagged() {
  static const Tagging tagging;
  return tagging;
}

}  // namespace

void append_plain(std::string& out, Rank rank, const Action& action) {
  out.append(std::to_string(rank)).append(" ").append(form_of(action).name);
  PlainFields(out, rank, action).write();
}

Writer::Writer(const TraceInfo& info)
    : header_(header_line(info)), world_(info.ranks), parser_(world_, definitions_, always_tagged) {}

const std::string& Writer::lines(Rank rank, const Action& action) {
  out_.clear();
  if (action.comm != nullptr && !action.comm->is_world() && defined_.insert(action.comm->id()).second) {
    definitions_.intern(*action.comm);
    out_ = communicator_line(*action.comm);
  }
  size_t start = out_.size();
  append_plain(out_, rank, action);
  append_request_key(rank, action);
  append_shaping_fields(action);
  const Action& implied = parser_.parse(std::string_view(out_).substr(out_.find(' ', start)), rank).action;
  if (action.comm != nullptr && implied.comm == nullptr) out_ += " comm=0";
  if (action.comm == nullptr && implied.comm != nullptr) out_ += " comm=none";
  append_extras(out_, action, implied);
  return out_ += '\n';
}

// Shows a numbered wait as SimGrid would name it.
void Writer::append_request_key(Rank rank, const Action& action) {
  if (action.request == no_request) return;
  if (action.has(flag::nonblocking)) keys_[action.request] = key_posted_by(action, rank);
  if (action.kind != Kind::wait || action.lists != nullptr) return;
  if (auto found = keys_.find(action.request); found != keys_.end())
    PlainFields(out_, rank, action).put(found->second);
}

// The fields that change how the rest of the line is read.
void Writer::append_shaping_fields(const Action& action) {
  if (action.comm != nullptr && !action.comm->is_world()) out_ += fmt::format(" comm={}", action.comm->id());
  bool lists_requests = action.lists != nullptr && !action.lists->requests.empty();
  if (action.kind == Kind::wait && lists_requests) {
    out_ += " requests=";
    for (int32_t request : action.lists->requests) out_.append(std::to_string(request)).append(",");
    out_.pop_back();
  } else if (action.kind == Kind::wait) {
    out_ += fmt::format(" request={}", action.request);
  } else if (lists_requests || action.request != no_request) {
    if (action.kind == Kind::wait_key) out_ += " kind=wait_key";
    if (action.kind == Kind::wait_all) out_ += " kind=wait_all";
  }
}

}  // namespace ti::text
