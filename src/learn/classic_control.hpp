#pragma once

// The simulators whose step is so short that a learner gains by compiling it into its own loop.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include "bellmanite/learn/environment.hpp"

namespace bellmanite::learn::detail {

inline constexpr double kPi = std::numbers::pi;

inline bool within(std::span<const double> state, std::span<const double> low,
                   std::span<const double> high) {
  for (std::size_t i = 0; i < state.size(); ++i) {
    if (state[i] < low[i] || state[i] > high[i]) return false;
  }
  return true;
}

inline void draw_between(std::span<double> state, std::span<const double> low,
                         std::span<const double> high, Random& random) {
  for (std::size_t i = 0; i < state.size(); ++i) state[i] = random.uniform(low[i], high[i]);
}

/// The state is the cart's position and velocity, and the pole's angle and angular velocity.
class CartPole final : public Simulator {
 public:
  static constexpr std::size_t kStateSize = 4;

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
inline double pull_of_the_hill(double position) {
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
  static constexpr std::size_t kStateSize = 2;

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

}  // namespace bellmanite::learn::detail
