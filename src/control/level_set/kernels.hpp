#pragma once

// One Runge-Kutta stage of dV/ds = H(x, grad V), as plain data for the kernels of each instruction
// set. They see the grid as one flat array, so no lane idles whatever its shape.

#include <cstdint>

namespace bellmanite::level_set {

/// The points that are worked on together. Their gradients stay in the first-level cache.
inline constexpr int kTile = 256;
/// How far the widest stencil looks to each side.
inline constexpr int kWidestReach = 3;
inline constexpr int kMostAxes = 6;

/// A function on the grid: point i is at data[i % period], and a tile more follows the period.
template <class Real>
struct Cyclic {
  const Real* data;
  std::int64_t period;
};

template <class Real>
struct AxisStencil {
  std::int64_t stride;
  /// The stride times the axis's points.
  std::int64_t extent;
  bool periodic;
  Real per_spacing;
  /// What WENO adds to its measures of roughness, which are squares of undivided differences.
  Real epsilon;
};

template <class Real>
struct Stencils {
  int dimensions;
  /// 1, 2, 3 or 5.
  int order;
  AxisStencil<Real> axes[kMostAxes];
};

/// factor * column(x) * p[axis]. A run of terms adds up to a linear form in the gradient p.
template <class Real>
struct Term {
  Cyclic<Real> column;
  Real factor;
  int axis;
};

/// sign * the Euclidean length of some forms: the best that an input in a ball or interval does.
struct Norm {
  int forms;
  int sign;
};

/// H = sign * (min over controls of max over disturbances of a form) + the norms. The forms lie in
/// that order, the disturbance fastest.
template <class Real>
struct Hamiltonian {
  const Term<Real>* terms;
  const int* form_sizes;
  int controls;
  int disturbances;
  Real sign;
  const Norm* norms;
  int norm_count;
  /// Bounds on |dH/dp| by axis, for the Lax-Friedrichs dissipation.
  Cyclic<Real> speeds[kMostAxes];
};

/// to = base + share * (from + step * min(H, fastest_rise) - base), where `to` may be `base`.
/// `from` can be read kWidestReach of the longest strides and two tiles past either end.
template <class Real>
struct Stage {
  const Real* from;
  const Real* base;
  Real* to;
  Real step;
  Real share;
  Real fastest_rise;
  /// The rest is for a step's last stage, and otherwise null. The floor overrules the ceiling.
  Cyclic<Real> ceiling;
  Cyclic<Real> floor;
  /// Lowered to the time at which a value falls to 0, counting the step's start as `elapsed`.
  Real* arrivals;
  Real elapsed;
};

/// Both work on whole tiles, from `begin` until they have covered `end`.
template <class Real>
struct KernelsOf {
  void (*advance)(const Stencils<Real>& stencils, const Hamiltonian<Real>& hamiltonian,
                  const Stage<Real>& stage, std::int64_t begin, std::int64_t end);
  /// The mean of the left and right derivatives, in a row of `pitch` for each axis.
  void (*gradients)(const Stencils<Real>& stencils, const Real* values, Real* out,
                    std::int64_t pitch, std::int64_t begin, std::int64_t end);
};

struct Kernels {
  KernelsOf<float> floats;
  KernelsOf<double> doubles;

  static const Kernels kPortable, kAvx2, kAvx512;
};

}  // namespace bellmanite::level_set
