#pragma once

// The orders in which nodes wait to have their arcs scanned.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "bellmanite/graphs.hpp"

namespace bellmanite::graphs {

/// The nodes that the roots reach by arcs for which follows(tail, arc), each before all it leads
/// to, but for arcs that close a cycle. With `acyclic_only`, it is empty if there is such an arc.
template <typename Weight, typename Follows>
std::vector<Node> depth_first_order(const Graph<Weight>& graph, std::span<const Node> roots,
                                    bool acyclic_only, const Follows& follows) {
  enum class Visit : std::uint8_t { kNot, kOpen, kDone };
  struct Frame {
    Node node;
    Arc next;
  };
  std::vector<Visit> visits(graph.num_nodes(), Visit::kNot);
  std::vector<Frame> stack;
  std::vector<Node> order;
  stack.reserve(64);
  const auto open = [&](Node node) {
    visits[node] = Visit::kOpen;
    stack.push_back({node, graph.first_arcs()[node]});
  };
  for (const Node root : roots) {
    if (visits[root] == Visit::kNot) open(root);
    while (!stack.empty()) {
      const Node node = stack.back().node;
      const Arc end = graph.first_arcs()[node + 1];
      Arc arc = stack.back().next;
      for (; arc < end; ++arc) {
        const Visit visit = visits[graph.heads()[arc]];
        if (visit == Visit::kOpen && acyclic_only) return {};
        if (visit == Visit::kNot && follows(node, arc)) break;
      }
      if (arc < end) {
        stack.back().next = arc + 1;
        open(graph.heads()[arc]);
      } else {
        visits[node] = Visit::kDone;
        order.push_back(node);
        stack.pop_back();
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

/// Empty if the sources reach a cycle.
template <typename Weight>
std::vector<Node> topological_order(const Graph<Weight>& graph, std::span<const Node> sources) {
  return depth_first_order(graph, sources, true, [](Node /*tail*/, Arc /*arc*/) { return true; });
}

/// What the sources reach, so that negative arcs lead onward, and as many others as is easy.
template <typename Weight>
std::vector<Node> downhill_order(const Graph<Weight>& graph, std::span<const Node> sources) {
  std::vector<Node> roots =
      depth_first_order(graph, sources, false, [](Node /*tail*/, Arc /*arc*/) { return true; });
  std::ranges::reverse(roots);
  return depth_first_order(graph, roots, false,
                           [&](Node /*tail*/, Arc arc) { return graph.weights()[arc] < 0; });
}

/// First in, first out, with room for every node once.
class NodeQueue {
 public:
  explicit NodeQueue(Node num_nodes) : ring_(num_nodes + 1) {}

  [[nodiscard]] bool empty() const { return front_ == back_; }
  void push(Node node) {
    ring_[back_] = node;
    if (++back_ == ring_.size()) back_ = 0;
  }
  Node pop() {
    const Node node = ring_[front_];
    if (++front_ == ring_.size()) front_ = 0;
    return node;
  }
  /// The node that is so many places from the front, if it is at hand, and otherwise 0.
  [[nodiscard]] Node ahead(std::int64_t places) const {
    const std::int64_t end = back_ < front_ ? ring_.size() : back_;
    return front_ + places < end ? ring_[front_ + places] : 0;
  }
  [[nodiscard]] std::vector<Node> contents() const {
    std::vector<Node> nodes;
    for (std::int64_t at = front_; at != back_; at = (at + 1) % ring_.size())
      nodes.push_back(ring_[at]);
    return nodes;
  }

 private:
  detail::Buffer<Node> ring_;
  std::int64_t front_ = 0;
  std::int64_t back_ = 0;
};

/// Roughly the lowest key first. A node takes the place of its key's last bits, so that an entry is
/// one integer and the heap needs few branches.
class NodeHeap {
 public:
  explicit NodeHeap(Node num_nodes)
      : node_bits_(std::bit_ceil(static_cast<std::uint64_t>(num_nodes)) - 1) {}

  [[nodiscard]] bool empty() const { return size_ == 0; }

  void push(double key, Node node) {
    const auto bits = std::bit_cast<std::uint64_t>(key);
    const std::uint64_t ordered = key < 0 ? ~bits : bits | std::uint64_t{1} << 63;
    if (size_ + kChildren >= entries_.size()) entries_.resize(2 * size_ + 64, kVacant);
    rise((ordered & ~node_bits_) | static_cast<std::uint64_t>(node), size_++);
  }

  Node pop() {
    const auto node = static_cast<Node>(entries_[0] & node_bits_);
    const std::uint64_t last = std::exchange(entries_[--size_], kVacant);
    std::size_t hole = 0;
    for (std::size_t first = 1; first < size_; first = kChildren * hole + 1) {
      const std::uint64_t* child = &entries_[first];
      const auto left = static_cast<std::size_t>(child[1] < child[0]);
      const std::size_t right = 2 + static_cast<std::size_t>(child[3] < child[2]);
      const auto goes_right =
          static_cast<std::size_t>(std::min(child[2], child[3]) < std::min(child[0], child[1]));
      const std::size_t least = left + goes_right * (right - left);
      entries_[hole] = child[least];
      hole = first + least;
    }
    if (size_ > 0) rise(last, hole);
    return node;
  }

 private:
  static constexpr std::size_t kChildren = 4;
  static constexpr std::uint64_t kVacant = ~std::uint64_t{0};

  void rise(std::uint64_t entry, std::size_t hole) {
    while (hole > 0 && entry < entries_[(hole - 1) / kChildren]) {
      entries_[hole] = entries_[(hole - 1) / kChildren];
      hole = (hole - 1) / kChildren;
    }
    entries_[hole] = entry;
  }

  std::uint64_t node_bits_;
  std::vector<std::uint64_t> entries_;
  std::size_t size_ = 0;
};

}  // namespace bellmanite::graphs
