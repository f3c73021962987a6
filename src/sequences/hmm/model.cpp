#include "sequences/hmm/model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/refuse.hpp"

namespace bellmanite::sequences {
namespace hmm {
namespace {

using detail::refuse;

void check_size(const std::vector<double>& numbers, std::int64_t size, const char* name) {
  if (std::ssize(numbers) != size)
    refuse("{} must have {} numbers, not {}", name, size, numbers.size());
}

/// `state` is negative for the start.
void check_distribution(std::span<double> row, const char* name, std::int64_t state) {
  constexpr double kTolerance = 1e-5;
  const auto place = [&] { return name + (state < 0 ? "" : ", state " + std::to_string(state)); };
  const auto bad = std::ranges::find_if(row, [](double entry) { return !(entry >= 0); });
  if (bad != row.end()) refuse("{}: probability {} is {}", place(), bad - row.begin(), *bad);
  const double sum = std::reduce(row.begin(), row.end());
  if (!(std::abs(sum - 1) <= kTolerance)) refuse("{}: probabilities sum to {:.9g}", place(), sum);
  // What is right but for rounding is left alone, so that a model survives being stored.
  if (std::abs(sum - 1) <= 0x1p-52 * static_cast<double>(row.size())) return;
  for (double& entry : row) entry /= sum;
}

void check_rows(std::vector<double>& rows, std::int64_t states, std::int64_t length,
                const char* name) {
  check_size(rows, states * length, name);
  for (std::int64_t state = 0; state < states; ++state) {
    check_distribution(std::span(rows).subspan(state * length, length), name, state);
  }
}

void check_symmetric(const Gaussian& gaussian, std::int64_t state) {
  constexpr double kTolerance = 1e-6;
  const auto entry = [&](std::int64_t row, std::int64_t column) {
    return gaussian.covariances[in_covariances(gaussian, state, row, column)];
  };
  for (std::int64_t row = 0; row < gaussian.dimensions; ++row) {
    for (std::int64_t column = 0; column < row; ++column) {
      const double scale = std::sqrt(entry(row, row)) * std::sqrt(entry(column, column));
      if (!(std::abs(entry(row, column) - entry(column, row)) <= kTolerance * scale)) {
        refuse("covariances, state {}: the matrix is not symmetric", state);
      }
    }
  }
}

}  // namespace

bool factor_covariance(Gaussian& gaussian, std::int64_t state, double* root,
                       std::span<const double> floors) {
  // Less than this share of a variance would be lost when the matrix is factored again.
  constexpr double kLeastShare = 1e-12;
  for (std::int64_t row = 0; row < gaussian.dimensions; ++row) {
    const std::int64_t first = gaussian.full ? 0 : row;
    for (std::int64_t column = first; column <= row; ++column) {
      double& entry = gaussian.covariances[in_covariances(gaussian, state, row, column)];
      double explained = 0;
      for (std::int64_t before = first; before < column; ++before) {
        explained +=
            root[in_triangle(gaussian, row, before)] * root[in_triangle(gaussian, column, before)];
      }
      double& result = root[in_triangle(gaussian, row, column)];
      if (column < row) {
        result = (entry - explained) / root[in_triangle(gaussian, column, column)];
        continue;
      }
      if (!floors.empty()) {
        entry = std::max(entry, explained + std::max(floors[row], kLeastShare * explained));
      }
      if (!(entry - explained > 0 && std::isfinite(entry))) return false;
      result = std::sqrt(entry - explained);
    }
  }
  return true;
}

Model::Model(std::vector<double> given_start, std::vector<double> given_transitions,
             Emissions given_emissions)
    : num_states(static_cast<std::int32_t>(given_start.size())),
      start(std::move(given_start)),
      transitions(std::move(given_transitions)),
      emissions(std::move(given_emissions)) {
  if (start.empty() || std::ssize(start) > kMostStates) {
    refuse("a model has from 1 to {} states, not {}", kMostStates, start.size());
  }
  check_distribution(start, "start", -1);
  check_rows(transitions, num_states, num_states, "transitions");
  if (auto* categorical = std::get_if<Categorical>(&emissions)) {
    check_rows(categorical->probabilities, num_states, categorical->num_symbols, "emissions");
  } else if (auto* gaussian = std::get_if<Gaussian>(&emissions)) {
    check_gaussian(*gaussian);
  }
}

void Model::check_gaussian(Gaussian& gaussian) {
  const std::int64_t size = gaussian.dimensions;
  if (size < 1) refuse("a Gaussian needs at least one dimension");
  check_size(gaussian.means, num_states * size, "means");
  check_size(gaussian.covariances, in_covariances(gaussian, num_states, 0, 0), "covariances");
  covariance_roots.resize(num_states * triangle_size(gaussian));
  for (std::int64_t state = 0; state < num_states; ++state) {
    for (const double mean : std::span(gaussian.means).subspan(state * size, size)) {
      if (!(std::abs(mean) <= kLargestValue)) refuse("means, state {}: a mean is {}", state, mean);
    }
    if (!factor_covariance(gaussian, state, &covariance_roots[state * triangle_size(gaussian)])) {
      refuse("covariances, state {}: {}", state,
             gaussian.full ? "the matrix is not positive definite"
                           : "each variance must be finite and above 0");
    }
    if (gaussian.full) check_symmetric(gaussian, state);
  }
}

const Tables& Model::tables(const Kernels& kernels, Arithmetic arithmetic) const {
  const std::scoped_lock lock(mutex_);
  return tables_.try_emplace({kernels.most_lanes, arithmetic}, *this, kernels, arithmetic)
      .first->second;
}

}  // namespace hmm

Hmm::Hmm(std::vector<double> start, std::vector<double> transitions, Emissions emissions)
    : model_(std::make_shared<const hmm::Model>(std::move(start), std::move(transitions),
                                                std::move(emissions))) {}

std::int32_t Hmm::num_states() const { return model_->num_states; }
const std::vector<double>& Hmm::start() const { return model_->start; }
const std::vector<double>& Hmm::transitions() const { return model_->transitions; }
const Emissions& Hmm::emissions() const { return model_->emissions; }

}  // namespace bellmanite::sequences
