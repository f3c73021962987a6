#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "network/kernels.hpp"

namespace bellmanite::network {

inline std::int64_t whole_lines(std::int64_t floats) {
  return (floats + kLine - 1) / kLine * kLine;
}

/// Whole cache lines of floats, at first all 0. A load that straddles two lines costs double.
class Floats {
 public:
  Floats() = default;
  explicit Floats(std::int64_t least) : lines_(whole_lines(least) / kLine) {}

  [[nodiscard]] std::int64_t size() const { return std::ssize(lines_) * kLine; }
  [[nodiscard]] float* data() { return reinterpret_cast<float*>(lines_.data()); }
  [[nodiscard]] const float* data() const { return reinterpret_cast<const float*>(lines_.data()); }
  [[nodiscard]] std::span<float> all() { return {data(), lines_.size() * kLine}; }
  [[nodiscard]] std::span<const float> all() const { return {data(), lines_.size() * kLine}; }

 private:
  struct alignas(kLine * sizeof(float)) Line {
    float numbers[kLine];
  };
  std::vector<Line> lines_;
};

}  // namespace bellmanite::network
