#pragma once

#include <span>
#include <vector>

#include "bellmanite/learn/methods.hpp"
#include "learn/pairs.hpp"

namespace bellmanite::learn::detail {

/// A policy that was given, checked against an environment.
class Actor {
 public:
  Actor(const Behavior& behavior, const Pairs& pairs);

  /// The probability of each action, until the next call.
  std::span<const double> chances(const Observation& observation);

  /// The probability of each pair. States where episodes end, also by a `model` of the environment,
  /// get their first available one.
  static std::vector<double> by_pair(const Behavior& behavior, const Environment& environment,
                                     const Pairs& pairs, const Mdp* model = nullptr);

  /// An index with a positive chance, from chances that sum to 1 but for rounding.
  static std::int32_t draw(std::span<const double> chances, Random& random) {
    double rest = random.uniform();
    std::int32_t drawn = 0;
    for (std::int32_t index = 0; index < std::ssize(chances) && rest >= 0; ++index) {
      if (chances[index] > 0) drawn = index;
      rest -= chances[index];
    }
    return drawn;
  }

 private:
  void normalize(const Observation& observation);

  Behavior behavior_;
  const Pairs& pairs_;
  std::vector<double> chances_;
};

}  // namespace bellmanite::learn::detail
