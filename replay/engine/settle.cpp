#include "replay/engine/settle.h"

#include <numeric>

namespace ti::engine {

// The root of a linear collective does this while all other ranks wait, on every thread. Dealing the posts
// into as many stretches of time first leaves only a few in each to compare.
void sort_many_by_end(std::span<Post*> ended) {
  using Key = std::pair<double, uint32_t>;
  std::vector<Post*> unsorted(ended.begin(), ended.end());
  std::vector<double> times(unsorted.size());
  std::ranges::transform(unsorted, times.begin(), &Post::done);
  auto [first, last] = std::ranges::minmax(times);
  double scale = static_cast<double>(times.size() - 1) / (last - first);
  auto stretch = [&, first = first](double time) {
    double place = (time - first) * scale;
    return place < static_cast<double>(times.size()) ? static_cast<size_t>(place) : times.size() - 1;
  };
  std::vector<uint32_t> next(times.size() + 1);
  for (double time : times) ++next[stretch(time) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Key> keys(times.size());
  for (uint32_t i = 0; i < times.size(); ++i) keys[next[stretch(times[i])]++] = {times[i], i};
  for (size_t i = 0, begin = 0; i < times.size(); begin = next[i++])
    if (next[i] - begin > 1) std::sort(keys.data() + begin, keys.data() + next[i]);
  for (size_t i = 0; i < keys.size(); ++i) ended[i] = unsorted[keys[i].second];
}

}  // namespace ti::engine
