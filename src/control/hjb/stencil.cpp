#include "control/hjb/stencil.hpp"

#include <cmath>

namespace bellmanite::detail::hjb {
namespace {

/// Beside the fastest component, less than this is rounding, as in cos(pi / 2).
constexpr double kNegligibleShare = 1e-12;

}  // namespace

Stencil::Stencil(const HjbProblem& problem, Grid grid, control::HjbScheme scheme)
    : grid_(std::move(grid)), scheme_(scheme), noises_(problem.noises), edges_(grid_.size()) {
  for (int d = 0; d < grid_.dimensions(); ++d) {
    const control::Axis& axis = grid_.axes()[d];
    const auto stride = static_cast<std::int32_t>(grid_.stride(d));
    const auto across = static_cast<std::int32_t>((axis.points - 1) * stride);
    cells_per_unit_[d] = 1 / grid_.spacing(d);
    for (const int side : {0, 1}) {
      const int outward = 2 * side - 1;
      offsets_[2 * d + side] = {outward * stride, -outward * (axis.periodic ? across : stride)};
      if (!axis.periodic) walls_ |= end(d, side);
      if (boundary_at(problem, d, side) == Boundary::kConstrained) constrained_ |= end(d, side);
      if (boundary_at(problem, d, side) == Boundary::kAbsorbing) absorbing_ |= end(d, side);
      for (std::int64_t first = side * across; first < grid_.size(); first += across + stride) {
        for (std::int64_t i = first; i < first + stride; ++i) edges_[i] |= end(d, side);
      }
    }
  }
}

void Stencil::jumps_from(std::int32_t point, const Motion& motion, Jumps& jumps) const {
  const int dimensions = grid_.dimensions();
  const Ends edges = edges_[point];
  jumps.count = 0;
  jumps.blocked = 0;

  Rates spreads{};
  if (motion.noises != nullptr && noises_ > 0) {
    spreads = add_correlated_noise(point, motion, jumps);
  } else if (motion.noises != nullptr) {
    for (int d = 0; d < dimensions; ++d) {
      const double cells = motion.noise(d) * cells_per_unit_[d];
      spreads[d] = cells * cells / 2;
    }
  }
  Rates speeds;
  double fastest = 0;
  for (int d = 0; d < dimensions; ++d) {
    speeds[d] = motion.drift(d) * cells_per_unit_[d];
    fastest = std::max(fastest, std::abs(speeds[d]));
  }
  for (int d = 0; d < dimensions; ++d) {
    double& speed = speeds[d];
    speed = std::abs(speed) > kNegligibleShare * fastest ? speed : 0;
    double spread = spreads[d];
    if (const Ends wall = edges & walls_ & (end(d, 0) | end(d, 1)); wall != 0) {
      const bool leaves = wall == end(d, static_cast<int>(speed > 0));
      if ((wall & constrained_) != 0) jumps.blocked += spread + (leaves ? std::abs(speed) : 0);
      if (leaves) speed = 0;
    } else if (scheme_ == control::HjbScheme::kCentral) {
      spread = std::max(spread - std::abs(speed) / 2, 0.0);
    }
    const double carried = scheme_ == control::HjbScheme::kSemiLagrangian ? 0 : speed;
    jumps.add(point + offset(edges, d, 0), spread + std::max(-carried, 0.0));
    jumps.add(point + offset(edges, d, 1), spread + std::max(carried, 0.0));
  }
  if (scheme_ == control::HjbScheme::kSemiLagrangian) add_step_along(point, speeds, jumps);
}

void Stencil::add_step_along(std::int32_t point, const Rates& speeds, Jumps& jumps) const {
  const int dimensions = grid_.dimensions();
  int lead = 0;
  for (int d = 1; d < dimensions; ++d) {
    if (std::abs(speeds[d]) > std::abs(speeds[lead])) lead = d;
  }
  const auto step = [&](int d) { return offset(edges_[point], d, speeds[d] > 0 ? 1 : 0); };
  const double fastest = std::abs(speeds[lead]);
  const int first = jumps.count;
  jumps.add(point + step(lead), fastest);
  for (int d = 0; d < dimensions; ++d) {
    if (d == lead || speeds[d] == 0) continue;
    const double share = std::abs(speeds[d]) / fastest;
    const bool is_whole = share > 1 - kNegligibleShare;
    for (int k = first, last = jumps.count; k < last; ++k) {
      if (is_whole) {
        jumps.points[k] += step(d);
      } else {
        jumps.add(jumps.points[k] + step(d), jumps.rates[k] * share);
        jumps.rates[k] *= 1 - share;
      }
    }
  }
}

Stencil::Rates Stencil::add_correlated_noise(std::int32_t point, const Motion& motion,
                                             Jumps& jumps) const {
  const int dimensions = grid_.dimensions();
  const auto cells = [&](int d, int j) {
    return motion.noise(d * noises_ + j) * cells_per_unit_[d];
  };
  std::array<Rates, kMaxDimensions> halves;  // Of the covariance, on and below the diagonal.
  Rates spreads{};
  for (int d = 0; d < dimensions; ++d) {
    for (int e = 0; e <= d; ++e) {
      double sum = 0;
      for (int j = 0; j < noises_; ++j) sum += cells(d, j) * cells(e, j);
      halves[d][e] = sum / 2;
      spreads[d] += e == d ? sum / 2 : -std::abs(sum) / 2;
      if (e < d) spreads[e] -= std::abs(sum) / 2;
    }
  }
  for (int d = 0; d < dimensions; ++d) {
    if (std::abs(spreads[d]) <= kNegligibleShare * halves[d][d]) spreads[d] = 0;
    if (spreads[d] >= 0) continue;
    // Neighbours alone would need a negative rate.
    for (int j = 0; j < noises_; ++j) {
      Rates column{};
      for (int e = 0; e < dimensions; ++e) column[e] = cells(e, j);
      add_wide_noise(point, column, jumps);
    }
    return {};
  }
  const Ends edges = edges_[point];
  for (int d = 0; d < dimensions; ++d) {
    for (int e = 0; e < d; ++e) {
      for (const int side : {0, 1}) {
        const int other_side = halves[d][e] > 0 ? side : 1 - side;
        const double rate = std::abs(halves[d][e]);
        if ((edges & constrained_ & (end(d, side) | end(e, other_side))) != 0)
          jumps.blocked += rate;
        jumps.add(point + offset(edges, d, side) + offset(edges, e, other_side), rate);
      }
    }
  }
  return spreads;
}

// Steps of about sqrt(points) cells balance the errors of the difference and of interpolation,
// which are then of first order (Debrabant and Jakobsen). A step is cut short at a wall that does
// not reflect, and the rates keep the mean at 0 and the variance as it is.
void Stencil::add_wide_noise(std::int32_t point, const Rates& column, Jumps& jumps) const {
  const int dimensions = grid_.dimensions();
  int lead = 0;
  for (int d = 1; d < dimensions; ++d) {
    if (std::abs(column[d]) > std::abs(column[lead])) lead = d;
  }
  const double fastest = std::abs(column[lead]);
  if (fastest == 0) return;
  const double length = std::max(1.0, std::round(std::sqrt(grid_.axes()[lead].points) / 2));
  std::array<double, 2> arms{length, length};
  Rates positions{};
  for (int d = 0; d < dimensions; ++d) {
    const std::int64_t points = grid_.axes()[d].points;
    positions[d] = static_cast<double>(point / grid_.stride(d) % points);
    if (std::abs(column[d]) <= kNegligibleShare * fastest) continue;
    for (const int side : {0, 1}) {
      if (reflects(d, side)) continue;
      const double room = side == 0 ? positions[d] : static_cast<double>(points - 1) - positions[d];
      double& arm = arms[column[d] > 0 ? side : 1 - side];
      arm = std::min(arm, room * fastest / std::abs(column[d]));
    }
  }
  if (arms[0] == 0 || arms[1] == 0) {
    jumps.blocked += fastest * fastest;
    return;
  }
  for (const int side : {0, 1}) {
    Rates state{};
    for (int d = 0; d < dimensions; ++d) {
      const control::Axis& axis = grid_.axes()[d];
      const auto last = static_cast<double>(axis.points - 1);
      double place = positions[d] + (2 * side - 1) * arms[side] * column[d] / fastest;
      if (!axis.periodic) place = last - std::abs(last - std::abs(place));
      state[d] = axis.low + place * grid_.spacing(d);
    }
    const control::Corners cell = grid_.corners(std::span(state).first(dimensions));
    const double rate = fastest * fastest / (arms[side] * (arms[0] + arms[1]));
    for (int c = 0; c < cell.count; ++c) jumps.add(cell.points[c], rate * cell.weights[c]);
  }
}

}  // namespace bellmanite::detail::hjb
