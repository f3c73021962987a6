#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/linear/elimination.hpp"
#include "backends/cpu/linear/iterations.hpp"
#include "backends/cpu/linear/multilevel.hpp"
#include "backends/operator.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {

/// Evaluates policies, climbing strategy::Rung as their convergence demands. It stays on the rung
/// that it has reached, since the next policy is much like the last.
class PolicySolver {
 public:
  PolicySolver(double discount, Context& context)
      : discount_(discount), context_(context), iterations_(context) {}

  /// Operator::evaluate, for the policy with these rows.
  void correct(const Transitions& rows, const Evaluation& evaluation, std::span<double> values,
               std::span<double> backed_up);
  /// The next rows will be different ones.
  void forget_matrix();

 private:
  /// Each says whether the rung should be kept.
  bool iterate(LinearSystem& system, double goal, std::span<const double> values);
  bool eliminate(LinearSystem& system, double budget);

  double discount_;
  Context& context_;
  std::optional<strategy::Rung> rung_;
  Iterations iterations_;
  Buffer<double> correction_;
  std::optional<Multilevel> multilevel_;
  std::optional<Elimination> factors_;
  std::vector<StateIndex> elimination_order_;
};

}  // namespace bellmanite::detail
