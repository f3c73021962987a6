#include "network/network.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/buffer.hpp"
#include "base/random.hpp"
#include "base/refuse.hpp"

namespace bellmanite::network {
namespace {

using detail::refuse;

/// Keeps every offset within 32 bits.
constexpr double kMostNumbers = 1 << 28;
constexpr std::size_t kMostLayers = 100;

std::int64_t inputs_of(std::span<const std::int32_t> shape) {
  return std::accumulate(shape.begin() + 1, shape.end(), std::int64_t{1}, std::multiplies());
}

}  // namespace

Network::Network(const Shape& shape, std::int32_t most_rows, const Kernels& kernels)
    : kernels_(&kernels) {
  if (shape.convolutions.size() + shape.hidden.size() > kMostLayers) {
    refuse("a network can have at most {} hidden layers", kMostLayers);
  }
  Image image = shape.input;
  for (const Convolution& each : shape.convolutions) {
    if (each.kernel < 1 || each.stride < 1) {
      refuse("layer {}: the kernel and the stride must be at least 1", layers_.size() + 1);
    }
    image = add(image, each, most_rows);
  }
  for (const std::int32_t units : shape.hidden) image = add(image, {units, 0}, most_rows);
  add(image, {shape.outputs, 0}, most_rows);

  std::int64_t widest = 0;
  std::int64_t tallest = 0;
  std::int64_t weights = 0;
  std::int64_t patches = 0;
  for (const Layer& layer : layers_) {
    widest = std::max<std::int64_t>(widest, layer.width);
    tallest = std::max(tallest, std::ssize(layer.rows));
    if (&layer == layers_.data()) continue;
    weights = std::max(weights, layer.biases() - layer.begin);
    if (layer.shape.size() > 2) patches = std::max(patches, std::ssize(layer.rows) * layer.depth());
  }
  counting_.resize(widest);
  std::iota(counting_.begin(), counting_.end(), 0);
  zeros_.resize(tallest);
  transposed_ = Floats(weights);
  patch_slopes_ = Floats(patches);
}

Image Network::add(const Image& input, const Convolution& filters, std::int32_t most_rows) {
  const std::size_t number = layers_.size() + 1;
  const bool dense = filters.kernel == 0;
  const std::int32_t tall = dense ? input.height : filters.kernel;
  const std::int32_t wide = dense ? input.width : filters.kernel;
  if (filters.filters < 1) refuse("layer {} cannot have {} units", number, filters.filters);
  if (tall > input.height || wide > input.width) {
    refuse("layer {}: a kernel of {} does not fit in an image of {} by {}", number, filters.kernel,
           input.height, input.width);
  }
  const Image output{(input.height - tall) / filters.stride + 1,
                     (input.width - wide) / filters.stride + 1, filters.filters};
  const std::int32_t channels = layers_.empty() ? input.channels : layers_.back().width;
  const double depth = 1.0 * tall * wide * channels;
  const double height = 1.0 * most_rows * output.height * output.width;
  const auto width = static_cast<double>(whole_lines(filters.filters));
  const double weights = static_cast<double>(size_) + depth * width;
  if (std::max({weights, height * width, height * depth,
                1.0 * most_rows * input.height * input.width * channels}) > kMostNumbers) {
    refuse("layer {} is too large: the weights, or a batch, would pass 2^28 numbers", number);
  }
  detail::require_memory(4 * (6 * weights + 2.0 * number * height * width), "the network");

  Layer layer;
  layer.shape = dense ? std::vector{filters.filters, tall * wide * input.channels}
                      : std::vector{filters.filters, input.channels, tall, wide};
  layer.stride = filters.stride;
  layer.pixels = tall * wide;
  layer.channels = channels;
  layer.positions = output.height * output.width;
  layer.width = static_cast<std::int32_t>(width);
  layer.begin = size_;
  const std::int32_t area = input.height * input.width;
  const std::int32_t to_next_pixel = input.channels_first ? 1 : channels;
  const std::int32_t to_next_channel = input.channels_first ? area : 1;
  for (std::int32_t pixel = 0; pixel < layer.pixels; ++pixel) {
    const std::int32_t at = (pixel / wide * input.width + pixel % wide) * to_next_pixel;
    for (std::int32_t channel = 0; channel < channels; ++channel) {
      layer.patch.push_back(at + channel * to_next_channel);
    }
  }
  for (std::int32_t row = 0; row < most_rows * layer.positions; ++row) {
    const std::int32_t position = row % layer.positions;
    const std::int32_t pixel = position / output.width * input.width + position % output.width;
    layer.origins.push_back(row / layer.positions * area * channels +
                            pixel * filters.stride * to_next_pixel);
    layer.rows.push_back(row * layer.width);
  }
  layer.values = layer.slopes = Floats(std::ssize(layer.rows) * layer.width);
  size_ = layer.biases() + layer.width;
  layers_.push_back(std::move(layer));
  return output;
}

template <typename Numbers, typename Visit>
void Network::for_each_weight(const Layer& layer, Numbers& numbers, const Visit& visit) {
  const std::int64_t inputs = inputs_of(layer.shape);
  for (std::int64_t input = 0; input < inputs; ++input) {
    const std::int64_t entry = input % layer.pixels * layer.channels + input / layer.pixels;
    for (std::int64_t unit = 0; unit < layer.shape[0]; ++unit) {
      visit(layer.begin + entry * layer.width + unit, numbers.weights[unit * inputs + input]);
    }
  }
  for (std::int64_t unit = 0; unit < layer.shape[0]; ++unit) {
    visit(layer.biases() + unit, numbers.biases[unit]);
  }
}

Floats Network::initial_weights(std::uint64_t seed) const {
  detail::RandomStream random(seed);
  std::vector<NetworkLayer> layers = layers_of(Floats(size_));
  for (NetworkLayer& layer : layers) {
    const double reach = 1 / std::sqrt(static_cast<double>(inputs_of(layer.shape)));
    const auto draw = [&] { return static_cast<float>(reach * (2 * random.uniform() - 1)); };
    std::ranges::generate(layer.weights, draw);
    std::ranges::generate(layer.biases, draw);
  }
  return weights_of(layers);
}

std::vector<NetworkLayer> Network::layers_of(const Floats& weights) const {
  std::vector<NetworkLayer> found;
  for (const Layer& layer : layers_) {
    found.push_back({layer.shape, layer.stride,
                     std::vector<float>(layer.shape[0] * inputs_of(layer.shape)),
                     std::vector<float>(layer.shape[0])});
    for_each_weight(layer, found.back(),
                    [&](std::int64_t at, float& number) { number = weights.data()[at]; });
  }
  return found;
}

Floats Network::weights_of(std::span<const NetworkLayer> layers) const {
  if (layers.size() != layers_.size()) {
    refuse("the weights are of {} layers, not {}", layers.size(), layers_.size());
  }
  Floats weights(size_);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const NetworkLayer& given = layers[index];
    const std::vector<std::int32_t>& shape = layers_[index].shape;
    if (given.shape != shape || std::ssize(given.weights) != shape[0] * inputs_of(shape) ||
        std::ssize(given.biases) != shape[0]) {
      refuse("layer {}: the weights do not fit; it has {} units of {} inputs", index + 1, shape[0],
             inputs_of(shape));
    }
    for_each_weight(layers_[index], given, [&](std::int64_t at, float number) {
      if (!std::isfinite(number)) refuse("layer {}: a weight is {}", index + 1, number);
      weights.data()[at] = number;
    });
  }
  return weights;
}

void Network::scale_outputs(Floats& weights, double factor) const {
  for (float& weight : weights.all().subspan(layers_.back().begin)) {
    weight = static_cast<float>(weight * factor);
  }
}

void Network::scale_output(Floats& weights, std::int32_t output, double factor) const {
  for (std::int64_t at = layers_.back().begin + output; at < size_; at += output_stride()) {
    weights.data()[at] = static_cast<float>(weights.data()[at] * factor);
  }
}

const float* Network::forward(const Floats& weights, const float* inputs, std::int32_t rows) {
  for (Layer& layer : layers_) {
    kernels_->multiply({.left = {inputs, layer.origins.data(), layer.patch.data()},
                        .right = weights.data() + layer.begin,
                        .out = layer.values.data(),
                        .height = rows * layer.positions,
                        .depth = layer.depth(),
                        .width = layer.width,
                        .bias = weights.data() + layer.biases(),
                        .rectify = &layer != &layers_.back()});
    inputs = layer.values.data();
  }
  return inputs;
}

void Network::backward(const Floats& weights, const float* inputs, std::int32_t rows,
                       Floats& gradient) {
  constexpr float kOne = 1;
  for (std::size_t index = layers_.size(); index-- > 0;) {
    const Layer& layer = layers_[index];
    const float* below = index > 0 ? layers_[index - 1].values.data() : inputs;
    const auto sum_over_rows = [&](const Gathered& factors, std::int32_t count, std::int64_t at) {
      kernels_->multiply({factors, layer.slopes.data(), gradient.data() + at, count,
                          rows * layer.positions, layer.width});
    };
    sum_over_rows({below, layer.patch.data(), layer.origins.data()}, layer.depth(), layer.begin);
    sum_over_rows({&kOne, zeros_.data(), zeros_.data()}, 1, layer.biases());
    if (index > 0) pass_back(layer, weights.data() + layer.begin, rows, layers_[index - 1]);
  }
}

void Network::input_gradient(const Floats& weights, std::int32_t rows, std::int32_t count,
                             float* out) {
  const Layer& layer = layers_.front();
  const std::int64_t needed = std::int64_t{count} * layer.width;
  if (transposed_.size() < needed) transposed_ = Floats(needed);
  kernels_->transpose(weights.data(), count, layer.width, transposed_.data());
  kernels_->multiply({.left = {layer.slopes.data(), layer.rows.data(), counting_.data()},
                      .right = transposed_.data(),
                      .out = out,
                      .height = rows,
                      .depth = layer.shape[0],
                      .width = count});
}

void Network::pass_back(const Layer& layer, const float* weights, std::int32_t rows, Layer& below) {
  const bool dense = layer.shape.size() == 2;
  const std::int32_t height = rows * layer.positions;
  float* slopes = below.slopes.data();
  const float* fired = below.values.data();
  kernels_->transpose(weights, layer.depth(), layer.width, transposed_.data());
  kernels_->multiply({.left = {layer.slopes.data(), layer.rows.data(), counting_.data()},
                      .right = transposed_.data(),
                      .out = dense ? slopes : patch_slopes_.data(),
                      .height = height,
                      .depth = layer.shape[0],
                      .width = layer.depth(),
                      .gate = dense ? fired : nullptr});
  if (dense) return;

  // Patches overlap, so their slopes add up.
  const std::int64_t count = std::int64_t{rows} * below.positions * below.width;
  std::fill_n(slopes, count, 0.0F);
  const float* from = patch_slopes_.data();
  for (std::int32_t row = 0; row < height; ++row) {
    for (std::int32_t entry = 0; entry < layer.depth(); entry += layer.channels) {
      float* to = slopes + layer.origins[row] + layer.patch[entry];
      for (std::int32_t channel = 0; channel < layer.channels; ++channel) to[channel] += *from++;
    }
  }
  for (std::int64_t at = 0; at < count; ++at) slopes[at] = fired[at] != 0 ? slopes[at] : 0;
}

}  // namespace bellmanite::network
