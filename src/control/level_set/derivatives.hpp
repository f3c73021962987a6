#pragma once

// Left and right derivatives along one axis, written once over `Lanes`: a Real, a Vector of them,
// unsigned Positions as wide, and a square root. Each instruction set keeps its Lanes in an unnamed
// namespace, and nothing here calls the standard library.

#include "control/level_set/kernels.hpp"

namespace bellmanite::level_set {

template <class Lanes>
struct Derivatives {
  using Real = typename Lanes::Real;
  using Vector = typename Lanes::Vector;
  using Positions = typename Lanes::Positions;
  using Position = typename Lanes::Position;
  static constexpr int kLanes = sizeof(Vector) / sizeof(Real);

  [[gnu::always_inline]] static Vector load(const Real* from) {
    Vector lanes;
    __builtin_memcpy(&lanes, from, sizeof lanes);
    return lanes;
  }
  [[gnu::always_inline]] static void store(Real* to, Vector lanes) {
    __builtin_memcpy(to, &lanes, sizeof lanes);
  }
  [[gnu::always_inline]] static Vector magnitude(Vector lanes) {
    return __builtin_bit_cast(Vector, __builtin_bit_cast(Positions, lanes) & (~Position{0} >> 1));
  }
  [[gnu::always_inline]] static Vector square(Vector lanes) { return lanes * lanes; }

  /// right + left and right - left, in undivided differences times kScale.
  struct Pair {
    Vector sum;
    Vector jump;
  };
  template <int kOrder>
  static constexpr int kScale = kOrder == 5 ? 6 : 1;

  /// Jiang and Peng's correction to the central difference, less its linear part and times 6.
  [[gnu::always_inline]] static Vector weno_share(Vector far, Vector middle, Vector near,
                                                  Vector far_fourth, Vector near_fourth) {
    const Vector far_weight = square(middle * near);
    const Vector near_weight = 3 * square(far * middle);
    return (far_weight * (far_fourth + far_fourth) + near_weight * near_fourth) /
           (far_weight + near_weight + 6 * square(far * near));
  }

  /// `v` points at the middle of the stencil.
  template <int kOrder>
  [[gnu::always_inline]] static Pair differences(const Vector* v, Real epsilon) {
    const Vector left = v[0] - v[-1];
    const Vector right = v[1] - v[0];
    const Vector c = right - left;
    if constexpr (kOrder == 1) {
      return {left + right, c};
    } else {
      const Vector far_left = v[-1] - v[-2];
      const Vector far_right = v[2] - v[1];
      // The second differences are a to e, from left to right.
      const Vector b = left - far_left;
      const Vector d = far_right - right;
      if constexpr (kOrder == 2) {
        const Vector of_left = magnitude(c) < magnitude(b) ? c : b;
        const Vector of_right = magnitude(d) < magnitude(c) ? d : c;
        return {left + right + (of_left - of_right) / 2, c - (of_left + of_right) / 2};
      } else if constexpr (kOrder == 3) {
        const Vector centre = square(c * c + epsilon);
        const Vector of_left = centre * (c - b) / (centre + 2 * square(b * b + epsilon));
        const Vector of_right = centre * (c - d) / (centre + 2 * square(d * d + epsilon));
        return {left + right + (of_right - of_left) / 2, (of_left + of_right) / 2};
      } else {
        const Vector a = far_left - (v[-2] - v[-3]);
        const Vector e = (v[3] - v[2]) - far_right;
        const Vector ab = b - a;
        const Vector bc = c - b;
        const Vector cd = d - c;
        const Vector de = e - d;
        // Four times the usual measures of roughness. The two sides share their first parts.
        constexpr Real kBend = Real{13} / 3;
        const Real least = 4 * epsilon;
        const Vector bend_bc = kBend * bc * bc + least;
        const Vector bend_cd = kBend * cd * cd + least;
        const Vector fourth = cd - bc;
        const Vector of_left =
            weno_share(kBend * ab * ab + least + square(3 * b - a), bend_bc + square(b + c),
                       bend_cd + square(3 * c - d), bc - ab, fourth);
        const Vector of_right =
            weno_share(kBend * de * de + least + square(3 * d - e), bend_cd + square(d + c),
                       bend_bc + square(3 * c - b), de - cd, fourth);
        return {6 * (left + right) + (b - d) + (of_right - of_left), of_left + of_right - fourth};
      }
    }
  }

  /// Goes on at the last slope's size, away from 0, so that no set comes in from outside the box.
  [[gnu::always_inline]] static Vector beyond(Vector last, Vector before) {
    const Vector slope = magnitude(last - before);
    return last > 0 ? last + slope : last < 0 ? last - slope : last;
  }

  /// For a tile: writes the mean derivative, and adds speed * (right - left) / 2 to `rates`.
  template <int kOrder>
  static void of_order(const AxisStencil<Real>& given, bool is_first, const Real* values,
                       std::int64_t begin, const Real* speeds, Real* slopes, Real* rates) {
    constexpr int kReach = (kOrder + 2) / 2;
    const AxisStencil<Real> axis = given;
    const std::int64_t stride = axis.stride;
    const Real factor = axis.per_spacing / (2 * kScale<kOrder>);
    // Lanes past the grid's end must not count as the first axis's start: they would look too far.
    const std::int64_t cycle = is_first ? axis.extent + 2 * kTile : axis.extent;
    Positions offsets;
    for (int lane = 0, offset = 0; lane < kLanes; ++lane, ++offset) {
      if (offset == cycle) offset = 0;
      offsets[lane] = offset;
    }
    const std::int64_t advance = kLanes < cycle ? kLanes : kLanes % cycle;
    std::int64_t place = begin % cycle;
    for (int i = 0; i < kTile; i += kLanes) {
      const Real* const at = values + begin + i;
      Vector window[2 * kReach + 1];
      Vector* const v = window + kReach;
#pragma GCC unroll 7
      for (int k = -kReach; k <= kReach; ++k) v[k] = load(at + k * stride);

      const bool near_low = place < kReach * stride || place + kLanes > cycle;
      const bool near_high = place + kLanes > axis.extent - kReach * stride;
      if (near_low || near_high) {
        Positions places = offsets + static_cast<Position>(place);
        const auto whole = static_cast<Position>(cycle);
        places = places >= whole ? places - whole : places;
        if (near_low) {
#pragma GCC unroll 3
          for (int k = 1; k <= kReach; ++k) {
            const Vector ghost =
                axis.periodic ? load(at + axis.extent - k * stride) : beyond(v[1 - k], v[2 - k]);
            v[-k] = places < static_cast<Position>(k * stride) ? ghost : v[-k];
          }
        }
        if (near_high) {
#pragma GCC unroll 3
          for (int k = 1; k <= kReach; ++k) {
            const std::int64_t edge = axis.extent - k * stride;
            const Vector ghost = axis.periodic ? load(at - edge) : beyond(v[k - 1], v[k - 2]);
            v[k] = places >= static_cast<Position>(edge > 0 ? edge : 0) ? ghost : v[k];
          }
        }
      }

      const Pair pair = differences<kOrder>(v, axis.epsilon);
      store(slopes + i, factor * pair.sum);
      store(rates + i, load(rates + i) + factor * load(speeds + i) * pair.jump);
      place += advance;
      if (place >= cycle) place -= cycle;
    }
  }

  static void along(const Stencils<Real>& stencils, int axis, const Real* values,
                    std::int64_t begin, const Real* speeds, Real* slopes, Real* rates) {
    const int order = stencils.order;
    const auto scheme = order == 5   ? &of_order<5>
                        : order == 3 ? &of_order<3>
                        : order == 2 ? &of_order<2>
                                     : &of_order<1>;
    scheme(stencils.axes[axis], axis == 0, values, begin, speeds, slopes, rates);
  }
};

}  // namespace bellmanite::level_set
