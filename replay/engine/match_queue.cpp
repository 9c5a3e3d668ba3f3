#include "replay/engine/match_queue.h"

#include <algorithm>

namespace ti::engine {
namespace {

constexpr size_t first_bucket_count = 64;

// Right also after the counter has wrapped.
bool older(const Post* a, const Post* b) { return static_cast<int32_t>(a->order - b->order) < 0; }

}  // namespace

// Consecutive sources get consecutive buckets, which is the order that collectives visit them in.
MatchQueue::List& MatchQueue::Table::bucket(const Post& post) {
  uint64_t channel = (post.context + static_cast<uint64_t>(post.tag)) * 0x9e3779b97f4a7c15 >> 32;
  auto source = static_cast<uint64_t>(post.source);
  return buckets[(channel + source + source / buckets.size() * 0x9e3779b1) & (buckets.size() - 1)];
}

void MatchQueue::build_table() {
  if (table_ == nullptr) table_ = std::make_unique<Table>(Table{std::vector<List>(first_bucket_count)});
  list_.drain([&](Post* post) { push_hashed(post); });
}

void MatchQueue::push_hashed(Post* post) {
  Table& table = *table_;
  post->order = table.next_order++;
  if (has_wildcard(*post)) return list_.push(post);
  if (++table.size > table.buckets.size()) {
    std::vector<List> old = std::exchange(table.buckets, std::vector<List>(table.buckets.size() * 4));
    for (List& list : old) list.drain([&](Post* moved) { table.bucket(*moved).push(moved); });
  }
  table.bucket(*post).push(post);
}

Post* MatchQueue::search_hashed(const Post& wanted, bool remove) {
  List* best_list = nullptr;
  Post* best = nullptr;
  Post* before_best = nullptr;
  auto consider = [&](List& list) {
    for (Post *previous = nullptr, *post = list.front(); post != nullptr;
         previous = post, post = post->next_to_match) {
      if (!matches(*post, wanted)) continue;
      if (best == nullptr || older(post, best)) {
        best_list = &list;
        best = post;
        before_best = previous;
      }
      // A bucket keeps the order of each key's posts, but not that between keys.
      if (!has_wildcard(wanted)) return;
    }
  };
  consider(list_);
  if (has_wildcard(wanted))
    std::ranges::for_each(table_->buckets, consider);
  else
    consider(table_->bucket(wanted));

  if (best == nullptr || !remove) return best;
  if (best_list != &list_) --table_->size;
  best_list->remove_after(before_best);
  // Wildcards have to search every bucket, so a queue that they are used on goes back to the list.
  if (has_wildcard(wanted))
    for (Post* post : take_all()) list_.push(post);
  return best;
}

bool MatchQueue::holds_wildcard() const {
  bool found = false;
  list_.for_each([&](const Post& post) { found |= has_wildcard(post); });
  return found;
}

std::vector<Post*> MatchQueue::take_all() {
  std::vector<Post*> posts;
  auto collect = [&](Post* post) { posts.push_back(post); };
  list_.drain(collect);
  if (hashed()) {
    for (List& list : table_->buckets) list.drain(collect);
    std::ranges::sort(posts, older);
  }
  table_.reset();
  return posts;
}

}  // namespace ti::engine
