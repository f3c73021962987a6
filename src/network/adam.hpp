#pragma once

#include <cstdint>

#include "network/floats.hpp"

namespace bellmanite::network {

/// Kingma and Ba's optimiser, with their constants and PyTorch's: 0.9, 0.999 and 1e-8.
struct Adam {
  Adam() = default;
  explicit Adam(std::int64_t size) : first(size), second(size) {}

  /// A gradient longer than `max_norm` is first shortened to it; 0 means no limit.
  void step(const Kernels& kernels, Floats& weights, const Floats& gradient, double step_size,
            double max_norm = 0);

  Floats first;
  Floats second;
  std::int64_t steps = 0;
};

}  // namespace bellmanite::network
