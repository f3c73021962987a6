#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bellmanite/learn/environment.hpp"
#include "bellmanite/learn/neural.hpp"
#include "network/adam.hpp"
#include "network/network.hpp"

namespace bellmanite::learn::detail {

/// What these options ask for, with the defaults for this environment filled in.
network::Shape shape_for(const Spaces& spaces, const NetworkOptions& options, bool one_hot);

class BuiltinNetwork final : public QNetwork {
 public:
  BuiltinNetwork(const network::Shape& shape, const NetworkOptions& options, std::int32_t most_rows,
                 std::uint64_t seed);

  void evaluate(Pass pass, std::span<const float> inputs, std::span<float> q) override;
  void descend(std::span<const float> gradient, double step_size) override;
  void update_target(double share) override;
  [[nodiscard]] Function frozen() const override;
  [[nodiscard]] std::vector<std::uint8_t> save() const override;
  void restore(std::span<const std::uint8_t> saved) override;

  /// A duelling head is linear, so it comes out as a plain layer.
  [[nodiscard]] std::vector<NetworkLayer> layers() const;
  /// These two change both networks.
  void set_layers(std::span<const NetworkLayer> layers);
  void scale_outputs(double factor);

 private:
  network::Shape shape_;
  bool dueling_;
  std::int32_t actions_;
  double max_gradient_norm_;
  const network::Kernels& kernels_;
  network::Network network_;
  network::Floats online_;
  network::Floats target_;
  network::Floats gradient_;
  network::Adam adam_;
  const float* last_inputs_ = nullptr;
};

}  // namespace bellmanite::learn::detail
