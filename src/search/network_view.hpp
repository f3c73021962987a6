#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "learn/neural/encoding.hpp"

namespace bellmanite::search::detail {

/// What a network sees of an environment's observations: one-hot if they are few.
class NetworkView {
 public:
  explicit NetworkView(const learn::Spaces& spaces)
      : encoding_(spaces, is_one_hot(spaces), true, 255) {}

  static std::vector<std::int64_t> shape(const learn::Spaces& spaces) {
    return is_one_hot(spaces) ? std::vector<std::int64_t>{spaces.num_states} : spaces.shape;
  }
  void write(const learn::Observation& observation, std::span<float> inputs) const {
    std::vector<std::uint8_t> frame(encoding_.frame_bytes());
    encoding_.store(observation, frame.data());
    encoding_.expand(frame.data(), inputs.data());
  }

 private:
  static bool is_one_hot(const learn::Spaces& spaces) {
    constexpr StateIndex kMostStates = 1024;
    return spaces.num_states > 0 && spaces.num_states <= kMostStates;
  }

  learn::detail::Encoding encoding_;
};

}  // namespace bellmanite::search::detail
