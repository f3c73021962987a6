#include "bellmanite/graphs.hpp"

#include <gmock/gmock.h>

#include <chrono>
#include <cmath>
#include <numeric>
#include <thread>

#include "assertions.hpp"
#include "base/long_tasks.hpp"
#include "base/random.hpp"

namespace bellmanite::graphs {
namespace {

using ::testing::ElementsAre;
using tests::refuses;
using Whole = std::int64_t;

struct ArcList {
  Node num_nodes = 0;
  std::vector<Node> tails{};
  std::vector<Node> heads{};
  std::vector<Whole> weights{};

  void add(Node tail, Node head, Whole weight) {
    tails.push_back(tail);
    heads.push_back(head);
    weights.push_back(weight);
  }
  template <typename Weight>
  [[nodiscard]] Graph<Weight> times(Weight unit) const {
    std::vector<Weight> scaled(weights.begin(), weights.end());
    for (Weight& weight : scaled) weight *= unit;
    return {num_nodes, tails, heads, scaled};
  }
};

/// The textbook's passes. Empty if the source reaches a negative cycle.
std::vector<Whole> plain_bellman_ford(const ArcList& arcs, Node source) {
  std::vector<Whole> distances(arcs.num_nodes, kUnreached<Whole>);
  distances[source] = 0;
  for (Node pass = 0; pass <= arcs.num_nodes; ++pass) {
    const std::vector<Whole> before = distances;
    for (std::size_t arc = 0; arc < arcs.tails.size(); ++arc) {
      const Whole from = distances[arcs.tails[arc]];
      Whole& to = distances[arcs.heads[arc]];
      if (from != kUnreached<Whole>) to = std::min(to, from + arcs.weights[arc]);
    }
    if (before == distances) return distances;
  }
  return {};
}

/// By `kind`: any weights; none negative; no cycle; many cycles of weight 0 and none below.
ArcList random_arcs(detail::RandomStream& random, int kind) {
  ArcList arcs{1 + random.below(24)};
  std::vector<Whole> potentials(arcs.num_nodes);
  for (Whole& potential : potentials) potential = kind >= 2 ? random.below(20) : 0;
  for (int count = random.below(5 * arcs.num_nodes); count > 0; --count) {
    const Node tail = random.below(arcs.num_nodes);
    const Node head = random.below(arcs.num_nodes);
    const Whole weight = kind == 3 ? random.below(3) : random.below(12) - (kind == 0 ? 2 : 0);
    if (kind != 2 || tail < head)
      arcs.add(tail, head, weight + potentials[tail] - potentials[head]);
  }
  return arcs;
}

void expect_negative(const ArcList& arcs, const Cycle& cycle) {
  Whole sum = 0;
  for (std::size_t at = 0; at < cycle.arcs.size(); ++at) {
    EXPECT_EQ(arcs.tails[cycle.arcs[at]], cycle.nodes[at]);
    EXPECT_EQ(arcs.heads[cycle.arcs[at]], cycle.nodes[(at + 1) % cycle.nodes.size()]);
    sum += arcs.weights[cycle.arcs[at]];
  }
  EXPECT_LT(sum, 0);
  EXPECT_LT(cycle.weight, 0);
  EXPECT_EQ(cycle.nodes.front(), std::ranges::min(cycle.nodes));
}

template <typename Weight>
void expect_textbook_answers(const ArcList& arcs, Weight unit) {
  const Graph<Weight> graph = arcs.times(unit);
  std::vector<Node> sound_sources;
  for (Node source = 0; source < arcs.num_nodes; ++source) {
    if (!plain_bellman_ford(arcs, source).empty()) {
      sound_sources.push_back(source);
      continue;
    }
    try {
      shortest_paths(graph, source);
      ADD_FAILURE() << "no cycle was found";
    } catch (const NegativeCycleError& error) {
      expect_negative(arcs, error.cycle);
    }
  }
  const std::optional<Cycle> cycle = negative_cycle(graph);
  ASSERT_EQ(cycle.has_value(), std::ssize(sound_sources) < arcs.num_nodes);
  if (cycle) expect_negative(arcs, *cycle);
  if (sound_sources.empty()) return;

  const auto paths = shortest_paths(graph, sound_sources);
  const auto nearest = shortest_paths(graph, sound_sources, {.nearest = true});
  const auto in_units = [&](Weight distance) -> Whole {
    return distance == kUnreached<Weight> ? kUnreached<Whole> : std::llround(distance / unit);
  };
  std::vector<Whole> least(arcs.num_nodes, kUnreached<Whole>);
  std::size_t at = 0;
  for (const Node source : sound_sources) {
    const std::vector<Whole> truth = plain_bellman_ford(arcs, source);
    const auto row = std::span(paths.predecessors).subspan(at, arcs.num_nodes);
    for (Node node = 0; node < arcs.num_nodes; ++node, ++at) {
      least[node] = std::min(least[node], truth[node]);
      ASSERT_EQ(in_units(paths.distances[at]), truth[node]);
      ASSERT_EQ(path_to(node, row).front(), truth[node] == kUnreached<Whole> ? node : source);
      if (const Arc arc = paths.arcs[at]; arc != kNone) {
        ASSERT_EQ(arcs.tails[arc], row[node]);
        ASSERT_EQ(truth[row[node]] + arcs.weights[arc], truth[node]);
      }
    }
  }
  for (Node node = 0; node < arcs.num_nodes; ++node) {
    ASSERT_EQ(in_units(nearest.distances[node]), least[node]);
  }
}

TEST(ShortestPaths, AgreeWithTheTextbookInEveryArithmetic) {
  detail::RandomStream random(1);
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    const ArcList arcs = random_arcs(random, trial % 4);
    expect_textbook_answers(arcs, Whole{1});
    expect_textbook_answers(arcs, (Whole{1} << 55) + 1);
    expect_textbook_answers(arcs, 0.1);
  }
}

TEST(ShortestPaths, OverflowMattersOnlyOnAShortestPath) {
  constexpr Whole kHuge = kUnreached<Whole> - 1;
  ArcList arcs{3, {0, 1}, {1, 2}, {kHuge, kHuge}};
  EXPECT_TRUE(refuses([&] { shortest_paths(arcs.times(Whole{1}), 0); }, "overflows 64 bits"));
  EXPECT_TRUE(refuses([&] { shortest_paths(arcs.times(Whole{-1}), 0); }, "overflows 64 bits"));
  arcs.add(0, 2, 5);
  EXPECT_THAT(shortest_paths(arcs.times(Whole{1}), 0).distances, ElementsAre(0, kHuge, 5));
}

TEST(ShortestPaths, AGainThatRoundingHidesStillReachesEveryNode) {
  // Node 1 improves after node 3 has joined the tree, by less than node 3's distance can show.
  const std::vector<Node> tails = {0, 0, 1, 2, 3, 4};
  const std::vector<Node> heads = {1, 2, 3, 1, 4, 0};
  const std::vector<double> weights = {1, 1, 1e60, -0.5, 1, 1};
  const auto paths = shortest_paths(Graph<double>(5, tails, heads, weights), 0);
  EXPECT_THAT(paths.distances, ElementsAre(0, 0.5, 1, 1e60, 1e60));
}

TEST(ShortestPaths, BadGraphsAreRefused) {
  const auto build = [](const ArcList& arcs) { return [arcs] { (void)arcs.times(1.0); }; };
  EXPECT_TRUE(refuses(build({2, {2}, {0}, {1}}), "arc 0 leaves node 2"));
  EXPECT_TRUE(refuses(build({2, {1, 0}, {0, -1}, {1, 1}}), "arc 1 enters node -1"));
  EXPECT_TRUE(refuses(build({2, {1}, {0}, {}}), "1 arcs and 0 weights"));
  const ArcList arcs{2, {0}, {1}, {1}};
  EXPECT_TRUE(refuses([&] { (void)arcs.times(std::nan("")); }, "arc 0 has weight nan"));
  EXPECT_TRUE(refuses([&] { shortest_paths(arcs.times(1.0), 2); }, "the source is 2"));
  EXPECT_TRUE(
      refuses([&] { Graph<Whole>(std::vector{0, 2, 1}, arcs.heads, arcs.weights); }, "rise"));
  EXPECT_TRUE(refuses([] { path_to(0, std::vector{1, 0}); }, "no path"));
}

TEST(Dimacs, ADamagedFileIsReadOrRefused) {
  const std::string text =
      "c x\r\np sp 3 3\r\na 1 2 +4\r\nc\r\n\r\na 1 2 -9007199254740993\r\na 2 3 0";
  EXPECT_THAT(shortest_paths(read_dimacs({"g.gr", text}), 0).distances,
              ElementsAre(0, -9007199254740993, -9007199254740993));
  for (std::size_t size = 0; size < text.size(); ++size) {
    const std::vector<char> cut(text.data(), text.data() + size);
    EXPECT_TRUE(refuses([&] { read_dimacs({"g.gr", {cut.data(), size}}); }, "g.gr, line"));
  }
}

TEST(LongTasks, CancellingReachesTasksOnOtherThreads) {
  detail::LongTasks tasks(4, [](const Progress&) { throw std::range_error("cancelled"); });
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<int> begun = 0;
  const auto task = [&](std::int64_t, detail::LongTasks::Pulse pulse) {
    ++begun;
    // The caller's own task ends as soon as the others, which never do, have begun.
    while (std::this_thread::get_id() != caller || begun < 4) {
      pulse.count_work(1 << 18);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  };
  EXPECT_THROW(tasks.run(4, task), std::range_error);
}

}  // namespace
}  // namespace bellmanite::graphs
