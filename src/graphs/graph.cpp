#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/buffer.hpp"
#include "base/refuse.hpp"
#include "bellmanite/graphs.hpp"

namespace bellmanite::graphs {
namespace {

using detail::refuse;

constexpr std::int64_t kMostOfEach = std::numeric_limits<std::int32_t>::max() - 1;
// No path of such weights overflows.
constexpr double kLargestWeight = 1e290;

void check_sizes(std::int64_t num_nodes, std::int64_t num_heads, std::int64_t num_weights) {
  if (num_nodes < 0 || num_nodes > kMostOfEach || num_heads > kMostOfEach) {
    refuse("a graph cannot have {} nodes and {} arcs; the limit is 2^31 - 2 of each", num_nodes,
           num_heads);
  }
  if (num_heads != num_weights) refuse("there are {} arcs and {} weights", num_heads, num_weights);
  constexpr double kBytesOfANode = 64;  // While paths are found.
  detail::require_memory(kBytesOfANode * static_cast<double>(num_nodes), "a graph of that size");
}

template <typename T>
std::vector<T> private_copy(std::span<const T> values) {
  std::vector<T> copy;
  copy.reserve(values.size());
  detail::prefer_huge_pages(copy.data(), values.size_bytes());
  copy.assign(values.begin(), values.end());
  return copy;
}

}  // namespace

template <ArcWeight Weight>
Graph<Weight>::Graph(std::int64_t num_nodes, std::span<const Node> tails,
                     std::span<const Node> heads, std::span<const Weight> weights) {
  check_sizes(num_nodes, std::ssize(heads), std::ssize(weights));
  if (tails.size() != heads.size()) {
    refuse("there are {} tails and {} heads", tails.size(), heads.size());
  }
  // The tails are read twice, and must not change in between.
  const std::vector<Node> own_tails = private_copy(tails);
  const auto count = static_cast<Arc>(heads.size());
  first_arcs_ = detail::result_vector<Arc>(num_nodes + 1);
  for (Arc arc = 0; arc < count; ++arc) {
    const Node tail = own_tails[arc];
    if (tail < 0 || tail >= num_nodes) {
      refuse("arc {} leaves node {}, and the nodes are 0 to {}", arc, tail, num_nodes - 1);
    }
    ++first_arcs_[tail];
  }
  std::partial_sum(first_arcs_.begin(), first_arcs_.end(), first_arcs_.begin());
  heads_ = detail::result_vector<Node>(count);
  weights_ = detail::result_vector<Weight>(count);
  given_ = detail::result_vector<Arc>(count);
  for (Arc arc = count - 1; arc >= 0; --arc) {
    const Arc place = --first_arcs_[own_tails[arc]];
    heads_[place] = heads[arc];
    weights_[place] = weights[arc];
    given_[place] = arc;
  }
  inspect_arcs();
}

template <ArcWeight Weight>
Graph<Weight>::Graph(std::span<const Arc> first_arcs, std::span<const Node> heads,
                     std::span<const Weight> weights) {
  check_sizes(std::ssize(first_arcs) - 1, std::ssize(heads), std::ssize(weights));
  first_arcs_ = private_copy(first_arcs);
  if (first_arcs_.front() != 0 || first_arcs_.back() != std::ssize(heads) ||
      !std::ranges::is_sorted(first_arcs_)) {
    refuse("the starts of the rows must rise from 0 to the number of arcs, {}", heads.size());
  }
  heads_ = private_copy(heads);
  weights_ = private_copy(weights);
  inspect_arcs();
}

template <ArcWeight Weight>
void Graph<Weight>::inspect_arcs() {
  const auto nodes = static_cast<std::uint32_t>(num_nodes());
  Arc negative = 0;
  double largest = 0;
  bool whole = true;
  for (Arc place = 0; place < num_arcs(); ++place) {
    if (static_cast<std::uint32_t>(heads_[place]) >= nodes) {
      refuse("arc {} enters node {}, and the nodes are 0 to {}", given_arc(place), heads_[place],
             num_nodes() - 1);
    }
    const auto weight = static_cast<double>(weights_[place]);
    const double size = std::abs(weight);
    if constexpr (std::same_as<Weight, double>) {
      if (!(size <= kLargestWeight)) {
        if (weight == kUnreached<double>) continue;
        refuse("arc {} has weight {}; it must be between -1e290 and 1e290, or inf for no arc",
               given_arc(place), weight);
      }
      whole =
          whole && size < 0x1p53 && size == static_cast<double>(static_cast<std::int64_t>(size));
    }
    negative += static_cast<Arc>(weight < 0);
    largest = std::max(largest, size);
  }
  num_negative_arcs_ = negative;
  largest_weight_ = largest;
  has_whole_weights_ = whole;
}

template class Graph<std::int64_t>;
template class Graph<double>;

}  // namespace bellmanite::graphs
