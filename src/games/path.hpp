#pragma once

#include <functional>
#include <span>
#include <vector>

#include "dense/lu.hpp"

namespace bellmanite::games {

class OrientedLu : public dense::Lu {
 public:
  using Lu::Lu;

  /// Factors, and returns the sign of the determinant.
  int orient(const dense::Matrix& square);
};

/// Equations H(x, blur) = 0 that are easy at a blur of 1, and are those wanted at 0.
class Homotopy {
 public:
  virtual ~Homotopy() = default;

  /// The leading coordinates, by which distance along the path is measured.
  [[nodiscard]] virtual std::size_t measured() const = 0;
  /// Moves to a point, and returns the size of H there beside its terms.
  virtual double residual(std::span<const double> x, double blur) = 0;
  /// With J = dH/dx there, solves J newton = -H and J slope = -dH/dblur. Returns the sign of J's
  /// determinant, and 0 if there is no solution.
  virtual int linearize(std::span<double> newton, std::span<double> slope) = 0;
};

/// Predictor and corrector steps by arc length. The determinant's sign tells which way the path
/// goes on, so a step that lands on its way back is seen and taken again.
class PathFollower {
 public:
  /// From near the solution at a blur of 1. `stop` is asked before each step. Returns the blur of
  /// the point that x is left at: 0 or nearly so, unless it lost the path or was stopped.
  double follow(Homotopy& homotopy, std::vector<double>& x, const std::function<bool()>& stop);

  /// Newton's method at one blur. x changes only if that converges.
  bool settle(Homotopy& homotopy, std::vector<double>& x, double blur);

  /// Where the equations are singular at 0, as in a degenerate game, the path ends here.
  static constexpr double kLeastBlur = 1e-7;

 private:
  /// Brings the trial point back to the path. Returns how much longer the step could have been, or
  /// 0 if it was too long.
  double correct(Homotopy& homotopy, double step);
  /// Turns the slope into a unit tangent, and returns the cosine with the one before.
  double turn(int direction);
  /// The last entry of each vector is for the blur.
  [[nodiscard]] double inner(const std::vector<double>& left,
                             const std::vector<double>& right) const;
  int linearize(Homotopy& homotopy);

  std::vector<double> point_;
  std::vector<double> trial_;
  std::vector<double> tangent_;
  std::vector<double> newton_;
  std::vector<double> slope_;
  std::vector<double> weights_;
  int sign_ = 0;
};

}  // namespace bellmanite::games
