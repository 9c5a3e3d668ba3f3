// Who holds the locks of windows, and who waits for them, in a model that runs in time order. A lock on
// any_source is MPI_Win_lock_all's.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <vector>

#include "replay/engine/post.h"

namespace ti::engine {

class Locks {
 public:
  // False if it has to wait. It then gives the post that stands for that to wait().
  bool acquire(uint64_t window, Rank target, bool exclusive);
  void wait(uint64_t window, Rank target, bool exclusive, Post* post);
  // Returns the posts of those that now hold a lock.
  std::vector<Post*> release(uint64_t window, Rank target);
  // For when nothing can run: a library may take a lock only once it is used, so the program did get on. Null
  // if nobody waits.
  Post* grant_regardless();

 private:
  struct Waiter {
    bool exclusive;
    Post* post;
  };
  struct Lock {
    int64_t shared = 0;
    int64_t exclusive = 0;
    std::list<Waiter> waiters;
  };
  struct Window {
    std::map<Rank, Lock> locks;
    int64_t exclusive = 0;  // Of all those.

    bool allows(Rank target, bool wants_exclusive);
    void hold(Rank target, bool is_exclusive);
    void wake(Rank target, std::vector<Post*>& granted);
  };

  std::map<uint64_t, Window> windows_;
};

}  // namespace ti::engine
