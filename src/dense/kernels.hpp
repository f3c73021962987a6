#pragma once

// The inner loops of dense algebra in doubles, compiled once for each instruction set. They work on
// whole cache lines: a block that is written, or that stands on the right of a product, starts on a
// line, and the rest of its last line is written too.

#include <cstdint>

namespace bellmanite::dense {

/// The doubles in a cache line.
inline constexpr std::int64_t kLine = 8;

/// out = factor * left * right, for `left` of height by depth. Its entry (i, k) is
/// left[i * left_stride + k * left_step], so a transpose needs no copy.
struct Product {
  const double* left;
  std::int64_t left_stride;
  std::int64_t left_step;
  const double* right;
  std::int64_t right_stride;
  double* out;
  std::int64_t out_stride;
  std::int64_t height;
  std::int64_t depth;
  std::int64_t width;
  double factor;
  /// Whether the product is added to `out`.
  bool add;
  /// Entries with row > column + band may be skipped.
  std::int64_t band;
};

/// The low parts of a product's three matrices, laid out like the high parts.
struct LowParts {
  const double* left;
  const double* right;
  double* out;
};

/// The rows of a system with a triangular matrix of at most kLine rows.
struct Substitution {
  const double* triangle;
  std::int64_t triangle_stride;
  double* sides;
  std::int64_t sides_stride;
  std::int64_t size;
  std::int64_t width;
  /// Otherwise it is lower, with ones on the diagonal.
  bool upper;
};

struct Kernels {
  /// An entry of the result does not depend on which other rows and columns there are.
  void (*multiply)(const Product& product);
  /// The same to 32 digits. The factor must be a power of 2, of either sign.
  void (*multiply_wide)(const Product& product, const LowParts& low);
  /// Gaussian elimination within the line of columns from `first`, which swaps whole rows and
  /// records each in `pivots`. False if a pivot is 0 or not finite.
  bool (*eliminate)(double* matrix, std::int64_t stride, std::int64_t size, std::int64_t first,
                    std::int32_t* pivots);
  void (*substitute)(const Substitution& system);

  static const Kernels kPortable, kAvx2, kAvx512;
};

}  // namespace bellmanite::dense
