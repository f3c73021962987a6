#include "bellmanite/search/agent.hpp"

#include <algorithm>
#include <cmath>

#include "search/self_play/training.hpp"

namespace bellmanite::search {
namespace detail {

/// An agent's training, and what it keeps for answering questions.
struct Mind {
  static constexpr std::int32_t kRows = 64;

  Mind(std::shared_ptr<const Game> game, const Algorithm& method, const Settings& settings)
      : training(std::move(game), method, settings),
        guide(training.guide(kRows)),
        tree(guide->world(), tree_options_of(training.settings())) {}

  SelfPlay training;
  std::unique_ptr<Guide> guide;
  Tree tree;
};

}  // namespace detail

Agent::Agent(std::shared_ptr<const Game> game, const Algorithm& method, const Settings& settings) {
  if (!game) detail::refuse("an agent needs a game");
  mind_ = std::make_unique<detail::Mind>(std::move(game), method, settings);
}

Agent::Agent(std::shared_ptr<const Game> game, const Algorithm& method, const Settings& settings,
             const Checkpoint& checkpoint)
    : Agent(std::move(game), method, settings) {
  detail::Archive archive = detail::Archive::from(checkpoint);
  mind_->training.transfer(archive);
  archive.finish();
}

Agent::Agent(Agent&& other) noexcept = default;
Agent& Agent::operator=(Agent&& other) noexcept = default;
Agent::~Agent() = default;

void Agent::train(const Budget& budget) { mind_->training.train(budget); }

Plan Agent::plan(std::span<const double> state, const PlanBudget& budget) {
  auto& [training, guide, tree] = *mind_;
  if (budget.horizon) detail::refuse("an agent has learned values without a horizon");
  const std::int64_t horizon = detail::checked_horizon(budget);
  const std::vector<ActionIndex> actions = detail::root_actions(training.game(), state);
  tree.random = Random(training.settings().seed, detail::hash_of(state));
  tree.reset(guide->roots(state), actions, horizon);
  return detail::spend(tree, *guide, 1, budget, training.settings().simulations);
}

void Agent::evaluate(std::span<const double> states, std::span<double> priors,
                     std::span<double> values) {
  const Game& game = mind_->training.game();
  const std::size_t size = game.rules().state_size;
  const std::size_t actions = game.rules().num_actions;
  if (states.size() != values.size() * size || priors.size() != values.size() * actions) {
    detail::refuse("each value needs a state of {} numbers, and room for {} priors", size, actions);
  }
  std::ranges::fill(priors, 0);
  std::vector<detail::Leaf> leaves;
  for (std::size_t first = 0; first < values.size(); first += leaves.size()) {
    leaves.assign(std::min<std::size_t>(values.size() - first, detail::Mind::kRows), {});
    std::vector<std::vector<ActionIndex>> open(leaves.size());
    for (std::size_t row = 0; row < leaves.size(); ++row) {
      open[row] = actions_in(game, states.subspan((first + row) * size, size));
    }
    const std::span roots = mind_->guide->roots(states.subspan(first * size, leaves.size() * size));
    const std::size_t root_size = roots.size() / leaves.size();
    for (std::size_t row = 0; row < leaves.size(); ++row) {
      leaves[row].state = roots.subspan(row * root_size, root_size);
    }
    mind_->guide->appraise(leaves);
    for (std::size_t row = 0; row < leaves.size(); ++row) {
      values[first + row] = open[row].empty() ? 0 : leaves[row].value;
      const float* logits = leaves[row].logits;
      const std::span<double> shares = priors.subspan((first + row) * actions, actions);
      double top = -HUGE_VAL;
      double sum = 0;
      for (const ActionIndex action : open[row]) top = std::max<double>(top, logits[action]);
      for (const ActionIndex action : open[row])
        sum += shares[action] = std::exp(logits[action] - top);
      for (const ActionIndex action : open[row]) shares[action] /= sum;
    }
  }
}

const Settings& Agent::settings() const { return mind_->training.settings(); }
std::int64_t Agent::steps() const { return mind_->training.steps(); }
std::int64_t Agent::episodes() const { return mind_->training.episodes(); }
std::vector<CurvePoint> Agent::curve() const { return mind_->training.curve(); }

Checkpoint Agent::checkpoint() const {
  Checkpoint checkpoint;
  detail::Archive archive = detail::Archive::into(checkpoint);
  mind_->training.transfer(archive);
  return checkpoint;
}

}  // namespace bellmanite::search
