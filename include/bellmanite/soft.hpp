#pragma once

// The soft, or logit, Bellman equation:
//
//     V(s) = temperature * log sum_a exp(Q(s, a) / temperature),   and 0 in a terminal state,
//     Q(s, a) = r(s, a) + discount * sum_s' P(s' | s, a) V(s').
//
// It is the equation of a chooser whose rewards get independent Gumbel shocks of mean 0 and scale
// `temperature`, and of one who is paid `temperature` times the entropy of each choice.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bellmanite/mdp.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/policy.hpp"

namespace bellmanite::economics {

/// All but `temperature` are as in SolveOptions.
struct SoftOptions {
  double temperature = 1;
  bool minimize = false;
  /// With neither, the values get six significant digits and so do the choice probabilities, as far
  /// as doubles can certify.
  std::optional<double> rtol{};
  std::optional<double> atol{};
  std::string reward{};
  int threads = 0;
  std::optional<std::int64_t> max_iterations{};
  std::optional<double> time_limit{};
  /// In estimation, the values for the previous parameters save most of the Newton steps.
  std::vector<double> initial_values{};
  std::function<void(const Progress&)> progress{};
};

struct SoftSolution {
  /// lower <= V <= upper in every state, rounding included.
  std::vector<double> values;
  std::vector<double> lower;
  std::vector<double> upper;
  double error_bound = 0;

  /// By state-action pair: Q, the choice probability, and its logarithm, which does not underflow.
  std::vector<double> q;
  StochasticPolicy policy;
  std::vector<double> log_probabilities;

  bool converged = false;
  /// The backups, which is one more than the Newton steps.
  std::int64_t iterations = 0;
  double seconds = 0;
};

/// By Newton's method, for 0 <= discount < 1. A step costs a pass over the transitions and the
/// evaluation of one policy, and the number of steps hardly grows as the discount nears 1.
///
/// Throws InputError for bad input, and AccuracyError if the tolerance cannot be proven.
SoftSolution solve_soft(const Mdp& mdp, double discount, const SoftOptions& options = {});

}  // namespace bellmanite::economics
