#pragma once

// The kernels with one item for each state: arithmetic on vectors, and products with a policy's
// matrix that also take the sums a solver needs of them.

#include <cstdint>

#include "backends/cuda/row_kernels.hpp"
#include "backends/krylov.hpp"

namespace bellmanite::cuda {

using detail::VectorTotals;

/// A weight times a vector, or nothing.
struct Term {
  double weight = 0;
  const double* vector = nullptr;

  constexpr double operator[](std::int64_t i) const {
    return vector == nullptr ? 0 : weight * vector[i];
  }
};

/// out = scale * (a + b + c + constant). It may be one of the three.
struct Combine {
  using Result = Nothing;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t i, const Lanes& /*one*/, Result&) const {
    out[i] = scale * (a[i] + b[i] + c[i] + constant);
  }

  double* out;
  Term a{};
  Term b{};
  Term c{};
  double constant = 0;
  double scale = 1;
};

/// Counts the states that move by no more than `negligible`.
struct Compare {
  using Result = Moves;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t i, const Lanes& /*one*/, Result& moves) const {
    const double change = after[i] - before[i];
    moves.take(before[i], after[i], change <= negligible && -change <= negligible);
  }

  const double* before;
  const double* after;
  double negligible = 0;
};

/// P in, for a policy's P: from its rows, or else already computed.
struct Product {
  template <typename Lanes>
  BELLMANITE_ANYWHERE double at(std::int64_t state, const Lanes& own) const {
    return spans == nullptr ? computed[state] : expect(rows, spans[state], in, own);
  }

  const double* in;
  /// For each state.
  int lanes = 1;
  kernels::Rows rows{};
  const RowSpan* spans = nullptr;
  const double* computed = nullptr;
};

/// out = rewards + discount * P in + shift.
struct BackUpPolicy {
  using Result = Nothing;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t i, const Lanes& lanes, Result&) const {
    const double expectation = product.at(i, lanes);
    if (lanes.leads()) out[i] = rewards[i] + discount * expectation + shift;
  }

  Product product;
  const double* rewards;
  double discount;
  double shift;
  double* out;
};

/// x += r - centre, and the next r = discount * (P r - centre), with its extremes.
struct SweepResidual {
  using Result = VectorTotals;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t i, const Lanes& lanes, Result& totals) const {
    const double next = discount * (product.at(i, lanes) - centre);
    if (!lanes.leads()) return;
    x[i] += product.in[i] - centre;
    out[i] = next;
    totals += {.low = next, .high = next};
  }

  Product product;
  double discount;
  double centre;
  double* x;
  double* out;
};

/// BiCGSTAB's shadow residual: noise in -1..1, which is cheaper to compute than to load.
constexpr double shadow(std::int64_t i) {
  auto bits = static_cast<std::uint32_t>(i + 1) * 0x9e3779b1U;
  bits = (bits ^ (bits >> 15)) * 0x85ebca77U;
  return static_cast<std::int32_t>(bits ^ (bits >> 13)) * 0x1p-31;
}

// The passes of run_bicgstab.

struct Survey {
  using Result = VectorTotals;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t i, const Lanes& /*one*/, Result& totals) const {
    totals += {.sum = r[i], .first_dot = r[i] * shadow(i), .second_dot = shadow(i)};
  }

  const double* r;
};

struct Multiply {
  using Result = VectorTotals;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t i, const Lanes& lanes, Result& totals) const {
    const double along = product.in[i];
    const double image = along - discount * product.at(i, lanes);
    if (!lanes.leads()) return;
    out[i] = image;
    totals += {.sum = image,
               .first_dot = image * (with_shadow ? shadow(i) : along),
               .second_dot = image * image};
  }

  Product product;
  double discount;
  bool with_shadow;
  double* out;
};

struct Advance {
  using Result = VectorTotals;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t i, const Lanes& /*one*/, Result& totals) const {
    const double left = r[i] - step * (image[i] - mean);
    x[i] += step * along[i];
    r[i] = left;
    totals += {.first_dot = left * shadow(i), .low = left, .high = left};
  }

  double step;
  double mean;
  const double* along;
  const double* image;
  double* x;
  double* r;
};

}  // namespace bellmanite::cuda
