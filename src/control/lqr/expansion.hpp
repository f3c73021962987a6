#pragma once

// A nonlinear problem's functions, and their expansions about a point.

#include <span>
#include <vector>

#include "base/monitor.hpp"
#include "bellmanite/control/ilqr.hpp"
#include "dense/matrix.hpp"

namespace bellmanite::quadratic {

/// By the state and then the control. At the end of the horizon there is no control or Jacobian.
struct Expansion {
  dense::Matrix jacobian;
  /// One row.
  dense::Matrix gradient;
  dense::Matrix hessian;
};

/// A checked view of a problem that outlives it. A point is a state and then a control, and the
/// cost at step `steps` is the terminal one, of a state alone.
class NonlinearModel {
 public:
  explicit NonlinearModel(const control::IlqrProblem& problem);

  void move(std::span<const double> point, std::int64_t step, std::span<double> next) const;
  [[nodiscard]] double cost(std::span<const double> point, std::int64_t step) const;
  /// About each step of a plan, and its end.
  void expand(const control::IlqrSolution& plan, detail::Monitor& monitor,
              std::vector<Expansion>& out);

  /// Says that `what` is not finite at a point.
  [[noreturn]] void refuse_at(const char* what, std::span<const double> point,
                              std::int64_t step) const;

  const std::int64_t states;
  const std::int64_t controls;
  const std::int64_t steps;
  /// For each entry of a point.
  std::vector<double> lower, upper;

 private:
  /// The calls that a run of steps needs are first only noted, then made at once, and then
  /// replayed.
  struct Batch {
    void call(std::span<const double> point, std::int64_t step, std::span<double> result);

    bool is_noting = false;
    std::vector<double> points, results;
    std::size_t replayed = 0;
  };

  void expand_at(std::span<const double> point, std::int64_t step, Expansion& out);
  void difference_dynamics(std::span<const double> point, std::int64_t step, Expansion& out);
  void difference_cost(std::span<const double> point, std::int64_t step, Expansion& out);

  const control::IlqrProblem& problem_;
  Batch moves_, costs_;
  std::vector<double> moved_, widths_, ahead_, behind_;
};

}  // namespace bellmanite::quadratic
