#pragma once

#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "bellmanite/sequences/hmm.hpp"
#include "sequences/hmm/tables.hpp"

namespace bellmanite::sequences::hmm {

/// Observations and means may be this large, so that their squares can be added up.
inline constexpr double kLargestValue = 1e140;
inline constexpr std::int32_t kMostStates = 1 << 15;

/// The lower half of a covariance matrix, or only its diagonal, is kept row after row.
inline std::int64_t in_triangle(const Gaussian& gaussian, std::int64_t row, std::int64_t column) {
  return gaussian.full ? row * (row + 1) / 2 + column : row;
}
inline std::int64_t triangle_size(const Gaussian& gaussian) {
  return in_triangle(gaussian, gaussian.dimensions, 0);
}
/// The place of an entry in `gaussian.covariances`.
inline std::int64_t in_covariances(const Gaussian& gaussian, std::int64_t state, std::int64_t row,
                                   std::int64_t column) {
  const std::int64_t at = state * gaussian.dimensions + row;
  return gaussian.full ? at * gaussian.dimensions + column : at;
}

/// Writes the triangle of the Cholesky factor of a state's covariance, and says whether there is
/// one. With `floors`, there always is: the diagonal is first raised so that each variance, given
/// the dimensions before it, is at least its floor.
bool factor_covariance(Gaussian& gaussian, std::int64_t state, double* root,
                       std::span<const double> floors = {});

/// Checked parameters, and the tables that have been made of them so far.
class Model {
 public:
  Model(std::vector<double> given_start, std::vector<double> given_transitions,
        Emissions given_emissions);

  [[nodiscard]] const Tables& tables(const Kernels& kernels, Arithmetic arithmetic) const;

  std::int32_t num_states;
  std::vector<double> start;
  std::vector<double> transitions;
  Emissions emissions;
  std::vector<double> covariance_roots;

 private:
  void check_gaussian(Gaussian& gaussian);

  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::int32_t, Arithmetic>, Tables> tables_;
};

}  // namespace bellmanite::sequences::hmm
