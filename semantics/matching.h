// One rank's unmatched sends, or its unmatched receives. MPI gives a message to the oldest receive that fits,
// and a receive the oldest message that fits.
//
// Nearly always there are a handful, and a list is the fastest. The root of a linear collective has one for
// each rank, though. So after one long search the queue moves into an index, where a search takes the same
// time however long the queue is, with or without wildcards. Once the index is empty, the queue is a list
// again.
#pragma once

#include <array>
#include <memory>
#include <set>
#include <vector>

#include "semantics/pending.h"

namespace ti::semantics {

class MatchIndex {
 public:
  bool empty() const { return size_ == 0; }
  bool holds_wildcard() const { return size_ != of_form_[0]; }
  void push(Pending* item);
  // The oldest that matches, or null. If `wanted` has a wildcard, the items must have none.
  Pending* search(const Envelope& wanted, bool remove);
  // Oldest first.
  std::vector<Pending*> take_all();

 private:
  using Bucket = PendingList<Pending, &Pending::next_to_match>;
  // An item, under a wildcard that would match it.
  struct Alias {
    Envelope wildcard;
    Pending* item;  // Null sorts before all.
    bool operator<(const Alias& other) const;
  };
  struct Place {
    Bucket* bucket = nullptr;
    Pending* previous = nullptr;
    Pending* item = nullptr;
  };

  Bucket& bucket_of(const Envelope& envelope);
  Place locate(const Envelope& envelope);
  Place locate_by_wildcard(const Envelope& wildcard);
  void add_aliases(Pending* item);

  std::vector<Bucket> buckets_ = std::vector<Bucket>(64);
  size_t size_ = 0;
  std::array<size_t, 4> of_form_ = {};  // How many have no wildcard, any source, any tag, and both.
  uint32_t next_order_ = 0;
  std::set<Alias> aliases_;  // Empty until a wildcard searches.
};

// `Item` derives from Pending.
template <class Item>
class MatchQueue {
 public:
  void push(Item* item) { indexed() ? index_->push(item) : list_.push(item); }

  // The oldest item that matches, or null.
  TI_INLINE Item* take(const Envelope& wanted) { return search(wanted, true); }
  Item* find(const Envelope& wanted) { return search(wanted, false); }

  bool holds_wildcard() const {
    for (const Item* item = list_.front(); item != nullptr; item = list_.after(item))
      if (item->has_wildcard()) return true;
    return indexed() && index_->holds_wildcard();
  }

  // What a search will read first, for prefetching. May be null.
  const Item* front() const { return list_.front(); }

  // Empties the queue, and gives its items oldest first.
  std::vector<Item*> take_all() {
    std::vector<Item*> items;
    list_.drain([&](Item* item) { items.push_back(item); });
    if (auto index = std::move(index_))
      for (Pending* item : index->take_all()) items.push_back(static_cast<Item*>(item));
    return items;
  }

 private:
  static constexpr int long_search = 24;

  bool indexed() const { return index_ != nullptr && !index_->empty(); }

  TI_INLINE Item* search(const Envelope& wanted, bool remove) {
    if (!indexed()) {
      Item* previous = nullptr;
      Item* item = list_.front();
      for (int steps = 0; steps < long_search; ++steps, previous = item, item = list_.after(item)) {
        if (item == nullptr) return nullptr;
        if (matches(*item, wanted)) return remove ? list_.remove_after(previous) : item;
      }
      build_index();
    }
    return static_cast<Item*>(index_->search(wanted, remove));
  }

  [[gnu::noinline]] void build_index() {
    if (index_ == nullptr) index_ = std::make_unique<MatchIndex>();
    list_.drain([&](Item* item) { index_->push(item); });
  }

  PendingList<Item, &Pending::next_to_match> list_;
  std::unique_ptr<MatchIndex> index_;
};

}  // namespace ti::semantics
