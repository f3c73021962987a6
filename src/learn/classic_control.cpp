#include "learn/classic_control.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "bellmanite/learn/environments.hpp"

namespace bellmanite::learn {
namespace {

using detail::draw_between;
using detail::kPi;
using detail::within;

/// The state is the two angles and their velocities. An observation has each angle's cosine and
/// sine.
class Acrobot final : public Simulator {
 public:
  Acrobot()
      : Simulator({.num_actions = 3,
                   .shape = {6},
                   .low = {-1, -1, -1, -1, kLow[2], kLow[3]},
                   .high = {1, 1, 1, 1, kHigh[2], kHigh[3]}},
                  4, 500) {}

  void start(std::span<double> state, Random& random) const override {
    for (double& entry : state) entry = random.uniform(-0.1, 0.1);
  }
  void scatter(std::span<double> state, Random& random) const override {
    do {
      draw_between(state, kLow, kHigh, random);
    } while (is_up(state));
  }
  [[nodiscard]] bool admits(std::span<const double> state) const override {
    return within(state, kLow, kHigh);
  }
  void observe(std::span<const double> state, Sensors& sensors) const override {
    std::ranges::copy(std::array{std::cos(state[0]), std::sin(state[0]), std::cos(state[1]),
                                 std::sin(state[1]), state[2], state[3]},
                      sensors.vector.begin());
  }
  Transition advance(std::span<double> state, ActionIndex action,
                     Random& /*random*/) const override {
    constexpr double kTick = 0.2;
    const auto slope_after = [&](const State& slope, double time) {
      State moved;
      for (int i = 0; i < 4; ++i) moved[i] = state[i] + time * slope[i];
      return derivative(moved, action - 1);
    };
    const State k1 = slope_after({}, 0);
    const State k2 = slope_after(k1, kTick / 2);
    const State k3 = slope_after(k2, kTick / 2);
    const State k4 = slope_after(k3, kTick);
    for (int i = 0; i < 4; ++i) {
      const double moved = state[i] + kTick / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
      state[i] = i < 2 ? std::remainder(moved, 2 * kPi) : std::clamp(moved, kLow[i], kHigh[i]);
    }
    const bool up = is_up(state);
    return {up ? 0.0 : -1.0, up};
  }

 private:
  using State = std::array<double, 4>;
  static constexpr State kLow{-kPi, -kPi, -4 * kPi, -9 * kPi};
  static constexpr State kHigh{kPi, kPi, 4 * kPi, 9 * kPi};

  static bool is_up(std::span<const double> state) {
    return -std::cos(state[0]) - std::cos(state[0] + state[1]) > 1;
  }

  /// Both links have length, mass and moment of inertia 1, and their mass halfway along.
  static State derivative(const State& state, double torque) {
    constexpr double kGravity = 9.8;
    const auto [upper, lower, upper_speed, lower_speed] = state;
    const double sine = std::sin(lower);
    const double cosine = std::cos(lower);
    const double inertia = 3.5 + cosine;
    const double coupling = 1.25 + 0.5 * cosine;
    const double on_lower = 0.5 * kGravity * std::sin(upper + lower);
    const double on_upper = -(0.5 * lower_speed + upper_speed) * lower_speed * sine +
                            1.5 * kGravity * std::sin(upper) + on_lower;
    const double lower_change = (torque + coupling / inertia * on_upper -
                                 0.5 * upper_speed * upper_speed * sine - on_lower) /
                                (1.25 - coupling * coupling / inertia);
    return {upper_speed, lower_speed, -(coupling * lower_change + on_upper) / inertia,
            lower_change};
  }
};

}  // namespace

std::shared_ptr<const Simulator> cart_pole() { return std::make_shared<detail::CartPole>(); }
std::shared_ptr<const Simulator> mountain_car() { return std::make_shared<detail::MountainCar>(); }
std::shared_ptr<const Simulator> acrobot() { return std::make_shared<Acrobot>(); }

}  // namespace bellmanite::learn
