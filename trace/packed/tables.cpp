#include "trace/packed/tables.h"

#include <limits>
#include <utility>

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

std::unique_ptr<Lists> decode_lists(Cursor& cursor) {
  auto lists = std::make_unique<Lists>();
  decode_numbers(cursor, lists->send_counts);
  decode_numbers(cursor, lists->recv_counts);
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

bool depends_on_rank(const Action& action) {
  bool rooted_lists = action.collective == Collective::gatherv || action.collective == Collective::scatterv;
  return rooted_lists || (action.comm != nullptr && !action.comm->is_world());
}

}  // namespace

Tables::Tables(Cursor cursor) {
  decode_info(cursor);
  decode_list(cursor, warnings, [&] {
    std::string message = cursor.get_text();
    return std::pair(message, Warnings::Entry{cursor.get_text(), cursor.get_unsigned()});
  });
  decode_list(cursor, sites_, [&] {
    return definitions_.intern(Site{cursor.get_text(), cursor.get_text(),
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
  decode_list(cursor, shapes, [&] { return decode_shape(cursor); });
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
  uint64_t first_group_size = cursor.get_unsigned();
  std::vector<Rank> members;
  decode_list(cursor, members, [&] {
    int64_t member = int64_t{narrow<Rank>(cursor.get_signed())} + (members.empty() ? 0 : members.back());
    if (member < 0 || member >= info.ranks) throw Damaged{"a communicator's member is out of range"};
    return static_cast<Rank>(member);
  });
  if (first_group_size == 0 || first_group_size > members.size())
    throw Damaged{"a communicator has no group"};
  return definitions_.intern(Communicator(id, std::move(members), static_cast<Rank>(first_group_size)));
}

Shape Tables::decode_shape(Cursor& cursor) const {
  Fields fields;
  for (int64_t& value : fields) value = cursor.get_signed();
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
               .request = narrow<int32_t>(fields[field::request]),
               .send = side(field::send_peer, form::relative_send),
               .recv = side(field::recv_peer, form::relative_recv),
               .received = fields[field::received],
               .comm = look_up(communicators_, fields[field::comm]),
               .site = look_up(sites_, fields[field::site]),
               .label = look_up(labels_, fields[field::label])},
              fields[field::form]};
  set_root_or_level(shape.action, narrow<int32_t>(fields[field::root]));
  if ((shape.form & form::has_lists) != 0) shape.lists = decode_lists(cursor);
  shape.action.lists = shape.lists.get();
  shape.always_valid = (shape.form & (form::real_amount | form::uncounted | form::counts)) == 0 &&
                       !depends_on_rank(shape.action) && why_invalid(shape.action, 0).empty();
  return shape;
}

}  // namespace ti::packed
