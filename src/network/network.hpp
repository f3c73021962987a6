#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bellmanite/network.hpp"
#include "kernels/dispatch.hpp"
#include "network/floats.hpp"

namespace bellmanite::network {

/// The input. A vector is an image of one pixel.
struct Image {
  std::int32_t height = 1;
  std::int32_t width = 1;
  std::int32_t channels = 1;
  bool channels_first = false;
};

/// Convolutions and then dense layers, each with a ReLU, and then a linear layer.
struct Shape {
  Image input;
  std::vector<Convolution> convolutions{};
  std::vector<std::int32_t> hidden{};
  std::int32_t outputs = 1;
};

/// Runs a shape forward and backward on batches, without allocating. The weights are the caller's,
/// so one Network serves several sets of them, and each thread can have its own for the same set.
class Network {
 public:
  /// Refuses a shape that makes no sense, or does not fit in memory.
  Network(const Shape& shape, std::int32_t most_rows,
          const Kernels& kernels = kernels::table_for<Kernels>());

  /// Of the weights and of their gradient, with padding that stays 0.
  [[nodiscard]] std::int64_t size() const { return size_; }
  /// The distance between rows of the outputs, and of their gradient.
  [[nodiscard]] std::int32_t output_stride() const { return layers_.back().width; }

  /// Uniform within 1 / sqrt(a unit's inputs), as in PyTorch.
  [[nodiscard]] Floats initial_weights(std::uint64_t seed) const;
  [[nodiscard]] std::vector<NetworkLayer> layers_of(const Floats& weights) const;
  /// Refuses layers of another shape.
  [[nodiscard]] Floats weights_of(std::span<const NetworkLayer> layers) const;

  /// Changes the last layer so that the outputs are so many times as large.
  void scale_outputs(Floats& weights, double factor) const;

  /// The same for one output.
  void scale_output(Floats& weights, std::int32_t output, double factor) const;

  /// The outputs last until the next call.
  const float* forward(const Floats& weights, const float* inputs, std::int32_t rows);
  /// Where the loss's gradient by the outputs is to be written. Its padding must stay 0.
  [[nodiscard]] float* output_gradient() { return layers_.back().slopes.data(); }
  /// Writes the gradient by the weights. The other arguments are those of the last `forward`.
  void backward(const Floats& weights, const float* inputs, std::int32_t rows, Floats& gradient);
  /// After `backward`, writes rows of the gradient by the first `count` inputs, a multiple of
  /// kLine. The first layer must be dense.
  void input_gradient(const Floats& weights, std::int32_t rows, std::int32_t count, float* out);

 private:
  /// A dense layer is a convolution whose one patch is its whole input. Units are padded to whole
  /// lines with ones that never fire.
  struct Layer {
    [[nodiscard]] std::int32_t depth() const { return static_cast<std::int32_t>(patch.size()); }
    [[nodiscard]] std::int64_t biases() const { return begin + std::int64_t{depth()} * width; }

    /// As NetworkLayer has them.
    std::vector<std::int32_t> shape;
    std::int32_t stride = 1;
    /// Of a patch's pixels, and of each one's channels with their padding.
    std::int32_t pixels = 0;
    std::int32_t channels = 0;
    std::int32_t positions = 0;
    std::int32_t width = 0;
    /// Of its weights: a row of `width` for each entry of a patch, and one for the biases.
    std::int64_t begin = 0;
    /// Where in the input each patch of a batch begins, and each entry within one.
    std::vector<std::int32_t> origins;
    std::vector<std::int32_t> patch;
    /// Where each row of `values` and `slopes` begins.
    std::vector<std::int32_t> rows;
    Floats values;
    Floats slopes;
  };

  /// Returns the image that it makes. A kernel of 0 is a dense layer.
  Image add(const Image& input, const Convolution& filters, std::int32_t most_rows);
  /// Calls visit(place in the weights, entry of `numbers`) for a layer's weights, then its biases.
  template <typename Numbers, typename Visit>
  static void for_each_weight(const Layer& layer, Numbers& numbers, const Visit& visit);
  void pass_back(const Layer& layer, const float* weights, std::int32_t rows, Layer& below);

  const Kernels* kernels_;
  std::vector<Layer> layers_;
  std::int64_t size_ = 0;
  /// 0, 1, 2, ... and 0, 0, 0, ...
  std::vector<std::int32_t> counting_;
  std::vector<std::int32_t> zeros_;
  Floats transposed_;
  Floats patch_slopes_;
};

}  // namespace bellmanite::network
