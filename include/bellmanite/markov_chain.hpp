#pragma once

// Finite Markov chains that stand for the autoregression
//
//     y' - mean = persistence * (y - mean) + e,   e ~ Normal(0, volatility^2).

#include <cstdint>
#include <vector>

namespace bellmanite::economics {

struct MarkovChain {
  std::vector<double> values{1};
  /// Row after row: the chance of going from values[i] to values[j] is at i * values.size() + j.
  std::vector<double> transitions{1};
};

struct Autoregression {
  /// Between -1 and 1, both excluded.
  double persistence = 0;
  /// The standard deviation of the innovation e.
  double volatility = 1;
  /// The long-run mean of y.
  double mean = 0;
};

/// Tauchen (1986): up to 10,000 even points that reach `width` long-run standard deviations to each
/// side of the mean. Each gets the normal probability of the values nearest to it.
MarkovChain tauchen(std::int64_t points, const Autoregression& process, double width = 3);

/// Rouwenhorst (1995): up to 1,000 even points. The chain's mean, variance and autocorrelation are
/// those of the process exactly, so it suits a persistence near 1.
MarkovChain rouwenhorst(std::int64_t points, const Autoregression& process);

}  // namespace bellmanite::economics
