#include "dense/wide.hpp"

#include <cmath>

namespace bellmanite::dense {
namespace {

struct SplitSum {
  double high;
  double low;
};

SplitSum split_sum(double left, double right) {
  const double sum = left + right;
  const double taken = sum - left;
  return {sum, (left - (sum - taken)) + (right - taken)};
}

void set_to_sum(double& high, double& low, double left, double right) {
  const SplitSum sum = split_sum(left, right);
  high = sum.high;
  low = sum.low;
}

}  // namespace

void Wide::add(const Wide& other, double factor) {
  double* __restrict const highs = high.row(0);
  double* __restrict const lows = low.row(0);
  const double* const other_highs = other.high.row(0);
  const double* const other_lows = other.low.row(0);
  for (std::int64_t at = 0; at < rows() * high.stride(); ++at) {
    const SplitSum sum = split_sum(highs[at], factor * other_highs[at]);
    set_to_sum(highs[at], lows[at], sum.high, sum.low + (lows[at] + factor * other_lows[at]));
  }
}

void Wide::add_to_diagonal(double number) {
  for (std::int64_t i = 0; i < rows(); ++i) {
    const SplitSum sum = split_sum(high(i, i), number);
    set_to_sum(high(i, i), low(i, i), sum.high, sum.low + low(i, i));
  }
}

void Wide::scale(double factor) {
  for (std::int64_t i = 0; i < rows(); ++i) {
    for (std::int64_t j = 0; j < columns(); ++j) {
      const double product = factor * high(i, j);
      const double error = std::fma(factor, high(i, j), -product) + factor * low(i, j);
      set_to_sum(high(i, j), low(i, j), product, error);
    }
  }
}

void Wide::divide(std::int64_t row, std::int64_t first, std::int64_t count, double by,
                  double by_low) {
  for (std::int64_t j = first; j < first + count; ++j) {
    const double quotient = high(row, j) / by;
    const double rest = std::fma(-quotient, by, high(row, j)) + low(row, j) - quotient * by_low;
    set_to_sum(high(row, j), low(row, j), quotient, rest / by);
  }
}

}  // namespace bellmanite::dense
