#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/long_tasks.hpp"
#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "graphs/lengths.hpp"
#include "graphs/orders.hpp"

namespace bellmanite::graphs {

/// The best path known to each node, which scanning arcs improves until none can be. Any order of
/// scans ends at the same lengths, so the methods differ only in their order.
template <typename Lengths>
class Labelling {
 public:
  using Weight = typename Lengths::Weight;
  using Length = typename Lengths::Length;
  using Bound = typename Lengths::Bound;

  Labelling(const Graph<Weight>& graph, Lengths lengths, detail::LongTasks::Pulse pulse)
      : graph_(graph),
        lengths_(lengths),
        pulse_(pulse),
        labels_(graph.num_nodes() + 1),
        ceilings_(graph.num_nodes()) {}

  /// One pass, in a topological order.
  void solve_in_order(std::span<const Node> sources, std::span<const Node> order) {
    start(sources);
    for (const Node node : order) {
      if (is_reached(node)) scan<false>(node, [](Node, Arc, Length) { return true; });
    }
  }

  /// Dijkstra's order, by length less potential (if there are any). It scans each node once unless
  /// arcs are negative even so, and gives up when that has doubled the work.
  bool solve_nearest_first(std::span<const Node> sources, std::span<const double> potentials) {
    start(sources);
    NodeHeap heap(graph_.num_nodes());
    const auto wait = [&](Node node, Length length) {
      const auto key = static_cast<double>(Lengths::value(length));
      heap.push(potentials.empty() ? key : key - potentials[node], node);
      labels_[node].is_waiting = true;
      if (is_large()) prefetch_arcs(node);
    };
    for (const Node source : sources) wait(source, Length{});
    // Paths stay within this many arcs, which `Length` has room for, even round a negative cycle.
    std::int64_t scans_left = 2 * std::int64_t{graph_.num_nodes()};
    while (!heap.empty()) {
      const Node node = heap.pop();
      if (!std::exchange(labels_[node].is_waiting, false)) continue;
      if (--scans_left < 0 || work_ > 2 * size()) return false;
      scan<false>(node, [&](Node head, Arc /*arc*/, Length length) {
        wait(head, length);
        return true;
      });
    }
    return true;
  }

  /// First in, first out, with subtree disassembly (Tarjan, 1981): when a node's path improves,
  /// those that go through it leave the tree, and are not scanned until the gain has reached them.
  /// An arc that improves a node's own ancestor closes a negative cycle, which is returned.
  ///
  /// A queue is slow where the best paths have many arcs. So every few passes the nodes are swept
  /// once in another order: by turns the downhill one, which settles a graph that is nearly
  /// acyclic or whose best paths are of negative arcs, and Goldberg and Radzik's (1993).
  std::optional<Cycle> solve_in_passes(std::span<const Node> sources) {
    start(sources);
    const Node root = graph_.num_nodes();
    labels_[root].next = labels_[root].previous = root;
    NodeQueue queue(root);
    const auto attach = [&](Node node, Node parent) {
      Label& label = labels_[node];
      label.depth = labels_[parent].depth + 1;
      label.previous = parent;
      label.next = std::exchange(labels_[parent].next, node);
      labels_[label.next].previous = node;
      labels_[node].is_waiting = true;
      if (!std::exchange(labels_[node].is_queued, true)) queue.push(node);
    };
    for (const Node source : sources) {
      if (!labels_[source].is_waiting) attach(source, root);
    }
    std::optional<Cycle> cycle;
    std::vector<Node> sweep;
    std::size_t swept = 0;
    std::int64_t sweeps = 0;
    std::int64_t next_sweep = kPassesBetweenSweeps * size();
    while (!queue.empty() && !cycle) {
      if (work_ > next_sweep) {
        sweep =
            ++sweeps % 2 == 0 ? order_of_gains(queue.contents()) : downhill_order(graph_, sources);
        swept = 0;
        next_sweep = work_ + kPassesBetweenSweeps * size();
      }
      Node node = kNone;
      if (swept < sweep.size()) {
        node = sweep[swept++];
      } else {
        if (is_large()) {
          prefetch_node(queue.ahead(12));
          prefetch_arcs(queue.ahead(6));
          prefetch_heads(queue.ahead(2));
        }
        node = queue.pop();
        labels_[node].is_queued = false;
      }
      if (!std::exchange(labels_[node].is_waiting, false) || labels_[node].depth == 0) continue;
      scan<Lengths::kRounds>(node, [&](Node head, Arc arc, Length /*length*/) {
        if (labels_[head].depth > 0) detach_subtree(head);
        if (labels_[node].depth == 0) {
          cycle = cycle_closed_by(node, arc);
          return false;
        }
        attach(head, node);
        return true;
      });
    }
    return cycle;
  }

  /// The work of the last solve, in passes over the whole graph.
  [[nodiscard]] double passes() const {
    return static_cast<double>(work_) / static_cast<double>(size());
  }

  [[nodiscard]] std::vector<double> rounded_lengths() const {
    std::vector<double> lengths(graph_.num_nodes());
    for (Node node = 0; node < graph_.num_nodes(); ++node) {
      lengths[node] = static_cast<double>(Lengths::value(labels_[node].length));
    }
    return lengths;
  }

  void write(ShortestPaths<Weight>& paths, std::int64_t row) const {
    std::int64_t at = row * graph_.num_nodes();
    for (Node node = 0; node < graph_.num_nodes(); ++node, ++at) {
      const Arc arc = labels_[node].arc;
      paths.distances[at] = is_reached(node) ? distance_of(node) : kUnreached<Weight>;
      paths.predecessors[at] = labels_[node].parent;
      paths.arcs[at] = arc == kNone ? kNone : graph_.given_arc(arc);
    }
    pulse_.count_work(graph_.num_nodes());
  }

 private:
  /// The tree is a ring in preorder, through a root above the sources. Outside it, depth is 0.
  struct Label {
    Length length = Lengths::kFar;
    Arc arc = kNone;
    Node depth = 0;
    Node next = kNone;
    Node previous = kNone;
    Node parent = kNone;
    bool is_waiting = false;
    bool is_queued = false;
  };

  static constexpr std::int64_t kPassesBetweenSweeps = 8;

  [[nodiscard]] std::int64_t size() const {
    return std::int64_t{graph_.num_nodes()} + graph_.num_arcs();
  }
  [[nodiscard]] bool is_reached(Node node) const {
    return Lengths::value(labels_[node].length) != Lengths::value(Lengths::kFar);
  }

  [[nodiscard]] Weight distance_of(Node node) const {
    const auto distance = Lengths::value(labels_[node].length);
    if constexpr (sizeof distance > sizeof(Weight)) {
      if (distance >= kUnreached<Weight> || distance < std::numeric_limits<Weight>::min()) {
        detail::refuse("a distance is {}, which overflows 64 bits; give the weights as floats",
                       distance);
      }
    }
    return static_cast<Weight>(distance);
  }

  void start(std::span<const Node> sources) {
    std::ranges::fill(labels_, Label{});
    std::ranges::fill(ceilings_, Lengths::ceiling_of(Lengths::kFar));
    for (const Node source : sources) {
      labels_[source].length = Length{};
      ceilings_[source] = Lengths::ceiling_of(Length{});
    }
    work_ = reported_work_ = 0;
  }

  /// Calls improving(head, arc, length) before each label changes, and stops if that returns false.
  /// With kRenews, so does the arc that a path already ends in: a node that has left the tree must
  /// come back even if its ancestor's gain is lost in rounding.
  template <bool kRenews, typename Improving>
  [[gnu::always_inline]] void scan(Node node, const Improving& improving) {
    const Node* const heads = graph_.heads().data();
    const Weight* const weights = graph_.weights().data();
    Label* const labels = labels_.data();
    Bound* const ceilings = ceilings_.data();
    const Lengths lengths = lengths_;
    const Length from = labels[node].length;
    const Bound floor = Lengths::floor_of(from);
    const Arc first = graph_.first_arcs()[node];
    const Arc end = graph_.first_arcs()[node + 1];
    // No branch predicts which arcs may improve, so they are first listed without one.
    constexpr Arc kAtATime = 32;
    for (Arc next = first; next < end;) {
      Arc listed[kAtATime];
      int count = 0;
      for (const Arc last = next + std::min(kAtATime, end - next); next < last; ++next) {
        listed[count] = next;
        count += static_cast<int>(floor + weights[next] <= ceilings[heads[next]]);
      }
      for (const Arc arc : std::span(listed, count)) {
        const Node head = heads[arc];
        const Length length = lengths.extend(from, weights[arc]);
        Label& label = labels[head];
        if (!Lengths::is_shorter(length, label.length) && !(kRenews && label.arc == arc)) continue;
        if (!improving(head, arc, length)) return;
        label.length = length;
        label.arc = arc;
        label.parent = node;
        ceilings[head] = Lengths::ceiling_of(length);
      }
    }
    constexpr std::int64_t kWorkBetweenReports = 1 << 16;
    work_ += end - first + 1;
    if (work_ - reported_work_ > kWorkBetweenReports) {
      pulse_.count_work(work_ - reported_work_);
      reported_work_ = work_;
    }
  }

  /// Along the arcs over which a gain would be passed on.
  [[nodiscard]] std::vector<Node> order_of_gains(const std::vector<Node>& roots) const {
    return depth_first_order(graph_, roots, false, [this](Node tail, Arc arc) {
      const Node head = graph_.heads()[arc];
      if (!is_reached(head)) return true;
      return is_reached(tail) &&
             !Lengths::is_shorter(labels_[head].length,
                                  lengths_.extend(labels_[tail].length, graph_.weights()[arc]));
    });
  }

  /// A large graph is not in the cache, and the order tells what will be needed.
  [[nodiscard]] bool is_large() const { return graph_.num_nodes() > 1 << 14; }
  [[gnu::always_inline]] void prefetch_node(Node node) const {
    __builtin_prefetch(&graph_.first_arcs()[node]);
    __builtin_prefetch(labels_.data() + node);
  }
  [[gnu::always_inline]] void prefetch_arcs(Node node) const {
    const Arc arc = graph_.first_arcs()[node];
    __builtin_prefetch(graph_.heads().data() + arc);
    __builtin_prefetch(graph_.weights().data() + arc);
  }
  [[gnu::always_inline]] void prefetch_heads(Node node) const {
    const Arc first = graph_.first_arcs()[node];
    const Arc count = std::min(graph_.first_arcs()[node + 1] - first, 16);
    for (const Node head : graph_.heads().subspan(first, count)) {
      __builtin_prefetch(ceilings_.data() + head);
      __builtin_prefetch(labels_.data() + head);
    }
  }

  void detach_subtree(Node top) {
    Label& label = labels_[top];
    const Node depth = std::exchange(label.depth, 0);
    Node after = label.next;
    for (; labels_[after].depth > depth; after = labels_[after].next) labels_[after].depth = 0;
    labels_[label.previous].next = after;
    labels_[after].previous = label.previous;
  }

  [[gnu::cold, nodiscard]] Cycle cycle_closed_by(Node tail, Arc closing) const {
    Cycle cycle{.nodes = {tail}, .arcs = {closing}};
    for (Node node = tail; node != graph_.heads()[closing]; node = labels_[node].parent) {
      cycle.nodes.push_back(labels_[node].parent);
      cycle.arcs.push_back(labels_[node].arc);
    }
    detail::ExactSum sum;
    for (Arc& arc : cycle.arcs) {
      const Weight weight = graph_.weights()[arc];
      // A double holds each part of an integer exactly.
      Weight low = 0;
      if constexpr (!Lengths::kRounds) low = weight % (1 << 30);
      sum.add(static_cast<double>(low));
      sum.add(static_cast<double>(weight - low));
      arc = graph_.given_arc(arc);
    }
    cycle.weight = sum.value();
    const auto after_lowest = std::ranges::min_element(cycle.nodes) - cycle.nodes.begin() + 1;
    for (std::vector<std::int32_t>* backwards : {&cycle.nodes, &cycle.arcs}) {
      std::reverse(backwards->begin(), backwards->begin() + after_lowest);
      std::reverse(backwards->begin() + after_lowest, backwards->end());
    }
    return cycle;
  }

  const Graph<Weight>& graph_;
  Lengths lengths_;
  detail::LongTasks::Pulse pulse_;
  detail::Buffer<Label> labels_;
  detail::Buffer<Bound> ceilings_;
  std::int64_t work_ = 0;
  std::int64_t reported_work_ = 0;
};

}  // namespace bellmanite::graphs
