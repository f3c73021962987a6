#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "base/rounding.hpp"
#include "base/team.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/solution.hpp"
#include "solvers/place.hpp"

namespace bellmanite::detail {

/// The error that a state is allowed.
struct Tolerance {
  explicit Tolerance(const SolveOptions& options);

  /// For a value that is known to be at least this large in size.
  [[nodiscard]] double at(double size) const {
    return absolute + (relative > 0 ? relative * size : 0);
  }
  [[nodiscard]] double within(double lower, double upper) const {
    return at(std::max({lower, -upper, 0.0}));
  }

  double absolute;
  double relative;
  /// Whether a value that cancels is held only to what doubles can certify.
  bool forgives_cancellation;
};

/// Values with their bounds, in the operator's terms: always maximising.
struct Enclosure {
  explicit Enclosure(std::int64_t size);

  /// Rounded up.
  [[nodiscard]] double error(std::int64_t state) const {
    if (lower[state] == upper[state]) return 0;
    return std::max(upper[state] - values[state], values[state] - lower[state]) *
           (1 + 2 * kRoundoff);
  }
  [[nodiscard]] double largest_error(Team& team) const;
  /// On every rank.
  [[nodiscard]] bool is_within(const Tolerance& tolerance, Team& team) const;
  /// The first of this rank's states whose error is too large, if any.
  [[nodiscard]] std::optional<StateIndex> first_miss(const Tolerance& tolerance, Team& team) const;

  std::vector<double> values;
  std::vector<double> lower;
  std::vector<double> upper;
};

/// Why a solve stopped.
enum class Ending : std::uint8_t {
  kWithinTolerance,
  kUserLimit,
  /// The bounds are as tight as rounding lets them be, state by state.
  kRounding,
  kStalled,
};

/// Moves the bounds into the solution and says whether it converged. `scale` is the size of the
/// terms that may have cancelled, or 0. Returns what to tell the user if accuracy was missed.
std::optional<std::string> deliver(Enclosure enclosure, Ending ending, double scale,
                                   const Tolerance& tolerance, const Place& place, Team& team,
                                   SolutionBase& solution);

}  // namespace bellmanite::detail
