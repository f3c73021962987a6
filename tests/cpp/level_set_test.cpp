#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <random>
#include <vector>

#include "bellmanite/control/reachable_set.hpp"
#include "bellmanite/errors.hpp"

namespace bellmanite::control {
namespace {

/// A value along a line, with the ghosts past its ends.
double on_line(const std::vector<double>& line, bool periodic, int index) {
  const int size = static_cast<int>(line.size());
  if (periodic || (index >= 0 && index < size)) return line[(index + size) % size];
  const int end = index < 0 ? 0 : size - 1;
  const double slope = std::abs(line[end] - line[index < 0 ? 1 : size - 2]);
  return line[end] + std::copysign(slope * std::abs(index - end), line[end]);
}

/// The textbook's form, from five one-sided differences that start upwind.
double textbook_weno(const std::array<double, 5>& differences, double epsilon) {
  const auto [a, b, c, d, e] = differences;
  const auto weight = [&](double ideal, double bend, double slope) {
    return ideal / std::pow(13.0 / 12 * bend * bend + slope * slope / 4 + epsilon, 2);
  };
  const double far = weight(0.1, a - 2 * b + c, a - 4 * b + 3 * c);
  const double middle = weight(0.6, b - 2 * c + d, b - d);
  const double near = weight(0.3, c - 2 * d + e, 3 * c - 4 * d + e);
  return (far * (2 * a - 7 * b + 11 * c) + middle * (5 * c - b + 2 * d) +
          near * (2 * c + 5 * d - e)) /
         (6 * (far + middle + near));
}

/// An Euler step of dV/ds = min over |u| <= 1/2 of grad V . (x + u).
std::vector<double> naive_euler(const Grid& grid, const std::vector<double>& values, double step) {
  std::vector<double> next = values;
  for (std::int64_t point = 0; point < grid.size(); ++point) {
    double squares = 0;
    for (int axis = 0; axis < grid.dimensions(); ++axis) {
      const Axis& along = grid.axes()[axis];
      const int at = static_cast<int>(point / grid.stride(axis) % along.points);
      std::vector<double> line(along.points);
      for (int k = 0; k < along.points; ++k) line[k] = values[point + (k - at) * grid.stride(axis)];
      const auto d = [&](int k) {
        return (on_line(line, along.periodic, at + k + 1) - on_line(line, along.periodic, at + k)) /
               grid.spacing(axis);
      };
      const double left = textbook_weno({d(-3), d(-2), d(-1), d(0), d(1)}, 1e-2);
      const double right = textbook_weno({d(2), d(1), d(0), d(-1), d(-2)}, 1e-2);
      const double x = grid.coordinate(axis, at);
      next[point] += step * (x * (left + right) + (std::abs(x) + 0.5) * (right - left)) / 2;
      squares += std::pow((left + right) / 2, 2);
    }
    next[point] -= step * 0.5 * std::sqrt(squares);
  }
  return next;
}

TEST(LevelSet, EveryKernelTakesTheTextbooksStepOnRandomGrids) {
  constexpr double kStep = 1e-3;
  for (int trial = 0; trial < 30; ++trial) {
    std::mt19937 random(trial);
    const int dimensions = 1 + trial % 6;
    const std::array kLongest{300, 40, 10, 5, 3, 2};
    std::vector<Axis> axes;
    std::vector<double> identity(dimensions * dimensions);
    for (int axis = 0; axis < dimensions; ++axis) {
      const std::int64_t points = 2 + random() % kLongest[dimensions - 1];
      axes.push_back({-1, 2, points, points > 2 && random() % 2 == 0});
      identity[axis * (dimensions + 1)] = 1;
    }
    const Grid grid(axes);
    std::vector<double> first(grid.size());
    for (double& value : first) value = std::uniform_real_distribution(-1.0, 1.0)(random);

    std::vector<double> expected = naive_euler(grid, first, kStep);
    for (const double share : {1.0 / 4, 2.0 / 3}) {
      expected = naive_euler(grid, expected, kStep);
      for (std::size_t i = 0; i < first.size(); ++i) {
        expected[i] = std::lerp(first[i], expected[i], share);
      }
    }
    const AffineDynamics dynamics{
        .drift = [](const ReachBatch& batch,
                    std::span<double> out) { std::ranges::copy(batch.states, out.begin()); },
        .control_matrix =
            [&](const ReachBatch& batch, std::span<double> out) {
              for (std::size_t at = 0; at < out.size(); ++at) out[at] = identity[at / batch.size];
            },
        .controls = InputSet::ball(std::vector<double>(dimensions), 0.5)};
    const ReachProblem problem{grid, dynamics, interpolated(grid, first), kStep, {}, false};
    for (const InstructionSet set : available_instruction_sets()) {
      for (const bool single : {false, true}) {
        const ReachableSet found = reachable_set(
            problem, {.single_precision = single, .epsilon = 1e-2, .instruction_set = set});
        for (std::int64_t i = 0; i < grid.size(); ++i) {
          ASSERT_NEAR(found.values()[i], expected[i], single ? 1e-5 : 1e-11)
              << name_of(set) << ", trial " << trial << ", point " << i;
        }
      }
    }
  }
}

TEST(LevelSet, SteersAgainstADisturbanceInLeastTime) {
  const GeneralDynamics dynamics{.velocity =
                                     [](const ReachBatch& batch, std::span<double> out) {
                                       for (std::int64_t i = 0; i < batch.size; ++i) {
                                         out[i] = batch.controls[i] + batch.disturbances[i];
                                       }
                                     },
                                 .controls = InputSet::finite({-3, 0, 3}),
                                 .disturbances = InputSet::box({-1}, {1})};
  const auto target = [](const ReachBatch& batch, std::span<double> out) {
    for (std::int64_t i = 0; i < batch.size; ++i) out[i] = std::abs(batch.x(0, i)) - 1;
  };
  const ReachableSet found = reachable_set({Grid({{-4, 4, 81}}), dynamics, target, 1});
  const std::array start{2.0};
  EXPECT_NEAR(found.time_to_reach(start)[0], 0.5, 0.01);
  EXPECT_EQ(found.inputs(start), (std::vector{-3.0, 1.0}));
  EXPECT_NEAR(found.simulate(start)[0].times.back(), 0.5, 0.01);
  EXPECT_LT(found.grid_error().at_boundary, 0.05);

  const auto kept = std::make_shared<ReachHistory>(found.history());
  EXPECT_EQ(ReachableSet(found.problem(), kept).inputs(start), found.inputs(start));
  kept->snapshots.back().pop_back();
  EXPECT_THROW(ReachableSet(found.problem(), kept), InputError);
}

}  // namespace
}  // namespace bellmanite::control
