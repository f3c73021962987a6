#pragma once

// All the arithmetic of a network, compiled once for each instruction set.

#include <cstdint>

namespace bellmanite::network {

/// The floats in a cache line. Every width and count here is a multiple of it.
inline constexpr std::int32_t kLine = 16;

/// A matrix whose entry (i, j) is numbers[rows[i] + columns[j]]. So a transpose, or all the patches
/// of a batch of images, can be multiplied without being copied.
struct Gathered {
  const float* numbers;
  const std::int32_t* rows;
  const std::int32_t* columns;
};

/// out = left * right, for `left` of height by depth. The others have rows of `width`.
struct Product {
  Gathered left;
  const float* right;
  float* out;
  std::int32_t height;
  std::int32_t depth;
  std::int32_t width;
  /// Added to each row, unless it is null.
  const float* bias = nullptr;
  /// Whether negative results become 0.
  bool rectify = false;
  /// Shaped like `out`, which becomes 0 wherever this is. It may be null.
  const float* gate = nullptr;
};

/// With g = shrink * gradient, the moments move toward g and g^2 by their rates, and the weights by
/// -step * first / (sqrt(second) + epsilon).
struct AdamStep {
  float* weights;
  float* first;
  float* second;
  const float* gradient;
  float shrink;
  float first_rate;
  float second_rate;
  float step;
  float epsilon;
};

struct Kernels {
  /// A row of the result does not depend on which other rows there are.
  void (*multiply)(const Product& product);
  void (*transpose)(const float* from, std::int32_t height, std::int32_t width, float* to);
  float (*squared_norm)(const float* numbers, std::int64_t count);
  void (*adam)(const AdamStep& step, std::int64_t count);
  /// to += share * (from - to).
  void (*approach)(float* to, const float* from, float share, std::int64_t count);

  static const Kernels kPortable, kAvx2, kAvx512;
};

}  // namespace bellmanite::network
