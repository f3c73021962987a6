#include "bellmanite/markov_chain.hpp"

#include <cmath>
#include <numbers>

#include "base/refuse.hpp"

namespace bellmanite::economics {
namespace {

using detail::refuse;

void check(std::int64_t points, std::int64_t most, const Autoregression& process) {
  if (points < 2 || points > most) refuse("points is {}; it must be from 2 to {}", points, most);
  if (!(std::abs(process.persistence) < 1)) {
    refuse("persistence is {}; it must be above -1 and below 1", process.persistence);
  }
  if (!(process.volatility > 0 && std::isfinite(process.volatility))) {
    refuse("volatility is {}; it must be a finite number above 0", process.volatility);
  }
  if (!std::isfinite(process.mean)) refuse("mean is {}; it must be finite", process.mean);
}

/// In units of the volatility, `width` long-run standard deviations to each side of 0.
std::vector<double> even_points(std::int64_t points, double persistence, double width) {
  const double reach = width / std::sqrt((1 - persistence) * (1 + persistence));
  std::vector<double> values(points);
  for (std::int64_t i = 0; i < points; ++i) {
    values[i] = reach * static_cast<double>(2 * i - (points - 1)) / static_cast<double>(points - 1);
  }
  return values;
}

void rescale(std::vector<double>& values, const Autoregression& process) {
  for (double& value : values) value = process.mean + process.volatility * value;
  if (!std::isfinite(values.back() - values.front())) refuse("the chain's values overflow");
}

/// The standard normal probability of low..high, from the nearer tail so that it keeps its digits.
double normal_mass(double low, double high) {
  if (low + high < 0) return normal_mass(-high, -low);
  return (std::erfc(low / std::numbers::sqrt2) - std::erfc(high / std::numbers::sqrt2)) / 2;
}

}  // namespace

MarkovChain tauchen(std::int64_t points, const Autoregression& process, double width) {
  check(points, 10'000, process);
  if (!(width > 0 && std::isfinite(width))) {
    refuse("width is {}; it must be a finite number above 0", width);
  }
  MarkovChain chain{even_points(points, process.persistence, width),
                    std::vector<double>(points * points)};
  std::vector<double> edges(points + 1, HUGE_VAL);
  edges[0] = -HUGE_VAL;
  for (std::int64_t i = 1; i < points; ++i) edges[i] = (chain.values[i - 1] + chain.values[i]) / 2;
  for (std::int64_t from = 0; from < points; ++from) {
    const double expected = process.persistence * chain.values[from];
    for (std::int64_t to = 0; to < points; ++to) {
      chain.transitions[from * points + to] =
          normal_mass(edges[to] - expected, edges[to + 1] - expected);
    }
  }
  rescale(chain.values, process);
  return chain;
}

MarkovChain rouwenhorst(std::int64_t points, const Autoregression& process) {
  check(points, 1'000, process);
  const double stay = (1 + process.persistence) / 2;
  const double flip = (1 - process.persistence) / 2;
  // A point counts the switches that are on, out of points - 1 that flip independently.
  std::vector<std::vector<double>> flips{{1}};
  for (std::int64_t switches = 1; switches < points; ++switches) {
    std::vector<double> chances(switches + 1);
    for (std::int64_t count = 0; count < switches; ++count) {
      chances[count] += stay * flips.back()[count];
      chances[count + 1] += flip * flips.back()[count];
    }
    flips.push_back(std::move(chances));
  }
  MarkovChain chain{even_points(points, process.persistence, std::sqrt(points - 1)),
                    std::vector<double>(points * points)};
  for (std::int64_t on = 0; on < points; ++on) {
    const std::vector<double>& turned_on = flips[points - 1 - on];
    for (std::int64_t turned_off = 0; turned_off <= on; ++turned_off) {
      const double chance = flips[on][turned_off];
      double* const row = &chain.transitions[on * points + on - turned_off];
      for (std::size_t count = 0; count < turned_on.size(); ++count) {
        row[count] += chance * turned_on[count];
      }
    }
  }
  rescale(chain.values, process);
  return chain;
}

}  // namespace bellmanite::economics
