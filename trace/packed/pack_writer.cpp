#include "trace/packed/pack_writer.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "support/error.h"
#include "support/file.h"
#include "trace/packed/bytes.h"
#include "trace/packed/format.h"

namespace ti {
namespace {

using namespace packed;

// Every reader holds the table, so it has a limit. Counts that keep changing must not use it all up.
constexpr size_t most_shapes = 1 << 16;
constexpr size_t most_shapes_with_counts = 1 << 13;
constexpr size_t most_table_bytes = 8 << 20;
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

std::string encode_lists(const Lists& lists) {
  std::string out;
  auto put_list = [&](const auto& values) {
    put_unsigned(out, values.size());
    for (int64_t value : values) put_signed(out, value);
  };
  put_list(lists.send_counts);
  put_list(lists.recv_counts);
  put_list(lists.destinations);
  put_list(lists.sources);
  put_list(lists.requests);
  put_unsigned(out, lists.keys.size());
  for (const RequestKey& key : lists.keys)
    for (int64_t value : {key.source, key.destination, key.tag}) put_signed(out, value);
  return out;
}

void put_communicator(std::string& out, const Communicator& comm) {
  put_fixed(out, comm.id());
  if (comm.is_world()) return;
  put_unsigned(out, comm.first_group_size());
  put_unsigned(out, comm.size());
  for (Rank position = 0; position < comm.size(); ++position)
    put_signed(out, comm.member(position) - (position == 0 ? 0 : comm.member(position - 1)));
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
    put_unsigned(pending_, number);
    if (number != inline_shape) {
      put_payload(pending_, action, shape.fields[field::form]);
    } else {
      std::string record;
      shape.put(record);
      put_payload(record, action, shape.fields[field::form]);
      put_text(pending_, record);
    }
    if (pending_.size() >= write_size) flush();
  }

  void end_rank() {
    update_crc();
    put_fixed(index_, written_ + pending_.size());
    put_fixed(index_, std::exchange(crc_, 0));
    ++rank_;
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
    auto peer = [&](Rank value, int64_t relative) -> int64_t {
      if (value < 0 || value >= info_.ranks || (action.comm != nullptr && !action.comm->is_world()))
        return value;
      bits |= relative;
      return value >= rank_ ? value - rank_ : value - rank_ + info_.ranks;
    };
    int64_t send_peer = peer(action.send.peer, form::relative_send);
    int64_t recv_peer = peer(action.recv.peer, form::relative_recv);
    if (action.amount != 0)
      bits |= action.amount < 0x1p62 && action.amount == std::floor(action.amount) ? form::whole_amount
                                                                                   : form::real_amount;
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
             action.request,
             root_or_level(action),
             send_peer,
             action.send.tag,
             action.send.count,
             types_.number_of(action.send.type),
             recv_peer,
             action.recv.tag,
             action.recv.count,
             types_.number_of(action.recv.type),
             action.received,
             communicators_.number_of(action.comm),
             sites_.number_of(action.site),
             labels_.number_of(action.label)},
            action.lists != nullptr ? encode_lists(*action.lists) : std::string()};
  }

  uint64_t number_of(const ShapeKey& shape, size_t limit) {
    if (auto known = shapes_.find(shape); known != shapes_.end()) return known->second;
    if (shapes_.size() >= limit || shape_table_.size() + shape.lists.size() > most_table_bytes)
      return inline_shape;
    shape.put(shape_table_);
    return shapes_.emplace(shape, shapes_.size() + 1).first->second;
  }

  static void put_payload(std::string& out, const Action& action, int64_t bits) {
    if ((bits & form::whole_amount) != 0) put_unsigned(out, static_cast<uint64_t>(action.amount));
    if ((bits & form::real_amount) != 0) put_fixed(out, action.amount);
    if ((bits & form::work) != 0) put_unsigned(out, action.work);
    if ((bits & form::uncounted) != 0) put_fixed(out, action.uncounted);
    if ((bits & form::counts) != 0)
      for (int64_t value : {action.send.count, action.recv.count, action.received}) put_signed(out, value);
  }

  void update_crc() {
    crc_ = add_to_crc(crc_, std::string_view(pending_).substr(checked_));
    checked_ = pending_.size();
  }

  void flush() {
    update_crc();
    file_.write_at(written_, pending_);
    written_ += pending_.size();
    pending_.clear();
    checked_ = 0;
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
    communicators_.put(out, [&](const Communicator& comm) { put_communicator(out, comm); });
    put_unsigned(out, shapes_.size());
    out += shape_table_;
    for (const auto& [message, entry] : entries) put_unsigned(out, static_cast<uint64_t>(entry.concern));
    put_unsigned(out, info_.recorded_on.ranks);
    put_unsigned(out, info_.recorded_on.cores);
    put_unsigned(out, info_.teams.size());
    for (const Team& team : info_.teams) {
      put_unsigned(out, team.threads);
      put_fixed(out, team.busy);
    }
    return out;
  }

  TraceInfo info_;
  File file_;
  Rank rank_ = 0;
  uint64_t written_ = sizeof(Header);
  std::string pending_;
  size_t checked_ = 0;  // The bytes of pending_ that crc_ covers.
  uint32_t crc_ = 0;
  std::string index_;

  Table<Site> sites_;
  Table<Datatype> types_;
  Table<std::string> labels_;
  Table<Communicator> communicators_;
  std::unordered_map<ShapeKey, uint64_t, ShapeHash> shapes_;
  std::string shape_table_;
};

PackWriter::PackWriter(const std::string& path, const TraceInfo& info)
    : state_(std::make_unique<State>(path, info)) {}
PackWriter::~PackWriter() = default;
void PackWriter::add(const Action& action) { state_->add(action); }
void PackWriter::end_rank() { state_->end_rank(); }
uint64_t PackWriter::finish(const Warnings& warnings) { return state_->finish(warnings); }
uint64_t PackWriter::actions() const { return state_->actions; }

}  // namespace ti
