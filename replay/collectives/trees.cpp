// Collectives along a tree. A shape gives one rank's parent and children, with ranks counted from the root.
// A broadcast sends down any shape, and a reduction up it.
#include <algorithm>
#include <bit>

#include "replay/collectives/algorithms.h"
#include "replay/engine/small_vector.h"

namespace ti::collectives {
namespace {

struct Family {
  Rank parent = -1;
  engine::SmallVector<Rank, 24> children;  // In the order that a broadcast serves them.
};

Rank highest_bit(Rank number) { return static_cast<Rank>(std::bit_floor<uint32_t>(number)); }

// A rank's parent has its lowest digit that is not zero cleared. Subtrees are runs of ranks, largest first.
Family knomial(Rank me, Rank size, Rank radix) {
  Family family;
  int64_t span = 1;
  while (span < size && me % (span * radix) == 0) span *= radix;
  if (me > 0) family.parent = static_cast<Rank>(me - me % (span * radix));
  for (span /= radix; span > 0; span /= radix)
    for (Rank digit = 1; digit < radix && me + digit * span < size; ++digit)
      family.children.push_back(static_cast<Rank>(me + digit * span));
  return family;
}

// The same for radix 2, without dividing: it is by far the most used.
Family binomial(Rank me, Rank size) {
  Family family{me > 0 ? me & (me - 1) : -1};
  Rank first_span = me > 0 ? (me & -me) / 2 : highest_bit(size);
  for (Rank span = first_span; span > 0; span /= 2)
    if (span < size - me) family.children.push_back(me + span);
  return family;
}

// The binomial tree in which the first 2^k ranks serve the next 2^k.
Family doubling(Rank me, Rank size) {
  Family family{me > 0 ? me - highest_bit(me) : -1};
  for (Rank step = me > 0 ? 2 * highest_bit(me) : 1; me + step < size; step *= 2)
    family.children.push_back(me + step);
  return family;
}

// Level by level. Each level lists all left children before the right ones, so odd ranks make the left half.
Family binary(Rank me, Rank size) {
  Rank width = highest_bit(me + 1);
  Family family{me > 0 ? width / 2 - 1 + (me + 1 - width) % (width / 2) : -1};
  for (Rank child : {me + width, me + 2 * width})
    if (child < size) family.children.push_back(child);
  return family;
}

Family chain(Rank me, Rank size) {
  Family family{me - 1};
  if (me + 1 < size) family.children.push_back(me + 1);
  return family;
}

// A binary tree over runs of ranks, each led by its last, so that operands combine in rank order.
Family in_order(Rank me, Rank size) {
  Family family;
  Rank first = 0;
  Rank last = size - 1;
  auto lower_end = [&] { return first + (last - first + 1) / 2; };
  while (me != last) {
    family.parent = last;
    if (me >= lower_end()) {
      first = lower_end();
      --last;
    } else {
      last = lower_end() - 1;
    }
  }
  if (lower_end() > first) family.children.push_back(lower_end() - 1);
  if (lower_end() < last) family.children.push_back(last - 1);
  return family;
}

using Shape = Family (*)(Rank me, Rank size);

void send_down(const Call& call, const Family& family, int64_t bytes, Schedule& schedule) {
  if (family.parent >= 0) schedule.recv(call.rank_at(family.parent));
  for (Rank child : family.children) schedule.isend(call.rank_at(child), bytes);
  schedule.wait_all();
}

void bcast_along(Shape shape, const Call& call, Schedule& schedule) {
  send_down(call, shape(call.from_root(), call.size), call.bytes(), schedule);
}

void reduce_along(Shape shape, const Call& call, Schedule& schedule) {
  Family family = shape(call.from_root(), call.size);
  for (size_t i = family.children.size(); i-- > 0;) {
    schedule.recv(call.rank_at(family.children[i]));
    schedule.reduce(call.bytes());
  }
  if (family.parent >= 0) schedule.send(call.rank_at(family.parent), call.bytes());
}

// A pipeline moves the data in segments of about 8 KiB. The last takes what is left over.
template <typename Move>
void for_each_segment(const Call& call, Schedule& schedule, Move move) {
  constexpr int64_t most_segments = 1 << 16;
  int64_t segments = std::min({(call.bytes() + 8191) / 8192, call.count, most_segments});
  schedule.rounds(1, static_cast<Rank>(segments) + 1, [&](Rank i) {
    move((call.count / segments + (i == segments ? call.count % segments : 0)) * call.element_size);
  });
}

// Of a rank other than the root, in the binomial tree.
Rank subtree_size(Rank top, Rank size) { return std::min(top & -top, size - top); }

}  // namespace

void barrier_tree(const Call& call, Schedule& schedule) {
  Call empty = call.phase(call.kind, 0, 0);
  reduce_along(binomial, empty, schedule);
  bcast_binomial(empty, schedule);
}

// One send at a time.
void bcast_binomial(const Call& call, Schedule& schedule) {
  Family family = binomial(call.from_root(), call.size);
  if (family.parent >= 0) schedule.recv(call.rank_at(family.parent));
  for (Rank child : family.children) schedule.send(call.rank_at(child), call.bytes());
}

void bcast_doubling(const Call& call, Schedule& schedule) { bcast_along(doubling, call, schedule); }
void bcast_binary(const Call& call, Schedule& schedule) { bcast_along(binary, call, schedule); }
void bcast_chain(const Call& call, Schedule& schedule) { bcast_along(chain, call, schedule); }

void bcast_knomial(const Call& call, Schedule& schedule) {
  send_down(call, knomial(call.from_root(), call.size, 4), call.bytes(), schedule);
}

void bcast_pipeline(const Call& call, Schedule& schedule) {
  Rank me = call.from_root();
  for_each_segment(call, schedule, [&](int64_t bytes) {
    if (me > 0) schedule.recv(call.after(-1));
    schedule.wait_all();
    if (me + 1 < call.size) schedule.isend(call.after(1), bytes);
  });
}

// Each half of the tree gets half of the data, and then each rank swaps with its twin in the other half.
void bcast_split_binary(const Call& call, Schedule& schedule) {
  if (call.count < 2) return bcast_chain(call, schedule);
  auto half_of = [&](Rank rank) { return (call.count + rank % 2) / 2 * call.element_size; };
  Rank me = call.from_root();
  Family family = binary(me, call.size);
  if (me > 0) schedule.recv(call.rank_at(family.parent));
  for (Rank child : family.children) schedule.send(call.rank_at(child), half_of(child));
  Rank twin = call.rank_at(me % 2 == 1 ? me + 1 : (me + call.size - 1) % call.size);
  bool last_is_single = call.size % 2 == 0;
  if (me == 0) {
    if (last_is_single) schedule.send(twin, half_of(0));
  } else if (me == call.size - 1 && last_is_single) {
    schedule.recv(twin);
  } else {
    schedule.sendrecv(twin, half_of(me), twin);
  }
}

void reduce_binomial(const Call& call, Schedule& schedule) { reduce_along(binomial, call, schedule); }
void reduce_binary(const Call& call, Schedule& schedule) { reduce_along(binary, call, schedule); }
void reduce_chain(const Call& call, Schedule& schedule) { reduce_along(chain, call, schedule); }

void reduce_pipeline(const Call& call, Schedule& schedule) {
  Rank me = call.from_root();
  for_each_segment(call, schedule, [&](int64_t bytes) {
    if (me + 1 < call.size) {
      schedule.recv(call.after(1));
      schedule.reduce(bytes);
    }
    if (me > 0) schedule.send(call.after(-1), bytes);
  });
}

void reduce_in_order(const Call& call, Schedule& schedule) {
  reduce_along(in_order, call.phase(call.kind, 0, call.count), schedule);
  Rank top = call.size - 1;
  if (call.root == top) return;
  if (call.rank == top) schedule.send(call.root, call.bytes());
  if (call.rank == call.root) schedule.recv(top);
}

void gather_binomial(const Call& call, Schedule& schedule) {
  Rank me = call.from_root();
  Family family = binomial(me, call.size);
  if (!family.children.empty()) schedule.copy(call.bytes());
  for (size_t i = family.children.size(); i-- > 0;) schedule.recv(call.rank_at(family.children[i]));
  if (me > 0) schedule.send(call.rank_at(family.parent), call.bytes(subtree_size(me, call.size)));
}

void scatter_binomial(const Call& call, Schedule& schedule) {
  Family family = binomial(call.from_root(), call.size);
  if (family.parent >= 0) schedule.recv(call.rank_at(family.parent));
  if (!family.children.empty()) schedule.copy(call.bytes());
  for (Rank child : family.children)
    schedule.send(call.rank_at(child), call.bytes(subtree_size(child, call.size)));
}

}  // namespace ti::collectives
