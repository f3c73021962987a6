#pragma once

// Choosing among thousands of actions in a structured model without trying them all.

#include <optional>
#include <vector>

#include "bellmanite/structured_model.hpp"

namespace bellmanite::economics {

/// What is believed of a model's best action. Actions are in the order of their numbers.
struct Beliefs {
  /// It never falls, or never rises, as this state variable rises. Divide and conquer then tries
  /// about log2(the variable's size) actions for each state.
  std::optional<Variable> rising_in{};
  std::optional<Variable> falling_in{};
  /// Q has one peak over the actions, which bisection finds.
  bool concave = false;
};

/// For `StructuredBuilder::search`. The bounds come from full backups alone, so a false belief
/// costs time and never accuracy.
Search believing(const Beliefs& beliefs);

/// A reward of weight * u(resources - spending), where u(c) is c^(1 - risk_aversion) /
/// (1 - risk_aversion), or log c at a risk aversion of 1. An action that leaves nothing is
/// forbidden.
struct Budget {
  /// For each state.
  std::vector<double> resources{};
  /// For each action, never falling. Empty means the values of the only choice variable.
  std::vector<double> spending{};
  double risk_aversion = 1;
  double weight = 1;
};

/// Adds the budget as the first stage, after all states and choices are declared, and sets the
/// search. Since u is concave, of two states with the same continuation values the richer never
/// spends less, whatever those values are. So divide and conquer is a full backup, with nothing
/// assumed. Where later stages leave no two states the same continuation, every action is tried.
void add_budget(StructuredBuilder& builder, Budget budget);

}  // namespace bellmanite::economics
