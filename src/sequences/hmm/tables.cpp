#include "sequences/hmm/tables.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/rounding.hpp"
#include "sequences/hmm/model.hpp"

namespace bellmanite::sequences::hmm {
namespace {

using detail::kInfinity;

int planes_of(Arithmetic arithmetic) { return arithmetic == Arithmetic::kWide ? 2 : 1; }

/// In kScaled, what is positive becomes at least `floor`.
void put(Arithmetic arithmetic, double probability, double* to, std::int64_t plane, double floor) {
  if (arithmetic == Arithmetic::kScaled) {
    *to = probability > 0 ? std::max(probability, floor) : 0;
  } else if (arithmetic == Arithmetic::kBest) {
    *to = probability > 0 ? std::log(probability) : -kInfinity;
  } else {
    int exponent = 0;
    *to = std::frexp(probability, &exponent);
    to[plane] = probability > 0 ? exponent : -kInfinity;
  }
}

Tiles tiles_of(const Model& model, Shape shape, Arithmetic arithmetic, bool transposed) {
  const std::int64_t states = shape.states;
  const auto entry = [&](std::int64_t row, std::int64_t column) {
    if (row >= states || column >= states) return 0.0;
    return model.transitions[transposed ? column * states + row : row * states + column];
  };
  const std::int32_t tile_size = kTileRows * shape.lanes;
  Tiles tiles{.numbers = {}, .first_tiles = {0}, .top_rows = {}};
  for (std::int32_t left = 0; left < shape.width; left += shape.lanes) {
    for (std::int32_t top = 0; top < shape.width; top += kTileRows) {
      bool is_needed = shape.width == shape.lanes;
      for (std::int32_t at = 0; at < tile_size && !is_needed; ++at) {
        is_needed = entry(top + at % kTileRows, left + at / kTileRows) > 0;
      }
      if (is_needed) tiles.top_rows.push_back(top);
    }
    tiles.first_tiles.push_back(static_cast<std::int32_t>(tiles.top_rows.size()));
  }

  const int planes = planes_of(arithmetic);
  tiles.numbers = Rows(std::ssize(tiles.top_rows) * tile_size * planes);
  double* to = tiles.numbers.data();
  for (std::int32_t vector = 0, tile = 0; vector * shape.lanes < shape.width; ++vector) {
    for (; tile < tiles.first_tiles[vector + 1]; ++tile) {
      for (std::int32_t row = 0; row < kTileRows; ++row, to += planes * shape.lanes) {
        for (std::int32_t lane = 0; lane < shape.lanes; ++lane) {
          put(arithmetic, entry(tiles.top_rows[tile] + row, vector * shape.lanes + lane), to + lane,
              shape.lanes, transposed ? 0 : kFloor);
        }
      }
    }
  }
  return tiles;
}

Rows transposed_logs(const Tiles& logs, Shape shape) {
  Rows rows(std::int64_t{shape.width} * shape.width, -kInfinity);
  const double* from = logs.numbers.data();
  for (std::int64_t vector = 0, tile = 0; vector * shape.lanes < shape.width; ++vector) {
    for (; tile < logs.first_tiles[vector + 1]; ++tile) {
      for (std::int32_t row = 0; row < kTileRows; ++row) {
        for (std::int32_t lane = 0; lane < shape.lanes; ++lane) {
          rows[(vector * shape.lanes + lane) * shape.width + logs.top_rows[tile] + row] = *from++;
        }
      }
    }
  }
  return rows;
}

void add_symbol_rows(const Categorical& categorical, Tables& tables) {
  const Shape shape = tables.shape;
  const std::int64_t symbols = categorical.num_symbols;
  tables.symbol_rows = Rows(symbols * tables.stride);
  for (std::int64_t symbol = 0; symbol < symbols; ++symbol) {
    const double* const column = categorical.probabilities.data() + symbol;
    double top = std::numeric_limits<double>::min();
    for (std::int32_t state = 0; state < shape.states; ++state) {
      top = std::max(top, column[state * symbols]);
    }
    tables.symbol_log_scales.push_back(std::log(top));
    for (std::int32_t state = 0; state < shape.width; ++state) {
      put(tables.arithmetic, state < shape.states ? column[state * symbols] / top : 0,
          &tables.symbol_rows[symbol * tables.stride + state], shape.width, kFaint);
    }
  }
}

void add_gaussian_rows(const Gaussian& gaussian, const std::vector<double>& roots, Tables& tables) {
  const std::int64_t width = tables.shape.width;
  const std::int64_t size = gaussian.dimensions;
  const std::int64_t triangle = triangle_size(gaussian);
  tables.gaussian_rows = Rows((1 + size + triangle) * width, 0);
  double* const log_peaks = tables.gaussian_rows.data();
  double* const means = log_peaks + width;
  double* const whitening = means + size * width;
  std::fill_n(log_peaks, width, -kInfinity);
  for (std::int64_t state = 0; state < tables.shape.states; ++state) {
    const double* const root = roots.data() + state * triangle;
    const auto inverse = [&](std::int64_t row, std::int64_t column) -> double& {
      return whitening[in_triangle(gaussian, row, column) * width + state];
    };
    log_peaks[state] = -0.5 * static_cast<double>(size) * std::log(2 * std::numbers::pi);
    for (std::int64_t row = 0; row < size; ++row) {
      means[row * width + state] = gaussian.means[state * size + row];
      const double pivot = root[in_triangle(gaussian, row, row)];
      log_peaks[state] -= std::log(pivot);
      inverse(row, row) = 1 / pivot;
      for (std::int64_t column = 0; gaussian.full && column < row; ++column) {
        for (std::int64_t between = column; between < row; ++between) {
          inverse(row, column) -=
              root[in_triangle(gaussian, row, between)] * inverse(between, column) / pivot;
        }
      }
    }
  }
  tables.gaussian = {gaussian.dimensions, gaussian.full, means, whitening, log_peaks};
}

struct WideSum {
  double mantissa;
  double exponent;
};

WideSum wide_sum(const double* row, Shape shape) {
  const double* const exponents = row + shape.width;
  WideSum sum{0, *std::max_element(exponents, exponents + shape.states)};
  for (std::int32_t state = 0; state < shape.states; ++state) {
    const double behind = exponents[state] - sum.exponent;
    if (behind > -900) sum.mantissa += std::ldexp(row[state], static_cast<int>(behind));
  }
  return sum;
}

}  // namespace

Shape shape_for(std::int32_t states, const Kernels& kernels) {
  const auto fitting = static_cast<std::int32_t>(std::bit_ceil<std::uint32_t>(std::max(states, 2)));
  if (fitting <= kernels.most_lanes) return {states, fitting, fitting};
  const std::int32_t unit = std::max(kernels.most_lanes, kTileRows);
  return {states, (states + unit - 1) / unit * unit, kernels.most_lanes};
}

Tables::Tables(const Model& model, const Kernels& set, Arithmetic held_as)
    : arithmetic(held_as),
      shape(shape_for(model.num_states, set)),
      stride(planes_of(arithmetic) * shape.width),
      kernels(shape.width == shape.lanes ? set.narrow[shape.lanes / 4] : set.general),
      recursions(kernels.by_arithmetic[static_cast<int>(arithmetic)]),
      start(stride),
      transitions(tiles_of(model, shape, arithmetic, false)) {
  for (std::int32_t state = 0; state < shape.width; ++state) {
    put(arithmetic, state < shape.states ? model.start[state] : 0, &start[state], shape.width, 0);
  }
  if (arithmetic != Arithmetic::kBest) {
    transposed = tiles_of(model, shape, arithmetic, true);
  } else if (shape.width > shape.lanes) {
    transposed.numbers = transposed_logs(transitions, shape);
  }
  if (const auto* categorical = std::get_if<Categorical>(&model.emissions)) {
    add_symbol_rows(*categorical, *this);
  } else if (const auto* normal = std::get_if<Gaussian>(&model.emissions)) {
    add_gaussian_rows(*normal, model.covariance_roots, *this);
  }
}

double Tables::log_total(const double* row) const {
  if (arithmetic == Arithmetic::kBest) return *std::max_element(row, row + shape.states);
  if (arithmetic == Arithmetic::kScaled) return std::log(std::reduce(row, row + shape.states));
  const WideSum sum = wide_sum(row, shape);
  return std::log(sum.mantissa) + sum.exponent * std::numbers::ln2;
}

void Tables::start_backward(const double* alpha, double* beta) const {
  if (arithmetic == Arithmetic::kScaled) {
    std::fill_n(beta, shape.width, 1 / std::reduce(alpha, alpha + shape.states));
  } else {
    const WideSum sum = wide_sum(alpha, shape);
    std::fill_n(beta, shape.width, 1 / sum.mantissa);
    std::fill_n(beta + shape.width, shape.width, -sum.exponent);
  }
}

}  // namespace bellmanite::sequences::hmm
