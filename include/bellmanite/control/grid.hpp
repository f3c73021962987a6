#pragma once

// A box of evenly spaced points, and functions on it.
//
// A function on a grid is an array with the last axis fastest. A batch of states has a row for each
// dimension: component d of state i is at [d * size + i].

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace bellmanite::control {

inline constexpr int kMaxDimensions = 6;

struct Axis {
  double low = 0;
  double high = 1;
  /// At least 2. They include both ends, except that on a periodic axis `high` is `low` again.
  std::int64_t points = 2;
  bool periodic = false;
  std::string name{};
};

/// The corners of a cell that have a weight at some state. The weights are positive and sum to 1.
struct Corners {
  int count = 0;
  std::array<std::int32_t, 1 << kMaxDimensions> points;
  std::array<double, 1 << kMaxDimensions> weights;
};

/// Immutable. It has 1 to 6 axes and fewer than 2^31 points; anything else is an InputError.
class Grid {
 public:
  explicit Grid(std::vector<Axis> axes);

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] int dimensions() const { return static_cast<int>(axes_.size()); }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] double spacing(int axis) const { return spacings_[axis]; }
  /// How far apart two neighbours along an axis are in a function's array.
  [[nodiscard]] std::int64_t stride(int axis) const { return strides_[axis]; }
  [[nodiscard]] double coordinate(int axis, std::int64_t position) const;
  /// The batch of the points from `begin` up to, and without, `end`.
  [[nodiscard]] std::vector<double> states(std::int64_t begin, std::int64_t end) const;
  [[nodiscard]] std::vector<double> states() const { return states(0, size_); }

  /// The nearest coordinate of the box: `x` wrapped around a periodic axis, or cut off at the ends.
  [[nodiscard]] double confine(int axis, double x) const;
  /// Whether a state is in the box. A periodic axis has no outside.
  [[nodiscard]] bool contains(std::span<const double> state) const;
  /// For the nearest state of the box. A state of the wrong size, or not finite, is an InputError.
  [[nodiscard]] Corners corners(std::span<const double> state) const;

  /// Multilinear, so with an error of order spacing^2, from up to 2^dimensions values.
  [[nodiscard]] double interpolate(std::span<const double> values,
                                   std::span<const double> state) const;
  /// Central differences at the points, interpolated in the same way. They are one-sided at an end
  /// of the box and beside an infinite value; points whose own value is infinite are left out.
  void gradient(std::span<const double> values, std::span<const double> state,
                std::span<double> out) const;

  /// "(theta=0.5, omega=-1)", for messages.
  [[nodiscard]] std::string describe(std::span<const double> state) const;

 private:
  void require_function(std::span<const double> values) const;

  std::vector<Axis> axes_;
  std::array<double, kMaxDimensions> spacings_{};
  std::array<std::int64_t, kMaxDimensions> strides_{};
  std::int64_t size_ = 1;
};

}  // namespace bellmanite::control
