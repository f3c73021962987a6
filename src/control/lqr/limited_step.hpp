#pragma once

#include <span>
#include <vector>

#include "dense/lu.hpp"

namespace bellmanite::quadratic {

/// Minimises d'H d / 2 + g'd within a box that holds 0, by the active-set method.
class LimitedStep {
 public:
  /// False unless H is positive definite in the controls that the limits leave free.
  [[nodiscard]] bool minimise(const dense::Matrix& hessian, const double* gradient,
                              std::span<const double> lower, std::span<const double> upper,
                              std::span<double> step);

  /// Replaces changes of g, in columns, with minus the changes of the last minimum.
  void respond(dense::Matrix& changes) const;

 private:
  bool factor_free_part(const dense::Matrix& hessian);

  std::vector<bool> is_held_;
  std::vector<double> direction_;
  dense::Matrix free_part_;
  dense::Lu factors_;
};

}  // namespace bellmanite::quadratic
