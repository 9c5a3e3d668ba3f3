// One rank's pending requests, and which of them a wait ends.
//
// A recording numbers its requests. SimGrid's text names one only by its key, (source, destination, tag), and
// then means the oldest with that key. Keyed requests are a list, from which they move into an index after a
// long search, so that waiting for many in reverse order is not quadratic.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <vector>

#include "semantics/pending.h"

namespace ti::semantics {

// `Item` derives from Pending.
template <class Item>
class Requests {
 public:
  // Under its key if `number` is no_request. Returns the request that had the number and never ended, or
  // null.
  [[nodiscard]] TI_INLINE Item* keep(Item* item, int32_t number) {
    if (number != no_request) return keep_numbered(item, number);
    keyed_.push(item);
    return nullptr;
  }

  // A one-sided operation with no request of its own. Its context is its window's.
  void keep_in_window(Item* item, Rank target) { rare().one_sided[{item->context, target}].push(item); }

  // Forgets the selected requests, and calls `visit` with each.
  template <class Visit>
  TI_INLINE void take(const Selection& selection, Visit visit) {
    Item* one = nullptr;
    switch (selection.which) {
      case Which::numbered: one = take_numbered(selection.number); break;
      case Which::keyed: one = take_keyed(selection.key); break;
      case Which::newest: one = take_newest(); break;
      case Which::all: return take_all(visit);
      case Which::last_of_each_key: return take_last_of_each_key(visit);
    }
    if (one != nullptr) visit(one);
  }

  // Likewise for the one-sided operations on a window, towards `target` or any_source for all.
  template <class Visit>
  void take_from_window(uint64_t window, Rank target, Visit visit) {
    auto& lists = rare().one_sided;
    bool all = target == any_source;
    auto first = lists.lower_bound({window, all ? INT32_MIN : target});
    auto end = lists.upper_bound({window, all ? INT32_MAX : target});
    for (auto list = first; list != end; ++list) list->second.drain(visit);
    lists.erase(first, end);
  }

  template <class Visit>
  void take_from_all_windows(Visit visit) {
    if (rare_ == nullptr) return;
    for (auto& [key, list] : std::exchange(rare_->one_sided, {})) list.drain(visit);
  }

  // Calls `visit` with each request, and keeps them.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const Item* item = keyed_.front(); item != nullptr; item = keyed_.after(item)) visit(item);
    if (has_index())
      for (auto [age, item] : rare_->by_age) visit(item);
    for (const Item* item : numbered_)
      if (item != nullptr) visit(item);
  }

  // By number, with null for a number that is not in use.
  const std::vector<Item*>& numbered() const { return numbered_; }

 private:
  static constexpr int long_search = 64;
  using Key = std::tuple<Rank, Rank, int32_t>;

  struct Rare {
    // The keyed requests that are older than those in the list.
    std::map<uint64_t, Item*> by_age;
    std::set<std::pair<Key, uint64_t>> by_key;
    uint64_t next_age = 0;

    std::map<std::pair<uint64_t, Rank>, KeptList<Item>> one_sided;  // By window and target.
  };

  static Key ordered(const RequestKey& key) { return {key.source, key.destination, key.tag}; }

  Rare& rare() {
    if (rare_ == nullptr) rare_ = std::make_unique<Rare>();
    return *rare_;
  }

  Item* keep_numbered(Item* item, int32_t number) {
    if (numbered_.size() <= static_cast<size_t>(number)) numbered_.resize(number + 1);
    return std::exchange(numbered_[number], item);
  }

  Item* take_numbered(int32_t number) {
    return static_cast<size_t>(number) < numbered_.size() ? std::exchange(numbered_[number], nullptr)
                                                          : nullptr;
  }

  bool has_index() const { return rare_ != nullptr && !rare_->by_age.empty(); }

  TI_INLINE Item* take_keyed(const RequestKey& key) {
    if (!has_index()) {
      Item* previous = nullptr;
      Item* item = keyed_.front();
      for (int steps = 0; steps < long_search; ++steps, previous = item, item = keyed_.after(item)) {
        if (item == nullptr) return nullptr;
        if (item->key() == key) return keyed_.remove_after(previous);
      }
    }
    return take_indexed(key);
  }

  Rare& index_all() {
    Rare& index = rare();
    keyed_.drain([&](Item* item) {
      index.by_age.emplace_hint(index.by_age.end(), index.next_age, item);
      index.by_key.emplace(ordered(item->key()), index.next_age++);
    });
    return index;
  }

  [[gnu::noinline]] Item* take_indexed(RequestKey key) {
    Rare& index = index_all();
    auto oldest = index.by_key.lower_bound({ordered(key), 0});
    if (oldest == index.by_key.end() || oldest->first != ordered(key)) return nullptr;
    return index.by_age.extract(index.by_key.extract(oldest).value().second).mapped();
  }

  Item* take_newest() {
    Rare& index = index_all();
    if (index.by_age.empty()) return nullptr;
    auto newest = index.by_age.extract(std::prev(index.by_age.end()));
    index.by_key.erase({ordered(newest.mapped()->key()), newest.key()});
    return newest.mapped();
  }

  [[gnu::noinline]] void undo_index() {
    for (auto [age, item] : std::exchange(index_all().by_age, {})) keyed_.push(item);
    rare_->by_key.clear();
  }

  template <class Visit>
  void take_all(Visit visit) {
    if (has_index()) undo_index();
    keyed_.drain(visit);
    for (Item* item : numbered_)
      if (item != nullptr) visit(item);
    numbered_.clear();
  }

  template <class Visit>
  [[gnu::noinline]] void take_last_of_each_key(Visit visit) {
    if (keyed_.empty() && !has_index()) return;
    std::set<Key> seen;
    std::vector<Item*> others;
    while (Item* item = take_newest())
      seen.insert(ordered(item->key())).second ? visit(item) : others.push_back(item);
    for (size_t i = others.size(); i-- > 0;) keyed_.push(others[i]);
  }

  KeptList<Item> keyed_;
  std::vector<Item*> numbered_;
  std::unique_ptr<Rare> rare_;
};

}  // namespace ti::semantics
