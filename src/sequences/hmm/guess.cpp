#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "base/team.hpp"
#include "sequences/hmm/batch.hpp"
#include "sequences/hmm/model.hpp"

namespace bellmanite::sequences {
namespace hmm {
namespace {

using detail::RandomStream;

/// Appends a distribution near `weights`.
void append_disturbed(const std::vector<double>& weights, RandomStream& random,
                      std::vector<double>& rows) {
  double sum = 0;
  for (const double weight : weights) sum += rows.emplace_back(weight * (0.1 + random.uniform()));
  for (double& entry : std::span(rows).last(weights.size())) entry /= sum;
}

Categorical guess_categorical(std::int32_t states, std::int32_t symbols, const Batch& batch,
                              RandomStream& random) {
  constexpr std::int64_t kAtATime = 1024;
  if (symbols < 1) detail::refuse("there must be at least one symbol");
  detail::require_memory(64.0 * states * symbols, "a model with that many symbols");
  std::vector<double> counts(symbols, 0.5);
  std::int32_t seen[kAtATime];
  for (std::int64_t first = 0; first < batch.num_steps(); first += kAtATime) {
    const std::int64_t count = std::min(kAtATime, batch.num_steps() - first);
    batch.read_symbols(first, count, seen);
    for (const std::int32_t symbol : std::span(seen, count)) ++counts[symbol];
  }
  Categorical categorical{symbols, {}};
  for (std::int32_t state = 0; state < states; ++state) {
    append_disturbed(counts, random, categorical.probabilities);
  }
  return categorical;
}

/// k-means on a sample of the steps, with each dimension in units of its deviation.
class Clustering {
 public:
  Clustering(const Batch& batch, std::int32_t clusters, std::int64_t dimensions,
             RandomStream& random)
      : clusters_(clusters), dimensions_(dimensions), variances_(batch.variances()) {
    const std::int64_t count = std::min<std::int64_t>(batch.num_steps(), 2048 + 8 * clusters);
    for (std::int64_t point = 0; point < count; ++point) {
      const auto drawn = static_cast<std::int64_t>(random.bits() % batch.num_steps());
      points_.push_back(batch.values(count < batch.num_steps() ? drawn : point, 1));
    }
    members_.resize(count);
  }

  /// Seeds by k-means++, and runs Lloyd's iteration. Returns the sum of squared distances.
  double run(RandomStream& random, std::vector<double>& means) {
    constexpr int kRounds = 10;
    means.clear();
    distances_.assign(points_.size(), detail::kInfinity);
    std::vector<double> cumulative(points_.size(), 1);
    for (std::int32_t cluster = 0; cluster < clusters_; ++cluster) {
      std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());
      const auto drawn = std::upper_bound(cumulative.begin(), cumulative.end() - 1,
                                          random.uniform() * cumulative.back());
      const double* const seed = points_[drawn - cumulative.begin()];
      means.insert(means.end(), seed, seed + dimensions_);
      offer(cluster, means);
      cumulative = distances_;
    }
    for (int round = 0; round < kRounds; ++round) {
      move(means);
      std::ranges::fill(distances_, detail::kInfinity);
      for (std::int32_t cluster = 0; cluster < clusters_; ++cluster) offer(cluster, means);
    }
    return std::reduce(distances_.begin(), distances_.end());
  }

  [[nodiscard]] std::int64_t size() const { return std::ssize(points_); }
  [[nodiscard]] double variance(std::int64_t dimension) const { return variances_[dimension]; }

 private:
  void offer(std::int32_t cluster, const std::vector<double>& means) {
    team_.count_work(size() * dimensions_);
    for (std::size_t point = 0; point < points_.size(); ++point) {
      double distance = 0;
      for (std::int64_t at = 0; at < dimensions_; ++at) {
        const double offset = points_[point][at] - means[cluster * dimensions_ + at];
        distance += offset * offset / variances_[at];
      }
      if (distance >= distances_[point]) continue;
      distances_[point] = distance;
      members_[point] = cluster;
    }
  }

  void move(std::vector<double>& means) const {
    std::vector<double> sizes(clusters_);
    for (std::size_t point = 0; point < points_.size(); ++point) {
      const double size = ++sizes[members_[point]];
      double* const mean = &means[members_[point] * dimensions_];
      for (std::int64_t at = 0; at < dimensions_; ++at) {
        mean[at] += (points_[point][at] - mean[at]) / size;
      }
    }
  }

  detail::Team team_{1};  // Only to stay open to cancelling.
  std::int32_t clusters_;
  std::int64_t dimensions_;
  std::vector<double> variances_;
  std::vector<const double*> points_;
  std::vector<double> distances_;
  std::vector<std::int32_t> members_;
};

Gaussian guess_gaussian(std::int32_t states, const Gaussian& shape, const Batch& batch,
                        RandomStream& random) {
  constexpr int kAttempts = 4;
  Gaussian gaussian{shape.dimensions, {}, {}, shape.full};
  const std::int64_t size = in_covariances(gaussian, states, 0, 0);
  detail::require_memory(64 * static_cast<double>(size), "a model with that many dimensions");
  Clustering clustering(batch, states, shape.dimensions, random);
  double least = detail::kInfinity;
  std::vector<double> means;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (const double scatter = clustering.run(random, means); scatter < least) {
      least = scatter;
      gaussian.means = means;
    }
  }
  const double share =
      std::max(least / static_cast<double>(clustering.size() * shape.dimensions), 1e-6);
  gaussian.covariances.resize(size);
  for (std::int32_t state = 0; state < states; ++state) {
    for (std::int32_t at = 0; at < shape.dimensions; ++at) {
      gaussian.covariances[in_covariances(gaussian, state, at, at)] =
          share * clustering.variance(at);
    }
  }
  return gaussian;
}

}  // namespace
}  // namespace hmm

Hmm guess_hmm(std::int32_t num_states, const Emissions& shape, const Observations& observations,
              std::uint64_t seed) {
  if (num_states < 1 || num_states > hmm::kMostStates) {
    detail::refuse("a model has from 1 to {} states, not {}", hmm::kMostStates, num_states);
  }
  detail::require_memory(64.0 * num_states * num_states, "a model with that many states");
  const hmm::Batch batch(observations, num_states, shape);
  if (batch.num_steps() == 0) detail::refuse("there are no observations to learn from");
  detail::RandomStream random(seed);
  Emissions emissions;
  if (const auto* categorical = std::get_if<Categorical>(&shape)) {
    emissions = hmm::guess_categorical(num_states, categorical->num_symbols, batch, random);
  } else if (const auto* gaussian = std::get_if<Gaussian>(&shape)) {
    emissions = hmm::guess_gaussian(num_states, *gaussian, batch, random);
  }
  // Were the next state independent of this one, Baum-Welch would start on a plateau.
  std::vector<double> transitions;
  for (std::int32_t state = 0; state < num_states; ++state) {
    std::vector<double> weights(num_states, 1);
    weights[state] = 2.0 * num_states;
    hmm::append_disturbed(weights, random, transitions);
  }
  return {std::vector<double>(num_states, 1.0 / num_states), std::move(transitions),
          std::move(emissions)};
}

}  // namespace bellmanite::sequences
