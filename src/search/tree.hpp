#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "base/monitor.hpp"
#include "bellmanite/search/planner.hpp"
#include "search/checks.hpp"

namespace bellmanite::search::detail {

inline constexpr std::int64_t kNoHorizon = std::numeric_limits<std::int64_t>::max() / 2;
/// Visits are counted in 32 bits.
inline constexpr std::int64_t kMostSimulations = 2'000'000'000;

/// A node that waits to be appraised. Values are rewards or costs, as the game has them.
struct Leaf {
  /// A learned model finishes its step here: it replaces the state, and gives the reward.
  std::span<double> state;
  std::int64_t steps_left = kNoHorizon;
  Random* random = nullptr;

  double reward = 0;
  /// To the player to move.
  double value = 0;
  /// The logarithms of the priors, up to a constant. They last until the next batch.
  const float* logits = nullptr;
};

class Appraiser {
 public:
  virtual ~Appraiser() = default;
  virtual void appraise(std::span<Leaf> leaves) = 0;
};

/// PlannerOptions, with its defaults filled in.
struct TreeOptions {
  double discount = 1;
  bool minimize = false;
  Selection rule = Selection::kPuct;
  double exploration = 1;
  double widening = PlannerOptions{}.widening;
  double max_bytes = PlannerOptions{}.max_bytes;
  /// The share of noise in the root's priors.
  double noise = 0;
};

/// The one tree search. It stops wherever it needs an appraisal, so that many trees, or many
/// simulations of one, can share a batch. The game must outlive it.
class Tree {
 public:
  Tree(const Game& game, const TreeOptions& options);

  /// `actions` are the root's, and must not be empty.
  void reset(std::span<const double> state, std::span<const ActionIndex> actions,
             std::int64_t horizon = kNoHorizon);
  /// Keeps the part below a node that has this state and horizon, if there is one near the root.
  bool move_to(std::span<const double> state, std::int64_t horizon);
  void clear() { nodes_.clear(); }

  /// The simulations that have passed the root, now or in earlier searches.
  [[nodiscard]] std::int64_t visits() const { return nodes_[0].visits; }
  [[nodiscard]] bool is_done(std::int64_t target) const;
  /// Simulates toward so many visits, until `most` leaves wait, and appends those.
  void gather(std::int64_t target, std::int32_t most, std::vector<Leaf>& leaves);
  /// Takes its own from the front of the appraised leaves, and returns the rest.
  std::span<const Leaf> finish(std::span<const Leaf> leaves);

  /// Only the action, the value and whether they are proven.
  [[nodiscard]] Plan verdict() const;
  [[nodiscard]] Plan plan() const;
  /// What a policy should learn from the search: a share for each action, and -1 where it is not
  /// available.
  void write_policy(std::span<float> shares) const;

  Random random{0};

 private:
  static constexpr std::int32_t kNone = -1;
  enum class Status : std::uint8_t { kNew, kWaiting, kOpen, kProven };

  /// Values are to be maximised, by the player to move.
  struct Node {
    double value = 0;
    /// Of the move that leads here, in a game without chance.
    double reward = 0;
    /// Without priors, edges are made only at the second visit, which most nodes never get.
    std::int32_t first_edge = kNone;
    std::int32_t num_edges = 0;
    std::int32_t visits = 0;
    std::int8_t side = 1;
    Status status = Status::kNew;
  };
  /// Its score is mean + spread * a weight that the node's edges share.
  struct Edge {
    double mean = 0;
    float spread = 0;
    float prior = 0;
    ActionIndex action = 0;
    /// With those that wait.
    std::int32_t visits = 0;
    /// With chance, the first of its outcomes.
    std::int32_t child = kNone;
    std::uint16_t outcomes = 0;
    std::uint16_t waiting = 0;
  };
  struct Outcome {
    std::uint32_t hash;
    std::int32_t node;
    std::int32_t draws;
  };
  struct Hop {
    std::int32_t node;
    std::int32_t edge;
    double reward;
  };
  /// A simulation: a range of hops, and where they lead.
  struct Walk {
    std::int32_t begin;
    std::int32_t end;
    std::int32_t leaf;
  };

  [[nodiscard]] std::span<double> state_of(std::int32_t node);
  [[nodiscard]] std::span<Edge> edges_of(const Node& node);
  [[nodiscard]] std::span<const Edge> root_edges() const;
  [[nodiscard]] bool is_proven(const Edge& edge) const;
  [[nodiscard]] const Edge& best_edge() const;
  [[nodiscard]] double bytes() const;
  template <typename Visit>
  void for_each_child(Edge& edge, const Visit& visit);

  void descend();
  std::int32_t select(Node& node);
  void set_spread(Edge& edge) const;
  /// These return the next node, and set the hop's reward.
  std::int32_t follow(Hop& hop, bool ends);
  std::int32_t draw_outcome(Hop& hop, bool ends);
  std::int32_t add_node(bool has_ended, double reward);
  void expand(std::int32_t node);
  void add_edges(std::int32_t node, std::span<const ActionIndex> actions);
  void set_priors(Node& node, const float* logits);
  void add_noise();
  /// For one player: the node's value, as planner.hpp has it, times the simulations that reached
  /// it.
  double total_of(const Node& node);
  void back_up(const Walk& walk, double value);
  void prove(Node& node);
  void keep_below(std::int32_t root);

  const Game* game_;
  TreeOptions options_;
  std::size_t state_size_;
  bool chance_;
  bool alone_;
  double direction_;
  double largest_return_;
  std::int64_t horizon_ = kNoHorizon;
  /// Of the root's first value, and the means so far.
  double lowest_ = 0;
  double highest_ = 0;

  std::vector<Node> nodes_;
  std::vector<double> states_;
  std::vector<Edge> edges_;
  std::vector<Outcome> outcomes_;

  /// A full tree adds nodes only for as long as a batch lasts, and does not link to them.
  bool full_ = false;
  std::size_t lasting_nodes_ = 0;
  std::vector<Hop> hops_;
  std::vector<Walk> waiting_;
  /// Those that ran into a waiting node. They keep later ones away, and are then taken back.
  std::vector<Walk> blocked_;
  std::vector<double> next_state_;
  std::vector<ActionIndex> room_;
};

/// Takes each tree a batch further, and says whether any has more to do.
bool advance_trees(std::span<Tree> trees, std::int64_t target, std::int32_t batch_size,
                   Appraiser& appraiser, std::vector<Leaf>& leaves);

/// Spends a budget on one tree. `usual` is the simulations if the budget has no limit.
Plan spend(Tree& tree, Appraiser& appraiser, std::int32_t batch_size, const PlanBudget& budget,
           std::int64_t usual);
/// Checks a budget, and returns its horizon.
std::int64_t checked_horizon(const PlanBudget& budget);
/// Those of a state that a user gives, where there must be some.
std::vector<ActionIndex> root_actions(const Game& game, std::span<const double> state);

}  // namespace bellmanite::search::detail
