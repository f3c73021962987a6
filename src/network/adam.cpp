#include "network/adam.hpp"

#include <cmath>

namespace bellmanite::network {

void Adam::step(const Kernels& kernels, Floats& weights, const Floats& gradient, double step_size,
                double max_norm) {
  constexpr double kFirstDecay = 0.9;
  constexpr double kSecondDecay = 0.999;
  constexpr double kEpsilon = 1e-8;
  const double norm =
      max_norm > 0 ? std::sqrt(kernels.squared_norm(gradient.data(), gradient.size())) : 0;
  const auto count = static_cast<double>(++steps);
  // Both moments start at 0, and these undo that pull.
  const double first_share = 1 - std::pow(kFirstDecay, count);
  const double root_share = std::sqrt(1 - std::pow(kSecondDecay, count));
  kernels.adam({.weights = weights.data(),
                .first = first.data(),
                .second = second.data(),
                .gradient = gradient.data(),
                .shrink = static_cast<float>(norm > max_norm ? max_norm / norm : 1),
                .first_rate = static_cast<float>(1 - kFirstDecay),
                .second_rate = static_cast<float>(1 - kSecondDecay),
                .step = static_cast<float>(step_size * root_share / first_share),
                .epsilon = static_cast<float>(kEpsilon * root_share)},
               weights.size());
}

}  // namespace bellmanite::network
