#pragma once

// Optimal control of dx = drift(x, u) dt + diffusion(x, u) dW, whose value V solves
//
//     discount_rate * V = V_t + min_u [ cost + drift . DV + tr(diffusion diffusion' D^2 V) / 2 ]
//                         + sum_j switching(i, j) (V_j - V_i).

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "bellmanite/control/grid.hpp"

namespace bellmanite::control {

inline constexpr int kMaxControls = 8;
inline constexpr int kMaxNoises = 16;

/// The points that a rule is asked about. Tables have a row of `size` for each component.
struct HjbBatch {
  std::int64_t size = 0;
  double time = 0;
  std::span<const double> states{};
  std::span<const std::int32_t> regimes{};
  /// For the drift, diffusion, cost and reward.
  std::span<const double> controls{};
  /// For a formula. Second derivative (d, e) is in row d * dimensions + e.
  std::span<const double> gradients{};
  std::span<const double> hessians{};
};

/// Fills `out`, which has a row for each component of the answer. Rules are called on the calling
/// thread, and only at states within the grid's box. NaN is an InputError that names the point.
using HjbRule = std::function<void(const HjbBatch& batch, std::span<double> out)>;

/// One point of a batch.
struct HjbPoint {
  [[nodiscard]] double state(int d) const { return batch.states[d * batch.size + index]; }
  [[nodiscard]] double control(int j = 0) const { return batch.controls[j * batch.size + index]; }
  [[nodiscard]] double gradient(int d) const { return batch.gradients[d * batch.size + index]; }
  [[nodiscard]] double hessian(int row) const { return batch.hessians[row * batch.size + index]; }
  [[nodiscard]] int regime() const { return batch.regimes[index]; }
  [[nodiscard]] double time() const { return batch.time; }

  const HjbBatch& batch;
  std::int64_t index;
};

/// Throws InputError unless a rule's answer has the components asked for.
void check_components(std::int64_t given, std::int64_t wanted);

/// The rule for a function from an HjbPoint to a number, or to a std::array of them.
template <typename Function>
HjbRule pointwise(Function function) {
  return [function = std::move(function)](const HjbBatch& batch, std::span<double> out) {
    using Answer = decltype(function(HjbPoint{batch, 0}));
    if constexpr (std::is_arithmetic_v<Answer>) {
      check_components(1, std::ssize(out) / batch.size);
      for (std::int64_t i = 0; i < batch.size; ++i) out[i] = function(HjbPoint{batch, i});
    } else {
      check_components(std::tuple_size_v<Answer>, std::ssize(out) / batch.size);
      for (std::int64_t i = 0; i < batch.size; ++i) {
        const Answer answer = function(HjbPoint{batch, i});
        for (std::size_t d = 0; d < answer.size(); ++d) out[d * batch.size + i] = answer[d];
      }
    }
  };
}

/// Each control that may be chosen. They all have the same number of components.
using ControlList = std::vector<std::vector<double>>;

/// All controls from `low` to `high`. A local search closes in on the best of an even lattice of
/// them, so a second peak that is narrower than the lattice may be missed.
struct ControlBox {
  std::vector<double> low{};
  std::vector<double> high{};
  /// Optional: the best control for a state and a gradient of V, which is much quicker than the
  /// search. It is cut off at the box. The search takes over at a point where it gives NaN or
  /// breaks a constraint, and everywhere if it proves not to be the best.
  HjbRule formula{};
  /// Whether the formula needs second derivatives, as it does if the noise is controlled.
  bool formula_uses_hessian = false;
  /// The lattice's points for each component. By default 5, or 3 past two components.
  std::optional<int> samples{};
};

/// What happens at an end of an axis that is not periodic.
enum class Boundary : std::uint8_t {
  /// The state is held back at no cost.
  kReflecting,
  /// The process ends, and is worth `exit_value`.
  kAbsorbing,
  /// Controls that would take the state out, by drift or by noise, are not available.
  kConstrained,
};

struct HjbProblem {
  Grid grid;
  /// A row for each dimension.
  HjbRule drift{};
  /// Optional. With `noises` 0, a row for each dimension, which has a Brownian motion of its own.
  /// Otherwise the matrix on that many motions, with entry (d, j) in row d * noises + j.
  HjbRule diffusion{};
  int noises = 0;
  /// For each unit of time: either a cost to minimise or a reward to maximise. All values below are
  /// in the same sense. A cost of +inf, or a reward of -inf, marks a control as unavailable.
  HjbRule cost{};
  HjbRule reward{};
  /// By default there is nothing to choose.
  std::variant<ControlList, ControlBox> controls = ControlList(1);
  /// What comes at time t counts exp(-discount_rate * t).
  double discount_rate = 0;

  /// The low and the high end of each axis. Empty means that all reflect.
  std::vector<std::array<Boundary, 2>> boundaries{};
  /// Optional: not 0 where the process ends, and is worth `exit_value`.
  HjbRule target{};
  /// Optional: not 0 where the state may not go. It is a constraint, and is asked at time 0 only.
  HjbRule obstacle{};
  /// By default 0.
  HjbRule exit_value{};
  /// Optional: the process may be stopped for this much, wherever it is finite.
  HjbRule stop_value{};

  /// The time at which the process ends, and is worth `terminal_value`, by default 0.
  std::optional<double> horizon{};
  HjbRule terminal_value{};

  /// The rates from each regime to each other; the diagonal is passed over. Empty means one regime.
  std::vector<std::vector<double>> switching{};
};

}  // namespace bellmanite::control
