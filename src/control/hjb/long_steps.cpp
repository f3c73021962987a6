#include "control/hjb/long_steps.hpp"

#include <cmath>

#include "base/rounding.hpp"

namespace bellmanite::detail::hjb {
namespace {

/// In cells, and not wrapped around a periodic axis.
using Cells = std::array<double, kMaxDimensions>;

struct Flight {
  Cells place{};
  /// The last that was seen, which predicts the middle of the next move.
  Cells velocity{};
  /// The point nearest to `place`.
  std::int64_t point = 0;
  std::array<std::int64_t, kMaxDimensions> nearest{};
  double next_duration = kInfinity;
  double elapsed = 0;
  double payoff = 0;
  bool is_over = false;
};

/// Moves flights by the midpoint rule, about a cell at a time.
class Flow {
 public:
  explicit Flow(const Stage& stage)
      : stage_(stage), grid_(stage.stencil.grid()), dimensions_(grid_.dimensions()) {
    for (int d = 0; d < dimensions_; ++d) cells_per_unit_[d] = 1 / grid_.spacing(d);
  }

  [[nodiscard]] Flight launch(const Queries& pairs, std::size_t index, const Motion& motion) const {
    Flight flight;
    for (int d = 0; d < dimensions_; ++d) {
      const double x = pairs.states[d * pairs.regimes.size() + index];
      flight.place[d] = std::round((x - grid_.axes()[d].low) * cells_per_unit_[d]);
      flight.nearest[d] = static_cast<std::int64_t>(flight.place[d]);
      flight.point += flight.nearest[d] * grid_.stride(d);
      flight.velocity[d] = motion.drift(d) * cells_per_unit_[d];
    }
    plan(flight);
    return flight;
  }

  [[nodiscard]] double coordinate(int d, double place) const {
    return grid_.confine(d, grid_.axes()[d].low + place * grid_.spacing(d));
  }

  /// With the drift and the running cost at the middle of the move.
  void advance(Flight& flight, const Motion& motion, double running) const {
    constexpr double kMostBend = 0.5;
    if (std::isinf(running)) {
      flight.is_over = true;
      return;
    }
    double duration = flight.next_duration;
    Cells move{};
    double bend = 0;
    for (int d = 0; d < dimensions_; ++d) {
      move[d] = motion.drift(d) * cells_per_unit_[d] * duration;
      bend = std::max(bend, std::abs(move[d] - flight.velocity[d] * duration));
    }
    if (!(bend <= kMostBend)) {
      flight.next_duration /= 2;
      return;
    }
    const HjbRegion region = cross_cells(flight, move);
    flight.is_over = region != HjbRegion::kRunning;
    if (region == HjbRegion::kObstacle) return;
    if (region == HjbRegion::kEnded) duration *= arrive(flight, move);

    const double rate = stage_.decay();
    const double weight =
        rate > 0 ? -std::exp(-rate * flight.elapsed) * std::expm1(-rate * duration) / rate
                 : duration;
    flight.payoff += weight * running;
    flight.elapsed += duration;
    if (flight.is_over) return;
    for (int d = 0; d < dimensions_; ++d) {
      flight.place[d] += move[d];
      flight.velocity[d] = motion.drift(d) * cells_per_unit_[d];
    }
    flight.next_duration *= 2;
    plan(flight);
  }

  [[nodiscard]] LongStep land(const Flight& flight) const {
    if (!std::isnormal(flight.elapsed)) return {};
    const double decay = stage_.decay();
    LongStep step;
    step.rate = decay > 0 ? decay / std::expm1(decay * flight.elapsed) : 1 / flight.elapsed;
    step.payoff = flight.payoff * (decay + step.rate);
    for (int d = 0; d < dimensions_; ++d) step.end[d] = coordinate(d, flight.place[d]);
    return step;
  }

 private:
  void plan(Flight& flight) const {
    constexpr double kMostDiscount = 0.2;
    double fastest = 0;
    for (int d = 0; d < dimensions_; ++d) fastest = std::max(fastest, std::abs(flight.velocity[d]));
    flight.is_over = !std::isnormal(fastest);
    if (flight.is_over) return;
    flight.next_duration =
        std::min(flight.next_duration, 1 / std::max(fastest, stage_.decay() / kMostDiscount));
  }

  /// Goes through the cells around the points face by face, so that it cannot slip through a thin
  /// wall, up to the first that does not run. The outside of the box counts as an obstacle.
  HjbRegion cross_cells(Flight& flight, const Cells& move) const {
    constexpr double kRounding = 1e-9;
    while (true) {
      int axis = -1;
      double earliest = 1;
      for (int d = 0; d < dimensions_; ++d) {
        const double ahead = static_cast<double>(flight.nearest[d]) - flight.place[d];
        const double to_face = 0.5 + (move[d] > 0 ? ahead : -ahead);
        if (move[d] == 0 || to_face >= earliest * std::abs(move[d])) continue;
        earliest = to_face / std::abs(move[d]);
        axis = d;
      }
      if (axis < 0) break;
      const int side = static_cast<int>(move[axis] > 0);
      const auto from = static_cast<std::int32_t>(flight.point);
      if (stage_.stencil.at_wall(from, axis, side)) return HjbRegion::kObstacle;
      flight.point = stage_.stencil.neighbour(from, axis, side);
      flight.nearest[axis] += 2 * side - 1;
      if (stage_.regions[flight.point] != HjbRegion::kRunning) return stage_.regions[flight.point];
    }
    for (int d = 0; d < dimensions_; ++d) {
      const control::Axis& axis = grid_.axes()[d];
      const double place = flight.place[d] + move[d];
      const auto last = static_cast<double>(axis.points - 1);
      if (!axis.periodic && (place < -kRounding || place > last + kRounding))
        return HjbRegion::kObstacle;
    }
    return HjbRegion::kRunning;
  }

  /// Puts the flight on its nearest point. Returns the share of the move that comes closest to it.
  double arrive(Flight& flight, const Cells& move) const {
    double along = 0;
    double length = 0;
    for (int d = 0; d < dimensions_; ++d) {
      const auto place = static_cast<double>(flight.nearest[d]);
      along += (place - flight.place[d]) * move[d];
      length += move[d] * move[d];
      flight.place[d] = place;
    }
    return along > 0 ? std::min(along / length, 2.0) : 0;
  }

  const Stage& stage_;
  const Grid& grid_;
  int dimensions_;
  Cells cells_per_unit_{};
};

}  // namespace

std::vector<LongStep> find_long_steps(const Stage& stage, const Queries& pairs,
                                      const Dynamics& first, Team& team) {
  // Keeps the cost in proportion to the points on very long axes.
  constexpr std::int64_t kMostMoves = 32;
  const Grid& grid = stage.stencil.grid();
  const int components = count_controls(stage.problem);
  const std::int64_t moves =
      std::min<std::int64_t>(kMostMoves, std::llround(std::sqrt(most_points(grid))));
  const std::size_t size = pairs.regimes.size();
  const Flow flow(stage);
  std::vector<Flight> flights;
  std::vector<std::size_t> live;
  flights.reserve(size);
  for (std::size_t i = 0; i < size; ++i) {
    flights.push_back(flow.launch(pairs, i, first.motion(static_cast<std::int64_t>(i))));
    if (!flights[i].is_over && std::isfinite(first.running[i])) live.push_back(i);
  }

  Queries middles;
  Dynamics dynamics(stage.problem);
  for (std::int64_t move = 0; move < moves && !live.empty(); ++move) {
    const std::int64_t count = std::ssize(live);
    middles.resize(count, grid.dimensions(), components);
    team.split(count, kBatchGrain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t k = begin; k < end; ++k) {
        const Flight& flight = flights[live[k]];
        for (int d = 0; d < grid.dimensions(); ++d) {
          middles.states[d * count + k] =
              flow.coordinate(d, flight.place[d] + flight.velocity[d] * flight.next_duration / 2);
        }
        for (int j = 0; j < components; ++j)
          middles.controls[j * count + k] = pairs.controls[j * size + live[k]];
      }
    });
    dynamics.ask(middles.batch());
    team.split(count, kBatchGrain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t k = begin; k < end; ++k)
        flow.advance(flights[live[k]], dynamics.motion(k), dynamics.running[k]);
    });
    std::erase_if(live, [&](std::size_t i) { return flights[i].is_over; });
    team.count_work(64 * count);
  }

  std::vector<LongStep> steps(size);
  std::ranges::transform(flights, steps.begin(), [&](const Flight& one) { return flow.land(one); });
  return steps;
}

}  // namespace bellmanite::detail::hjb
