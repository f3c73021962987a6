#pragma once

#include <span>
#include <string_view>

#include "backends/operator.hpp"
#include "bellmanite/criteria.hpp"
#include "solvers/place.hpp"

namespace bellmanite::detail {

/// 0 <= discount <= 1.
void check_discount(double discount);
/// One finite number for each state.
void check_values(StateIndex states, const Place& place, std::span<const double> values,
                  std::string_view what);
/// The number of steps, their memory, the discount and the terminal values.
void check_horizon(StateIndex states, const Place& place, const FiniteHorizon& criterion);
void check_options(const SolveOptions& options);
/// Refuses values that have overflowed, unless the true cause is a changed model.
void check_finite(const Change& change, Operator& op);
/// Refuses an error bound that has overflowed, since the bounds around it may be NaN.
void check_finite(double error_bound);

/// The equation for one of a model's own rewards.
Equation equation_for(const Model& model, std::string_view reward, bool minimize, double discount);

}  // namespace bellmanite::detail
