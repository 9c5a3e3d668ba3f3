// One rank's unmatched sends, or its unmatched receives, oldest first.
//
// Nearly always these are a handful, and a list is the fastest. The root of a linear collective has one for
// each rank, though. So after one long search the queue moves its posts into a hash table, and keeps in the
// list only what has no exact key: receives with a wildcard. Once the table is empty, it is a list again.
#pragma once

#include <memory>
#include <vector>

#include "replay/engine/post.h"

namespace ti::engine {

inline bool has_wildcard(const Post& post) { return post.source == any_source || post.tag == any_tag; }

// Either may be the receive.
inline bool matches(const Post& a, const Post& b) {
  return (a.source == b.source || a.source == any_source || b.source == any_source) &&
         (a.tag == b.tag || a.tag == any_tag || b.tag == any_tag) && a.context == b.context;
}

class MatchQueue {
 public:
  void push(Post* post) {
    if (hashed()) return push_hashed(post);
    list_.push(post);
  }

  // Removes the oldest post that matches; null if there is none.
  TI_INLINE Post* take(const Post& wanted) { return search(wanted, true); }
  Post* find(const Post& wanted) { return search(wanted, false); }

  bool holds_wildcard() const;
  const Post* front() const { return list_.front(); }

  // Empties the queue, and gives its posts oldest first.
  std::vector<Post*> take_all();

 private:
  using List = PostList<&Post::next_to_match>;
  static constexpr int long_search = 24;

  struct Table {
    std::vector<List> buckets;
    size_t size = 0;
    uint32_t next_order = 0;

    List& bucket(const Post& post);
  };

  bool hashed() const { return table_ != nullptr && table_->size != 0; }

  TI_INLINE Post* search(const Post& wanted, bool remove) {
    if (hashed()) return search_hashed(wanted, remove);
    int steps = 0;
    for (Post *previous = nullptr, *post = list_.front(); post != nullptr;
         previous = post, post = post->next_to_match) {
      if (matches(*post, wanted)) return remove ? list_.remove_after(previous) : post;
      if (++steps == long_search && !has_wildcard(wanted) && !has_wildcard(*post)) {
        build_table();
        return search_hashed(wanted, remove);
      }
    }
    return nullptr;
  }

  void build_table();
  void push_hashed(Post* post);
  Post* search_hashed(const Post& wanted, bool remove);

  List list_;
  std::unique_ptr<Table> table_;
};

}  // namespace ti::engine
