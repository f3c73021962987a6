#include "learn/actor.hpp"

#include <algorithm>
#include <cmath>

namespace bellmanite::learn::detail {

Actor::Actor(const Behavior& behavior, const Pairs& pairs)
    : behavior_(behavior), pairs_(pairs), chances_(pairs.num_actions()) {
  const auto check_size = [&](std::int64_t given, std::int64_t expected, const char* what) {
    if (pairs.num_states() == 0) {
      refuse("a policy as a table needs numbered states; give a function of the observation");
    }
    if (given != expected) refuse("the policy has {} entries for {} {}", given, expected, what);
  };
  if (const auto* actions = std::get_if<DeterministicPolicy>(&behavior)) {
    check_size(std::ssize(*actions), pairs.num_states(), "states");
  } else if (const auto* table = std::get_if<StochasticPolicy>(&behavior)) {
    check_size(std::ssize(table->pair_probabilities), pairs.size(), "state-action pairs");
  }
}

std::span<const double> Actor::chances(const Observation& observation) {
  const StateIndex state = observation.state;
  if (std::holds_alternative<Uniform>(behavior_)) {
    const auto count = std::ssize(chances_) - std::ranges::count(observation.mask, 0);
    if (count == 0) refuse("no action is available, yet the episode has not ended");
    const double share = 1 / static_cast<double>(count);
    for (ActionIndex action = 0; action < std::ssize(chances_); ++action) {
      chances_[action] = observation.allows(action) ? share : 0;
    }
    return chances_;
  }
  std::ranges::fill(chances_, 0);
  if (const auto* actions = std::get_if<DeterministicPolicy>(&behavior_)) {
    const ActionIndex action = (*actions)[state];
    if (!pairs_.find(state, action)) {
      refuse("{}: the policy takes an action that the state does not have",
             pairs_.place(state, action));
    }
    chances_[action] = 1;
  } else if (const auto* table = std::get_if<StochasticPolicy>(&behavior_)) {
    for (PairIndex pair = pairs_.first(state); pair < pairs_.first(state + 1); ++pair) {
      chances_[pairs_.action(state, pair)] = table->pair_probabilities[pair];
    }
  } else {
    std::get<PolicyFunction>(behavior_)(observation, chances_);
  }
  normalize(observation);
  return chances_;
}

void Actor::normalize(const Observation& observation) {
  const bool numbered = pairs_.num_states() > 0;
  double sum = 0;
  for (ActionIndex action = 0; action < std::ssize(chances_); ++action) {
    const double chance = chances_[action];
    sum += chance;
    if (chance == 0 || (chance > 0 && observation.allows(action))) continue;
    const std::string place =
        numbered ? pairs_.place(observation.state, action) : fmt::format("action {}", action);
    if (chance > 0) refuse("{}: the policy takes an action that is unavailable", place);
    refuse("{}: the policy's probability is {}", place, chance);
  }
  if (std::abs(sum - 1) > kSumTolerance) {
    refuse("{}the policy's probabilities sum to {}",
           numbered ? pairs_.place(observation.state) + ": " : "", sum);
  }
  for (double& chance : chances_) chance /= sum;
}

std::vector<double> Actor::by_pair(const Behavior& behavior, const Environment& environment,
                                   const Pairs& pairs, const Mdp* model) {
  Actor actor(behavior, pairs);
  std::vector<double> found(pairs.size());
  std::vector<double> vector(environment.spaces().low.size());
  std::vector<std::uint8_t> mask(pairs.num_actions());
  for (StateIndex state = 0; state < pairs.num_states(); ++state) {
    const PairIndex begin = pairs.first(state);
    const PairIndex end = pairs.first(state + 1);
    if (pairs.ends_in(state) || (model != nullptr && model->is_terminal(state))) {
      PairIndex pair = begin;
      while (pair < end && !pairs.available(pair)) ++pair;
      if (pair < end) found[pair] = 1;
      continue;
    }
    std::ranges::fill(mask, 0);
    for (PairIndex pair = begin; pair < end; ++pair) {
      mask[pairs.action(state, pair)] = pairs.available(pair);
    }
    environment.locate(state, vector);
    const auto chances = actor.chances({.state = state, .vector = vector, .mask = mask});
    for (PairIndex pair = begin; pair < end; ++pair)
      found[pair] = chances[pairs.action(state, pair)];
  }
  return found;
}

}  // namespace bellmanite::learn::detail
