// The tuned solver against a plain one, which solves everything from nothing at every event.

#include "replay/flow/sharing.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

namespace ti::flow {
namespace {

struct TestFlow {
  double start = 0;
  double work = 0;
  Demand demand;
};

struct Case {
  std::vector<Link> links;
  std::vector<TestFlow> flows;  // By start.
};

// Progressive filling, word for word as the model is specified.
std::map<size_t, double> plain_levels(const Case& input, std::vector<size_t> unfixed) {
  std::map<size_t, double> levels;
  std::vector<double> room;
  for (const Link& link : input.links) room.push_back(link.bandwidth);
  while (!unfixed.empty()) {
    std::vector<double> demand(room.size());
    for (size_t flow : unfixed)
      for (auto [link, weight] : input.flows[flow].demand.weights)
        demand[link] = input.links[link].fatpipe ? std::max(demand[link], weight) : demand[link] + weight;
    double level = never;
    for (size_t link = 0; link < room.size(); ++link)
      if (demand[link] > 0) level = std::min(level, room[link] / demand[link]);

    std::vector<size_t> candidates;
    double least_cap = never;
    for (size_t flow : unfixed) {
      const Demand& own = input.flows[flow].demand;
      auto is_full = [&](const LinkWeight& use) { return room[use.link] / demand[use.link] == level; };
      if (!std::ranges::any_of(own.weights, is_full)) continue;
      candidates.push_back(flow);
      least_cap = std::min(least_cap, own.cap_level);
    }
    for (size_t flow : candidates) {
      const Demand& own = input.flows[flow].demand;
      if (least_cap < level && own.cap_level != least_cap) continue;
      levels[flow] = std::min(level, least_cap);
      for (auto [link, weight] : own.weights)
        if (!input.links[link].fatpipe) room[link] -= weight * levels[flow];
      std::erase(unfixed, flow);
    }
  }
  return levels;
}

std::vector<double> plain_ends(const Case& input) {
  std::vector<double> ends(input.flows.size());
  std::vector<double> left;
  std::vector<size_t> active;
  for (double now = 0; left.size() < ends.size() || !active.empty();) {
    std::map<size_t, double> levels = plain_levels(input, active);
    double next = left.size() < ends.size() ? input.flows[left.size()].start : never;
    for (auto [flow, level] : levels) next = std::min(next, now + left[flow] / level);
    for (auto [flow, level] : levels) {
      if (now + left[flow] / level <= next) {
        ends[flow] = next;
        std::erase(active, flow);
      }
      left[flow] -= level * (next - now);
    }
    now = next;
    while (left.size() < ends.size() && input.flows[left.size()].start <= now) {
      active.push_back(left.size());
      left.push_back(input.flows[left.size()].work);
    }
  }
  return ends;
}

std::vector<double> tuned_ends(const Case& input) {
  Sharing sharing(input.links, 1);
  std::vector<double> ends(input.flows.size());
  std::map<FlowId, size_t> index_of;
  for (size_t begun = 0; begun < ends.size() || sharing.next_end() != never;) {
    double now = std::min(sharing.next_end(), begun < ends.size() ? input.flows[begun].start : never);
    std::vector<FlowId> finished;
    sharing.finish(std::nextafter(now, never), finished);
    for (FlowId flow : finished) ends[index_of.at(flow)] = now;
    for (; begun < ends.size() && input.flows[begun].start <= now; ++begun) {
      FlowId flow = sharing.create(input.flows[begun].demand, input.flows[begun].work);
      index_of[flow] = begun;
      sharing.activate({&flow, 1});
    }
    sharing.solve(now);
  }
  return ends;
}

struct Recipe {
  const char* name;
  int cases;
  size_t links;
  size_t flows;
  bool equal;  // Equal links, penalties and sizes, so that much ties.
  bool fatpipes;
  double through_hub;  // The share of flows that cross link 0, which lets it pool them.
};

Case random_case(const Recipe& recipe, std::mt19937& random) {
  auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
  auto varied = [&] { return recipe.equal ? 1 : between(0.3, 3); };
  Case made;
  for (size_t i = 0; i < recipe.links; ++i)
    made.links.push_back({varied(), 0, recipe.fatpipes && random() % 4 == 0});
  for (double start = 0; made.flows.size() < recipe.flows; start += random() % 3 == 0 ? between(0, 1) : 0) {
    std::map<LinkId, double> loads;
    if (between(0, 1) < recipe.through_hub) loads[0] = 1;
    for (size_t left = 1 + random() % 2; left > 0; --left) loads[random() % recipe.links] = 1;
    for (size_t left = random() % 3; left > 0; --left) loads[random() % recipe.links] += 0.05;
    double penalty = varied();
    Demand demand;
    if (random() % 5 == 0) demand.cap_level = between(0.02, 1) * penalty;
    demand.ceiling = demand.cap_level;
    for (auto [link, load] : loads) {
      demand.weights.push_back({link, load / penalty});
      demand.ceiling = std::min(demand.ceiling, made.links[link].bandwidth / (load / penalty));
    }
    made.flows.push_back({start, varied() * penalty * 0.4, demand});
  }
  return made;
}

TEST(Sharing, EndsEachFlowWhenThePlainSolverDoes) {
  for (const Recipe& recipe : {Recipe{"small", 150, 5, 12, false, false, 0},
                               {"ties", 100, 6, 20, true, false, 0},
                               {"fatpipes", 150, 6, 14, false, true, 0},
                               {"wide", 3, 40, 100, false, false, 0},
                               {"dense", 3, 5, 120, false, false, 0},
                               {"dense hub and fatpipes", 3, 6, 120, false, true, 0.8},
                               {"hub", 4, 60, 80, false, false, 0.9},
                               {"equal hub", 4, 60, 80, true, false, 1},
                               {"hub and fatpipes", 3, 60, 70, false, true, 0.9}}) {
    for (int seed = 0; seed < recipe.cases; ++seed) {
      std::mt19937 random(seed);
      Case input = random_case(recipe, random);
      std::vector<double> expected = plain_ends(input);
      std::vector<double> ends = tuned_ends(input);
      for (size_t i = 0; i < ends.size(); ++i)
        ASSERT_NEAR(ends[i], expected[i], 1e-8 * expected[i])
            << recipe.name << ", seed " << seed << ", flow " << i;
    }
  }
}

}  // namespace
}  // namespace ti::flow
