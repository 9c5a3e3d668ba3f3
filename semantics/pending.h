// An operation that has been posted, as matching and requests see it. Replay, check and the exports each
// derive their own record from it, and own those records; the queues here only link them.
#pragma once

#include <cstdint>
#include <utility>

#include "semantics/primitives.h"
#include "support/inline.h"

namespace ti::semantics {

// What decides whether a send and a receive match.
struct Envelope {
  uint64_t context;  // Keeps communicators, and each collective call, apart.
  Rank source;       // A world rank, or in a receive any_source.
  int32_t tag;

  bool has_wildcard() const { return source == any_source || tag == any_tag; }
  auto operator<=>(const Envelope&) const = default;
};

// Either may be the receive.
inline bool matches(const Envelope& a, const Envelope& b) {
  return (a.source == b.source || a.source == any_source || b.source == any_source) &&
         (a.tag == b.tag || a.tag == any_tag || b.tag == any_tag) && a.context == b.context;
}

struct Pending : Envelope {
  Pending* next_to_match;  // In a MatchQueue.
  Pending* next_kept;      // Among a rank's requests, or a call's own operations.
  Rank destination;
  uint32_t order;  // Its age in a long MatchQueue.

  // For an operation that `rank` posts.
  void address(Rank rank, bool is_send, const Transfer& transfer) {
    context = transfer.context;
    source = is_send ? rank : transfer.peer;
    destination = is_send ? transfer.peer : rank;
    tag = transfer.tag;
  }
  RequestKey key() const { return {source, destination, tag}; }
};

// A queue through one of Pending's links.
template <class Item, Pending* Pending::* next>
class PendingList {
 public:
  bool empty() const { return head_ == nullptr; }
  Item* front() const { return static_cast<Item*>(head_); }
  static Item* after(const Item* item) { return static_cast<Item*>(item->*next); }

  void push(Item* item) {
    item->*next = nullptr;
    (head_ == nullptr ? head_ : tail_->*next) = item;
    tail_ = item;
  }

  // Removes the item after `previous`, or the first if that is null.
  Item* remove_after(Pending* previous) {
    Pending*& link = previous == nullptr ? head_ : previous->*next;
    Pending* item = link;
    link = item->*next;
    if (link == nullptr) tail_ = previous;
    return static_cast<Item*>(item);
  }

  Item* pop() { return empty() ? nullptr : remove_after(nullptr); }

  // Empties the list; `visit` may put each item on any list.
  template <class Visit>
  TI_INLINE void drain(Visit visit) {
    for (Pending* item = std::exchange(head_, nullptr); item != nullptr;)
      visit(static_cast<Item*>(std::exchange(item, item->*next)));
  }

 private:
  Pending* head_ = nullptr;
  Pending* tail_ = nullptr;
};

template <class Item>
using KeptList = PendingList<Item, &Pending::next_kept>;

}  // namespace ti::semantics
