#include "learn/normal_equations.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <utility>

#include "bellmanite/learn/value_function.hpp"
#include "learn/internal.hpp"

namespace bellmanite::learn::detail {

NormalEquations::NormalEquations(std::int64_t size) : size_(size) {
  constexpr std::int64_t kMostWeights = 4096;
  if (size > kMostWeights) {
    refuse("a least-squares method takes at most {} weights, not {}; use fewer features",
           kMostWeights, size);
  }
  entries.resize(size_ * size_);
}

// A tiny ridge makes the matrix regular, and a few refinements take its bias out again. That is
// several times faster than a decomposition that finds the rank.
NormalEquations::Solver NormalEquations::factor() const {
  static constexpr double kRidge = 1e-11;
  constexpr int kRefinements = 4;
  constexpr double kLargestResidual = 1e-4;
  std::vector<std::size_t> used;
  std::vector<double> scales;
  for (std::size_t row = 0; row < size_; ++row) {
    double largest = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      largest = std::max(largest, std::abs(entries[row * size_ + i]));
    }
    if (largest == 0) continue;
    const double diagonal = std::abs(entries[row * size_ + row]);
    used.push_back(row);
    scales.push_back(1 / std::sqrt(diagonal > 1e-14 * largest ? diagonal : largest));
  }
  const Eigen::Index count = std::ssize(used);
  Eigen::MatrixXd ridged(count, count);
  for (Eigen::Index row = 0; row < count; ++row) {
    for (Eigen::Index i = 0; i < count; ++i) {
      ridged(row, i) = scales[row] * scales[i] * entries[used[row] * size_ + used[i]];
    }
    ridged(row, row) += kRidge;
  }
  return [factors = Eigen::PartialPivLU<Eigen::MatrixXd>(ridged), used, scales,
          count](std::span<const double> right) {
    std::vector<double> found(right.begin(), right.end());
    Eigen::VectorXd wanted(count);
    for (Eigen::Index i = 0; i < count; ++i) {
      wanted[i] = scales[i] * std::exchange(found[used[i]], 0);
    }
    bool solved = std::ranges::all_of(found, [](double unmet) { return unmet == 0; });
    // What a step leaves of the residual is the ridge times that step.
    Eigen::VectorXd residual = wanted;
    for (int pass = 0; pass < kRefinements && count > 0; ++pass) {
      const Eigen::VectorXd step = factors.solve(residual);
      for (Eigen::Index i = 0; i < count; ++i) found[used[i]] += scales[i] * step[i];
      residual = kRidge * step;
    }
    solved &= residual.lpNorm<1>() <= kLargestResidual * wanted.lpNorm<1>();
    if (!solved || !residual.allFinite()) {
      throw DivergenceError(
          "no finite weights solve the least-squares equations; with a discount of 1, the policy "
          "may never end");
    }
    return found;
  };
}

}  // namespace bellmanite::learn::detail
