#include "model/policy_model.hpp"

#include <cmath>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "model/selection.hpp"
#include "model/tidy_pairs.hpp"

namespace bellmanite::detail {
namespace {

void follow_one_action(const Model& model, const PolicyView& policy,
                       std::span<const double> rewards, Team& team, Model& chain) {
  PairIndex count = 0;
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    chain.first_pair[state] = count;
    count += static_cast<PairIndex>(model.num_pairs(state) > 0);
  }
  chain.first_pair[model.num_states()] = count;
  Buffer<PairIndex> chosen(count);
  Buffer<double>& paid = chain.rewards[0].expected = Buffer<double>(count);
  team.split(model.num_states(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    for (auto state = static_cast<StateIndex>(begin); state < end; ++state) {
      policy.for_each(state, [&](PairIndex pair, double /*weight*/) {
        chosen[chain.first_pair[state]] = pair;
        check_available(model, state, pair, rewards);
        paid[chain.first_pair[state]] = rewards[pair];
      });
    }
  });
  select_rows(model.transitions, chosen, team, chain.transitions);
  chain.transitions.source = &model.transitions;
  chain.transitions.source_rows = std::move(chosen);
  measure(paid, chain.rewards[0].facts);
}

std::int64_t entries_taken(const Model& model, const PolicyView& policy, Team& team) {
  std::int64_t entries = 0;
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    team.count_work(model.work(state));
    policy.for_each(state, [&](PairIndex pair, double /*weight*/) {
      entries += model.transitions.row(pair).length;
    });
  }
  return entries;
}

void follow_mixture(const Model& model, const PolicyView& policy, std::span<const double> rewards,
                    const RewardFacts& facts, Team& team, Model& chain) {
  std::vector<StateIndex> states;
  std::vector<std::int64_t> starts{0};
  std::vector<StateIndex> next;
  std::vector<double> weights;
  std::vector<double> paid;
  const std::int64_t entries = entries_taken(model, policy, team);
  require_memory(12.0 * static_cast<double>(entries), "following a stochastic policy");
  next.reserve(entries);
  weights.reserve(entries);
  double absolute_error = 0;
  ExactSum total;
  ExactSum mass;
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    if (model.num_pairs(state) == 0) continue;
    team.count_work(model.work(state));
    total.clear();
    mass.clear();
    double magnitude = 0;
    policy.for_each(state, [&](PairIndex pair, double weight) {
      check_available(model, state, pair, rewards);
      total.add_product(weight, rewards[pair]);
      mass.add(weight);
      magnitude += weight * std::abs(rewards[pair]);
      model.transitions.for_each(pair, [&](StateIndex to, double probability) {
        next.push_back(to);
        weights.push_back(
            std::max(weight * probability, std::numeric_limits<double>::denorm_min()));
      });
    });
    states.push_back(state);
    starts.push_back(std::ssize(next));
    paid.push_back(total.value() / mass.value());
    // Where inexact rewards cancel, their errors are no longer small beside the result.
    if (magnitude > 2 * std::abs(total.value())) {
      absolute_error = std::max(absolute_error, 2 * facts.relative_error * magnitude);
    }
    if (total.underflowed()) absolute_error = std::max(absolute_error, kUnderflow);
  }
  model.transitions.confirm(team);
  const std::vector<ActionIndex> actions(states.size());
  tidy_pairs({.num_states = model.num_states(),
              .states = std::span<const StateIndex>(states),
              .actions = std::span(actions),
              .rewards = {{.values = paid}},
              .row_starts = std::span<const std::int64_t>(starts),
              .next_states = std::span<const StateIndex>(next),
              .probabilities = weights},
             {.normalize = true}, team, chain);
  chain.transitions.relative_error += 2 * (model.transitions.relative_error + kRoundoff);
  chain.rewards[0].facts.relative_error = 2 * facts.relative_error + 6 * kRoundoff;
  chain.rewards[0].facts.absolute_error = facts.absolute_error + absolute_error;
}

}  // namespace

void check_available(const Model& model, StateIndex state, PairIndex pair,
                     std::span<const double> rewards) {
  if (std::isinf(rewards[pair])) {
    refuse("{}: the policy takes this action, which an infinite reward makes unavailable",
           model.place(state, model.action_at(state, pair - model.first_pair[state])));
  }
}

PolicyView::PolicyView(const Model& model, const Policy& policy, std::int64_t offset)
    : model_(model) {
  const std::int64_t size = block_size(model, policy);
  if (const auto* actions = std::get_if<DeterministicPolicy>(&policy)) {
    actions_ = std::span(*actions).subspan(offset, size);
  } else {
    probabilities_ =
        std::span(std::get<StochasticPolicy>(policy).pair_probabilities).subspan(offset, size);
  }
}

PolicyView PolicyView::whole(const Model& model, const Policy& policy) {
  if (size_of(policy) != block_size(model, policy)) {
    refuse("the policy has {} entries for {} {}", size_of(policy), block_size(model, policy),
           policy.index() == 0 ? "states" : "state-action pairs");
  }
  return {model, policy};
}

std::int64_t PolicyView::block_size(const Model& model, const Policy& policy) {
  return policy.index() == 0 ? model.num_states() : model.num_pairs();
}

std::int64_t PolicyView::size_of(const Policy& policy) {
  if (const auto* actions = std::get_if<DeterministicPolicy>(&policy)) return std::ssize(*actions);
  return std::ssize(std::get<StochasticPolicy>(policy).pair_probabilities);
}

PairIndex PolicyView::chosen_pair(StateIndex state) const {
  if (const auto pair = model_.find_pair(state, actions_[state])) return *pair;
  if (actions_[state] == kNoAction) refuse("{}: the policy has no action", model_.place(state));
  refuse("{}: the policy takes this action, which the state does not have",
         model_.place(state, actions_[state]));
}

double PolicyView::checked_sum(StateIndex state) const {
  double sum = 0;
  for (std::int64_t choice = 0; choice < model_.num_pairs(state); ++choice) {
    const double probability = probabilities_[model_.first_pair[state] + choice];
    if (!(probability >= 0)) {
      refuse("{}: the policy's probability is {}",
             model_.place(state, model_.action_at(state, choice)), probability);
    }
    sum += probability;
  }
  if (std::abs(sum - 1) > kSumTolerance) {
    refuse("{}: the policy's probabilities sum to {:.12g}, not 1", model_.place(state), sum);
  }
  return sum;
}

void PolicyView::likeliest(std::span<ActionIndex> out) const {
  for (StateIndex state = 0; state < model_.num_states(); ++state) {
    if (model_.num_pairs(state) == 0) {
      out[state] = kNoAction;
    } else if (deterministic()) {
      out[state] = actions_[state];
    } else {
      const auto own = probabilities_.subspan(model_.first_pair[state], model_.num_pairs(state));
      out[state] = model_.action_at(state, std::ranges::max_element(own) - own.begin());
    }
  }
}

Model follow(const Model& model, const PolicyView& policy, std::span<const double> rewards,
             const RewardFacts& facts, Team& team) {
  Model chain;
  chain.states = model.states;
  chain.actions = Labels::range(1);
  chain.terminal_states = model.terminal_states;
  chain.first_pair = Buffer<PairIndex>(std::int64_t{model.num_states()} + 1);
  chain.rewards.emplace_back().facts = {.relative_error = facts.relative_error,
                                        .absolute_error = facts.absolute_error};
  if (policy.deterministic()) {
    follow_one_action(model, policy, rewards, team, chain);
  } else {
    follow_mixture(model, policy, rewards, facts, team, chain);
  }
  return chain;
}

}  // namespace bellmanite::detail
