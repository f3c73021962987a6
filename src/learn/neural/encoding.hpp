#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bellmanite/learn/environment.hpp"
#include "bellmanite/learn/neural.hpp"

namespace bellmanite::learn::detail {

/// How an observation is kept, as a frame of bytes, and how a frame becomes a network's inputs.
class Encoding {
 public:
  /// Vectors are mapped from their bounds only if they are `scaled`.
  Encoding(const Spaces& spaces, bool one_hot, bool scaled, double brightest);

  [[nodiscard]] std::int32_t inputs() const { return inputs_; }
  [[nodiscard]] std::int64_t frame_bytes() const;
  /// What an entry of a vector is multiplied by.
  [[nodiscard]] double scale(std::int32_t entry) const { return scales_[entry]; }

  void store(const Observation& observation, std::uint8_t* frame) const;
  void expand(const std::uint8_t* frame, float* inputs) const;
  /// For a frame from a file.
  [[nodiscard]] bool admits(const std::uint8_t* frame) const;

  /// Turns a first layer that takes our inputs into one that takes the observation, and back.
  void fold_into(NetworkLayer& first) const;
  void unfold_from(NetworkLayer& first) const;

 private:
  enum class Kind : std::uint8_t { kOneHot, kPixels, kVector };

  template <typename Change>
  void for_each_weight(NetworkLayer& first, const Change& change) const;

  Kind kind_;
  std::int32_t inputs_;
  /// Each input is (entry - centre) * scale. Unless it is a vector's, one of each serves all.
  std::vector<double> centres_;
  std::vector<double> scales_;
};

}  // namespace bellmanite::learn::detail
