#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "learn/feature_map.hpp"

namespace bellmanite::learn::detail {

/// Tile coding by table: each entry of the vector falls into one of tiles * tilings slices, and the
/// slice has its share of the tile's index in every tiling ready. The shares only need adding up,
/// eight tilings at a time. For hashing, they are random.
class TileCoder final : public FeatureMap {
 public:
  static constexpr int kAbreast = 8;

  /// `box` has a number for each entry.
  TileCoder(const TileCoding& coding, const Box& box);

  [[nodiscard]] int tilings() const { return most_active; }
  /// The tilings, rounded up to whole groups.
  [[nodiscard]] int padded() const { return padded_; }

  /// Writes `padded()` indices. `kPadded` is that number, or 0 if it is not known when compiling.
  /// The vector has an entry for each of the box's.
  template <int kPadded>
  [[gnu::always_inline]] void find(std::span<const double> vector, std::uint32_t* tiles) const {
    using Group = std::uint32_t __attribute__((vector_size(4 * kAbreast)));
    const int width = kPadded > 0 ? kPadded : padded_;
    for (int first = 0; first < width; first += kAbreast) {
      Group sum{};
      for (std::size_t entry = 0; entry < vector.size(); ++entry) {
        Group share;
        std::memcpy(&share, axes_[entry].shares_at(vector[entry], width) + first, sizeof share);
        sum += share;
      }
      sum &= mask_;
      std::memcpy(tiles + first, &sum, sizeof sum);
    }
  }

  void compute(const Observation& observation, ActiveFeatures& out) const override;

 private:
  struct Axis {
    [[nodiscard]] const std::uint32_t* shares_at(double coordinate, int width) const {
      double slice = (coordinate - low) * scale;
      if (!(slice >= 0 && slice <= last_slice)) [[unlikely]] {
        slice = slice > 0 ? last_slice : 0;
      }
      return shares.data() + static_cast<std::int64_t>(slice) * width;
    }

    double low;
    double scale;
    double last_slice;
    std::vector<std::uint32_t> shares;
  };

  std::vector<Axis> axes_;
  int padded_;
  std::uint32_t mask_ = ~std::uint32_t{0};
};

}  // namespace bellmanite::learn::detail
