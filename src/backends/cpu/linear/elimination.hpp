#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/linear/flow_matrix.hpp"
#include "base/monitor.hpp"
#include "base/rounding.hpp"

namespace bellmanite::detail {

/// The LU factors of a FlowMatrix, by eliminating its states in order (Grassmann, Taksar and
/// Heyman, 1985). Unlike a general sparse LU it never subtracts or pivots, and it can be stopped.
class Elimination {
 public:
  /// Nothing if it would take longer than `budget` scattered products, or if time runs out.
  static std::optional<Elimination> factor(const FlowMatrix& matrix, double budget,
                                           Monitor& monitor);

  /// x = A^-1 x.
  void solve(std::span<double> x) const;
  /// The first half of that: each x takes in what is earned in the states eliminated before it.
  void gather(std::span<double> x) const;
  /// x = x A^-1.
  void solve_transposed(std::span<double> x) const;

  /// A state's flows to those eliminated after it. With its gathered leak they sum to its pivot.
  struct Onward {
    std::span<const StateIndex> to;
    std::span<const double> flow;
    double inverse_pivot;
  };
  [[nodiscard]] Onward onward(StateIndex row) const;

  /// For a right-hand side of one sign, a bound on each entry's relative error. The solution is a
  /// ratio of polynomials in the flows with no negative term, so a rounding costs it two at most.
  [[nodiscard]] double rounding() const { return 4 * kRoundoff * operations_; }

 private:
  class Factoring;

  struct Triangle {
    std::vector<std::int64_t> starts{0};
    std::vector<StateIndex> to;
    std::vector<double> weight;

    [[nodiscard]] double product(StateIndex row, const double* x) const;
    /// Adds x[row] times the row to x.
    void spread(StateIndex row, double* x) const;
  };

  Triangle lower_;
  Triangle upper_;
  std::vector<double> inverse_pivot_;
  double operations_ = 0;
};

}  // namespace bellmanite::detail
