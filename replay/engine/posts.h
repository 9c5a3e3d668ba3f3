// The life of a post: it is made, awaited, completed and let go. Completing one wakes the lane that waits.
#pragma once

#include <cassert>
#include <memory>
#include <vector>

#include "replay/engine/prefetch.h"
#include "replay/engine/reporter.h"

namespace ti::engine {

class Posts {
 public:
  // `reporter` may be null.
  explicit Posts(Reporter* reporter) : reporter_(reporter) {}

  // The post freed last is used next, so that a replay's posts stay in the cache.
  Post* allocate() {
    if (free_.size() <= lead) grow();
    prefetch<sizeof(Post)>(free_[free_.size() - 1 - lead]);
    return free_.pop_back();
  }

  TI_INLINE Post* make(Lane& lane, const Instruction& instruction) {
    bool is_send = (instruction.traits & trait::is_send) != 0;
    Post* post = allocate();
    post->address(lane.rank, is_send, {lane.program.context, instruction.peer, instruction.tag});
    post->waiter = nullptr;
    post->bytes = instruction.bytes;
    post->traits = instruction.traits;
    post->type = is_send ? lane.program.send_type : lane.program.recv_type;
    post->holders = 2;
    post->posted = lane.clock;
    post->partner = nullptr;
    post->site = lane.site;
    post->line = lane.line;
    if (reporter_ != nullptr) reporter_->posted(lane, *post);
    return post;
  }

  TI_INLINE static void await(Lane& lane, Post* post) {
    lane.awaited.push_back(post);
    if (post->is(trait::complete)) return;
    assert(post->waiter == nullptr && "one lane waits for a post, once");
    post->waiter = &lane;
    ++lane.outstanding;
  }

  // `time` may lie ahead.
  TI_INLINE void complete(Post* post, double time) {
    assert(!post->is(trait::complete) && "a post completes once");
    post->done = time;
    post->traits |= trait::complete;
    Lane* lane = post->waiter;
    assert((lane == nullptr || lane->outstanding > 0) && "a waiting lane counts what it waits for");
    if (lane != nullptr && --lane->outstanding == 0 && lane->settling) runnable.push_back(lane);
  }

  TI_INLINE void let_go(Post* post) {
    assert(post->holders > 0 && "a post is let go once by each holder");
    if (--post->holders != 0) return;
    if (reporter_ != nullptr) reporter_->unclaimed(*post);
    give_back(post);
  }
  // For what allocate() gave.
  TI_INLINE void give_back(Post* post) { free_.push_back(post); }

  // The lanes that can go on. The model takes them from here, in the order that suits it.
  std::vector<Lane*> runnable;

 private:
  static constexpr size_t block_size = 256;
  static constexpr size_t lead = 4;

  template <class Kind>
  void add_block(std::vector<std::unique_ptr<Kind[]>>& blocks) {
    Kind* block = blocks.emplace_back(std::make_unique_for_overwrite<Kind[]>(block_size)).get();
    for (size_t i = block_size; i-- > 0;) free_.push_back(&block[i]);
  }

  [[gnu::noinline]] void grow() { reporter_ != nullptr ? add_block(observed_blocks_) : add_block(blocks_); }

  Reporter* reporter_;
  SmallVector<Post*, 1> free_;
  std::vector<std::unique_ptr<Post[]>> blocks_;
  std::vector<std::unique_ptr<ObservedPost[]>> observed_blocks_;
};

}  // namespace ti::engine
