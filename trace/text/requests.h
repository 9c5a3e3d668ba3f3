// Which requests a rank of SimGrid's text has pending, by their keys.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "trace/action.h"
#include "trace/text/forms.h"

namespace ti::text {

struct KeyOrder {
  bool operator()(const RequestKey& a, const RequestKey& b) const {
    return std::tie(a.source, a.destination, a.tag) < std::tie(b.source, b.destination, b.tag);
  }
};
using KeyCounts = std::map<RequestKey, uint64_t, KeyOrder>;

// The requests of collectives and one-sided calls have only a tag, which is negative.
inline bool is_tag_only(const RequestKey& key) { return key.tag < any_tag; }
inline RequestKey tag_only_key(int32_t tag) { return {proc_null, proc_null, tag}; }

// For a nonblocking action.
inline RequestKey key_posted_by(const Action& action, Rank rank) {
  auto world = [&](Rank peer) { return peer < 0 ? peer : action.comm->world_peer(rank, peer); };
  if (action.kind == Kind::send) return {rank, world(action.send.peer), action.send.tag};
  if (action.kind == Kind::recv) return {world(action.recv.peer), rank, action.recv.tag};
  return tag_only_key(form_of(action).wait_tag);
}

inline bool names_request(const Action& action) {
  return (action.kind == Kind::wait_key || action.kind == Kind::test_key) && !action.has(flag::newest);
}

// For a wait_key or a test_key.
inline RequestKey key_named_by(const Action& action) {
  RequestKey key{action.recv.peer, action.send.peer, action.send.tag};
  return is_tag_only(key) ? tag_only_key(key.tag) : key;
}

// SimGrid 3.20 to 3.28 wrote process ids, which count from 1. Id 0 becomes a rank that no request has.
inline RequestKey from_process_ids(RequestKey key) {
  for (Rank* rank : {&key.source, &key.destination})
    if (*rank >= 0) *rank = *rank == 0 ? INT32_MAX : *rank - 1;
  return key;
}

// A multiset, which is quick for the usual few keys and not quadratic for many.
class PendingKeys {
 public:
  uint64_t size() const { return recent_.size() + older_size_; }

  void prefetch() const {
    // Fetching from a null pointer is harmless, but costs a walk of the page tables.
    if (recent_.capacity() != 0) __builtin_prefetch(recent_.data() + recent_.size(), 1);
  }

  [[gnu::always_inline]] void add(RequestKey key) {
    if (recent_.size() == recent_.capacity()) make_room();
    recent_.push_back(key);
  }

  bool contains(const RequestKey& key) const {
    return std::find(recent_.begin(), recent_.end(), key) != recent_.end() ||
           (older_ && older_->contains(key));
  }

  // False if there is none.
  bool remove(const RequestKey& key) {
    if (auto found = std::find(recent_.begin(), recent_.end(), key); found != recent_.end()) {
      recent_.erase(found);
      return true;
    }
    if (!older_ || !older_->contains(key)) return false;
    if (--(*older_)[key] == 0) older_->erase(key);
    --older_size_;
    return true;
  }

  // The newest, as far as that is still known. False if there is none.
  bool remove_newest() {
    return size() > 0 && remove(RequestKey(recent_.empty() ? older_->begin()->first : recent_.back()));
  }

  void clear() {
    recent_.clear();
    older_.reset();
    older_size_ = 0;
  }

  KeyCounts counts() const {
    KeyCounts all = older_ ? *older_ : KeyCounts();
    for (const RequestKey& key : recent_) ++all[key];
    return all;
  }

 private:
  static constexpr size_t recent_limit = 64;

  [[gnu::noinline]] void make_room() {
    if (recent_.size() < recent_limit) return recent_.reserve(std::max<size_t>(16, 2 * recent_.size()));
    if (!older_) older_ = std::make_unique<KeyCounts>();
    for (const RequestKey& key : recent_) ++(*older_)[key];
    older_size_ += recent_.size();
    recent_.clear();
  }

  std::vector<RequestKey> recent_;
  std::unique_ptr<KeyCounts> older_;
  uint64_t older_size_ = 0;
};

}  // namespace ti::text
