#pragma once

// Likelihoods of observations, and the statistics from which they are learned, across the states.

#include "sequences/hmm/kernels/arithmetic.hpp"

namespace bellmanite::sequences::hmm {
namespace {

template <typename A, typename V, bool kNarrow>
[[gnu::flatten]] void encode(Shape shape, const double* logs, std::int64_t count, double* rows,
                             double* log_scales) {
  const std::int64_t width = kNarrow ? V::kLanes : shape.width;
  for (std::int64_t step = 0; step < count; ++step, logs += width, rows += A::kPlanes * width) {
    // A row that is all -inf stays so.
    auto top = V::all(-__DBL_MAX__);
    for (std::int64_t at = 0; at < width; at += V::kLanes) top = V::max(top, V::read(logs + at));
    top = V::template across<MaxPlus>(top);
    log_scales[step] = top[0];
    for (std::int64_t at = 0; at < width; at += V::kLanes) {
      A::store(rows + at, width, A::of_log(V::read(logs + at) - top));
    }
  }
}

/// The exponentials take no notice of where rows end, and so fill the `Widest` vectors.
template <typename V, typename Widest, bool kNarrow>
[[gnu::flatten]] void encode_scaled(Shape shape, const double* logs, std::int64_t count,
                                    double* rows, double* log_scales) {
  const std::int64_t size = count * shape.width;
  Widest::write(rows + size, typename Widest::Doubles{});
  encode<Best<V>, V, kNarrow>(shape, logs, count, rows, log_scales);
  for (std::int64_t at = 0; at < size; at += Widest::kLanes) {
    Widest::write(rows + at, Scaled<Widest>::of_log(Widest::read(rows + at)));
  }
}

/// Without a branch, as nearly every block passes.
template <typename V>
bool are_within(const double* values, std::int64_t count, double lowest, double highest) {
  typename V::Bits passed = ~typename V::Bits{};
  std::int64_t at = 0;
  for (; at + V::kLanes <= count; at += V::kLanes) {
    const auto lanes = V::read(values + at);
    passed &= V::min(V::all(highest), V::max(V::all(lowest), lanes)) == lanes;
  }
  bool result = true;
  for (int lane = 0; lane < V::kLanes; ++lane) result &= passed[lane] != 0;
  for (; at < count; ++at) result &= values[at] >= lowest && values[at] <= highest;
  return result;
}

template <typename V>
void log_densities(Shape shape, const GaussianRows& given, const double* values, std::int64_t count,
                   double* logs) {
  using Doubles = typename V::Doubles;
  const GaussianRows gaussian = given;
  const std::int64_t width = shape.width;
  const std::int64_t dimensions = gaussian.dimensions;
  for (std::int64_t at = 0; at < width; at += V::kLanes) {
    const auto offset = [&](std::int64_t step, std::int64_t dimension) {
      return values[step * dimensions + dimension] -
             V::read(gaussian.means + dimension * width + at);
    };
    const Doubles peak = V::read(gaussian.log_peaks + at);
    const double* whitening = gaussian.whitening + at;
    for (std::int64_t row = 0; row < dimensions; ++row) {
      const std::int64_t before = gaussian.full ? row : 0;
      const Doubles diagonal = V::read(whitening + before * width);
      for (std::int64_t step = 0; step < count; ++step) {
        Doubles white = offset(step, row) * diagonal;
        for (std::int64_t column = 0; column < before; ++column) {
          white += offset(step, column) * V::read(whitening + column * width);
        }
        double* const log = logs + step * width + at;
        const Doubles sum = (row == 0 ? peak : V::read(log)) - 0.5 * white * white;
        // Overflow can make NaN of what is -inf.
        V::write(log, V::max(V::all(MaxPlus::kZero), sum));
      }
      whitening += (before + 1) * width;
    }
  }
}

template <typename V>
void add_moments(Shape shape, const GaussianRows& given, const double* values,
                 const double* posteriors, std::int64_t count, double* moments) {
  using Doubles = typename V::Doubles;
  const GaussianRows gaussian = given;
  const std::int64_t width = shape.width;
  const std::int64_t dimensions = gaussian.dimensions;
  for (std::int64_t at = 0; at < width; at += V::kLanes) {
    const auto add = [&](std::int64_t moment, Doubles sum) {
      V::write(moments + moment * width + at, V::read(moments + moment * width + at) + sum);
    };
    std::int64_t second_moment = 1 + dimensions;
    for (std::int64_t row = 0; row < dimensions; ++row) {
      for (std::int64_t column = gaussian.full ? 0 : row; column <= row; ++column) {
        const Doubles row_mean = V::read(gaussian.means + row * width + at);
        const Doubles column_mean = V::read(gaussian.means + column * width + at);
        Doubles sums[3] = {};
        for (std::int64_t step = 0; step < count; ++step) {
          const Doubles weight = V::read(posteriors + step * width + at);
          const Doubles weighed = weight * (values[step * dimensions + row] - row_mean);
          sums[0] += weight;
          sums[1] += weighed;
          sums[2] += weighed * (values[step * dimensions + column] - column_mean);
        }
        if (row == 0) add(0, sums[0]);
        if (column == row) add(1 + row, sums[1]);
        add(second_moment++, sums[2]);
      }
    }
  }
}

template <typename V>
void add_symbols(Shape shape, const std::int32_t* symbols, const double* posteriors,
                 std::int64_t count, double* counts) {
  const std::int64_t width = shape.width;
  for (std::int64_t step = 0; step < count; ++step) {
    double* const row = counts + symbols[step] * width;
    for (std::int64_t at = 0; at < width; at += V::kLanes) {
      V::write(row + at, V::read(row + at) + V::read(posteriors + step * width + at));
    }
  }
}

}  // namespace
}  // namespace bellmanite::sequences::hmm
