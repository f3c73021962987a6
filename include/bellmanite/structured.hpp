#pragma once

// Solving a structured model, without its transition table.

#include <cstdint>
#include <utility>
#include <vector>

#include "bellmanite/simulation.hpp"
#include "bellmanite/solution.hpp"
#include "bellmanite/structured_model.hpp"

namespace bellmanite {

/// Arrays are in the order of the model's states, and states are given by their variables' values.
/// For Average, `bias` is 0 in the first state.
struct StructuredSolution : SolutionBase {
  StructuredSolution(StructuredModel solved, Criterion question)
      : SolutionBase(std::move(question)), model(std::move(solved)) {}

  StructuredModel model;

  /// The value of the model's start state, if it has one.
  [[nodiscard]] std::optional<double> initial_value() const;
  [[nodiscard]] double value(const std::vector<double>& state, std::int64_t step = 0) const;
  /// The value of each choice variable.
  [[nodiscard]] std::vector<double> action(const std::vector<double>& state,
                                           std::int64_t step = 0) const;
  [[nodiscard]] Explanation explain(const std::vector<double>& state, std::int64_t step = 0) const;
  /// `explain` for a state given by position.
  [[nodiscard]] Explanation explain_at(StateIndex state, std::int64_t step = 0) const;
};

using StructuredAccuracyError = AccuracyErrorOf<StructuredSolution>;

/// As for an Mdp, with the same bounds. The criterion is Discounted with one discount below 1,
/// FiniteHorizon with one model, or Average where all states have the same gain; for the others,
/// `expand` the model. A solve that cannot fit in memory is refused before it starts.
StructuredSolution solve(const StructuredModel& model, const Criterion& criterion,
                         const SolveOptions& options = {});

StructuredSolution evaluate(const StructuredModel& model, const DeterministicPolicy& policy,
                            const Criterion& criterion, const SolveOptions& options = {});

/// As for an Mdp. Each step draws every stage's own outcome and reward.
Simulation simulate(const StructuredModel& model, const DeterministicPolicy& policy,
                    const Criterion& criterion, const SimulationOptions& options = {});

struct Edges {
  /// For each of the model's variables, the share of the steps in which it has its lowest value at
  /// any stage, and its highest.
  std::vector<double> at_lowest{};
  std::vector<double> at_highest{};
  /// How many were counted.
  std::int64_t steps = 0;
};

/// How often a policy meets the ends of the domains, where a cap or a short grid may be changing
/// the answer. It runs the policy, and counts all the steps of a finite horizon, or else the last
/// two thirds of runs that are by default 1,500 steps long.
/// With a discount and a start, a share is the larger of that and its discounted share from the
/// start.
Edges edges(const StructuredModel& model, const DeterministicPolicy& policy,
            const Criterion& criterion, const SimulationOptions& options = {});

}  // namespace bellmanite
