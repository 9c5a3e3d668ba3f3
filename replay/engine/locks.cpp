#include "replay/engine/locks.h"

namespace ti::engine {

bool Locks::Window::allows(Rank target, bool wants_exclusive) {
  if (target == any_source) return exclusive == 0;
  const Lock& lock = locks[target];
  return lock.exclusive == 0 && (!wants_exclusive || lock.shared + locks[any_source].shared == 0);
}

void Locks::Window::hold(Rank target, bool is_exclusive) {
  ++(is_exclusive ? locks[target].exclusive : locks[target].shared);
  if (is_exclusive) ++exclusive;
}

void Locks::Window::wake(Rank target, std::vector<Post*>& granted) {
  for (std::list<Waiter>& waiters = locks[target].waiters;
       !waiters.empty() && allows(target, waiters.front().exclusive); waiters.pop_front()) {
    hold(target, waiters.front().exclusive);
    granted.push_back(waiters.front().post);
  }
}

bool Locks::acquire(uint64_t window, Rank target, bool exclusive) {
  Window& own = windows_[window];
  if (!own.allows(target, exclusive)) return false;
  own.hold(target, exclusive);
  return true;
}

void Locks::wait(uint64_t window, Rank target, bool exclusive, Post* post) {
  windows_[window].locks[target].waiters.push_back({exclusive, post});
}

std::vector<Post*> Locks::release(uint64_t window, Rank target) {
  Window& own = windows_[window];
  Lock& lock = own.locks[target];
  if (lock.exclusive > 0) {
    --lock.exclusive;
    --own.exclusive;
  } else if (lock.shared > 0) {
    --lock.shared;
  }
  std::vector<Post*> granted;
  if (target != any_source) {
    own.wake(target, granted);
    own.wake(any_source, granted);
  } else if (lock.shared == 0) {
    for (const auto& each : own.locks) own.wake(each.first, granted);
  }
  return granted;
}

Post* Locks::grant_regardless() {
  for (auto& [id, window] : windows_) {
    for (auto& [target, lock] : window.locks) {
      if (lock.waiters.empty()) continue;
      Waiter first = lock.waiters.front();
      lock.waiters.pop_front();
      window.hold(target, first.exclusive);
      return first.post;
    }
  }
  return nullptr;
}

}  // namespace ti::engine
