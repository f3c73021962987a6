#pragma once

// Reading a history between its snapshots.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/control/reachable_set.hpp"

namespace bellmanite::level_set {

/// A duration, as a mixture of two snapshots.
struct Moment {
  std::size_t before = 0;
  std::size_t after = 0;
  /// That of `after`.
  double share = 0;

  [[nodiscard]] double mix(double early, double late) const {
    return (1 - share) * early + share * late;
  }
};

Moment moment_of(const control::ReachHistory& history, double duration);

/// The duration at a time of the problem's, which must be one that was solved for.
double duration_at(const control::ReachableSet& set, std::optional<double> time);

/// The least duration at which the values between snapshots put a state in the set, or infinity.
double first_inside(const control::ReachableSet& set, std::span<const double> state);

/// How many states a batch has.
std::int64_t batch_size(const control::Grid& grid, std::span<const double> states);

}  // namespace bellmanite::level_set
