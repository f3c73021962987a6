#pragma once

// The textbook algorithms in long double. They share no code with the library.

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "plain_model.hpp"

namespace bellmanite::tests::oracle {

using Real = long double;
using Values = std::vector<Real>;
/// For each state, how often each of its choices is taken.
using Weights = std::vector<std::vector<Real>>;

inline Real mass(const Choice& choice) {
  Real sum = 0;
  for (const auto& [next, probability] : choice.outcomes) sum += probability;
  return sum;
}

inline Real q(const Choice& choice, const Values& values, double discount) {
  Real sum = 0;
  for (const auto& [next, probability] : choice.outcomes) sum += probability * values[next];
  return choice.reward + discount * sum / mass(choice);
}

inline Values backup(const PlainModel& model, const Values& values, double discount) {
  Values out;
  for (const std::vector<Choice>& choices : model) {
    Real best = choices.empty() ? 0 : -kInf;
    for (const Choice& choice : choices) best = std::max(best, q(choice, values, discount));
    out.push_back(best);
  }
  return out;
}

inline Values backup(const PlainModel& model, const Weights& weights, const Values& values,
                     double discount) {
  Values out(model.size());
  for (std::size_t state = 0; state < model.size(); ++state) {
    for (std::size_t action = 0; action < model[state].size(); ++action) {
      if (weights[state][action] == 0) continue;
      out[state] += weights[state][action] * q(model[state][action], values, discount);
    }
  }
  return out;
}

inline Weights weights_of(const PlainModel& model, std::span<const ActionIndex> policy) {
  Weights weights;
  for (std::size_t state = 0; state < model.size(); ++state) {
    std::vector<Real>& own = weights.emplace_back(model[state].size());
    if (!own.empty()) own.at(policy[state]) = 1;
  }
  return weights;
}

/// By elimination without subtraction, so that tiny values and discounts near 1 keep their digits.
/// It is quick for a few hundred states, or for any number that move only to their neighbours.
inline Values evaluate(const PlainModel& model, const Weights& weights, double discount) {
  const auto size = static_cast<StateIndex>(model.size());
  // Once eliminated, V(s) = values[s] + the sum of share * V(t) over some later states t.
  std::vector<std::vector<std::pair<StateIndex, Real>>> shares(size);
  Values values(size);
  Values leaks(size);
  Values flow(size);
  for (StateIndex state = 0; state < size; ++state) {
    StateIndex low = state;
    StateIndex high = state;
    const auto add = [&](StateIndex to, Real amount) {
      flow[to] += amount;
      low = std::min(low, to);
      high = std::max(high, to);
    };
    leaks[state] = model[state].empty() ? 1 : 1 - Real{discount};
    for (std::size_t action = 0; action < model[state].size(); ++action) {
      const Choice& choice = model[state][action];
      if (weights[state][action] == 0) continue;
      values[state] += weights[state][action] * choice.reward;
      const Real scale = weights[state][action] * discount / mass(choice);
      for (const auto& [next, probability] : choice.outcomes) add(next, scale * probability);
    }
    for (StateIndex via = low; via < state; ++via) {
      const Real amount = std::exchange(flow[via], 0);
      if (amount == 0) continue;
      values[state] += amount * values[via];
      leaks[state] += amount * leaks[via];
      for (const auto& [to, share] : shares[via]) add(to, amount * share);
    }
    flow[state] = 0;
    Real pivot = leaks[state];
    for (StateIndex to = state + 1; to <= high; ++to) pivot += flow[to];
    for (StateIndex to = state + 1; to <= high; ++to) {
      if (flow[to] != 0) shares[state].emplace_back(to, std::exchange(flow[to], 0) / pivot);
    }
    values[state] /= pivot;
    leaks[state] /= pivot;
  }
  for (StateIndex state = size - 1; state >= 0; --state) {
    for (const auto& [to, share] : shares[state]) values[state] += share * values[to];
  }
  return values;
}

/// Policy iteration. It ends at the optimum from any policy, and a good one only saves time.
inline Values optimum(const PlainModel& model, double discount, std::vector<ActionIndex> policy) {
  constexpr Real kTie = 1e-17L;
  while (true) {
    Values values = evaluate(model, weights_of(model, policy), discount);
    bool improved = false;
    for (std::size_t state = 0; state < model.size(); ++state) {
      if (model[state].empty()) continue;
      const Choice& current = model[state][policy[state]];
      Real bar = q(current, values, discount);
      bar += kTie * (std::abs(bar) + std::abs(current.reward));
      for (ActionIndex action = 0; action < std::ssize(model[state]); ++action) {
        const Real rival = q(model[state][action], values, discount);
        if (rival <= bar) continue;
        bar = rival;
        policy[state] = action;
        improved = true;
      }
    }
    if (!improved) return values;
  }
}

}  // namespace bellmanite::tests::oracle
