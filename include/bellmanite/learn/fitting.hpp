#pragma once

// Linear methods that work on a whole model, or on a batch of samples, at once. Those that solve
// equations take at most 4,096 weights. Where features depend on each other, they give one of the
// solutions.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/learn/environment.hpp"
#include "bellmanite/learn/features.hpp"
#include "bellmanite/learn/methods.hpp"
#include "bellmanite/learn/value_function.hpp"
#include "bellmanite/options.hpp"

namespace bellmanite::learn {

struct FitOptions {
  double discount = 0.99;
  /// The transitions to sample, under random actions. By default a model is used exactly, with all
  /// pairs counting alike, and any other environment gives 50,000.
  std::optional<std::int64_t> samples{};
  std::uint64_t seed = 0;
  /// Of the sampling. Without it, a Simulator takes each sample from a state of its own.
  std::optional<Episodes> episodes{};
  bool minimize = false;
  /// By default 50 for LSPI and 2,000 for fitted value iteration.
  std::optional<std::int64_t> max_iterations{};
  /// It has converged when no action value moves by more than this share of the largest.
  double rtol = 1e-6;
  std::function<void(const Progress&)> progress{};
};

struct Fit {
  ValueFunction value_function;
  bool converged = false;
  std::int64_t iterations = 0;
};

/// Least-squares policy iteration: LSTD for the greedy policy's Q, over and over on one batch,
/// starting from the uniform policy. It may cycle among policies instead of converging.
Fit lspi(const Task& task, const Features& features, const FitOptions& options = {});

/// Fits Q to r + discount max_a Q(s', a) by least squares, over and over on one batch. It may throw
/// DivergenceError.
Fit fitted_value_iteration(const Task& task, const Features& features,
                           const FitOptions& options = {});

struct PredictionOptions {
  double discount = 0.99;
  Behavior policy{};
  /// How much each state counts. Empty means as often as the policy visits it.
  std::vector<double> weighting{};
  std::function<void(const Progress&)> progress{};
};

/// Roots of weighted mean squares.
struct PredictionErrors {
  /// V - V_policy.
  double value = 0;
  /// T V - V, where T is the policy's backup.
  double bellman = 0;
  /// The part of that which the features can express.
  double projected_bellman = 0;
};

/// The prediction of a policy's values with features, worked out from the model without sampling.
class ExactPrediction {
 public:
  /// The task must be a model.
  ExactPrediction(const Task& task, const Features& features,
                  const PredictionOptions& options = {});

  /// Where the projected Bellman error is 0: the limit of LSTD, and of TD if it has one.
  [[nodiscard]] ValueFunction td_fixed_point() const;
  /// Where the Bellman error is least.
  [[nodiscard]] ValueFunction least_residual() const;
  /// Where the value error is least.
  [[nodiscard]] ValueFunction best_fit() const;

  /// So many expected updates of TD from these weights; with a positive `correction_step_size`, of
  /// TDC. It may throw DivergenceError.
  [[nodiscard]] ValueFunction expected_updates(std::vector<double> weights, std::int64_t updates,
                                               double step_size,
                                               double correction_step_size = 0) const;

  [[nodiscard]] PredictionErrors errors(std::span<const double> weights) const;
  /// For each state. It sums to 1.
  [[nodiscard]] const std::vector<double>& weighting() const;

 private:
  struct Problem;
  std::shared_ptr<const Problem> problem_;
};

}  // namespace bellmanite::learn
