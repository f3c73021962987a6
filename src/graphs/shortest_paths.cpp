#include <atomic>
#include <numeric>

#include "graphs/labelling.hpp"

namespace bellmanite::graphs {
namespace {

using detail::LongTasks;

/// Calls work(lengths) with the cheapest arithmetic that is right for the graph.
template <typename Weight, typename Work>
auto with_lengths(const Graph<Weight>& graph, const PathOptions& options, const Work& work) {
  constexpr double kDefaultRtol = 1e-14;
  const double rtol = options.rtol.value_or(graph.has_whole_weights() ? 0 : kDefaultRtol);
  if (!(rtol >= 0 && rtol < 1)) detail::refuse("rtol is {}; it must be from 0 to below 1", rtol);
  if (!(options.atol >= 0 && options.atol <= 1e290)) {
    detail::refuse("atol is {}; it must be from 0 to 1e290", options.atol);
  }
  if constexpr (std::same_as<Weight, double>) {
    const double rate_doubt = options.rtol || graph.has_whole_weights() ? 0 : 0x1p-51;
    return work(RoundedLengths{rtol, options.atol, rate_doubt});
  } else {
    const bool fits = graph.largest_weight() * graph.num_nodes() < 0x1p60;
    return fits ? work(WholeLengths<std::int64_t>{}) : work(WholeLengths<Int128>{});
  }
}

template <typename Lengths>
void solve_in_passes_or_throw(Labelling<Lengths>& labelling, std::span<const Node> sources) {
  if (std::optional<Cycle> cycle = labelling.solve_in_passes(sources)) {
    const std::string message =
        "there is a negative cycle through node " + std::to_string(cycle->nodes.front());
    throw NegativeCycleError(message, std::move(*cycle));
  }
}

/// The order of scans, chosen once for all the sources.
struct ScanPlan {
  std::vector<Node> topological_order;
  bool nearest_first = false;
  std::vector<double> potentials{};

  template <typename Lengths>
  void solve(Labelling<Lengths>& labelling, std::span<const Node> sources) const {
    if (!topological_order.empty()) return labelling.solve_in_order(sources, topological_order);
    if (nearest_first && labelling.solve_nearest_first(sources, potentials)) return;
    solve_in_passes_or_throw(labelling, sources);
  }
};

template <typename Lengths, typename Weight>
void find_paths(const Graph<Weight>& graph, Lengths lengths, std::span<const Node> sources,
                const PathOptions& options, ShortestPaths<Weight>& paths) {
  // A scan from the heap costs about as much as this many from the queue.
  constexpr double kPassesWorthAHeap = 3;
  constexpr std::int64_t kWorkOfATask = 1 << 18;

  LongTasks tasks(options.threads, options.progress);
  ScanPlan plan{topological_order(graph, sources)};
  plan.nearest_first = graph.num_negative_arcs() == 0;
  {
    Labelling<Lengths> labelling(graph, lengths, tasks.pulse());
    plan.solve(labelling, options.nearest ? sources : sources.first(1));
    labelling.write(paths, 0);
    if (options.nearest || sources.size() == 1) return;
    if (!plan.nearest_first && labelling.passes() > kPassesWorthAHeap) {
      // Johnson's method: the distances from the nearest source leave no arc negative.
      solve_in_passes_or_throw(labelling, sources);
      plan.potentials = labelling.rounded_lengths();
      plan.nearest_first = true;
    }
  }

  const std::int64_t rows = std::ssize(sources);
  const std::int64_t grain =
      1 + kWorkOfATask / (std::int64_t{graph.num_nodes()} + graph.num_arcs());
  std::atomic<std::int64_t> done = 1;
  tasks.monitor().progress.total_iterations = rows;
  tasks.run((rows - 1 + grain - 1) / grain, [&](std::int64_t task, LongTasks::Pulse pulse) {
    Labelling<Lengths> labelling(graph, lengths, pulse);
    const std::int64_t first = 1 + task * grain;
    for (std::int64_t row = first; row < std::min(rows, first + grain); ++row) {
      plan.solve(labelling, sources.subspan(row, 1));
      pulse.count_done(++done);
      labelling.write(paths, row);
    }
  });
}

}  // namespace

template <ArcWeight Weight>
ShortestPaths<Weight> shortest_paths(const Graph<Weight>& graph, std::span<const Node> sources,
                                     const PathOptions& options) {
  const std::vector<Node> own_sources(sources.begin(), sources.end());
  if (own_sources.empty()) detail::refuse("there is no source");
  for (const Node source : own_sources) {
    if (source < 0 || source >= graph.num_nodes()) {
      detail::refuse("the source is {}, and the nodes are 0 to {}", source, graph.num_nodes() - 1);
    }
  }
  const std::int64_t size = (options.nearest ? 1 : std::ssize(sources)) * graph.num_nodes();
  detail::require_memory(16 * static_cast<double>(size), "a row of paths for each source");
  ShortestPaths<Weight> paths{graph.num_nodes(), detail::result_vector<Weight>(size),
                              detail::result_vector<Node>(size), detail::result_vector<Arc>(size)};
  with_lengths(graph, options,
               [&](auto lengths) { find_paths(graph, lengths, own_sources, options, paths); });
  return paths;
}

template <ArcWeight Weight>
std::optional<Cycle> negative_cycle(const Graph<Weight>& graph, const PathOptions& options) {
  LongTasks tasks(options.threads, options.progress);
  std::vector<Node> every_node(graph.num_nodes());
  std::iota(every_node.begin(), every_node.end(), 0);
  return with_lengths(graph, options, [&](auto lengths) -> std::optional<Cycle> {
    if (!topological_order(graph, every_node).empty()) return {};
    return Labelling(graph, lengths, tasks.pulse()).solve_in_passes(every_node);
  });
}

std::vector<Node> path_to(Node target, std::span<const Node> predecessors) {
  std::vector<Node> path;
  Node node = target;
  do {
    if (node < 0 || node >= std::ssize(predecessors) || path.size() == predecessors.size()) {
      detail::refuse("the predecessors hold no path to node {}", target);
    }
    path.push_back(node);
    node = predecessors[node];
  } while (node != kNone);
  std::ranges::reverse(path);
  return path;
}

template ShortestPaths<std::int64_t> shortest_paths(const Graph<std::int64_t>&,
                                                    std::span<const Node>, const PathOptions&);
template ShortestPaths<double> shortest_paths(const Graph<double>&, std::span<const Node>,
                                              const PathOptions&);
template std::optional<Cycle> negative_cycle(const Graph<std::int64_t>&, const PathOptions&);
template std::optional<Cycle> negative_cycle(const Graph<double>&, const PathOptions&);

}  // namespace bellmanite::graphs
