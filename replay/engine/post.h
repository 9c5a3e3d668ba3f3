// A posted send, receive or other request, and the lists and the pool that hold them.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "replay/engine/prefetch.h"
#include "replay/engine/small_vector.h"
#include "replay/observer.h"

namespace ti::engine {

struct Lane;

struct alignas(64) Post {
  // What matching reads shares a cache line.
  uint64_t context;
  Rank source;
  int32_t tag;
  Post* next_to_match;
  Post* next_owned;
  Lane* waiter;
  int64_t bytes;
  Rank destination;
  uint32_t order;  // Its place in a hashed MatchQueue.
  uint16_t traits;
  int8_t type;
  uint8_t holders;  // Its owner and the network each let go in their own time.
  uint32_t line;

  double posted;
  double ready;  // As in Message.
  double latency;
  double wire;
  double done;
  union {
    double arrival;  // Flow: of a send with trait::arrived.
    double departs;  // LogGP: when the sender's interface is free for it.
  };
  Post* partner;  // Flow: the receive of a send. LogGP: the original of a remote copy.
  union {
    const Site* site;
    Rank sender;  // Of a receive, once it has matched.
  };

  bool is(uint16_t bits) const { return (traits & bits) != 0; }
};

// What an observer is told; only its replays pay for this.
struct ObservedPost : Post {
  Message message;
};

inline Message& message_of(Post& post) { return static_cast<ObservedPost&>(post).message; }

// A queue through one of Post's pointers.
template <Post* Post::* next>
class PostList {
 public:
  bool empty() const { return head_ == nullptr; }
  Post* front() const { return head_; }

  void push(Post* post) {
    post->*next = nullptr;
    (head_ == nullptr ? head_ : tail_->*next) = post;
    tail_ = post;
  }

  // Removes the post after `previous`, or the first if that is null.
  Post* remove_after(Post* previous) {
    Post*& link = previous == nullptr ? head_ : previous->*next;
    Post* post = link;
    link = post->*next;
    if (link == nullptr) tail_ = previous;
    return post;
  }

  Post* pop() { return empty() ? nullptr : remove_after(nullptr); }

  template <class Predicate>
  Post* remove_first(Predicate wanted) {
    for (Post *previous = nullptr, *post = head_; post != nullptr; previous = post, post = post->*next)
      if (wanted(*post)) return remove_after(previous);
    return nullptr;
  }

  // Empties the list; `visit` may put each post on any list.
  template <class Visit>
  void drain(Visit visit) {
    for (Post* post = std::exchange(head_, nullptr); post != nullptr;)
      visit(std::exchange(post, post->*next));
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (Post* post = head_; post != nullptr; post = post->*next) visit(*post);
  }

 private:
  Post* head_ = nullptr;
  Post* tail_ = nullptr;
};

using OwnedPosts = PostList<&Post::next_owned>;

// The post freed last is used next, so that a replay's posts stay in the cache.
class PostPool {
 public:
  explicit PostPool(bool observed) : observed_(observed) {}

  Post* take() {
    if (free_.size() <= lead) grow();
    prefetch<sizeof(Post)>(free_[free_.size() - 1 - lead]);
    return free_.pop_back();
  }

  void give_back(Post* post) { free_.push_back(post); }

 private:
  static constexpr size_t block_size = 256;
  static constexpr size_t lead = 4;

  template <class Kind>
  void add_block(std::vector<std::unique_ptr<Kind[]>>& blocks) {
    Kind* block = blocks.emplace_back(std::make_unique_for_overwrite<Kind[]>(block_size)).get();
    for (size_t i = block_size; i-- > 0;) give_back(&block[i]);
  }

  [[gnu::noinline]] void grow() { observed_ ? add_block(observed_blocks_) : add_block(blocks_); }

  bool observed_;
  SmallVector<Post*, 1> free_;
  std::vector<std::unique_ptr<Post[]>> blocks_;
  std::vector<std::unique_ptr<ObservedPost[]>> observed_blocks_;
};

}  // namespace ti::engine
