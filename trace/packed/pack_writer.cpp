#include "trace/packed/pack_writer.h"

#include <tsl/robin_set.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "support/error.h"
#include "support/file.h"
#include "trace/packed/bytes.h"
#include "trace/packed/format.h"
#include "trace/packed/stream_encoder.h"
#include "trace/stored.h"

namespace ti {
namespace {

using namespace packed;

// Every reader holds the table, so it has a limit. Counts that keep changing must not use it all up.
constexpr size_t most_shapes = 1 << 16;
constexpr size_t most_shapes_with_counts = 1 << 13;
constexpr size_t most_table_bytes = 8 << 20;
// Of the streams that later ones are compared with.
constexpr size_t most_kept_streams = 1 << 16;
constexpr size_t most_kept_bytes = 16 << 20;
constexpr size_t write_size = 1 << 20;

// Numbers what it is given from 1, in the order first seen.
template <class Item>
class Table {
 public:
  int64_t number_of(const Item* item) {
    if (item == nullptr) return 0;
    if (item != last_) {
      auto [entry, added] = numbers_.try_emplace(item, items_.size() + 1);
      if (added) items_.push_back(item);
      last_ = item;
      last_number_ = entry->second;
    }
    return last_number_;
  }

  template <class Put>
  void put(std::string& out, Put put_item) const {
    put_unsigned(out, items_.size());
    for (const Item* item : items_) put_item(*item);
  }

 private:
  std::unordered_map<const Item*, int64_t> numbers_;
  std::vector<const Item*> items_;
  const Item* last_ = nullptr;
  int64_t last_number_ = 0;
};

struct ShapeKey {
  Fields fields;
  std::string lists;

  bool operator==(const ShapeKey&) const = default;

  void put(std::string& out) const {
    for (int64_t value : fields) put_signed(out, value);
    out += lists;
  }
};

struct ShapeHash {
  size_t operator()(const ShapeKey& shape) const {
    uint64_t hash = shape.lists.empty() ? 0 : std::hash<std::string>()(shape.lists);
    for (int64_t value : shape.fields) hash = hash * 33 + static_cast<uint64_t>(value);
    return hash;
  }
};

// Puts communicators that share no member into families, such as the rows of a grid.
class Families {
 public:
  explicit Families(Rank ranks) : ranks_(ranks) {}

  // From 1. Ranks make their communicators in the same order, so a new one tries the family that follows the
  // rank's last.
  int64_t number_of(const Communicator& comm) {
    auto [entry, added] = numbers_.try_emplace(&comm, 0);
    if (added) entry->second = fits(comm, latest_ + 1) ? join(comm, latest_ + 1) : join(comm, count_ + 1);
    latest_ = std::max(latest_, entry->second);
    return entry->second;
  }
  int64_t known_number_of(const Communicator& comm) const {
    auto known = numbers_.find(&comm);
    return known != numbers_.end() ? known->second : 0;
  }
  void end_rank() { latest_ = 0; }

 private:
  bool fits(const Communicator& comm, int64_t family) const {
    if (family > count_) return true;
    for (Rank position = 0; position < comm.size(); ++position)
      if (taken_.contains(family * ranks_ + comm.member(position))) return false;
    return !is_full_[family - 1];
  }
  int64_t join(const Communicator& comm, int64_t family) {
    count_ = std::max(count_, family);
    is_full_.resize(count_, comm.size() == ranks_);
    if (comm.size() < ranks_)
      for (Rank position = 0; position < comm.size(); ++position)
        taken_.insert(family * ranks_ + comm.member(position));
    return family;
  }

  struct Scramble {
    size_t operator()(int64_t key) const { return add_to_hash(0, key); }
  };

  Rank ranks_;
  int64_t count_ = 0;
  int64_t latest_ = 0;
  std::unordered_map<const Communicator*, int64_t> numbers_;
  std::vector<bool> is_full_;
  tsl::robin_set<int64_t, Scramble> taken_;
};

// A rank's position in a communicator, from which its peers are counted.
struct Origin {
  Rank position = 0;
  Rank size = 0;

  bool has(Rank peer) const { return peer >= 0 && peer < size; }
  Rank steps_to(Rank peer) const {
    return !has(peer) ? peer : peer >= position ? peer - position : peer - position + size;
  }
};

std::string encode_lists(Kind kind, Lists lists, Origin origin) {
  for (auto* peers : {&lists.destinations, &lists.sources})
    for (Rank& peer : *peers) peer = origin.steps_to(peer);
  std::string out;
  auto put_list = [&](const auto& values) {
    put_unsigned(out, values.size());
    for (int64_t value : values) put_signed(out, value);
  };
  put_list(stored::send_counts(kind, lists));
  put_list(stored::recv_counts(kind, lists));
  put_list(lists.destinations);
  put_list(lists.sources);
  put_list(lists.requests);
  put_unsigned(out, lists.keys.size());
  for (const RequestKey& key : lists.keys)
    for (int64_t value : {key.source, key.destination, key.tag}) put_signed(out, value);
  return out;
}

void put_communicator(std::string& out, const Communicator& comm, int64_t family) {
  put_fixed(out, comm.id());
  if (comm.is_world()) return;
  put_unsigned(out, family);
  put_unsigned(out, comm.first_group_size());
  put_unsigned(out, comm.size());
  auto step_to = [&](Rank position) {
    return comm.member(position) - (position == 0 ? 0 : comm.member(position - 1));
  };
  for (Rank first = 0, end = 0; first < comm.size(); first = end) {
    while (end < comm.size() && step_to(end) == step_to(first)) ++end;
    put_signed(out, step_to(first));
    put_unsigned(out, end - first);
  }
}

void put_derivation(std::string& out, const TraceInfo& info) {
  put_unsigned(out, info.provenance.size());
  for (const std::string& sentence : info.provenance) put_text(out, sentence);
  put_unsigned(out, info.estimate ? 1 : 0);
  if (!info.estimate) return;
  const ComputeEstimate& estimate = *info.estimate;
  for (double value :
       {estimate.work, estimate.work_rate, estimate.timed_share, estimate.noise, estimate.adopted_share})
    put_fixed(out, value);
  put_text(out, estimate.rates_from);
}

// The ranks of a grid make loops within loops.
void put_stream_codes(std::string& out, std::span<const uint64_t> codes) {
  size_t next = 0;
  for (const Loop& loop : find_loops(codes)) {
    for (; next < loop.first; ++next) put_unsigned(out, codes[next]);
    put_stream_codes(out, codes.subspan(loop.first, loop.length));
    for (uint64_t number : {stream_code::again, loop.length, loop.turns - 1}) put_unsigned(out, number);
    next = loop.end();
  }
  for (; next < codes.size(); ++next) put_unsigned(out, codes[next]);
}

}  // namespace

const OutputKind packed_trace_kind{"a packed trace", magic};

class PackWriter::State {
 public:
  State(const std::string& path, const TraceInfo& info) : info_(info), file_(File::create(path)) {}

  void add(const Action& action) {
    ++actions;
    ShapeKey shape = shape_of(action);
    uint64_t number = number_of(shape, most_shapes_with_counts);
    if (number == inline_shape) {
      shape.fields[field::form] |= form::counts;
      shape.fields[field::send_count] = shape.fields[field::recv_count] = shape.fields[field::received] = 0;
      number = number_of(shape, most_shapes);
    }
    payload_.clear();
    if (number != inline_shape) {
      put_payload(payload_, action, shape.fields[field::form]);
    } else {
      std::string record;
      shape.put(record);
      put_payload(record, action, shape.fields[field::form]);
      put_text(payload_, record);
    }
    encoder_.add(number, payload_);
    if (stream_.size() >= write_size) store_stream();
  }

  void add_turns(uint64_t turns, const std::function<void()>& add_turn) {
    if (turns == 0) return;
    uint64_t before = actions;
    encoder_.add_turns(turns, add_turn);
    actions += (actions - before) * (turns - 1);
  }

  void end_rank() {
    encoder_.end_stream();
    families_.end_rank();
    ++rank_;
    if (!is_partly_stored_) {
      if (auto same = kept_streams_.find(stream_); same != kept_streams_.end()) {
        stream_codes_.push_back(stream_code::earlier + same->second);
        stream_.clear();
        return;
      }
      if (kept_streams_.size() < most_kept_streams && (kept_bytes_ += stream_.size()) <= most_kept_bytes)
        kept_streams_.emplace(stream_, index_.size() / index_entry_size);
    }
    store_stream();
    is_partly_stored_ = false;
    stream_codes_.push_back(stream_code::next);
    put_fixed(index_, written_ + pending_.size());
    put_fixed(index_, std::exchange(crc_, 0));
  }

  uint64_t finish(const Warnings& warnings) {
    flush();
    std::string tables = encode_tables(warnings);
    Header header{{},
                  version,
                  add_to_crc(0, tables),
                  written_,
                  written_ + index_.size(),
                  written_ + index_.size() + tables.size()};
    std::ranges::copy(magic, header.magic.begin());
    file_.write_at(header.index_offset, index_);
    file_.write_at(header.tables_offset, tables);
    file_.write_at(0, {reinterpret_cast<const char*>(&header), sizeof header});
    file_.close();
    return header.file_size;
  }

  uint64_t actions = 0;

 private:
  ShapeKey shape_of(const Action& action) {
    int64_t bits = 0;
    int64_t comm = communicators_.number_of(action.comm);
    Origin origin{rank_, info_.ranks};
    if (action.comm != nullptr && !action.comm->is_world()) {
      Rank position = action.comm->is_inter() ? -1 : action.comm->position_of(rank_);
      origin = {position, position < 0 ? 0 : action.comm->size()};
      if (position >= 0) {
        bits |= form::own_comm;
        comm = families_.number_of(*action.comm);
      }
    }
    if (origin.has(action.send.peer)) bits |= form::relative_send;
    if (origin.has(action.recv.peer)) bits |= form::relative_recv;
    bool lists_are_relative = action.lists != nullptr && are_peers_of(origin, *action.lists);
    if (lists_are_relative) bits |= form::relative_lists;
    if (double amount = stored::amount(action); amount != 0)
      bits |= amount < 0x1p62 && amount == std::floor(amount) ? form::whole_amount : form::real_amount;
    if (action.work != 0) bits |= form::work;
    if (action.uncounted != 0) bits |= form::uncounted;
    if (action.lists != nullptr) bits |= form::has_lists;
    auto code = [](auto enumerator) { return static_cast<int64_t>(enumerator); };
    return {{bits,
             code(action.kind),
             code(action.mode),
             code(action.collective),
             code(action.reduction),
             code(action.rma),
             code(action.epoch),
             code(action.object),
             action.flags,
             stored::request(action),
             stored::root(action),
             origin.steps_to(action.send.peer),
             action.send.tag,
             stored::send_count(action),
             types_.number_of(action.send.type),
             origin.steps_to(action.recv.peer),
             action.recv.tag,
             action.recv.count,
             types_.number_of(action.recv.type),
             action.received,
             comm,
             sites_.number_of(action.site),
             labels_.number_of(action.label)},
            action.lists != nullptr
                ? encode_lists(action.kind, *action.lists, lists_are_relative ? origin : Origin{})
                : std::string()};
  }

  static bool are_peers_of(Origin origin, const Lists& lists) {
    auto fits = [&](Rank peer) { return peer < origin.size; };
    return lists.destinations.size() + lists.sources.size() > 0 &&
           std::ranges::all_of(lists.destinations, fits) && std::ranges::all_of(lists.sources, fits);
  }

  uint64_t number_of(const ShapeKey& shape, size_t limit) {
    if (auto known = shapes_.find(shape); known != shapes_.end()) return known->second;
    if (shapes_.size() >= limit || shape_table_.size() + shape.lists.size() > most_table_bytes)
      return inline_shape;
    shape.put(shape_table_);
    return shapes_.emplace(shape, shapes_.size() + 1).first->second;
  }

  static void put_payload(std::string& out, const Action& action, int64_t bits) {
    if ((bits & form::whole_amount) != 0) put_unsigned(out, static_cast<uint64_t>(stored::amount(action)));
    if ((bits & form::real_amount) != 0) put_fixed(out, stored::amount(action));
    if ((bits & form::work) != 0) put_unsigned(out, action.work);
    if ((bits & form::uncounted) != 0) put_fixed(out, action.uncounted);
    if ((bits & form::counts) != 0)
      for (int64_t value : {stored::send_count(action), action.recv.count, action.received})
        put_signed(out, value);
  }

  void store_stream() {
    crc_ = add_to_crc(crc_, stream_);
    pending_ += stream_;
    stream_.clear();
    is_partly_stored_ = true;
    if (pending_.size() >= write_size) flush();
  }

  void flush() {
    file_.write_at(written_, pending_);
    written_ += pending_.size();
    pending_.clear();
  }

  std::string encode_tables(const Warnings& warnings) const {
    std::string out;
    put_unsigned(out, info_.ranks);
    put_unsigned(out, static_cast<uint64_t>(info_.compute_unit));
    put_text(out, info_.library);
    put_unsigned(out, is_complete(info_, warnings) ? 1 : 0);
    put_unsigned(out, info_.counted_work ? 1 : 0);
    put_fixed(out, info_.elapsed);

    auto entries = warnings.entries();
    put_unsigned(out, entries.size());
    for (const auto& [message, entry] : entries) {
      put_text(out, message);
      put_text(out, entry.where);
      put_unsigned(out, entry.count);
    }
    sites_.put(out, [&](const Site& site) {
      put_text(out, site.call);
      put_text(out, site.file);
      put_unsigned(out, site.line);
      put_text(out, site.function);
    });
    types_.put(out, [&](const Datatype& type) {
      put_signed(out, type.code);
      put_signed(out, type.size);
      put_unsigned(out, type.signature.size());
      for (const Datatype::Run& run : type.signature) {
        put_signed(out, run.code);
        put_signed(out, run.count);
      }
    });
    labels_.put(out, [&](const std::string& label) { put_text(out, label); });
    communicators_.put(
        out, [&](const Communicator& comm) { put_communicator(out, comm, families_.known_number_of(comm)); });
    put_unsigned(out, shapes_.size());
    out += shape_table_;
    encoder_.put_bodies(out);
    put_stream_codes(out, stream_codes_);
    put_unsigned(out, actions);
    put_derivation(out, info_);
    for (const auto& [message, entry] : entries) put_unsigned(out, static_cast<uint64_t>(entry.concern));
    put_unsigned(out, info_.recorded_on.ranks);
    put_unsigned(out, info_.recorded_on.cores);
    put_unsigned(out, info_.teams.size());
    for (const Team& team : info_.teams) {
      put_unsigned(out, team.threads);
      put_fixed(out, team.busy);
    }
    sites_.put(out, [&](const Site& site) {
      put_unsigned(out, site.callers.size());
      for (const Frame& caller : site.callers) {
        put_text(out, caller.file);
        put_unsigned(out, caller.line);
        put_text(out, caller.function);
      }
    });
    for (int32_t number : {info_.library_version.major, info_.library_version.minor, info_.ranks_per_node})
      put_unsigned(out, number);
    return out;
  }

  TraceInfo info_;
  File file_;
  Rank rank_ = 0;
  uint64_t written_ = sizeof(Header);
  std::string pending_;
  std::string payload_;
  std::string stream_;  // What is not yet stored of the current rank's.
  StreamEncoder encoder_{stream_};
  bool is_partly_stored_ = false;
  uint32_t crc_ = 0;
  std::string index_;
  std::unordered_map<std::string, uint64_t> kept_streams_;
  size_t kept_bytes_ = 0;
  std::vector<uint64_t> stream_codes_;

  Table<Site> sites_;
  Table<Datatype> types_;
  Table<std::string> labels_;
  Table<Communicator> communicators_;
  Families families_{info_.ranks};
  std::unordered_map<ShapeKey, uint64_t, ShapeHash> shapes_;
  std::string shape_table_;
};

PackWriter::PackWriter(const std::string& path, const TraceInfo& info)
    : state_(std::make_unique<State>(path, info)) {}
PackWriter::~PackWriter() = default;
void PackWriter::add(const Action& action) { state_->add(action); }
void PackWriter::add_turns(uint64_t turns, const std::function<void()>& add_turn) {
  state_->add_turns(turns, add_turn);
}
void PackWriter::end_rank() { state_->end_rank(); }

void PackWriter::copy_rank(const Trace& trace, Reader& reader, Rank rank) {
  Action action;
  uint64_t position = 0;
  auto copy_until = [&](uint64_t end) {
    for (; position < end && reader.next(rank, action); ++position) add(action);
  };
  for (const Loop& loop : trace.loops_of(rank).value_or(std::vector<Loop>())) {
    copy_until(loop.first);
    add_turns(loop.turns, [&] { copy_until(loop.first + loop.length); });
    reader.skip(rank, loop.end() - position);
    position = loop.end();
  }
  copy_until(UINT64_MAX);
  end_rank();
}

uint64_t PackWriter::finish(const Warnings& warnings) { return state_->finish(warnings); }
uint64_t PackWriter::actions() const { return state_->actions; }

}  // namespace ti
