#pragma once

// The parts of a neural network that users see.

#include <cstdint>
#include <vector>

namespace bellmanite {

/// A layer of square filters. It has no padding, so the image shrinks.
struct Convolution {
  std::int32_t filters = 16;
  std::int32_t kernel = 3;
  std::int32_t stride = 1;
};

/// A layer's numbers, in PyTorch's order. A ReLU follows each layer but the last.
struct NetworkLayer {
  /// {outputs, inputs} as in Linear, or {filters, channels, kernel, kernel} as in Conv2d.
  std::vector<std::int32_t> shape;
  std::int32_t stride = 1;
  std::vector<float> weights;
  std::vector<float> biases;
};

}  // namespace bellmanite
