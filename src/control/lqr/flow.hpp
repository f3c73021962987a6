#pragma once

#include <optional>

#include "control/lqr/system.hpp"

namespace bellmanite::quadratic {

/// The map X -> h + a'X (I + g X)^-1 a, from the cost-to-go at the end of a span of time to that at
/// its start. Its fixed points solve a Riccati equation.
template <typename Numbers>
struct Flow {
  Numbers a, g, h;
};

/// Composes flows, in memory that it keeps.
template <typename Numbers>
class Composer {
 public:
  explicit Composer(const Algebra& algebra) : algebra_(algebra), factors_(algebra) {}

  /// X = flow(X). False if the map has a pole there.
  [[nodiscard]] bool apply(const Flow<Numbers>& flow, Numbers& x);
  /// Doubles the span of time. False as above.
  [[nodiscard]] bool square(Flow<Numbers>& flow);

  /// Of the last composition: the closed loop's transition, (I + g X)^-1 a, and (I + g X)^-1 g.
  [[nodiscard]] const Numbers& transition() const { return transition_; }
  [[nodiscard]] const Numbers& reach() const { return reach_; }

 private:
  bool close_loop(const Flow<Numbers>& flow, const Numbers& x);

  Algebra algebra_;
  dense::BasicLu<Numbers> factors_;
  Numbers transition_, reach_, scratch_, turned_;
};

/// [[a, -g], [-h, -a']], for the continuous equation a'X + X a - X g X + h = 0.
Matrix hamiltonian_of(const Matrix& a, const Matrix& g, const Matrix& h);

/// The flow of the differential equation over one unit of time. There is none if it overflows, or
/// if the cost falls to minus infinity on the way.
std::optional<Flow<Matrix>> flow_of(const Algebra& algebra, Matrix hamiltonian);

/// Whether a composition that started from a cost-to-go of this norm kept the cost bounded below.
bool stayed_bounded(const Composer<Matrix>& composer, double norm);

}  // namespace bellmanite::quadratic
