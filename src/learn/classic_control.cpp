#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "bellmanite/learn/environments.hpp"

namespace bellmanite::learn {
namespace {

constexpr double kPi = std::numbers::pi;

bool within(std::span<const double> state, std::span<const double> low,
            std::span<const double> high) {
  for (std::size_t i = 0; i < state.size(); ++i) {
    if (state[i] < low[i] || state[i] > high[i]) return false;
  }
  return true;
}

void draw_between(std::span<double> state, std::span<const double> low,
                  std::span<const double> high, Random& random) {
  for (std::size_t i = 0; i < state.size(); ++i) state[i] = random.uniform(low[i], high[i]);
}

/// The state is the cart's position and velocity, and the pole's angle and angular velocity.
class CartPole final : public Simulator {
 public:
  // Velocities have no bound, but rarely pass these before the pole falls.
  CartPole()
      : Simulator({.num_actions = 2,
                   .shape = {4},
                   .low = {-kTrack, -3, -kFallen, -3.5},
                   .high = {kTrack, 3, kFallen, 3.5}},
                  0, 500) {}

  void start(std::span<double> state, Random& random) const override {
    for (double& entry : state) entry = random.uniform(-0.05, 0.05);
  }
  void scatter(std::span<double> state, Random& random) const override {
    draw_between(state, spaces().low, spaces().high, random);
  }
  Transition advance(std::span<double> state, ActionIndex action,
                     Random& /*random*/) const override {
    constexpr double kGravity = 9.8;
    constexpr double kPoleMass = 0.1;
    constexpr double kMass = 1.1;
    constexpr double kHalfLength = 0.5;
    constexpr double kTick = 0.02;
    const double sine = std::sin(state[2]);
    const double cosine = std::cos(state[2]);
    const double force = action == 1 ? 10 : -10;
    const double push = (force + kPoleMass * kHalfLength * state[3] * state[3] * sine) / kMass;
    const double swing = (kGravity * sine - cosine * push) /
                         (kHalfLength * (4.0 / 3 - kPoleMass * cosine * cosine / kMass));
    state[0] += kTick * state[1];
    state[1] += kTick * (push - kPoleMass * kHalfLength * swing * cosine / kMass);
    state[2] += kTick * state[3];
    state[3] += kTick * swing;
    return {1, std::abs(state[0]) > kTrack || std::abs(state[2]) > kFallen};
  }

 private:
  static constexpr double kTrack = 2.4;
  static constexpr double kFallen = 12 * 2 * kPi / 360;
};

/// 0.0025 cos(3 x), to within 1e-17 on the track. This is the longest link from one step to the
/// next, and Taylor's series in Estrin's order is much shorter than std::cos.
double pull_of_the_hill(double position) {
  constexpr auto kTerms = [] {
    std::array<double, 16> terms{0.0025};
    for (int k = 1; k < 16; ++k) terms[k] = -9 * terms[k - 1] / (2 * k * (2 * k - 1));
    return terms;
  }();
  const double z = position * position;
  const double z2 = z * z;
  const double z4 = z2 * z2;
  const auto four = [&](int k) {
    return (kTerms[k] + kTerms[k + 1] * z) + (kTerms[k + 2] + kTerms[k + 3] * z) * z2;
  };
  return (four(0) + four(4) * z4) + (four(8) + four(12) * z4) * (z4 * z4);
}

/// The state is the position and the velocity.
class MountainCar final : public Simulator {
 public:
  MountainCar()
      : Simulator(
            {.num_actions = 3, .shape = {2}, .low = {kLeft, -kSpeed}, .high = {kRight, kSpeed}}, 0,
            200) {}

  void start(std::span<double> state, Random& random) const override {
    state[0] = random.uniform(-0.6, -0.4);
    state[1] = 0;
  }
  void scatter(std::span<double> state, Random& random) const override {
    state[0] = random.uniform(kLeft, kGoal);
    state[1] = random.uniform(-kSpeed, kSpeed);
  }
  [[nodiscard]] bool admits(std::span<const double> state) const override {
    return within(state, spaces().low, spaces().high);
  }
  Transition advance(std::span<double> state, ActionIndex action,
                     Random& /*random*/) const override {
    const double pushed = state[1] + (action - 1) * 0.001;
    const double pull = pull_of_the_hill(state[0]);
    double velocity = pushed - pull;
    double position = (state[0] + pushed) - pull;
    if (std::abs(velocity) > kSpeed) [[unlikely]] {
      velocity = std::copysign(kSpeed, velocity);
      position = state[0] + velocity;
    }
    if (position <= kLeft || position > kRight) [[unlikely]] {
      position = std::clamp(position, kLeft, kRight);
      if (position == kLeft) velocity = std::max(velocity, 0.0);
    }
    state[0] = position;
    state[1] = velocity;
    return {-1, position >= kGoal && velocity >= 0};
  }

 private:
  static constexpr double kLeft = -1.2;
  static constexpr double kRight = 0.6;
  static constexpr double kGoal = 0.5;
  static constexpr double kSpeed = 0.07;
};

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

std::shared_ptr<const Simulator> cart_pole() { return std::make_shared<CartPole>(); }
std::shared_ptr<const Simulator> mountain_car() { return std::make_shared<MountainCar>(); }
std::shared_ptr<const Simulator> acrobot() { return std::make_shared<Acrobot>(); }

}  // namespace bellmanite::learn
