#include "control/lqr/eigenvalues.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "base/refuse.hpp"
#include "control/lqr/spectrum.hpp"

namespace bellmanite::quadratic {
namespace {

/// I - weight v v', which takes a vector to `image` times the first axis.
struct Reflection {
  /// Replaces the vector with v, whose first entry is 1. The weight is 0 if nothing is to be done.
  explicit Reflection(std::span<double> vector) : image(vector[0]) {
    double largest = 0;
    for (const double entry : vector.subspan(1)) largest = std::max(largest, std::abs(entry));
    if (largest < std::numeric_limits<double>::min()) return;
    const double unit = std::max(largest, std::abs(vector[0]));
    double squares = 0;
    for (const double entry : vector) squares += (entry / unit) * (entry / unit);
    image = -std::copysign(unit * std::sqrt(squares), vector[0]);
    const double first = vector[0] - image;
    weight = -first / image;
    for (double& entry : vector.subspan(1)) entry /= first;
    vector[0] = 1;
  }

  double image;
  double weight = 0;
};

/// Moves to `values` each diagonal entry that is alone in its row or column, and so is exactly an
/// eigenvalue, as in a chain of delays. It returns the rest of the matrix.
dense::Matrix without_isolated(const dense::Algebra& algebra, const dense::Matrix& matrix,
                               std::vector<std::complex<double>>& values) {
  std::vector<std::int64_t> kept(matrix.rows());
  std::iota(kept.begin(), kept.end(), 0);
  for (std::int64_t at = 0, in_a_row = 0; in_a_row < std::ssize(kept);) {
    at %= std::ssize(kept);
    const std::int64_t i = kept[at];
    if (std::ranges::all_of(kept, [&](std::int64_t j) { return j == i || matrix(i, j) == 0; }) ||
        std::ranges::all_of(kept, [&](std::int64_t j) { return j == i || matrix(j, i) == 0; })) {
      values.emplace_back(matrix(i, i));
      kept.erase(kept.begin() + at);
      in_a_row = 0;
    } else {
      ++at;
      ++in_a_row;
    }
    algebra.count_work(matrix.rows());
  }
  dense::Matrix rest(std::ssize(kept), std::ssize(kept));
  for (std::int64_t i = 0; i < rest.rows(); ++i) {
    for (std::int64_t j = 0; j < rest.rows(); ++j) rest(i, j) = matrix(kept[i], kept[j]);
  }
  return rest;
}

/// Leaves zeros below the first subdiagonal, and the same eigenvalues.
void make_hessenberg(const dense::Algebra& algebra, dense::Matrix& h) {
  const std::int64_t n = h.rows();
  std::vector<double> v, sums;
  for (std::int64_t first = 1; first + 1 < n; ++first) {
    const std::int64_t count = n - first;
    v.resize(count);
    for (std::int64_t i = 0; i < count; ++i) v[i] = std::exchange(h(first + i, first - 1), 0);
    const Reflection reflection(v);
    h(first, first - 1) = reflection.image;
    if (reflection.weight == 0) continue;
    const auto add = [count](double* to, double factor, const double* from) {
      for (std::int64_t j = 0; j < count; ++j) to[j] += factor * from[j];
    };
    sums.assign(count, 0);
    for (std::int64_t i = 0; i < n; ++i) {
      double* const row = h.row(i) + first;
      add(row, -reflection.weight * std::transform_reduce(v.begin(), v.end(), row, 0.0), v.data());
      if (i >= first) add(sums.data(), v[i - first], row);
    }
    for (std::int64_t i = 0; i < count; ++i) {
      add(h.row(first + i) + first, -reflection.weight * v[i], sums.data());
    }
    algebra.count_work(n * count);
  }
}

/// The eigenvalues of the 2 by 2 block whose last row is `last`.
std::array<std::complex<double>, 2> corner_eigenvalues(const dense::Matrix& h, std::int64_t last) {
  const double corner = h(last, last);
  const double half_gap = (h(last - 1, last - 1) - corner) / 2;
  const double coupling = h(last, last - 1) * h(last - 1, last);
  const double discriminant = half_gap * half_gap + coupling;
  const double root = std::sqrt(std::abs(discriminant));
  if (discriminant < 0) return {{{corner + half_gap, root}, {corner + half_gap, -root}}};
  const double far = half_gap + std::copysign(root, half_gap);
  return {corner + far, far == 0 ? corner : corner - coupling / far};
}

/// Reflects rows and columns from `k`, of the block from `first` to `last`.
template <int kSize>
void reflect_block(dense::Matrix& h, std::int64_t first, std::int64_t last, std::int64_t k,
                   std::array<double, kSize> v) {
  const Reflection reflection(v);
  if (k > first) {
    for (int i = 0; i < kSize; ++i) h(k + i, k - 1) = i == 0 ? reflection.image : 0;
  }
  if (reflection.weight == 0) return;
  const auto reflect = [v, weight = reflection.weight](double* entries, std::int64_t stride) {
    double along = entries[0];
    for (int i = 1; i < kSize; ++i) along += v[i] * entries[i * stride];
    along *= weight;
    entries[0] -= along;
    for (int i = 1; i < kSize; ++i) entries[i * stride] -= along * v[i];
  };
  for (std::int64_t j = k; j <= last; ++j) reflect(h.row(k) + j, h.stride());
  for (std::int64_t i = first; i <= std::min(last, k + 3); ++i) reflect(h.row(i) + k, 1);
}

/// One QR step with two shifts, on a block of at least three rows.
void chase_bulge(dense::Matrix& h, std::int64_t first, std::int64_t last,
                 const std::array<std::complex<double>, 2>& shifts) {
  const double top = h(first, first);
  const double below = h(first + 1, first);
  reflect_block<3>(
      h, first, last, first,
      {((top - shifts[0]) * (top - shifts[1])).real() + h(first, first + 1) * below,
       below * ((top - shifts[0].real()) + (h(first + 1, first + 1) - shifts[1].real())),
       below * h(first + 2, first + 1)});
  for (std::int64_t k = first + 1; k + 1 < last; ++k) {
    reflect_block<3>(h, first, last, k, {h(k, k - 1), h(k + 1, k - 1), h(k + 2, k - 1)});
  }
  reflect_block<2>(h, first, last, last - 1, {h(last - 1, last - 2), h(last, last - 2)});
}

/// The first row of the block that ends at `last`, and that rounding alone joins to those above.
std::int64_t split_block(dense::Matrix& h, std::int64_t last, double least_size) {
  for (std::int64_t k = last; k > 0; --k) {
    const double size = std::max(least_size, std::abs(h(k - 1, k - 1)) + std::abs(h(k, k)));
    if (std::abs(h(k, k - 1)) > std::numeric_limits<double>::epsilon() * size) continue;
    h(k, k - 1) = 0;
    return k;
  }
  return 0;
}

}  // namespace

std::vector<std::complex<double>> eigenvalues_of(const dense::Algebra& algebra,
                                                 dense::Matrix matrix) {
  std::vector<std::complex<double>> values;
  values.reserve(matrix.rows());
  matrix = without_isolated(algebra, matrix, values);
  balance(matrix);
  const double norm = matrix.norm();
  if (!std::isfinite(norm)) detail::refuse("the eigenvalues are beyond the range of doubles");
  // With a norm of about 1, no product of two entries overflows.
  const double unit = std::isnormal(norm) ? std::ldexp(1, std::ilogb(norm)) : 1;
  matrix.scale(1 / unit);
  make_hessenberg(algebra, matrix);

  constexpr int kPatience = 10;
  constexpr int kMostSteps = 3000;
  int steps = 0;
  for (std::int64_t last = matrix.rows() - 1; last >= 0;) {
    // Small eigenvalues keep their digits, unless that stalls.
    const std::int64_t first = split_block(matrix, last, steps < 3 * kPatience ? 1e-60 : 1);
    if (first == last) {
      values.emplace_back(unit * matrix(last, last));
    } else if (first + 1 == last) {
      for (const auto value : corner_eigenvalues(matrix, last)) values.push_back(unit * value);
    } else {
      if (++steps > kMostSteps) detail::refuse("the eigenvalues could not be computed");
      auto shifts = corner_eigenvalues(matrix, last);
      if (steps % kPatience == 0) {
        // The usual shifts can cycle, as for a permutation.
        const double size = std::abs(matrix(last, last - 1)) + std::abs(matrix(last - 1, last - 2));
        shifts[0] = matrix(last, last) + size * std::complex(0.75, 0.66);
        shifts[1] = std::conj(shifts[0]);
      } else if (shifts[0].imag() == 0) {
        shifts[0] = shifts[1];
      }
      chase_bulge(matrix, first, last, shifts);
      algebra.count_work((last - first) * (last - first));
      continue;
    }
    last = first - 1;
    steps = 0;
  }
  return values;
}

}  // namespace bellmanite::quadratic
