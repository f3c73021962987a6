#include "solvers/stages.hpp"

#include <cmath>

#include "base/refuse.hpp"
#include "model/policy_model.hpp"
#include "solvers/checks.hpp"

namespace bellmanite::detail {
namespace {

void check_same(const Labels& labels, const Labels& wanted, const char* kind, std::int64_t step) {
  if (labels.size() != wanted.size()) {
    refuse("step {}: its model has {} {}s, not {}", step, labels.size(), kind, wanted.size());
  }
  if (labels.is_range() && wanted.is_range()) return;
  for (std::int32_t i = 0; i < labels.size(); ++i) {
    if (labels[i] == wanted[i]) continue;
    refuse("step {0}: its model has {1} {2} where the solved model has {1} {3}", step, kind,
           labels[i].text(), wanted[i].text());
  }
}

void check_rewards(const Model& model, std::span<const double> rewards, double sign,
                   std::int64_t step) {
  if (std::ssize(rewards) != model.num_pairs()) {
    refuse("step {}: there are {} rewards for {} state-action pairs", step, rewards.size(),
           model.num_pairs());
  }
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    const auto own = rewards.subspan(model.first_pair[state], model.num_pairs(state));
    for (std::int64_t choice = 0; choice < std::ssize(own); ++choice) {
      if (sign * own[choice] < std::numeric_limits<double>::infinity()) continue;
      refuse("step {}, {}: reward is {}", step, model.place(state, model.action_at(state, choice)),
             own[choice]);
    }
    if (!own.empty() && std::ranges::all_of(own, [](double r) { return std::isinf(r); })) {
      refuse("step {}, {}: an infinite reward makes every action unavailable", step,
             model.place(state));
    }
  }
}

void check_criterion(const Solution& problem, const FiniteHorizon& criterion) {
  const Model& model = problem.mdp.model();
  check_horizon(model.num_states(), places_in(model), criterion);
  for (const auto& [count, what] : {std::pair(std::ssize(criterion.models), "models"),
                                    std::pair(std::ssize(criterion.rewards), "sets of rewards")}) {
    if (count != 0 && count != criterion.horizon) {
      refuse("there are {} {} for a horizon of {}", count, what, criterion.horizon);
    }
  }
  for (std::int64_t step = 0; step < std::ssize(criterion.models); ++step) {
    const Mdp& own = criterion.models[step];
    check_same(own.states(), model.states, "state", step);
    // A step need not use the last of a range of actions.
    if (!own.actions().is_range() || !model.actions.is_range() ||
        own.actions().size() > model.actions.size()) {
      check_same(own.actions(), model.actions, "action", step);
    }
  }
  for (std::int64_t step = 0; step < std::ssize(criterion.rewards); ++step) {
    check_rewards(model_at(problem, step).model(), criterion.rewards[step],
                  problem.minimize ? -1 : 1, step);
  }
}

}  // namespace

const Mdp& model_at(const Solution& solution, std::int64_t step) {
  const auto* finite = std::get_if<FiniteHorizon>(&solution.criterion);
  return finite == nullptr || finite->models.empty() ? solution.mdp : finite->models[step];
}

std::span<const double> rewards_at(const Solution& solution, std::int64_t step) {
  const auto* finite = std::get_if<FiniteHorizon>(&solution.criterion);
  if (finite == nullptr || finite->rewards.empty()) return {};
  return finite->rewards[step];
}

FlatStages::FlatStages(const Solution& problem, const Policy* policy, Context& context)
    : problem_(problem),
      criterion_(std::get<FiniteHorizon>(problem.criterion)),
      policy_(policy),
      context_(context) {
  check_criterion(problem, criterion_);
  if (policy == nullptr) return;
  const std::int64_t size = PolicyView::size_of(*policy);
  std::int64_t total = 0;
  bool one_block_fits_all = true;
  for (std::int64_t step = 0; step < criterion_.horizon; ++step) {
    const std::int64_t block = PolicyView::block_size(model_at(problem, step).model(), *policy);
    policy_offsets_.push_back(total);
    total += block;
    one_block_fits_all = one_block_fits_all && block == size;
  }
  if (one_block_fits_all) {
    std::ranges::fill(policy_offsets_, 0);
  } else if (size != total) {
    refuse("the policy has {} entries; it needs {} for all steps, or one step's for every step",
           size, total);
  }
}

bool FlatStages::go_to(std::int64_t step) {
  const bool same = op_ &&
                    &model_at(problem_, step).model() == &model_at(problem_, step_).model() &&
                    criterion_.rewards.empty() &&
                    (policy_ == nullptr || policy_offsets_[step] == policy_offsets_[step_]);
  step_ = step;
  if (same) return false;
  finish();
  const Model& model = model_at(problem_, step).model();
  if (criterion_.rewards.empty()) {
    equation_.emplace(equation_for(model, problem_.reward, problem_.minimize, criterion_.discount));
  } else {
    equation_.emplace(Equation{
        model, criterion_.rewards[step], {}, problem_.minimize ? -1.0 : 1.0, criterion_.discount});
    measure(equation_->rewards, equation_->facts);
  }
  if (policy_ != nullptr) {
    chain_ = follow(model, PolicyView(model, *policy_, policy_offsets_[step]), equation_->rewards,
                    equation_->facts, context_.team);
    equation_.emplace(equation_for(*chain_, {}, problem_.minimize, criterion_.discount));
  }
  op_ = make_operator(*equation_, context_);
  return true;
}

void FlatStages::finish() {
  if (op_) op_->confirm_model();
  op_.reset();
}

void FlatStages::write_actions(std::span<ActionIndex> out) {
  const Model& model = model_at(problem_, step_).model();
  if (policy_ == nullptr) {
    write_policy(model, op_->choices(), out, context_.team);
  } else {
    PolicyView(model, *policy_, policy_offsets_[step_]).likeliest(out);
  }
}

}  // namespace bellmanite::detail
