#pragma once

// What the two solvers that eliminate policies have in common.

#include <span>
#include <vector>

#include "base/rounding.hpp"
#include "model/model.hpp"
#include "model/selection.hpp"

namespace bellmanite::detail {

/// Each state's pair, or kEmptyRow.
inline std::vector<PairIndex> chosen_pairs(const Model& model,
                                           std::span<const std::int32_t> choices) {
  std::vector<PairIndex> pairs(choices.size());
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    pairs[state] =
        model.num_pairs(state) == 0 ? kEmptyRow : model.first_pair[state] + choices[state];
  }
  return pairs;
}

inline std::vector<double> rewards_of(std::span<const PairIndex> pairs,
                                      std::span<const double> rewards) {
  std::vector<double> found(pairs.size());
  std::ranges::transform(pairs, found.begin(),
                         [&](PairIndex pair) { return pair == kEmptyRow ? 0 : rewards[pair]; });
  return found;
}

/// A Q, and the sum of the sizes of its terms.
struct Weighed {
  double q;
  double size;
};

/// reward + the expectation of value(next state).
template <typename Value>
Weighed weigh(const Model& model, PairIndex pair, double reward, const Value& value) {
  Weighed sum{reward, std::abs(reward)};
  model.transitions.for_each(pair, [&](StateIndex next, double probability) {
    const double term = probability * value(next);
    sum = {sum.q + term, sum.size + std::abs(term)};
  });
  return sum;
}

/// For each pair, reward - charge + sum_s' P(s') (values[s'] - values[s]), to an ulp. With these as
/// its rewards, a problem's solution is what `values` lacks, which is small and so has more digits.
inline std::vector<double> advantages(const Model& model, std::span<const double> rewards,
                                      std::span<const double> values, double charge) {
  std::vector<double> found(model.num_pairs());
  ExactSum sum;
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    for (PairIndex pair = model.first_pair[state]; pair < model.first_pair[state + 1]; ++pair) {
      sum.clear();
      sum.add(rewards[pair]);
      sum.add(-charge);
      model.transitions.for_each(pair, [&](StateIndex next, double probability) {
        sum.add_product(probability, values[next]);
        sum.add_product(probability, -values[state]);
      });
      found[pair] = sum.value();
    }
  }
  return found;
}

/// Advantages take the stored probabilities for exact. Their errors move a sum of rewards of one
/// sign by no more than this share of it, however stiff the chain.
inline double sensitivity(const Model& model) {
  return 4.04 * (model.transitions.relative_error + kRoundoff) * model.num_states();
}

/// The error of such a Q, relative to its size.
inline double weighing_error(const Model& model) {
  const Transitions& rows = model.transitions;
  return 1.001 * (rows.relative_error + static_cast<double>(rows.longest_row + 6) * kRoundoff);
}

}  // namespace bellmanite::detail
