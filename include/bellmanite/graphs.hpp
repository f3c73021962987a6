#pragma once

// Shortest paths with weights of either sign: the solution of Bellman's equation
//
//     d(source) = 0,    d(v) = min over the arcs (u, v) of d(u) + weight(u, v).
//
//     const graphs::Graph<std::int64_t> graph(3, tails, heads, weights);
//     const auto paths = graphs::shortest_paths(graph, 0);
//
// `Weight` is std::int64_t or double. Integers are added exactly, and a distance that 64 bits
// cannot hold is an InputError. Doubles are compared at about twice their precision, so that
// rounding on the way to a cycle does not make it negative.

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "bellmanite/errors.hpp"
#include "bellmanite/formats.hpp"
#include "bellmanite/options.hpp"

namespace bellmanite::graphs {

using Node = std::int32_t;
/// An arc's position in the order in which the arcs were given.
using Arc = std::int32_t;
/// No node, or no arc.
inline constexpr std::int32_t kNone = -1;

template <typename Weight>
concept ArcWeight = std::same_as<Weight, std::int64_t> || std::same_as<Weight, double>;

/// The distance of a node that no path reaches.
template <ArcWeight Weight>
inline constexpr Weight kUnreached =
    std::same_as<Weight, double> ? std::numeric_limits<Weight>::infinity()
                                 : std::numeric_limits<Weight>::max();

/// A directed graph, which keeps a copy of its arcs. Loops, parallel arcs and weights of 0 are arcs
/// like any other. A weight of +inf is never used; NaN, -inf and magnitudes above 1e290 are
/// refused.
template <ArcWeight Weight>
class Graph {
 public:
  /// Arc i goes from tails[i] to heads[i].
  Graph(std::int64_t num_nodes, std::span<const Node> tails, std::span<const Node> heads,
        std::span<const Weight> weights);
  /// Compressed rows: the arcs that leave u are first_arcs[u] to first_arcs[u + 1] - 1.
  Graph(std::span<const Arc> first_arcs, std::span<const Node> heads,
        std::span<const Weight> weights);

  [[nodiscard]] Node num_nodes() const { return static_cast<Node>(first_arcs_.size()) - 1; }
  [[nodiscard]] Arc num_arcs() const { return static_cast<Arc>(heads_.size()); }
  [[nodiscard]] Arc num_negative_arcs() const { return num_negative_arcs_; }
  /// The largest magnitude of a finite weight.
  [[nodiscard]] double largest_weight() const { return largest_weight_; }
  /// Whether no weight can have been rounded: all are integers, and as doubles below 2^53.
  [[nodiscard]] bool has_whole_weights() const { return has_whole_weights_; }

  /// The arcs as compressed rows, and which of the given arcs is at a place in them.
  [[nodiscard]] std::span<const Arc> first_arcs() const { return first_arcs_; }
  [[nodiscard]] std::span<const Node> heads() const { return heads_; }
  [[nodiscard]] std::span<const Weight> weights() const { return weights_; }
  [[nodiscard]] Arc given_arc(Arc place) const { return given_.empty() ? place : given_[place]; }

 private:
  void inspect_arcs();

  std::vector<Arc> first_arcs_;
  std::vector<Node> heads_;
  std::vector<Weight> weights_;
  std::vector<Arc> given_;
  Arc num_negative_arcs_ = 0;
  double largest_weight_ = 0;
  bool has_whole_weights_ = true;
};

/// Reads a .gr file of the 9th DIMACS Challenge. Its node 1 is node 0 here.
Graph<std::int64_t> read_dimacs(const File& file, const ReadOptions& options = {});

struct PathOptions {
  /// How far a double may be from the weight that was meant: atol + rtol * |weight|. A cycle is
  /// negative only if it stays so with that added to each weight, and paths are shortest for those
  /// weights. By default rtol is 1e-14, and min(2^-51, 1e-10 * |weight|) is added, for logarithms
  /// of rates near 1; or it is 0 if all weights are whole. Integers ignore both.
  std::optional<double> rtol{};
  double atol = 0;
  /// With several sources: one row, of the distances from whichever is nearest.
  bool nearest = false;
  /// Sources share the threads. 0 means one for each core. The answer does not depend on it.
  int threads = 0;
  /// Called on the calling thread about ten times a second. Throw from it to cancel.
  std::function<void(const Progress&)> progress{};
};

/// Each vector has a row for each source, with an entry for each node.
template <ArcWeight Weight>
struct ShortestPaths {
  Node num_nodes = 0;
  /// The weights along the path, added from the source on.
  std::vector<Weight> distances;
  /// The node before each on its path, and the arc from it. kNone at a source, and where unreached.
  std::vector<Node> predecessors;
  std::vector<Arc> arcs;
};

/// The nodes from the source to `target`, by one row of predecessors. An unreached node stands
/// alone.
std::vector<Node> path_to(Node target, std::span<const Node> predecessors);

/// arcs[i] leads from nodes[i] to the next, and the last one back to the first, which is the
/// lowest.
struct Cycle {
  std::vector<Node> nodes;
  std::vector<Arc> arcs;
  /// The sum of the weights, rounded once.
  double weight = 0;
};

/// A source reaches a negative cycle, so some paths have no shortest.
class NegativeCycleError : public InputError {
 public:
  NegativeCycleError(const std::string& message, Cycle found)
      : InputError(message), cycle(std::move(found)) {}

  Cycle cycle;
};

/// Throws NegativeCycleError if a source reaches one. A cycle that none reaches does no harm.
///
/// Bellman-Ford with Tarjan's subtree disassembly: O(nm) at worst, and usually a few passes over
/// the arcs. It takes O(m) where no cycle is reached, and O(m log n) where no weight is negative.
template <ArcWeight Weight>
ShortestPaths<Weight> shortest_paths(const Graph<Weight>& graph, std::span<const Node> sources,
                                     const PathOptions& options = {});

template <ArcWeight Weight>
ShortestPaths<Weight> shortest_paths(const Graph<Weight>& graph, Node source,
                                     const PathOptions& options = {}) {
  return shortest_paths(graph, std::span(&source, 1), options);
}

/// A negative cycle anywhere in the graph, if there is one. O(nm) at worst.
template <ArcWeight Weight>
std::optional<Cycle> negative_cycle(const Graph<Weight>& graph, const PathOptions& options = {});

}  // namespace bellmanite::graphs
