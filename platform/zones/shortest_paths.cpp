#include "platform/zones/shortest_paths.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <utility>

namespace ti {
namespace {

constexpr uint32_t none = UINT32_MAX;
// A path that is kept takes the memory of this many members of a tree.
constexpr uint64_t kept_path_work = 24;

}  // namespace

// Dijkstra's algorithm. It touches only the members that it reaches.
class ShortestPaths::Search {
 public:
  // With `none` as the target, it reaches all.
  Search(const ShortestPaths& graph, uint32_t source, uint32_t target) : graph_(graph) {
    labels_.resize(std::max(labels_.size(), graph.members_.size()));
    labels_[source] = {.distance = 0};
    reached_.push_back(source);
    frontier_.emplace(0, 0, source);
    while (!frontier_.empty() && std::get<2>(frontier_.top()) != target) {
      uint32_t member = std::get<2>(frontier_.top());
      frontier_.pop();
      if (!std::exchange(labels_[member].settled, true)) go_on_from(member, target);
    }
  }
  ~Search() {
    for (uint32_t member : reached_) labels_[member] = {};
  }

  static uint32_t last_arc(uint32_t member) { return labels_[member].last_arc; }
  uint64_t work = 0;

 private:
  struct Label {
    uint64_t distance = UINT64_MAX;
    uint32_t last_arc = none;
    uint32_t hops = 0;
    bool settled = false;
  };

  // A switch next to the target need not offer its thousands of other arcs.
  void go_on_from(uint32_t member, uint32_t target) {
    const Member& here = graph_.members_[member];
    if (target != none) {
      auto end_of = [&](uint32_t arc) { return graph_.arcs_[arc].to; };
      for (uint32_t arc : std::ranges::equal_range(here.out, target, {}, end_of)) relax(arc);
      if (labels_[target].distance < labels_[member].distance + 2 * graph_.least_length_) return;
    }
    for (uint32_t arc : here.onward) relax(arc);
  }

  void relax(uint32_t index) {
    ++work;
    auto [from, to, length] = graph_.arcs_[index];
    Label& label = labels_[to];
    uint64_t distance = labels_[from].distance + length;
    if (label.settled || distance > label.distance) return;
    if (distance == label.distance && !wins_tie(index, label.last_arc)) return;
    if (label.last_arc == none) reached_.push_back(to);
    if (distance < label.distance) frontier_.emplace(distance, graph_.members_[to].first_mention, to);
    label = {distance, index, labels_[from].hops + 1};
  }

  // Compares the paths that end with two arcs, back to where they part.
  bool wins_tie(uint32_t newer, uint32_t older) const {
    if (graph_.ties_ == Ties::as_dijkstra && !graph_.is_backward_) return false;
    struct Branch {
      const Arc* first;
      int64_t highest = -1;
    } one{&graph_.arcs_[newer]}, other{&graph_.arcs_[older]};
    while (one.first->from != other.first->from) {
      Branch& longer = labels_[one.first->from].hops >= labels_[other.first->from].hops ? one : other;
      longer = {&graph_.arcs_[last_arc(longer.first->from)],
                std::max<int64_t>(longer.highest, longer.first->from)};
    }
    if (graph_.ties_ == Ties::as_floyd) return one.highest < other.highest;
    // A forward search comes to where they part from the member that it visits first.
    auto turn = [&](const Arc* arc) {
      return std::pair(~arc->length, graph_.members_[arc->to].first_mention);
    };
    return turn(one.first) < turn(other.first);
  }

  using Entry = std::tuple<uint64_t, uint32_t, uint32_t>;  // Distance, first mention, member.

  const ShortestPaths& graph_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> frontier_;
  std::vector<uint32_t> reached_;
  static thread_local std::vector<Label> labels_;  // All at their defaults between searches.
};

thread_local std::vector<ShortestPaths::Search::Label> ShortestPaths::Search::labels_;

ShortestPaths::ShortestPaths(uint32_t members, std::vector<Arc> arcs, Ties ties)
    : arcs_(std::move(arcs)), members_(members), ties_(ties) {
  uint32_t mentions = 0;
  for (uint32_t arc = 0; arc < arcs_.size(); ++arc) {
    auto [from, to, length] = arcs_[arc];
    for (uint32_t member : {from, to})
      if (members_[member].first_mention == none) members_[member].first_mention = mentions++;
    if (from == to) continue;
    members_[from].out.push_back(arc);
    ++members_[to].in_count;
    members_[to].last_in = arc;
    least_length_ = std::min<uint64_t>(least_length_, length);
  }
  for (uint32_t index = 0; index < members; ++index) {
    Member& member = members_[index];
    if (member.in_count == 1 && member.out.size() == 1 &&
        arcs_[member.out[0]].to == arcs_[member.last_in].from)
      continue;
    member.inner = inner_members_.size();
    inner_members_.push_back(index);
  }
  for (Member& member : members_) {
    std::ranges::sort(member.out, {}, [&](uint32_t arc) { return arcs_[arc].to; });
    for (uint32_t arc : member.out)
      if (members_[arcs_[arc].to].inner != none) member.onward.push_back(arc);
    if (member.inner != none) tree_work_ += 1 + member.onward.size();
  }
  sources_.resize(inner_members_.size());
}

const ShortestPaths& ShortestPaths::backward() const {
  std::call_once(backward_made_, [&] {
    std::vector<Arc> turned;
    for (const Arc& arc : arcs_) turned.push_back({arc.to, arc.from, arc.length});
    backward_ = std::make_unique<ShortestPaths>(members_.size(), std::move(turned), ties_);
    backward_->is_backward_ = true;
    backward_->tree_work_ = 0;
    for (size_t member = 0; member < members_.size(); ++member)
      backward_->members_[member].first_mention = members_[member].first_mention;
  });
  return *backward_;
}

bool ShortestPaths::find(uint32_t from, uint32_t to, std::vector<uint32_t>& arcs) const {
  uint32_t first = members_[from].inner == none ? members_[from].out[0] : none;
  if (first != none) from = arcs_[first].to;
  if (from != to && members_[to].inner == none) {
    arcs.push_back(members_[to].last_in);
    to = arcs_[arcs.back()].from;
  }
  if (from != to && !find_inner(from, to, arcs)) return false;
  if (first != none) arcs.push_back(first);
  return true;
}

bool ShortestPaths::find_inner(uint32_t from, uint32_t to, std::vector<uint32_t>& arcs) const {
  // Two members that have only each other.
  if (members_[from].inner == none || members_[to].inner == none) return false;
  auto walk_back = [&](auto last_arc, std::vector<uint32_t>& path) {
    if (last_arc(to) == none) return false;
    for (uint32_t member = to; member != from; member = arcs_[path.back()].from)
      path.push_back(last_arc(member));
    return true;
  };

  Source& source = sources_[members_[from].inner];
  std::lock_guard lock(source.mutex);
  if (source.last_arcs.empty() && source.work >= tree_work_ && !source.paths.contains(to)) {
    Search search(*this, from, none);
    source.last_arcs.resize(inner_members_.size());
    std::ranges::transform(inner_members_, source.last_arcs.begin(), Search::last_arc);
    source.paths = {};
  }
  if (!source.last_arcs.empty())
    return walk_back([&](uint32_t member) { return source.last_arcs[members_[member].inner]; }, arcs);

  // Among arcs of no length, the two directions would choose differently.
  std::atomic<uint64_t>& work_as_target = sources_[members_[to].inner].work_as_target;
  if (work_as_target >= tree_work_ && least_length_ > 0) {
    auto start = std::ssize(arcs);
    bool found = backward().find_inner(to, from, arcs);
    std::reverse(arcs.begin() + start, arcs.end());
    return found;
  }

  auto [entry, is_new] = source.paths.try_emplace(to);
  std::vector<uint32_t>& path = entry->second;
  if (is_new) {
    Search search(*this, from, to);
    source.work += search.work + kept_path_work;
    work_as_target += search.work + kept_path_work;
    walk_back(Search::last_arc, path);
  }
  arcs.insert(arcs.end(), path.begin(), path.end());
  return !path.empty();
}

}  // namespace ti
