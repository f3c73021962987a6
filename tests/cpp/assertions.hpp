#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <string_view>

#include "bellmanite/errors.hpp"
#include "bellmanite/solution.hpp"
#include "oracle.hpp"

namespace bellmanite::tests {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

/// Whether `call` throws an InputError whose message contains `part`.
inline AssertionResult refuses(const std::function<void()>& call, std::string_view part) {
  try {
    call();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find(part) != std::string::npos) return AssertionSuccess();
    return AssertionFailure() << "the message is: " << error.what();
  }
  return AssertionFailure() << "nothing was refused";
}

/// Whether the bounds hold, with no slack at all. `truth` is of the model as it is maximised.
inline AssertionResult encloses(const Solution& solution, const oracle::Values& truth) {
  if (solution.values.size() != truth.size()) return AssertionFailure() << "the sizes differ";
  for (std::size_t state = 0; state < truth.size(); ++state) {
    const oracle::Real exact = solution.minimize ? -truth[state] : truth[state];
    const double lower = solution.lower[state];
    const double upper = solution.upper[state];
    const double value = solution.values[state];
    if (lower <= exact && exact <= upper && lower <= value && value <= upper &&
        std::max(value - lower, upper - value) <= solution.error_bound) {
      continue;
    }
    return AssertionFailure() << "state " << state << " is worth " << exact << ", and got " << value
                              << " in [" << lower << ", " << upper << "] with an error bound of "
                              << solution.error_bound;
  }
  return AssertionSuccess();
}

/// Whether it converged, and every state's bounds are as near as `options` ask.
inline AssertionResult is_accurate(const Solution& solution, const SolveOptions& options = {}) {
  if (!solution.converged) return AssertionFailure() << "it has not converged";
  const double rtol = options.rtol.value_or(options.atol ? 0 : 5e-7);
  // Doubles have no six digits to give near the end of their range.
  const double atol = options.atol.value_or(options.rtol ? 0 : 1e-270);
  for (std::size_t state = 0; state < solution.values.size(); ++state) {
    const double value = solution.values[state];
    const double error = std::max(value - solution.lower[state], solution.upper[state] - value);
    if (error <= atol + rtol * std::abs(value)) continue;
    return AssertionFailure() << "state " << state << " got " << value << " +- " << error;
  }
  return AssertionSuccess();
}

inline AssertionResult used(const Solution& solution, std::string_view technique) {
  if (std::ranges::count(solution.techniques, technique) > 0) return AssertionSuccess();
  AssertionResult failure = AssertionFailure() << "no " << technique << " among:";
  for (const std::string& other : solution.techniques) failure << " [" << other << "]";
  return failure;
}

inline bool identical(const Solution& left, const Solution& right) {
  return left.values == right.values && left.lower == right.lower && left.upper == right.upper &&
         left.policy == right.policy && left.values_by_step == right.values_by_step &&
         left.iterations == right.iterations && left.techniques == right.techniques;
}

}  // namespace bellmanite::tests
