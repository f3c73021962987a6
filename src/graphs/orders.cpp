#include "graphs/orders.hpp"

namespace bellmanite::graphs {

std::vector<Node> topological_order(std::span<const Arc> first_arcs, std::span<const Node> heads,
                                    std::span<const Node> sources) {
  enum class Visit : std::uint8_t { kNot, kOpen, kDone };
  struct Frame {
    Node node;
    Arc next;
  };
  std::vector<Visit> visits(first_arcs.size() - 1, Visit::kNot);
  std::vector<Frame> stack;
  std::vector<Node> order;
  const auto open = [&](Node node) {
    visits[node] = Visit::kOpen;
    stack.push_back({node, first_arcs[node]});
  };
  for (const Node source : sources) {
    if (visits[source] == Visit::kNot) open(source);
    while (!stack.empty()) {
      auto& [node, next] = stack.back();
      const Arc end = first_arcs[node + 1];
      while (next < end && visits[heads[next]] == Visit::kDone) ++next;
      if (next == end) {
        visits[node] = Visit::kDone;
        order.push_back(node);
        stack.pop_back();
      } else if (visits[heads[next]] == Visit::kOpen) {
        return {};
      } else {
        open(heads[next]);
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

}  // namespace bellmanite::graphs
