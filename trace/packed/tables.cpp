#include "trace/packed/tables.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "trace/stored.h"
#include "trace/validate.h"

namespace ti::packed {
namespace {

template <class Narrow>
Narrow narrow(int64_t value) {
  if constexpr (std::is_enum_v<Narrow>) {
    return static_cast<Narrow>(narrow<std::underlying_type_t<Narrow>>(value));
  } else {
    if (!std::in_range<Narrow>(value)) throw Damaged{"a number is out of range"};
    return static_cast<Narrow>(value);
  }
}

template <class Item, class Decode>
void decode_list(Cursor& cursor, std::vector<Item>& items, Decode decode) {
  for (size_t left = cursor.get_length(); left > 0; --left) items.push_back(decode());
}

template <class Number>
void decode_numbers(Cursor& cursor, std::vector<Number>& numbers) {
  decode_list(cursor, numbers, [&] { return narrow<Number>(cursor.get_signed()); });
}

std::unique_ptr<Lists> decode_lists(Kind kind, Cursor& cursor) {
  auto lists = std::make_unique<Lists>();
  decode_numbers(cursor, stored::send_counts(kind, *lists));
  decode_numbers(cursor, stored::recv_counts(kind, *lists));
  decode_numbers(cursor, lists->destinations);
  decode_numbers(cursor, lists->sources);
  decode_numbers(cursor, lists->requests);
  auto number = [&] { return narrow<int32_t>(cursor.get_signed()); };
  decode_list(cursor, lists->keys, [&] { return RequestKey{number(), number(), number()}; });
  return lists;
}

template <class Item>
const Item* look_up(const std::vector<const Item*>& table, int64_t number, bool required = false) {
  if (number < (required ? 1 : 0) || number > std::ssize(table)) throw Damaged{"a reference is out of range"};
  return number == 0 ? nullptr : table[number - 1];
}

void decode_derivation(Cursor& cursor, TraceInfo& info) {
  decode_list(cursor, info.provenance, [&] { return cursor.get_text(); });
  if (cursor.get_unsigned() == 0) return;
  ComputeEstimate& estimate = info.estimate.emplace();
  for (double* value :
       {&estimate.work, &estimate.work_rate, &estimate.timed_share, &estimate.noise, &estimate.adopted_share})
    if (*value = cursor.get_fixed<double>(); !std::isfinite(*value) || *value < 0)
      throw Damaged{"its estimate of compute is out of range"};
  estimate.rates_from = cursor.get_text();
}

bool is_valid_on_any_rank(const Shape& shape, Rank ranks) {
  Action action = shape.action;
  if ((shape.form & (form::real_amount | form::uncounted | form::counts)) != 0 ||
      action.collective == Collective::gatherv || action.collective == Collective::scatterv)
    return false;
  // What holds in a world of one rank holds in any communicator.
  bool is_own = (shape.form & form::own_comm) != 0;
  Communicator world(is_own ? 1 : ranks);
  if (is_own) {
    if (action.lists != nullptr) return false;
    action.comm = &world;
    if ((shape.form & form::relative_send) != 0) action.send.peer = 0;
    if ((shape.form & form::relative_recv) != 0) action.recv.peer = 0;
  }
  return (action.comm == nullptr || action.comm->is_world()) && why_invalid(action, 0).empty();
}

}  // namespace

Tables::Tables(Cursor cursor, uint32_t file_version) : version_(file_version) {
  decode_info(cursor);
  decode_list(cursor, warnings, [&] {
    std::string message = cursor.get_text();
    return std::pair(message, Warnings::Entry{cursor.get_text(), cursor.get_unsigned()});
  });
  decode_list(cursor, sites_, [&] {
    return &site_store_.emplace_back(Site{cursor.get_text(), cursor.get_text(),
                                          static_cast<uint32_t>(cursor.get_unsigned()), cursor.get_text()});
  });
  decode_list(cursor, types_, [&] {
    Datatype type{narrow<int32_t>(cursor.get_signed()), cursor.get_signed()};
    decode_list(cursor, type.signature,
                [&] { return Datatype::Run{narrow<int32_t>(cursor.get_signed()), cursor.get_signed()}; });
    return definitions_.intern(type);
  });
  decode_list(cursor, labels_, [&] { return definitions_.intern_label(cursor.get_text()); });
  decode_list(cursor, communicators_, [&] { return decode_communicator(cursor); });
  index_families();
  decode_list(cursor, shapes, [&] { return decode_shape(cursor); });
  if (version_ > 1) {
    decode_bodies(cursor);
    decode_stream_codes(cursor);
    actions = cursor.get_unsigned();
    decode_derivation(cursor, info);
  } else {
    stream_of_rank.resize(streams = info.ranks);
    std::iota(stream_of_rank.begin(), stream_of_rank.end(), 0);
  }
  // Only SimGrid's text, and the patterns that imitate it, have no library and count flops on the world.
  info.lost_communicators = info.compute_unit == ComputeUnit::flops && info.library.empty() &&
                            std::ranges::all_of(communicators_, &Communicator::is_world);
  // In a file without concerns, any warning about SimGrid's text may be of something that it lost.
  Concern unstated = info.lost_communicators ? Concern::lost_detail : Concern::other;
  for (auto& [message, entry] : warnings)
    entry.concern = cursor.left() == 0 ? unstated : static_cast<Concern>(cursor.get_unsigned());
  if (cursor.left() == 0) return;
  auto number = [&] { return narrow<int32_t>(static_cast<int64_t>(cursor.get_unsigned())); };
  info.recorded_on = {number(), number()};
  decode_list(cursor, info.teams, [&] { return Team{number(), cursor.get_fixed<double>()}; });
  if (!has_valid_cores(info)) throw Damaged{"the cores or the threads are out of range"};
  if (cursor.left() == 0) return;
  if (cursor.get_length() != site_store_.size()) throw Damaged{"the callers are not those of the sites"};
  for (Site& site : site_store_)
    decode_list(cursor, site.callers, [&] {
      return Frame{cursor.get_text(), static_cast<uint32_t>(cursor.get_unsigned()), cursor.get_text()};
    });
  if (cursor.left() == 0) return;
  info.library_version = {number(), number()};
  info.ranks_per_node = number();
  if (info.ranks_per_node < 0) throw Damaged{"the ranks of a node are out of range"};
}

void Tables::decode_info(Cursor& cursor) {
  uint64_t ranks = cursor.get_unsigned();
  uint64_t unit = cursor.get_unsigned();
  if (ranks == 0 || ranks > max_ranks || unit > static_cast<uint64_t>(ComputeUnit::nanoseconds))
    throw Damaged{"the number of ranks or the unit of compute is out of range"};
  info = {static_cast<Rank>(ranks),   static_cast<ComputeUnit>(unit), cursor.get_text(),
          cursor.get_unsigned() != 0, cursor.get_unsigned() != 0,     cursor.get_fixed<double>()};
}

const Communicator* Tables::decode_communicator(Cursor& cursor) {
  auto id = cursor.get_fixed<uint64_t>();
  if (id == Communicator::world_id) return definitions_.intern(Communicator(info.ranks));
  uint64_t family = version_ > 1 ? cursor.get_unsigned() : 0;
  uint64_t first_group_size = cursor.get_unsigned();
  std::vector<Rank> members = decode_members(cursor);
  if (first_group_size == 0 || first_group_size > members.size())
    throw Damaged{"a communicator has no group"};
  const Communicator* comm =
      definitions_.intern(Communicator(id, std::move(members), static_cast<Rank>(first_group_size)));
  if (family == 0) return comm;
  if (family > families_.size() + cursor.left() || comm->is_inter())
    throw Damaged{"a family is out of range"};
  families_.resize(std::max<size_t>(families_.size(), family));
  families_[family - 1].communicators.push_back(comm);
  return comm;
}

std::vector<Rank> Tables::decode_members(Cursor& cursor) const {
  uint64_t size = cursor.get_unsigned();
  if (size > static_cast<uint64_t>(info.ranks)) throw Damaged{"a communicator has too many members"};
  std::vector<Rank> members;
  int64_t member = 0;
  while (members.size() < size) {
    Rank step = narrow<Rank>(cursor.get_signed());
    for (uint64_t count = version_ > 1 ? cursor.get_unsigned() : 1; count > 0; --count) {
      member += step;
      if (member < 0 || member >= info.ranks || members.size() == size)
        throw Damaged{"a communicator's member is out of range"};
      members.push_back(static_cast<Rank>(member));
    }
  }
  return members;
}

void Tables::index_families() {
  for (auto& [communicators, members] : families_) {
    if (communicators.size() < 2) continue;
    for (const Communicator* comm : communicators)
      for (Rank position = 0; position < comm->size(); ++position)
        members.push_back({comm->member(position), position, comm});
    std::ranges::sort(members, {}, &Membership::rank);
  }
}

Membership Tables::membership(size_t family, Rank rank) const {
  const auto& [communicators, members] = families_[family];
  if (rank < std::ssize(members) && members[rank].rank == rank) return members[rank];
  if (communicators.size() == 1) {
    const Communicator* comm = communicators[0];
    Rank position = rank < comm->size() && comm->member(rank) == rank ? rank : comm->position_of(rank);
    if (position >= 0) return {rank, position, comm};
  }
  auto found = std::ranges::lower_bound(members, rank, {}, &Membership::rank);
  if (found == members.end() || found->rank != rank) throw Damaged{"it is not a member of a communicator"};
  return *found;
}

void Tables::decode_bodies(Cursor& cursor) {
  for (size_t left = cursor.get_length(); left > 0; --left) {
    decode_list(cursor, body_shapes, [&] {
      uint64_t number = cursor.get_unsigned();
      if (number - 1 >= shapes.size()) throw Damaged{"a shape is out of range"};
      return &shapes[number - 1];
    });
    if (body_shapes.size() == body_starts.back()) throw Damaged{"a loop is empty"};
    body_starts.push_back(narrow<uint32_t>(std::ssize(body_shapes)));
  }
}

void Tables::decode_stream_codes(Cursor& cursor) {
  std::vector<uint32_t>& codes = stream_of_rank;
  size_t ranks = info.ranks;
  while (codes.size() < ranks) {
    auto code = narrow<uint32_t>(static_cast<int64_t>(cursor.get_unsigned()));
    if (code != stream_code::again) {
      codes.push_back(code);
      continue;
    }
    uint64_t length = cursor.get_unsigned();
    uint64_t times = cursor.get_unsigned();
    if (length == 0 || length > codes.size() || times > (ranks - codes.size()) / length)
      throw Damaged{"it has streams for too many ranks"};
    for (uint64_t left = length * times; left > 0; --left) codes.push_back(codes[codes.size() - length]);
  }
  for (uint32_t& code : codes) {
    code = static_cast<uint32_t>(code == stream_code::next ? streams++ : code - stream_code::earlier);
    if (code >= streams) throw Damaged{"a stream is out of range"};
  }
}

Shape Tables::decode_shape(Cursor& cursor) const {
  Fields fields;
  for (int64_t& value : fields) value = cursor.get_signed();
  bool is_own = (fields[field::form] & form::own_comm) != 0;
  if (is_own && (fields[field::comm] < 1 || fields[field::comm] > std::ssize(families_)))
    throw Damaged{"a family is out of range"};
  auto side = [&](size_t first, int64_t relative) {
    if ((fields[field::form] & relative) != 0 && (fields[first] < 0 || fields[first] >= info.ranks))
      throw Damaged{"a peer is out of range"};
    return Side{narrow<Rank>(fields[first]), narrow<int32_t>(fields[first + 1]), fields[first + 2],
                look_up(types_, fields[first + 3], true)};
  };
  Shape shape{{.kind = narrow<Kind>(fields[field::kind]),
               .mode = narrow<SendMode>(fields[field::mode]),
               .collective = narrow<Collective>(fields[field::collective]),
               .reduction = narrow<Reduction>(fields[field::reduction]),
               .rma = narrow<Rma>(fields[field::rma]),
               .epoch = narrow<Epoch>(fields[field::epoch]),
               .object = narrow<Object>(fields[field::object]),
               .flags = narrow<uint16_t>(fields[field::flags]),
               .send = side(field::send_peer, form::relative_send),
               .recv = side(field::recv_peer, form::relative_recv),
               .received = fields[field::received],
               .comm = is_own ? nullptr : look_up(communicators_, fields[field::comm]),
               .site = look_up(sites_, fields[field::site]),
               .label = look_up(labels_, fields[field::label])},
              fields[field::form],
              is_own ? static_cast<size_t>(fields[field::comm] - 1) : 0};
  stored::root(shape.action) = narrow<int32_t>(fields[field::root]);
  stored::request(shape.action) = narrow<int32_t>(fields[field::request]);
  stored::send_count(shape.action) = std::exchange(shape.action.send.count, 0);
  if ((shape.form & form::has_lists) != 0) shape.lists = decode_lists(shape.action.kind, cursor);
  shape.action.lists = shape.lists.get();
  if (shape.lists == nullptr) shape.form &= ~form::relative_lists;
  shape.always_valid = is_valid_on_any_rank(shape, info.ranks);
  return shape;
}

}  // namespace ti::packed
