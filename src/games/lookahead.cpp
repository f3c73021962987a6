#include "games/lookahead.hpp"

#include <algorithm>
#include <cmath>

namespace bellmanite::games {
namespace {

double root_mean_square(const std::vector<double>& numbers) {
  long double squares = 0;
  for (const long double number : numbers) squares += number * number;
  return static_cast<double>(std::sqrt(squares / numbers.size()));
}

}  // namespace

void Lookahead::expect(const std::vector<double>& residual, const std::vector<double>& step,
                       std::vector<double> foreseen) {
  last_residual_ = root_mean_square(residual);
  last_step_ = root_mean_square(step);
  foreseen_ = std::move(foreseen);
}

void Lookahead::adapt(const std::vector<double>& residual) {
  constexpr double kTrusted = 0.5;
  if (foreseen_.empty()) return;
  for (std::size_t state = 0; state < residual.size(); ++state) foreseen_[state] -= residual[state];
  const double surprise = root_mean_square(foreseen_) / last_residual_;
  if (surprise > 2 * kTrusted) {
    // Play may end, or the residuals cancel, long before the lookahead.
    steps_ = std::min(steps_, 2 * last_step_ / last_residual_);
  } else if (is_full()) {
    return;
  }
  const double factor = std::clamp(std::sqrt(kTrusted / surprise), 0.25, 8.0);
  steps_ = std::min(horizon_, std::max(2.0, steps_ * factor));
}

void Lookahead::lengthen() { steps_ = std::min(horizon_, 4 * steps_); }

}  // namespace bellmanite::games
