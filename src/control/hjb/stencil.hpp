#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "control/hjb/rules.hpp"

namespace bellmanite::detail::hjb {

/// The jumps of the chain from one point. A point may come twice, and may be that point itself.
struct Jumps {
  static constexpr int kMost = (2 * control::kMaxNoises + 1) << kMaxDimensions;

  /// Passes over a rate of 0, without a branch.
  void add(std::int32_t point, double rate) {
    points[count] = point;
    rates[count] = rate;
    count += static_cast<int>(rate > 0);
  }

  int count = 0;
  /// The rate of jumps that would cross a constrained boundary, which are left out.
  double blocked = 0;
  std::array<std::int32_t, kMost + 1> points;
  std::array<double, kMost + 1> rates;
};

/// A scheme on a grid: the jumps whose mean is a given drift, and whose covariance is a given
/// noise. No rate is negative, which makes the scheme monotone.
class Stencil {
 public:
  /// The grid is the problem's, or a coarser one.
  Stencil(const HjbProblem& problem, Grid grid, control::HjbScheme scheme);

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] control::HjbScheme scheme() const { return scheme_; }
  [[nodiscard]] bool has_long_steps() const {
    return scheme_ == control::HjbScheme::kCharacteristics;
  }

  void jumps_from(std::int32_t point, const Motion& motion, Jumps& jumps) const;

  /// Side 0 is below, and 1 above. At a wall it is the neighbour's mirror image, on the inside.
  [[nodiscard]] std::int32_t neighbour(std::int32_t point, int axis, int side) const {
    return point + offset(edges_[point], axis, side);
  }
  /// Whether the point is at this end of an axis that is not periodic.
  [[nodiscard]] bool at_wall(std::int32_t point, int axis, int side) const {
    return (edges_[point] & walls_ & end(axis, side)) != 0;
  }
  [[nodiscard]] bool reflects(int axis, int side) const {
    return ((constrained_ | absorbing_) & end(axis, side)) == 0;
  }
  [[nodiscard]] bool is_absorbed(std::int32_t point) const {
    return (edges_[point] & absorbing_) != 0;
  }

 private:
  /// A bit for each end of each axis.
  using Ends = unsigned;
  /// In cells for each unit of time.
  using Rates = std::array<double, kMaxDimensions>;

  static Ends end(int axis, int side) { return 1U << (2 * axis + side); }
  [[nodiscard]] std::int32_t offset(Ends edges, int axis, int side) const {
    return offsets_[2 * axis + side][(edges >> (2 * axis + side)) & 1];
  }

  /// Adds the jumps along diagonals, and returns the rates left for each side of each axis.
  Rates add_correlated_noise(std::int32_t point, const Motion& motion, Jumps& jumps) const;
  void add_wide_noise(std::int32_t point, const Rates& column, Jumps& jumps) const;
  void add_step_along(std::int32_t point, const Rates& speeds, Jumps& jumps) const;

  Grid grid_;
  control::HjbScheme scheme_;
  int noises_;
  Rates cells_per_unit_{};
  Ends walls_ = 0;
  Ends constrained_ = 0;
  Ends absorbing_ = 0;
  /// For each end, from a point inside and from one at that end.
  std::array<std::array<std::int32_t, 2>, 2 * kMaxDimensions> offsets_{};
  std::vector<std::uint16_t> edges_;
};

}  // namespace bellmanite::detail::hjb
