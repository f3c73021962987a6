#include "bellmanite/search/planner.hpp"

#include <algorithm>
#include <cmath>

#include "search/tree.hpp"

namespace bellmanite::search {
namespace detail {
namespace {

/// A search can be interrupted only between two appraisals.
constexpr double kMostRolloutSteps = 1e7;

class Rollouts final : public Appraiser {
 public:
  Rollouts(const Game& game, const PlannerOptions& options)
      : game_(game),
        discount_(options.discount),
        count_(options.rollouts),
        steps_(options.rollout_steps),
        usual_steps_(usual_longest(game)),
        state_(game.rules().state_size) {
    constexpr double kNegligibleWeight = 0.01;
    check_between("rollouts", count_, 1, 1e4);
    check_between("rollout_steps", static_cast<double>(steps_.value_or(0)), 0,
                  kMostRolloutSteps / count_);
    if (discount_ < 1) {
      const double fading = std::ceil(std::log(kNegligibleWeight) / std::log(discount_));
      usual_steps_ = static_cast<std::int64_t>(std::min<double>(fading, kUsualLongestEpisode));
    }
  }

  void appraise(std::span<Leaf> leaves) override {
    for (Leaf& leaf : leaves) {
      const bool has_horizon = leaf.steps_left < kNoHorizon / 2;
      const std::int64_t steps =
          std::min(leaf.steps_left, steps_.value_or(has_horizon ? kNoHorizon : usual_steps_));
      for (std::int32_t rollout = 0; rollout < count_; ++rollout) {
        std::ranges::copy(leaf.state, state_.begin());
        leaf.value += game_.rollout(state_, discount_, steps, *leaf.random);
      }
      leaf.value /= count_;
    }
  }

 private:
  const Game& game_;
  double discount_;
  std::int32_t count_;
  std::optional<std::int64_t> steps_;
  std::int64_t usual_steps_;
  std::vector<double> state_;
};

class EvaluatorCalls final : public Appraiser {
 public:
  EvaluatorCalls(const Game& game, Evaluator evaluator)
      : actions_(game.rules().num_actions), evaluator_(std::move(evaluator)) {}

  void appraise(std::span<Leaf> leaves) override {
    states_.clear();
    for (const Leaf& leaf : leaves) {
      states_.insert(states_.end(), leaf.state.begin(), leaf.state.end());
    }
    priors_.assign(leaves.size() * actions_, 1);
    values_.assign(leaves.size(), 0);
    evaluator_(states_, priors_, values_);
    logits_.resize(priors_.size());
    std::ranges::transform(priors_, logits_.begin(), [](double prior) {
      if (!(prior >= 0 && std::isfinite(prior))) refuse("the evaluator gave a prior of {}", prior);
      return static_cast<float>(std::log(prior));
    });
    for (std::size_t row = 0; row < leaves.size(); ++row) {
      if (!std::isfinite(values_[row])) refuse("the evaluator gave a value of {}", values_[row]);
      leaves[row].value = values_[row];
      leaves[row].logits = &logits_[row * actions_];
    }
  }

 private:
  std::size_t actions_;
  Evaluator evaluator_;
  std::vector<double> states_;
  std::vector<double> priors_;
  std::vector<double> values_;
  std::vector<float> logits_;
};

TreeOptions tree_options(const Game& game, const PlannerOptions& options) {
  const Selection rule =
      options.rule.value_or(options.evaluator ? Selection::kPuct : Selection::kUct);
  // One player's range is often too narrow at first, and its values suffer little from exploring.
  const double usual = rule == Selection::kPuct ? 1.25 : game.rules().players == 1 ? 1 : 0.5;
  return {.discount = options.discount,
          .minimize = options.minimize,
          .rule = rule,
          .exploration = options.exploration.value_or(usual),
          .widening = options.widening,
          .max_bytes = options.max_bytes};
}

}  // namespace

std::int64_t checked_horizon(const PlanBudget& budget) {
  check_between("simulations", static_cast<double>(budget.simulations.value_or(0)), 0,
                kMostSimulations);
  check_between("horizon", static_cast<double>(budget.horizon.value_or(1)), 1, 1e6);
  check_limits({.time_limit = budget.time_limit});
  return budget.horizon.value_or(kNoHorizon);
}

std::vector<ActionIndex> root_actions(const Game& game, std::span<const double> state) {
  std::vector<ActionIndex> actions = actions_in(game, state);
  if (actions.empty()) refuse("there is nothing to plan: no action is available in this state");
  return actions;
}

Plan spend(Tree& tree, Appraiser& appraiser, std::int32_t batch_size, const PlanBudget& budget,
           std::int64_t usual) {
  constexpr double kSecondsBetweenLooks = 1e-4;
  const SolveOptions watching{.time_limit = budget.time_limit, .progress = budget.progress};
  Monitor monitor(watching);
  const std::int64_t before = tree.visits();
  const std::int64_t wanted =
      budget.simulations.value_or(budget.time_limit ? kMostSimulations : usual);
  const std::int64_t target = std::min(before + wanted, kMostSimulations);
  monitor.progress.total_iterations = wanted < kMostSimulations ? wanted : 0;
  std::vector<Leaf> leaves;
  // Reading the clock costs a tenth of a quick simulation, so those go in runs.
  std::int64_t run = 1;
  std::int64_t left = 2;
  for (double looked = 0; advance_trees({&tree, 1}, target, batch_size, appraiser, leaves);) {
    if (--left > 0) continue;
    monitor.progress.iterations = tree.visits() - before;
    if (monitor.out_of_time()) break;
    const double now = monitor.seconds();
    left = run = now - looked < kSecondsBetweenLooks ? std::min<std::int64_t>(2 * run, 64) : 1;
    looked = now;
  }
  Plan plan = tree.plan();
  plan.simulations = tree.visits() - before;
  plan.reused = before;
  plan.seconds = monitor.seconds();
  return plan;
}

class Search {
 public:
  Search(std::shared_ptr<const Game> game, const PlannerOptions& options)
      : game_(std::move(game)), options_(options), tree_(*game_, tree_options(*game_, options)) {
    check_between("batch_size", options.batch_size, 1, 4096);
    game_->check_direction(options.minimize);
    tree_.random = Random(options.seed);
    if (options.evaluator) {
      appraiser_ = std::make_unique<EvaluatorCalls>(*game_, options.evaluator);
    } else {
      if (options.batch_size > 1) refuse("batch_size is for an evaluator, and there is none");
      appraiser_ = std::make_unique<Rollouts>(*game_, options);
    }
  }

  Plan plan(std::span<const double> state, const PlanBudget& budget) {
    constexpr std::int64_t kUsualSimulations = 10'000;
    const std::int64_t horizon = checked_horizon(budget);
    if (budget.simulations == 0 && !options_.evaluator) {
      refuse("without an evaluator, simulations must be 1 or more");
    }
    const std::vector<ActionIndex> actions = root_actions(*game_, state);
    try {
      if (!options_.reuse || !tree_.move_to(state, horizon)) tree_.reset(state, actions, horizon);
      return spend(tree_, *appraiser_, options_.batch_size, budget, kUsualSimulations);
    } catch (...) {
      tree_.clear();
      throw;
    }
  }

 private:
  std::shared_ptr<const Game> game_;
  PlannerOptions options_;
  Tree tree_;
  std::unique_ptr<Appraiser> appraiser_;
};

}  // namespace detail

Planner::Planner(std::shared_ptr<const Game> game, const PlannerOptions& options) {
  if (!game) detail::refuse("a planner needs a game");
  search_ = std::make_unique<detail::Search>(std::move(game), options);
}
Planner::Planner(Planner&& other) noexcept = default;
Planner& Planner::operator=(Planner&& other) noexcept = default;
Planner::~Planner() = default;

Plan Planner::plan(std::span<const double> state, const PlanBudget& budget) {
  return search_->plan(state, budget);
}

}  // namespace bellmanite::search
