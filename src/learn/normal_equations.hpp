#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "learn/feature_map.hpp"

namespace bellmanite::learn::detail {

/// A square matrix that is a sum of products of features. It is singular as a rule, since features
/// often depend on each other, and some are never seen.
class NormalEquations {
 public:
  using Solver = std::function<std::vector<double>(std::span<const double> right)>;

  explicit NormalEquations(std::int64_t size);

  /// Adds weight * left * right^T, with the rows of `left` starting at `offset`.
  void add(FeatureView left, FeatureView right, double weight, std::size_t offset = 0) {
    left.for_each([&](std::size_t row, double value) {
      right.add_to(entries.data() + (offset + row) * size_, weight * value);
    });
  }

  /// Gives a solution of small norm for each right-hand side, or throws DivergenceError if there is
  /// none.
  [[nodiscard]] Solver factor() const;

  /// Row after row.
  std::vector<double> entries;

 private:
  std::size_t size_;
};

}  // namespace bellmanite::learn::detail
