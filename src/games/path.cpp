#include "games/path.hpp"

#include <algorithm>
#include <cmath>

#include "base/rounding.hpp"

namespace bellmanite::games {
namespace {

constexpr double kSolvedResidual = 5e-14;
constexpr int kMostNewtonSteps = 6;

std::span<double> without_blur(std::vector<double>& point) {
  return {point.data(), point.size() - 1};
}

}  // namespace

int OrientedLu::orient(const dense::Matrix& square) {
  if (!factor(square)) return 0;
  bool negative = false;
  for (std::int64_t k = 0; k < square.rows(); ++k) {
    negative ^= (factors_(k, k) < 0) != (pivots_[k] != k);
  }
  return negative ? -1 : 1;
}

int PathFollower::linearize(Homotopy& homotopy) {
  newton_.assign(trial_.size(), 0);
  slope_.assign(trial_.size(), 1);
  return sign_ = homotopy.linearize(without_blur(newton_), without_blur(slope_));
}

bool PathFollower::settle(Homotopy& homotopy, std::vector<double>& x, double blur) {
  trial_ = x;
  trial_.push_back(blur);
  for (int steps = 0;; ++steps) {
    const double residual = homotopy.residual(without_blur(trial_), blur);
    if (residual <= kSolvedResidual) break;
    if (steps == kMostNewtonSteps || !std::isfinite(residual) || linearize(homotopy) == 0)
      return false;
    for (std::size_t i = 0; i < x.size(); ++i) trial_[i] += newton_[i];
  }
  std::ranges::copy(without_blur(trial_), x.begin());
  return true;
}

double PathFollower::inner(const std::vector<double>& left,
                           const std::vector<double>& right) const {
  double sum = left.back() * right.back();
  for (std::size_t i = 0; i < weights_.size(); ++i) sum += weights_[i] * left[i] * right[i];
  return sum;
}

double PathFollower::turn(int direction) {
  const double factor = direction / std::sqrt(inner(slope_, slope_));
  for (double& entry : slope_) entry *= factor;
  return tangent_.empty() ? 1 : inner(slope_, tangent_) / std::sqrt(inner(tangent_, tangent_));
}

double PathFollower::correct(Homotopy& homotopy, double step) {
  // The first correction may be this share of the step, and each later one of the one before.
  constexpr double kShrinking = 0.4;
  double before = step;
  double growth = 2;
  for (int steps = 0; steps < kMostNewtonSteps; ++steps) {
    const double blur = trial_.back();
    const double residual = homotopy.residual(without_blur(trial_), blur);
    if (!(blur > 0 && blur < 1 && std::isfinite(residual)) || linearize(homotopy) == 0) return 0;
    if (residual <= kSolvedResidual) return growth;
    const double along = -inner(tangent_, newton_) / inner(tangent_, slope_);
    for (std::size_t i = 0; i < trial_.size(); ++i) trial_[i] += newton_[i] += along * slope_[i];
    const double length = std::sqrt(inner(newton_, newton_));
    if (!(length <= kShrinking * before)) return 0;
    growth = std::min(growth, std::sqrt(kShrinking / 3 * before / length));
    // The path's corners are about as wide as the blur.
    if (length <= std::min(blur, step) / 100) return growth;
    before = length;
  }
  return 0;
}

double PathFollower::follow(Homotopy& homotopy, std::vector<double>& x,
                            const std::function<bool()>& stop) {
  constexpr double kShortestStep = 1e-14;
  constexpr double kLongestStep = 1;
  constexpr double kLeastCosine = 0.8;
  if (!settle(homotopy, x, 1) || linearize(homotopy) == 0) return 1;
  const int orientation = -sign_;
  point_ = trial_;
  weights_.assign(homotopy.measured(), 1);
  const auto advance = [&] {
    // A coordinate that is far from 0 counts by its relative change.
    for (std::size_t i = 0; i < weights_.size(); ++i) weights_[i] = 1 / (1 + point_[i] * point_[i]);
    turn(1);
    tangent_ = slope_;
    std::ranges::copy(without_blur(point_), x.begin());
  };
  tangent_.clear();
  turn(-1);
  advance();
  double next_leap = 0.3;
  for (double step = 0.2; step > kShortestStep && point_.back() > kLeastBlur && !stop();) {
    if (tangent_.back() < 0) step = std::min(step, 0.9 * point_.back() / -tangent_.back());
    trial_ = point_;
    for (std::size_t i = 0; i < trial_.size(); ++i) trial_[i] += step * tangent_[i];
    const double growth = correct(homotopy, step);
    if (growth == 0 || !(turn(orientation * sign_) >= kLeastCosine)) {
      step /= 2;
      continue;
    }
    point_ = trial_;
    advance();
    step = std::min(step * growth, kLongestStep);
    if (point_.back() > next_leap) continue;
    next_leap = point_.back() / 2;
    if (settle(homotopy, x, 0)) return 0;
  }
  return point_.back();
}

}  // namespace bellmanite::games
