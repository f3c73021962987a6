#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "sequences/hmm/trellis.hpp"

namespace bellmanite::sequences {
namespace hmm {
namespace {

// Counts below this have lost digits to underflow, and say that a state is never visited.
constexpr double kLeastCount = 1e-280;

void check_options(const BaumWelchOptions& options) {
  detail::check_limits({.rtol = options.rtol,
                        .atol = options.atol,
                        .max_iterations = options.max_iterations,
                        .time_limit = options.time_limit});
  if (options.min_variance &&
      !(*options.min_variance > 0 && std::isfinite(*options.min_variance))) {
    detail::refuse("min_variance is {}; it must be finite and above 0", *options.min_variance);
  }
}

/// Sets each state's row of `length` probabilities by its column of `counts`, unless that is empty.
void estimate_rows(const double* counts, std::int64_t width, std::int64_t length,
                   std::vector<double>& rows) {
  const std::int64_t states = std::ssize(rows) / length;
  std::vector<double> sums(states);
  for (std::int64_t entry = 0; entry < length; ++entry) {
    for (std::int64_t state = 0; state < states; ++state)
      sums[state] += counts[entry * width + state];
  }
  // A cache line of states at a time, since this is a transposition.
  for (std::int64_t first = 0; first < states; first += 8) {
    for (std::int64_t entry = 0; entry < length; ++entry) {
      for (std::int64_t state = first; state < std::min(states, first + 8); ++state) {
        if (sums[state] < kLeastCount) continue;
        rows[state * length + entry] = counts[entry * width + state] / sums[state];
      }
    }
  }
}

void estimate_gaussian(const double* moments, std::int64_t width, std::int64_t state,
                       std::span<const double> floors, Gaussian& gaussian) {
  const double weight = moments[state];
  if (weight < kLeastCount) return;
  const auto mean_of = [&](std::int64_t moment) {
    return moments[moment * width + state] / weight;
  };
  const std::int64_t size = gaussian.dimensions;
  for (std::int64_t row = 0; row < size; ++row) {
    gaussian.means[state * size + row] += mean_of(1 + row);
    for (std::int64_t column = gaussian.full ? 0 : row; column <= row; ++column) {
      const double second = mean_of(1 + size + in_triangle(gaussian, row, column));
      double covariance = second - mean_of(1 + row) * mean_of(1 + column);
      // When a mean moves by a million deviations, this is rounding. The next iteration has it.
      if (row == column) covariance = std::max(covariance, 1e-14 * second);
      gaussian.covariances[in_covariances(gaussian, state, row, column)] = covariance;
      gaussian.covariances[in_covariances(gaussian, state, column, row)] = covariance;
    }
  }
  std::vector<double> root(triangle_size(gaussian));
  factor_covariance(gaussian, state, root.data(), floors);
}

class BaumWelch {
 public:
  BaumWelch(const Hmm& model, const Observations& observations, const BaumWelchOptions& options)
      : options_(options),
        batch_(observations, model.num_states(), model.emissions(), options.instruction_set),
        tasks_(options.threads, options.progress) {
    if (batch_.num_steps() == 0) detail::refuse("there are no observations to learn from");
    // Each task has counts of its own, so tasks are few, and longer than it takes to add those up.
    constexpr std::int64_t kMostTasks = 64;
    const std::int64_t counts = ExpectedCounts::size_for(model.internals(), batch_.kernels());
    firsts_ =
        batch_.tasks(std::max({steps_worth_a_task(model.num_states()),
                               batch_.num_steps() / kMostTasks, 4 * counts / model.num_states()}));
    if (std::holds_alternative<Gaussian>(model.emissions())) {
      floors_ = batch_.variances();
      for (double& floor : floors_) floor = options.min_variance.value_or(1e-12 * floor);
    }
  }

  HmmFit run(const Hmm& first_model) {
    const double default_atol = options_.rtol ? 0 : 1e-7 * static_cast<double>(batch_.num_steps());
    HmmFit fit{first_model, {}};
    Progress& progress = tasks_.monitor().progress;
    for (;; progress.iterations = ++fit.iterations) {
      const bool at_limit =
          (options_.max_iterations && fit.iterations == *options_.max_iterations) ||
          (options_.time_limit && tasks_.monitor().seconds() >= *options_.time_limit);
      const double likelihood = expect(fit.model.internals(), !at_limit);
      if (fit.iterations > 0) {
        progress.error_bound = likelihood - fit.log_likelihoods.back();
        progress.target =
            options_.atol.value_or(default_atol) + options_.rtol.value_or(0) * std::abs(likelihood);
        // A first model below the floor of variance loses by being raised to it.
        const bool was_raised = fit.iterations == 1 && progress.error_bound < -progress.target;
        fit.converged = !(progress.error_bound > progress.target) && !was_raised;
      }
      fit.log_likelihoods.push_back(likelihood);
      if (fit.converged || at_limit) return fit;
      fit.model = maximize(fit.model);
      tasks_.monitor().poll();
    }
  }

 private:
  /// The log-likelihood. The counts, if they are wanted, are left in the first task's.
  double expect(const Model& model, bool with_counts) {
    const std::int64_t count = std::ssize(firsts_) - 1;
    counts_.clear();
    for (std::int64_t task = 0; with_counts && task < count; ++task) {
      counts_.emplace_back(model, batch_.kernels());
    }
    std::vector<double> likelihoods(count);
    tasks_.run(count, [&](std::int64_t task, detail::LongTasks::Pulse pulse) {
      Trellis trellis(model, batch_, pulse);
      double sum = 0;
      for (std::int64_t sequence = firsts_[task]; sequence < firsts_[task + 1]; ++sequence) {
        sum += with_counts ? trellis.count(sequence, counts_[task]) : trellis.likelihood(sequence);
      }
      likelihoods[task] = sum;
    });
    const std::int64_t size = ExpectedCounts::size_for(model, batch_.kernels());
    for (std::size_t task = 1; task < counts_.size(); ++task) {
      double* const sums = counts_[0].numbers.data();
      std::transform(sums, sums + size, counts_[task].numbers.data(), sums, std::plus());
    }
    return std::accumulate(likelihoods.begin(), likelihoods.end(), 0.0);
  }

  Hmm maximize(const Hmm& model) {
    ExpectedCounts& counts = counts_[0];
    const std::int32_t states = model.num_states();
    std::vector<double> start = model.start();
    std::vector<double> transitions = model.transitions();
    Emissions emissions = model.emissions();
    if (options_.learn_start) estimate_rows(counts.starts(), 1, states, start);
    if (options_.learn_transitions) {
      estimate_rows(counts.transitions(), counts.width, states, transitions);
    }
    if (options_.learn_emissions) {
      if (auto* categorical = std::get_if<Categorical>(&emissions)) {
        estimate_rows(counts.emissions(), counts.width, categorical->num_symbols,
                      categorical->probabilities);
      } else if (auto* gaussian = std::get_if<Gaussian>(&emissions)) {
        for (std::int32_t state = 0; state < states; ++state) {
          estimate_gaussian(counts.emissions(), counts.width, state, floors_, *gaussian);
        }
      }
    }
    return {std::move(start), std::move(transitions), std::move(emissions)};
  }

  const BaumWelchOptions& options_;
  Batch batch_;
  detail::LongTasks tasks_;
  std::vector<std::int64_t> firsts_;
  std::vector<double> floors_;
  std::vector<ExpectedCounts> counts_;
};

}  // namespace
}  // namespace hmm

HmmFit baum_welch(const Hmm& model, const Observations& observations,
                  const BaumWelchOptions& options) {
  hmm::check_options(options);
  return hmm::BaumWelch(model, observations, options).run(model);
}

}  // namespace bellmanite::sequences
