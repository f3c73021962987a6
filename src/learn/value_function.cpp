#include "bellmanite/learn/value_function.hpp"

#include <algorithm>
#include <limits>

#include "learn/grader.hpp"
#include "learn/learned.hpp"

namespace bellmanite::learn {
namespace detail {

Learned::Learned(const Task& task, double factor, bool costs)
    : environment(task.environment), pairs(*environment), discount(factor), minimize(costs) {
  if (!(discount >= 0 && discount <= 1)) refuse("the discount must be from 0 to 1, not {}", factor);
  if (pairs.simulator() != nullptr) pairs.simulator()->check_direction(minimize);
}

}  // namespace detail

namespace {

using detail::refuse;

constexpr double kWorst = -std::numeric_limits<double>::infinity();

/// Reads a value function, with the memory for that.
class Reader {
 public:
  explicit Reader(const detail::Learned& learned) : learned_(learned), pairs_(learned.pairs) {}

  void check(const Observation& observation) const {
    if (!observation.mask.empty() && std::ssize(observation.mask) != pairs_.num_actions()) {
      refuse("the mask has {} entries for {} actions", observation.mask.size(),
             pairs_.num_actions());
    }
    detail::check_observation(learned_.environment->spaces(), observation);
  }

  /// Calls visit(action, q) for each pair of a numbered state, or else for each action. The q is to
  /// be maximised, and kWorst if the action is unavailable.
  template <typename Visit>
  void for_each_action(const Observation& observation, const Visit& visit) {
    if (learned_.policy) refuse("this method predicts the values of states, and picks no actions");
    const bool numbered = pairs_.num_states() > 0;
    const StateIndex state = observation.state;
    const bool ended = numbered && pairs_.ends_in(state);
    if (learned_.features && !ended) learned_.features->compute(observation, active_);
    if (learned_.network && !ended) ask_network(observation);
    const PairIndex end = numbered ? pairs_.first(state + 1) : pairs_.num_actions();
    for (PairIndex pair = numbered ? pairs_.first(state) : 0; pair < end; ++pair) {
      const auto action = static_cast<ActionIndex>(numbered ? pairs_.action(state, pair) : pair);
      if (observation.mask.empty() ? !pairs_.available(pair) : !observation.allows(action)) {
        visit(action, kWorst);
      } else if (ended) {
        visit(action, 0.0);
      } else if (learned_.network) {
        visit(action, network_q_[action]);
      } else {
        const double* numbers = learned_.numbers.data();
        visit(action,
              learned_.sign() * (learned_.features
                                     ? active_.view().dot(numbers + action, pairs_.num_actions())
                                     : numbers[pair]));
      }
    }
  }

  std::pair<ActionIndex, double> best(const Observation& observation) {
    std::pair found(kNoAction, kWorst);
    for_each_action(observation, [&](ActionIndex action, double q) {
      if (q > found.second) found = {action, q};
    });
    return found;
  }

  double value(const Observation& observation) {
    if (pairs_.num_states() > 0 && pairs_.ends_in(observation.state)) return 0;
    if (!learned_.policy) return learned_.sign() * best(observation).second;
    if (!learned_.features) return learned_.numbers[observation.state];
    learned_.features->compute(observation, active_);
    return active_.view().dot(learned_.numbers.data());
  }

  [[nodiscard]] StateIndex num_states() const {
    if (pairs_.num_states() == 0) {
      refuse("this environment's states cannot be listed; ask about one observation at a time");
    }
    return pairs_.num_states();
  }

 private:
  /// Fills in what the observation of a numbered state may leave out.
  void ask_network(Observation observation) {
    std::vector<double> vector;
    std::vector<std::uint8_t> mask;
    if (const StateIndex state = observation.state; pairs_.num_states() > 0) {
      vector.resize(learned_.environment->spaces().low.size());
      learned_.environment->locate(state, vector);
      observation.vector = vector;
      mask.resize(pairs_.num_actions());
      for (PairIndex pair = pairs_.first(state); pair < pairs_.first(state + 1); ++pair) {
        mask[pairs_.action(state, pair)] = pairs_.available(pair);
      }
      if (observation.mask.empty()) observation.mask = mask;
    }
    network_q_.resize(pairs_.num_actions());
    learned_.network->q(observation, network_q_);
  }

  const detail::Learned& learned_;
  const detail::Pairs& pairs_;
  detail::ActiveFeatures active_;
  std::vector<double> network_q_;
};

}  // namespace

ValueFunction::ValueFunction(detail::Learned learned) {
  for (std::vector<double>* numbers : {&learned.numbers, &learned.option_q}) {
    for (double& number : *numbers) number = learned.sign() * number + 0.0;
  }
  learned_ = std::make_shared<detail::Learned>(std::move(learned));
}

bool ValueFunction::has_action_values() const { return !learned_->policy; }

double ValueFunction::value(const Observation& observation) const {
  Reader reader(*learned_);
  reader.check(observation);
  return reader.value(observation);
}

std::vector<double> ValueFunction::q(const Observation& observation) const {
  Reader reader(*learned_);
  reader.check(observation);
  const double sign = learned_->sign();
  std::vector<double> found(learned_->pairs.num_actions(), sign * kWorst);
  reader.for_each_action(observation,
                         [&](ActionIndex action, double q) { found[action] = sign * q; });
  return found;
}

ActionIndex ValueFunction::act(const Observation& observation) const {
  Reader reader(*learned_);
  reader.check(observation);
  return reader.best(observation).first;
}

std::vector<double> ValueFunction::values() const {
  Reader reader(*learned_);
  std::vector<double> found(reader.num_states());
  for (StateIndex state = 0; state < std::ssize(found); ++state) {
    found[state] = reader.value({.state = state});
  }
  return found;
}

std::vector<double> ValueFunction::pair_q() const {
  Reader reader(*learned_);
  std::vector<double> found;
  found.reserve(learned_->pairs.size());
  for (StateIndex state = 0; state < reader.num_states(); ++state) {
    reader.for_each_action({.state = state}, [&](ActionIndex /*action*/, double q) {
      found.push_back(learned_->sign() * q);
    });
  }
  return found;
}

DeterministicPolicy ValueFunction::policy() const {
  Reader reader(*learned_);
  DeterministicPolicy found(reader.num_states());
  for (StateIndex state = 0; state < std::ssize(found); ++state) {
    found[state] = reader.best({.state = state}).first;
  }
  return found;
}

std::span<const double> ValueFunction::weights() const {
  return learned_->features ? learned_->numbers : std::span<const double>();
}

std::span<const double> ValueFunction::option_q() const { return learned_->option_q; }

std::span<const std::vector<NetworkLayer>> ValueFunction::networks() const {
  if (!learned_->network) return {};
  return learned_->network->networks;
}

Grade ValueFunction::grade(const SolveOptions& solving) const {
  return detail::Grader(*learned_, solving).grade(*this, solving);
}

}  // namespace bellmanite::learn
