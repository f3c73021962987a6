#pragma once

// The inner loops of a hidden Markov model, compiled once for each instruction set.

#include <cstdint>

namespace bellmanite::sequences::hmm {

/// How a probability is held.
enum class Arithmetic : std::uint8_t {
  /// Its logarithm, for the best path.
  kBest,
  /// A double, with one scale for all states. The fastest way to sum, until a state falls far
  /// behind.
  kScaled,
  /// A mantissa, and a binary exponent of its own in a second plane of the row.
  kWide,
};
inline constexpr int kArithmetics = 3;

/// In kScaled, a positive factor counts as at least kFloor. So nothing underflows, and 0 means
/// impossible. What that adds is beyond rounding while every prediction is 0 or above
/// kLeastTrusted.
inline constexpr double kFloor = 0x1p-500;
inline constexpr double kLeastTrusted = 0x1p-430;
/// In kScaled, a positive emission up to this stands for any that is possible but as small.
inline constexpr double kFaint = 0x1p-1000;

/// A row has `width` numbers in each plane: one for each state, then padding to whole vectors.
struct Shape {
  std::int32_t states;
  std::int32_t width;
  std::int32_t lanes;
};

inline constexpr std::int32_t kTileRows = 4;

/// A square matrix, as the tiles of kTileRows rows by one vector that are not all zero. The tiles
/// of the v-th vector of columns are first_tiles[v] to first_tiles[v + 1] - 1. A matrix that is one
/// vector wide is simply all its rows.
struct TiledMatrix {
  const double* numbers;
  const std::int32_t* first_tiles;
  const std::int32_t* top_rows;
};

/// The emissions of step t are row picks[t] of `rows`, times exp(log_scales[picks[t]]).
struct EmissionRows {
  const double* rows;
  const double* log_scales;
  const std::int32_t* picks;
};

/// For each step: alpha = prediction * emissions, and prediction = alpha * transitions.
struct ForwardSteps {
  Shape shape;
  TiledMatrix transitions;
  EmissionRows emissions;
  std::int64_t count;
  double* prediction;
  double* alphas;
  /// Unless null, gets what multiplied each prediction: its emissions, and any change of scale.
  double* factors;
  double* scratch_row;
};

struct ForwardOutcome {
  /// The logarithm of the scale that these steps took out.
  double log_scale;
  bool is_trusted;
};

/// From the last step to the first: posterior = alpha * beta, factors *= beta, and
/// beta = factors * transposed. Beta is scaled so that the posteriors sum to 1.
struct BackwardSteps {
  Shape shape;
  TiledMatrix transposed;
  std::int64_t count;
  double* beta;
  const double* alphas;
  double* factors;
  /// Plain doubles.
  double* posteriors;
};

/// counts[j][i] += the sum over steps of alphas[t][i] * transposed[j][i] * next_factors[t][j].
struct TransitionCounting {
  Shape shape;
  TiledMatrix transposed;
  std::int64_t count;
  const double* alphas;
  const double* next_factors;
  double* counts;
};

inline constexpr int kChoiceBits = 3;

/// From the last step to the first, the best state before `next_state`, by the whole rows of
/// `transposed`. Where a row is one vector, `states` instead gets the best state before each next
/// one, in kChoiceBits bits each, by `transitions`.
struct TraceSteps {
  Shape shape;
  const double* transitions;
  const double* transposed;
  std::int64_t count;
  const double* alphas;
  std::int32_t next_state;
  std::int32_t* states;
};

/// Each array is rows across the states. A triangle is the diagonal, or the lower half if `full`.
struct GaussianRows {
  std::int32_t dimensions;
  bool full;
  const double* means;
  /// The triangle of the inverse of the covariance's Cholesky factor.
  const double* whitening;
  const double* log_peaks;
};

struct ArithmeticKernels {
  /// Turns rows of logarithms into emission rows whose largest entry is 1. It may write a vector
  /// past them.
  void (*encode)(Shape shape, const double* logs, std::int64_t count, double* rows,
                 double* log_scales);
  ForwardOutcome (*forward)(const ForwardSteps& steps);
  /// These three are null in kBest.
  void (*backward)(const BackwardSteps& steps);
  void (*count_transitions)(const TransitionCounting& counting);
  /// Turns rows into plain probabilities that sum to 1.
  void (*normalize)(Shape shape, const double* rows, std::int64_t count, double* probabilities);
};

/// For rows of one shape.
struct RowKernels {
  ArithmeticKernels by_arithmetic[kArithmetics];
  void (*trace)(const TraceSteps& steps);
  /// In kScaled, gives the factors and the prediction of steps whose alphas are already there.
  void (*recover_factors)(const ForwardSteps& steps);
  void (*log_densities)(Shape shape, const GaussianRows& gaussian, const double* values,
                        std::int64_t count, double* logs);
  /// Adds to rows of moments about the means, weighted by the posteriors: the weight, the first
  /// moments, and the triangle of second ones.
  void (*add_moments)(Shape shape, const GaussianRows& gaussian, const double* values,
                      const double* posteriors, std::int64_t count, double* moments);
  /// counts[symbols[t]] += posteriors[t].
  void (*add_symbols)(Shape shape, const std::int32_t* symbols, const double* posteriors,
                      std::int64_t count, double* counts);
};

struct Kernels {
  std::int32_t most_lanes;
  /// NaN is not.
  bool (*are_within)(const double* values, std::int64_t count, double lowest, double highest);
  /// For a row that is one vector, of 2, 4 or 8 lanes, and so stays in a register.
  RowKernels narrow[3];
  RowKernels general;

  static const Kernels kPortable, kAvx2, kAvx512;
};

}  // namespace bellmanite::sequences::hmm
