#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "solvers/undiscounted/part.hpp"
#include "solvers/undiscounted/total.hpp"

namespace bellmanite::detail {

/// What the graph says about the states of a strongly connected Part without free loops.
struct Triage {
  /// The value of each state, or NaN where it takes arithmetic.
  std::vector<double> values;
  /// For those with a value, choices that attain it.
  std::vector<std::int32_t> choices;
  /// False if a limit of the user's came first.
  bool finished = true;
};

/// The best value that a part's states can hope for, if none of its rewards is positive, and the
/// pairs that lose nothing of it.
struct Ceiling {
  double value;
  Mask pairs;
};

/// Refuses states whose sum has no limit. `state_of` gives a state of the problem for one of the
/// part.
Triage triage(const TotalProblem& problem, const Part& part, const Graph& graph,
              const std::optional<Ceiling>& ceiling,
              const std::function<StateIndex(StateIndex)>& state_of, Context& context);

[[noreturn]] void refuse_gaining_cycle(const Model& model, std::span<const StateIndex> states);
[[noreturn]] void refuse_gamble(const Model& model, std::span<const StateIndex> states);

}  // namespace bellmanite::detail
