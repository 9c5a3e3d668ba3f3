#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

namespace ti {

// The cores that this process may run on.
inline int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

// Runs all tasks, starting them in order. If any throw, so does this, with the exception of the first.
inline void run_in_parallel(const std::vector<std::function<void()>>& tasks, int threads) {
  std::vector<std::exception_ptr> failures(tasks.size());
  std::atomic<size_t> next = 0;
  auto work = [&] {
    for (size_t task = next++; task < tasks.size(); task = next++) {
      try {
        tasks[task]();
      } catch (...) {
        failures[task] = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> others;
    for (int i = 1; i < threads && i < std::ssize(tasks); ++i) others.emplace_back(work);
    work();
  }
  for (const std::exception_ptr& failure : failures)
    if (failure) std::rethrow_exception(failure);
}

}  // namespace ti
