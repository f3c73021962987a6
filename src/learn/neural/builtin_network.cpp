#include "learn/neural/builtin_network.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "learn/archive.hpp"

namespace bellmanite::learn::detail {
namespace {

using network::Floats;

network::Image image_of(const Spaces& spaces) {
  const auto side = [&](int axis) { return static_cast<std::int32_t>(spaces.shape[axis]); };
  if (spaces.shape.size() == 2) return {side(0), side(1), 1};
  if (spaces.shape.size() != 3) return {1, 1, static_cast<std::int32_t>(spaces.size())};
  if (side(0) < side(2)) return {side(1), side(2), side(0), true};
  return {side(0), side(1), side(2)};
}

/// Turns `actions` advantages, and the value after them, into action values. They are `step` apart.
void combine(const float* head, std::int32_t actions, std::int64_t step, float* q) {
  float sum = 0;
  for (std::int32_t action = 0; action < actions; ++action) sum += head[action * step];
  const float base = head[actions * step] - sum / static_cast<float>(actions);
  for (std::int32_t action = 0; action < actions; ++action) {
    q[action * step] = base + head[action * step];
  }
}

void read_values(network::Network& network, const Floats& weights, bool dueling,
                 std::int32_t actions, const float* inputs, std::span<float> q) {
  const auto rows = static_cast<std::int32_t>(q.size() / actions);
  const float* head = network.forward(weights, inputs, rows);
  for (std::int64_t row = 0; row < rows; ++row, head += network.output_stride()) {
    if (dueling) {
      combine(head, actions, 1, &q[row * actions]);
    } else {
      std::copy_n(head, actions, &q[row * actions]);
    }
  }
}

}  // namespace

network::Shape shape_for(const Spaces& spaces, const NetworkOptions& options, bool one_hot) {
  constexpr std::int32_t kLargeImage = 36;
  network::Shape shape{image_of(spaces)};
  shape.outputs = spaces.num_actions + (options.dueling ? 1 : 0);
  const std::int32_t side = std::min(shape.input.height, shape.input.width);
  if (!options.weights.empty()) {
    if (options.hidden || options.convolutions || options.dueling) {
      refuse("weights set the network's shape, so they take no hidden, convolutions or dueling");
    }
    for (const NetworkLayer& layer : std::span(options.weights).first(options.weights.size() - 1)) {
      if (layer.shape.size() == 4) {
        shape.convolutions.push_back({layer.shape[0], layer.shape[2], layer.stride});
      } else {
        shape.hidden.push_back(static_cast<std::int32_t>(layer.biases.size()));
      }
    }
  } else {
    if (options.convolutions) {
      shape.convolutions = *options.convolutions;
    } else if (spaces.pixels && side >= kLargeImage) {
      shape.convolutions = {{32, 8, 4}, {64, 4, 2}, {64, 3, 1}};
    } else if (spaces.pixels && side >= Convolution{}.kernel) {
      shape.convolutions = {Convolution{}};
    }
    shape.hidden = options.hidden.value_or(shape.convolutions.empty()
                                               ? std::vector{64, 64}
                                               : std::vector{side >= kLargeImage ? 512 : 128});
  }
  if (shape.convolutions.empty()) {
    shape.input = {1, 1, one_hot ? spaces.num_states : static_cast<std::int32_t>(spaces.size())};
  } else if (one_hot || spaces.shape.size() < 2 || spaces.shape.size() > 3) {
    refuse("convolutions need observations of two or three dimensions");
  }
  return shape;
}

BuiltinNetwork::BuiltinNetwork(const network::Shape& shape, const NetworkOptions& options,
                               std::int32_t most_rows, std::uint64_t seed)
    : shape_(shape),
      dueling_(options.dueling),
      actions_(shape.outputs - (dueling_ ? 1 : 0)),
      max_gradient_norm_(options.max_gradient_norm),
      kernels_(kernels::table_for<network::Kernels>(options.instruction_set)),
      network_(shape, most_rows, kernels_),
      online_(network_.initial_weights(seed)),
      target_(online_),
      gradient_(network_.size()),
      adam_(network_.size()) {}

void BuiltinNetwork::evaluate(Pass pass, std::span<const float> inputs, std::span<float> q) {
  last_inputs_ = inputs.data();
  read_values(network_, pass == Pass::kTarget ? target_ : online_, dueling_, actions_, last_inputs_,
              q);
}

void BuiltinNetwork::descend(std::span<const float> gradient, double step_size) {
  const auto rows = static_cast<std::int32_t>(gradient.size() / actions_);
  float* head = network_.output_gradient();
  for (std::int64_t row = 0; row < rows; ++row, head += network_.output_stride()) {
    const std::span<const float> slopes = gradient.subspan(row * actions_, actions_);
    float mean = 0;
    if (dueling_) {
      head[actions_] = std::accumulate(slopes.begin(), slopes.end(), 0.0F);
      mean = head[actions_] / static_cast<float>(actions_);
    }
    std::ranges::transform(slopes, head, [&](float slope) { return slope - mean; });
  }
  network_.backward(online_, last_inputs_, rows, gradient_);
  adam_.step(kernels_, online_, gradient_, step_size, max_gradient_norm_);
}

void BuiltinNetwork::update_target(double share) {
  kernels_.approach(target_.data(), online_.data(), static_cast<float>(share), target_.size());
}

QNetwork::Function BuiltinNetwork::frozen() const {
  struct Copy {
    Copy(network::Network runner, Floats numbers)
        : network(std::move(runner)), weights(std::move(numbers)) {}

    network::Network network;
    Floats weights;
    std::mutex busy;
  };
  return
      [copy = std::make_shared<Copy>(network::Network(shape_, 1, kernels_), online_),
       dueling = dueling_, actions = actions_](std::span<const float> inputs, std::span<float> q) {
        const std::lock_guard lock(copy->busy);
        read_values(copy->network, copy->weights, dueling, actions, inputs.data(), q);
      };
}

std::vector<std::uint8_t> BuiltinNetwork::save() const {
  std::vector<std::uint8_t> saved;
  const auto append = [&](const auto* numbers, std::int64_t count) {
    saved.insert(saved.end(), reinterpret_cast<const std::uint8_t*>(numbers),
                 reinterpret_cast<const std::uint8_t*>(numbers + count));
  };
  for (const Floats* part : {&online_, &target_, &adam_.first, &adam_.second}) {
    append(part->data(), part->size());
  }
  append(&adam_.steps, 1);
  return saved;
}

void BuiltinNetwork::restore(std::span<const std::uint8_t> saved) {
  const std::size_t part_bytes = online_.all().size_bytes();
  Archive::require(saved.size() == 4 * part_bytes + sizeof adam_.steps);
  for (Floats* part : {&online_, &target_, &adam_.first, &adam_.second}) {
    std::ranges::copy(saved.first(part_bytes), reinterpret_cast<std::uint8_t*>(part->data()));
    saved = saved.subspan(part_bytes);
    Archive::require(std::ranges::all_of(part->all(), [](float x) { return std::isfinite(x); }));
  }
  std::ranges::copy(saved, reinterpret_cast<std::uint8_t*>(&adam_.steps));
  Archive::require(adam_.steps >= 0 && adam_.steps < std::int64_t{1} << 61);
}

std::vector<NetworkLayer> BuiltinNetwork::layers() const {
  std::vector<NetworkLayer> found = network_.layers_of(online_);
  if (!dueling_) return found;
  NetworkLayer& head = found.back();
  const std::int64_t inputs = head.shape[1];
  for (std::int64_t input = 0; input < inputs; ++input) {
    combine(&head.weights[input], actions_, inputs, &head.weights[input]);
  }
  combine(head.biases.data(), actions_, 1, head.biases.data());
  head.shape[0] = actions_;
  head.weights.resize(actions_ * inputs);
  head.biases.resize(actions_);
  return found;
}

void BuiltinNetwork::set_layers(std::span<const NetworkLayer> layers) {
  target_ = online_ = network_.weights_of(layers);
}

void BuiltinNetwork::scale_outputs(double factor) {
  network_.scale_outputs(online_, factor);
  network_.scale_outputs(target_, factor);
}

}  // namespace bellmanite::learn::detail
