#include "search/tree.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>
#include <utility>

#include "search/live_game.hpp"

namespace bellmanite::search::detail {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

/// For a shape of at most 1, by Jöhnk's method.
double draw_gamma(double shape, Random& random) {
  const double exponential = -std::log(1 - random.uniform());
  while (shape < 1) {
    const double part = std::pow(random.uniform(), 1 / shape);
    const double whole = part + std::pow(random.uniform(), 1 / (1 - shape));
    if (whole > 0 && whole <= 1) return exponential * part / whole;
  }
  return exponential;
}

}  // namespace

Tree::Tree(const Game& game, const TreeOptions& options)
    : game_(&game),
      options_(options),
      state_size_(game.rules().state_size),
      chance_(game.rules().chance),
      alone_(game.rules().players == 1),
      direction_(options.minimize ? -1 : 1),
      largest_return_(game.rules().largest_return.value_or(kUnbounded)),
      next_state_(state_size_),
      room_(game.rules().num_actions) {
  LiveGame::refuse_if_live(game);
  check_between("discount", options.discount, 0, 1);
  check_between("exploration", options.exploration, 0, 1e6);
  check_between("widening", options.widening, 0, 1e6);
  // So that nodes and edges can be numbered in 32 bits.
  check_between("max_bytes", options.max_bytes, 0, 2e10);
  check_between("noise", options.noise, 0, 1);
}

inline std::span<double> Tree::state_of(std::int32_t node) {
  return {states_.data() + node * state_size_, state_size_};
}

inline std::span<Tree::Edge> Tree::edges_of(const Node& node) {
  return std::span(edges_).subspan(std::max(node.first_edge, 0), node.num_edges);
}

std::span<const Tree::Edge> Tree::root_edges() const {
  return std::span(edges_).first(nodes_[0].num_edges);
}

inline bool Tree::is_proven(const Edge& edge) const {
  return !chance_ && edge.child != kNone && nodes_[edge.child].status == Status::kProven;
}

inline double Tree::bytes() const {
  return static_cast<double>(nodes_.size() * sizeof(Node) + states_.size() * sizeof(double) +
                             edges_.size() * sizeof(Edge) + outcomes_.size() * sizeof(Outcome));
}

template <typename Visit>
void Tree::for_each_child(Edge& edge, const Visit& visit) {
  if (!chance_ && edge.child != kNone) visit(edge.child);
  for (std::int32_t index = 0; index < edge.outcomes; ++index) {
    visit(outcomes_[edge.child + index].node);
  }
}

void Tree::reset(std::span<const double> state, std::span<const ActionIndex> actions,
                 std::int64_t horizon) {
  nodes_.assign(1, {.side = side_of(*game_, state)});
  states_.assign(state.begin(), state.end());
  edges_.clear();
  outcomes_.clear();
  horizon_ = horizon;
  add_edges(0, actions);
}

bool Tree::move_to(std::span<const double> state, std::int64_t horizon) {
  constexpr std::int64_t kDeepest = 3;
  std::vector<std::int32_t> level(nodes_.empty() ? 0 : 1, 0);
  for (std::int64_t depth = 0; depth <= kDeepest; ++depth) {
    const bool in_time = horizon == (horizon_ == kNoHorizon ? kNoHorizon : horizon_ - depth);
    std::int32_t found = kNone;
    std::vector<std::int32_t> below;
    for (const std::int32_t node : level) {
      if (in_time && nodes_[node].num_edges > 0 && std::ranges::equal(state_of(node), state) &&
          (found == kNone || nodes_[node].visits > nodes_[found].visits)) {
        found = node;
      }
      for (Edge& edge : edges_of(nodes_[node])) {
        for_each_child(edge, [&](std::int32_t child) { below.push_back(child); });
      }
    }
    if (found != kNone) {
      if (found != 0) keep_below(found);
      horizon_ = horizon;
      return true;
    }
    level = std::move(below);
  }
  return false;
}

void Tree::keep_below(std::int32_t root) {
  std::vector<Node> nodes;
  std::vector<double> states;
  std::vector<Edge> edges;
  std::vector<Outcome> outcomes;
  const auto keep = [&](std::int32_t& node) {
    const std::span<double> state = state_of(node);
    states.insert(states.end(), state.begin(), state.end());
    nodes.push_back(nodes_[node]);
    node = static_cast<std::int32_t>(nodes.size() - 1);
  };
  keep(root);
  // The list grows as it is worked through.
  for (std::size_t done = 0; done < nodes.size();) {
    const std::size_t node = done++;
    const std::span<Edge> own = edges_of(nodes[node]);
    nodes[node].first_edge = own.empty() ? kNone : static_cast<std::int32_t>(edges.size());
    for (Edge& edge : own) {
      for_each_child(edge, keep);
      if (edge.outcomes > 0) {
        const auto first = static_cast<std::int32_t>(outcomes.size());
        const auto from = outcomes_.begin() + std::exchange(edge.child, first);
        outcomes.insert(outcomes.end(), from, from + std::bit_ceil(edge.outcomes));
      }
      edges.push_back(edge);
    }
  }
  // Copying back keeps the memory that the next search will fill.
  nodes_.assign(nodes.begin(), nodes.end());
  states_.assign(states.begin(), states.end());
  edges_.assign(edges.begin(), edges.end());
  outcomes_.assign(outcomes.begin(), outcomes.end());
}

bool Tree::is_done(std::int64_t target) const {
  const Node& root = nodes_[0];
  return root.status == Status::kProven || (root.status == Status::kOpen && root.visits >= target);
}

void Tree::gather(std::int64_t target, std::int32_t most, std::vector<Leaf>& leaves) {
  // Simulations that end the game need no appraisal, but the caller must get to look at the clock.
  constexpr std::int32_t kSpareWalks = 16;
  hops_.clear();
  waiting_.clear();
  blocked_.clear();
  full_ = bytes() >= options_.max_bytes;
  lasting_nodes_ = nodes_.size();
  for (std::int32_t walks = 0;
       walks < 2 * most + kSpareWalks && std::ssize(waiting_) < most &&
       nodes_[0].status != Status::kWaiting && !is_done(target + std::ssize(blocked_));
       ++walks) {
    descend();
  }
  for (const Walk& walk : waiting_) {
    leaves.push_back({state_of(walk.leaf), horizon_ - (walk.end - walk.begin), &random});
  }
}

void Tree::descend() {
  Walk walk{static_cast<std::int32_t>(hops_.size()), 0, 0};
  for (std::int64_t steps_left = horizon_; nodes_[walk.leaf].status == Status::kOpen;) {
    if (nodes_[walk.leaf].first_edge == kNone) {
      if (full_) break;
      expand(walk.leaf);
      continue;
    }
    Hop& hop = hops_.emplace_back(Hop{walk.leaf, select(nodes_[walk.leaf]), 0});
    const bool ends = --steps_left == 0;
    walk.leaf = chance_ ? draw_outcome(hop, ends) : follow(hop, ends);
  }
  walk.end = static_cast<std::int32_t>(hops_.size());
  Node& leaf = nodes_[walk.leaf];
  if (leaf.status == Status::kProven) return back_up(walk, leaf.value);
  (leaf.status == Status::kWaiting ? blocked_ : waiting_).push_back(walk);
  leaf.status = Status::kWaiting;
}

inline std::int32_t Tree::select(Node& node) {
  const double range = largest_return_ < kUnbounded ? 2 * largest_return_
                       : highest_ > lowest_         ? highest_ - lowest_
                                                    : 1 + std::abs(highest_);
  const auto visits = static_cast<float>(++node.visits);
  const double weight = options_.exploration * range *
                        std::sqrt(options_.rule == Selection::kUct ? std::log(visits) : visits);
  const Edge* edges = edges_.data() + node.first_edge;
  std::int32_t best = 0;
  double best_score = -kUnbounded;
  for (std::int32_t index = 0; index < node.num_edges; ++index) {
    const double score = edges[index].mean + weight * edges[index].spread;
    best = score > best_score ? index : best;
    best_score = std::max(score, best_score);
  }
  Edge& edge = edges_[node.first_edge + best];
  if (++edge.visits == 1) edge.mean = node.value;
  ++edge.waiting;
  set_spread(edge);
  return node.first_edge + best;
}

inline void Tree::set_spread(Edge& edge) const {
  const auto visits = static_cast<float>(edge.visits);
  edge.spread = is_proven(edge)                    ? 0
                : options_.rule == Selection::kUct ? 1 / std::sqrt(std::max(visits, 1.0F))
                                                   : edge.prior / (1 + visits);
}

inline std::int32_t Tree::follow(Hop& hop, bool ends) {
  std::int32_t child = edges_[hop.edge].child;
  if (child == kNone) {
    std::ranges::copy(state_of(hop.node), next_state_.begin());
    const Transition made = checked_advance(*game_, next_state_, edges_[hop.edge].action, random);
    child = add_node(made.terminated || ends, direction_ * made.reward);
    if (!full_) edges_[hop.edge].child = child;
  }
  hop.reward = nodes_[child].reward;
  return child;
}

std::int32_t Tree::draw_outcome(Hop& hop, bool ends) {
  constexpr double kMostOutcomes = 1 << 15;
  Edge& edge = edges_[hop.edge];
  std::ranges::copy(state_of(hop.node), next_state_.begin());
  const Transition made = checked_advance(*game_, next_state_, edge.action, random);
  hop.reward = direction_ * made.reward;
  // All ends are worth 0, so they are one outcome. It alone has the hash 0.
  ends = ends || made.terminated;
  const auto hash = static_cast<std::uint32_t>(ends ? 0 : hash_of(next_state_) | 1);
  const auto known = std::span(outcomes_).subspan(std::max(edge.child, 0), edge.outcomes);
  std::int32_t draws = 0;
  for (Outcome& outcome : known) {
    if (outcome.hash == hash && (ends || std::ranges::equal(state_of(outcome.node), next_state_))) {
      ++outcome.draws;
      return outcome.node;
    }
    draws += outcome.hash != 0 ? outcome.draws : 0;
  }
  const double most = std::min(options_.widening * std::sqrt(edge.visits), kMostOutcomes - 2);
  if (!ends && draws > 0 && edge.outcomes > most) {
    draws = random.below(draws);
    for (const Outcome& outcome : known) {
      draws -= outcome.hash != 0 ? outcome.draws : 0;
      if (draws < 0) return outcome.node;
    }
  }
  const std::int32_t child = add_node(ends, 0);
  if (full_) return child;
  // An edge's outcomes have room up to the next power of 2, and then move to the end.
  if (edge.outcomes == 0 || std::has_single_bit(edge.outcomes)) {
    const auto first = static_cast<std::int32_t>(outcomes_.size());
    outcomes_.resize(first + std::max(1, 2 * edge.outcomes));
    std::copy_n(outcomes_.begin() + std::max(edge.child, 0), edge.outcomes,
                outcomes_.begin() + first);
    edge.child = first;
  }
  outcomes_[edge.child + edge.outcomes++] = {hash, child, 1};
  return child;
}

inline std::int32_t Tree::add_node(bool has_ended, double reward) {
  nodes_.push_back({.reward = reward,
                    .side = has_ended ? std::int8_t{1} : side_of(*game_, next_state_),
                    .status = has_ended ? Status::kProven : Status::kNew});
  states_.insert(states_.end(), next_state_.begin(), next_state_.end());
  return static_cast<std::int32_t>(nodes_.size() - 1);
}

void Tree::expand(std::int32_t node) {
  add_edges(node, available(*game_, state_of(node), room_));
  if (nodes_[node].num_edges > 0) return set_priors(nodes_[node], nullptr);
  nodes_[node].status = Status::kProven;
  nodes_[node].value = 0;
}

void Tree::add_edges(std::int32_t node, std::span<const ActionIndex> actions) {
  const auto first = static_cast<std::int32_t>(edges_.size());
  const auto count = static_cast<std::int32_t>(actions.size());
  nodes_[node].first_edge = first;
  nodes_[node].num_edges = count;
  // In random order, which breaks ties.
  for (std::int32_t index = 0; index < count; ++index) {
    edges_.push_back({.action = actions[index]});
    std::swap(edges_.back().action, edges_[first + random.below(index + 1)].action);
  }
}

void Tree::set_priors(Node& node, const float* logits) {
  const std::span<Edge> edges = edges_of(node);
  float top = -HUGE_VALF;
  for (std::size_t index = 0; logits != nullptr && index < edges.size(); ++index) {
    top = std::max(top, logits[edges[index].action]);
  }
  float sum = 0;
  for (Edge& edge : edges) {
    edge.prior = std::isfinite(top) ? std::exp(logits[edge.action] - top) : 1;
    sum += edge.prior;
  }
  const bool tries_all = options_.rule == Selection::kUct;
  for (Edge& edge : edges) {
    edge.spread = edge.prior /= sum;
    edge.mean = tries_all ? kUnbounded : node.value;
  }
}

void Tree::add_noise() {
  const std::span<Edge> edges = edges_of(nodes_[0]);
  const double shape = std::min(1.0, 10 / static_cast<double>(edges.size()));
  double sum = std::numeric_limits<float>::min();
  for (Edge& edge : edges) sum += edge.spread = static_cast<float>(draw_gamma(shape, random));
  for (Edge& edge : edges) {
    edge.prior += static_cast<float>(options_.noise * (edge.spread / sum - edge.prior));
    edge.spread = edge.prior;
  }
}

std::span<const Leaf> Tree::finish(std::span<const Leaf> leaves) {
  for (const Walk& walk : blocked_) {
    for (std::int32_t at = walk.begin; at < walk.end; ++at) {
      Edge& edge = edges_[hops_[at].edge];
      --nodes_[hops_[at].node].visits;
      --edge.visits;
      --edge.waiting;
      set_spread(edge);
    }
  }
  for (std::size_t index = 0; index < waiting_.size(); ++index) {
    const Walk& walk = waiting_[index];
    const Leaf& leaf = leaves[index];
    Node& node = nodes_[walk.leaf];
    if (!std::isfinite(leaf.value + leaf.reward)) {
      refuse("a state's value came out as {}", leaf.value + leaf.reward);
    }
    node.status = Status::kOpen;
    node.value = direction_ * leaf.value;
    if (walk.leaf == 0) {
      lowest_ = highest_ = node.value;
    } else {
      node.reward = hops_[walk.end - 1].reward += direction_ * leaf.reward;
      if (leaf.logits != nullptr && !full_) expand(walk.leaf);
    }
    if (node.num_edges > 0) set_priors(node, leaf.logits);
    if (walk.leaf == 0 && options_.noise > 0) add_noise();
    back_up(walk, node.value);
  }
  if (full_) {
    nodes_.resize(lasting_nodes_);
    states_.resize(lasting_nodes_ * state_size_);
  }
  return leaves.subspan(waiting_.size());
}

inline double Tree::total_of(const Node& node) {
  double sum = node.value;
  double weights = 1;
  double arrivals = 1;
  for (const Edge& edge : edges_of(node)) {
    const double visits = edge.visits - edge.waiting;
    sum += visits > 0 ? visits * visits * edge.mean : 0;
    weights += visits * visits;
    arrivals += visits;
  }
  return arrivals * sum / weights;
}

void Tree::back_up(const Walk& walk, double value) {
  const Node* below = &nodes_[walk.leaf];
  for (std::int32_t at = walk.end - 1; at >= walk.begin; --at) {
    Node& node = nodes_[hops_[at].node];
    Edge& edge = edges_[hops_[at].edge];
    if (below->status == Status::kProven) value = below->value;
    value = hops_[at].reward + options_.discount * (node.side * below->side) * value;
    const double before = alone_ ? total_of(node) : 0;
    --edge.waiting;
    if (below->status == Status::kProven && is_proven(edge)) {
      edge.mean = value;
      edge.spread = 0;
      prove(node);
    } else {
      edge.mean += (value - edge.mean) / (edge.visits - edge.waiting);
    }
    // The edge above is a running mean, so this makes it that of its nodes' current values.
    if (alone_) value = total_of(node) - before;
    lowest_ = std::min(lowest_, edge.mean);
    highest_ = std::max(highest_, edge.mean);
    below = &node;
  }
}

void Tree::prove(Node& node) {
  double best = -kUnbounded;
  bool all = true;
  for (const Edge& edge : edges_of(node)) {
    const bool proven = is_proven(edge);
    all = all && proven;
    if (proven) best = std::max(best, edge.mean);
  }
  if (!all && best < largest_return_) return;
  check_return(*game_, best);
  node.status = Status::kProven;
  node.value = best;
}

const Tree::Edge& Tree::best_edge() const {
  const Edge* proven = nullptr;
  const Edge* open = nullptr;
  for (const Edge& edge : root_edges()) {
    if (is_proven(edge)) {
      if (proven == nullptr ||
          std::tie(edge.mean, edge.visits) > std::tie(proven->mean, proven->visits)) {
        proven = &edge;
      }
    } else if (open == nullptr || std::tie(edge.visits, edge.mean, edge.prior) >
                                      std::tie(open->visits, open->mean, open->prior)) {
      open = &edge;
    }
  }
  if (proven == nullptr) return *open;
  if (nodes_[0].status == Status::kProven) return *proven;
  const double estimate = open->visits > 0 ? open->mean : nodes_[0].value;
  return proven->mean > std::max(estimate, -largest_return_) ? *proven : *open;
}

Plan Tree::verdict() const {
  const Edge& best = best_edge();
  // Adding 0 makes -0 into 0.
  return {.action = best.action,
          .value = direction_ * (best.visits > 0 ? best.mean : nodes_[0].value) + 0.0,
          .proven = nodes_[0].status == Status::kProven};
}

Plan Tree::plan() const {
  Plan plan = verdict();
  plan.nodes = std::ssize(nodes_);
  std::vector<Edge> edges(root_edges().begin(), root_edges().end());
  std::ranges::sort(edges, {}, &Edge::action);
  for (const Edge& edge : edges) {
    plan.actions.push_back(edge.action);
    plan.visits.push_back(edge.visits);
    plan.q.push_back(edge.visits > 0 ? direction_ * edge.mean + 0.0 : std::nan(""));
    plan.priors.push_back(edge.prior);
  }
  return plan;
}

void Tree::write_policy(std::span<float> shares) const {
  const Edge& best = best_edge();
  const bool settled = nodes_[0].status == Status::kProven;
  std::ranges::fill(shares, -1);
  float sum = 0;
  for (const Edge& edge : root_edges()) {
    // A move that is proven to be worse than the best has only had visits because that was unknown.
    const bool proven = is_proven(edge);
    const bool refuted = proven ? edge.mean < best.mean && best.visits > 0 : settled;
    float share = refuted ? 0 : settled ? 1 : static_cast<float>(edge.visits);
    if (&edge == &best) share = std::max(share, 1.0F);
    sum += shares[edge.action] = share;
  }
  for (const Edge& edge : root_edges()) shares[edge.action] /= sum;
}

bool advance_trees(std::span<Tree> trees, std::int64_t target, std::int32_t batch_size,
                   Appraiser& appraiser, std::vector<Leaf>& leaves) {
  leaves.clear();
  for (Tree& tree : trees) tree.gather(target, batch_size, leaves);
  if (!leaves.empty()) appraiser.appraise(leaves);
  std::span<const Leaf> rest = leaves;
  bool more = false;
  for (Tree& tree : trees) {
    rest = tree.finish(rest);
    more = more || !tree.is_done(target);
  }
  return more;
}

}  // namespace bellmanite::search::detail
