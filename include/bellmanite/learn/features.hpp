#pragma once

// The features phi(s) of a linear value function, V(s) = w . phi(s) or Q(s, a) = w_a . phi(s).

#include <cstdint>
#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "bellmanite/learn/environment.hpp"

namespace bellmanite::learn {

/// The box that features cover; a vector outside it counts as the nearest inside. Each side has one
/// number for each entry of the vector, or one for all, or none for the environment's own.
struct Box {
  std::vector<double> low{};
  std::vector<double> high{};
};

/// Overlapping grids, in each of which one tile is 1. Tiling t is shifted by t (1, 3, 5, ...)
/// / tilings of a tile's width.
struct TileCoding {
  std::int32_t tilings = 8;
  /// A tile is this many times narrower than the box: for each entry, or one number for all.
  std::vector<std::int32_t> tiles{8};
  /// If there are more tiles, they are hashed into the largest power of two up to this.
  std::int32_t max_features = 1 << 20;
  Box box{};
};

/// Gaussians on a grid of centres that spans the box, and a constant.
struct RadialBasis {
  /// For each entry, or one number for all.
  std::vector<std::int32_t> centers{5};
  /// The standard deviation, in distances between centres.
  double width = 0.75;
  Box box{};
};

/// cos(pi c . x) for every c in {0..order}^d, with x scaled to [0, 1].
struct Fourier {
  std::int32_t order = 3;
  Box box{};
};

/// Every product of at most `degree` entries, with each scaled to [-1, 1].
struct Polynomial {
  std::int32_t degree = 2;
  Box box{};
};

/// One feature for each group of numbered states.
struct Aggregation {
  /// The group of each state, from 0.
  std::vector<std::int32_t> groups;
};

/// A row of features for each numbered state.
struct FeatureTable {
  std::int32_t size = 0;
  std::vector<double> rows;
};

/// Writes `size` features. With many seeds, it is called from many threads.
struct FeatureFunction {
  std::int32_t size = 0;
  std::function<void(const Observation& observation, std::span<double> features)> compute;
};

using Features = std::variant<TileCoding, RadialBasis, Fourier, Polynomial, Aggregation,
                              FeatureTable, FeatureFunction>;

/// All features of one observation, zeros included.
std::vector<double> features_of(const Features& features, const Task& task,
                                const Observation& observation);

}  // namespace bellmanite::learn
