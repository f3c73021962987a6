#pragma once

// Asking the user's rules, and checking their answers.

#include <span>
#include <string_view>
#include <vector>

#include "control/hjb/problem.hpp"

namespace bellmanite::detail::hjb {

/// Points for one call of a rule: enough to hide the call, and few enough to stay in the cache.
inline constexpr std::int64_t kBatchSize = 8192;
/// The points of a batch that make a task.
inline constexpr std::int64_t kBatchGrain = 1024;

/// The memory behind a batch.
struct Queries {
  void resize(std::int64_t count, int dimensions, int components);
  [[nodiscard]] HjbBatch batch() const {
    return {std::ssize(regimes), time, states, regimes, controls};
  }

  double time = 0;
  std::vector<double> states;
  std::vector<std::int32_t> regimes;
  std::vector<double> controls;
};

/// The model's states from `begin` to `end`, each of which is a regime and a point of the grid.
Queries queries_at(const Grid& grid, std::int64_t begin, std::int64_t end, double time);

/// One point's column of the drift and diffusion.
struct Motion {
  [[nodiscard]] double drift(int d) const { return drifts[d * stride]; }
  [[nodiscard]] double noise(int row) const { return noises[row * stride]; }

  const double* drifts;
  const double* noises;
  std::int64_t stride;
};

/// The drift, diffusion and running cost of a batch.
class Dynamics {
 public:
  explicit Dynamics(const HjbProblem& problem) : problem_(problem) {}

  /// Afterwards all are finite, but for the `running` of an unavailable control.
  void ask(const HjbBatch& batch);
  [[nodiscard]] Motion motion(std::int64_t index) const {
    return {&drift[index], noise.empty() ? nullptr : &noise[index], std::ssize(running)};
  }

  std::vector<double> drift;
  std::vector<double> noise;
  /// The cost or the reward.
  std::vector<double> running;

 private:
  void check(const HjbBatch& batch, std::span<double> table, std::string_view name) const;

  const HjbProblem& problem_;
};

enum class Infinities : std::uint8_t { kNone, kBad, kAny };

/// One number for each point, which is 0 without a rule.
std::vector<double> ask_values(const HjbProblem& problem, const HjbRule& rule,
                               std::string_view name, const HjbBatch& batch, Infinities allowed);

/// The same for the points of the batch that are `wanted`, and 0 for the rest.
std::vector<double> ask_some(const HjbProblem& problem, const HjbRule& rule, std::string_view name,
                             const HjbBatch& batch, std::span<const std::int64_t> wanted,
                             Infinities allowed);

}  // namespace bellmanite::detail::hjb
