#include "analysis/statistics.hpp"

#include <cmath>
#include <numbers>

namespace bellmanite::detail {
namespace {

/// Where a rising function on 0..high gets to `target`.
template <typename Function>
double invert(const Function& function, double target, double high) {
  double low = 0;
  for (int i = 0; i < 64; ++i) {
    const double middle = (low + high) / 2;
    (function(middle) < target ? low : high) = middle;
  }
  return high;
}

double normal_width(double confidence) {
  return invert([](double z) { return std::erf(z / std::numbers::sqrt2); }, confidence, 10);
}

/// P(|T| <= sqrt(freedom) tan(angle)), which for whole degrees of freedom is a finite series.
double student_mass(double angle, std::int64_t freedom) {
  const double cosine = std::cos(angle);
  const bool odd = freedom % 2 == 1;
  double term = odd ? cosine : 1;
  double sum = 0;
  for (std::int64_t k = odd ? 3 : 2; k <= freedom; k += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(k - 1) / static_cast<double>(k);
  }
  return odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

double student_width(double confidence, std::int64_t freedom) {
  constexpr std::int64_t kLongestSeries = 500;
  const auto n = static_cast<double>(freedom);
  if (freedom <= kLongestSeries) {
    const auto mass = [&](double angle) { return student_mass(angle, freedom); };
    return std::sqrt(n) * std::tan(invert(mass, confidence, std::numbers::pi / 2));
  }
  // Fisher's expansion in 1 / n.
  const double z = normal_width(confidence);
  const double square = z * z;
  return z * (1 + (square + 1) / (4 * n) + ((5 * square + 16) * square + 3) / (96 * n * n));
}

}  // namespace

Estimate estimate(std::span<const double> samples) {
  const auto count = static_cast<long double>(samples.size());
  // Measured from the first, equal samples have exactly no spread.
  const long double origin = std::isfinite(samples[0]) ? samples[0] : 0;
  long double sum = 0;
  for (const double sample : samples) sum += sample - origin;
  const long double mean = origin + sum / count;
  if (!std::isfinite(mean)) return {static_cast<double>(mean), 0};
  if (samples.size() == 1) return {samples[0], kInfinity};
  long double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  return {static_cast<double>(mean), static_cast<double>(std::sqrt(squares / (count - 1) / count))};
}

Interval student_interval(const Estimate& found, std::int64_t count, double confidence) {
  const double reach = count == 1 ? found.standard_error
                                  : student_width(confidence, count - 1) * found.standard_error;
  return {found.mean - reach, found.mean + reach};
}

Interval wilson_interval(double share, std::int64_t count, double confidence) {
  const double z = normal_width(confidence);
  const double pull = z * z / static_cast<double>(count);
  const double centre = share + pull / 2;
  const double reach = std::sqrt(pull * share * (1 - share) + pull * pull / 4);
  return {share == 0 ? 0 : (centre - reach) / (1 + pull),
          share == 1 ? 1 : (centre + reach) / (1 + pull)};
}

}  // namespace bellmanite::detail
