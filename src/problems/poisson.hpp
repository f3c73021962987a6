#pragma once

#include <cmath>
#include <vector>

namespace bellmanite::problems {

/// The distribution of min(X, cap) for a Poisson X.
inline std::vector<double> capped_poisson(double mean, int cap) {
  std::vector<double> chances(cap + 1);
  double log_chance = -mean;
  double below_cap = 0;
  for (int count = 0; count < cap; ++count) {
    chances[count] = std::exp(log_chance);
    below_cap += chances[count];
    log_chance += std::log(mean / (count + 1));
  }
  if (cap <= mean) {
    chances[cap] = 1 - below_cap;
    return chances;
  }
  // A small tail is summed, since subtracting from 1 would leave only rounding.
  double term = std::exp(log_chance);
  for (int count = cap + 1; chances[cap] + term > chances[cap]; ++count) {
    chances[cap] += term;
    term *= mean / count;
  }
  return chances;
}

}  // namespace bellmanite::problems
