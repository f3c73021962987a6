#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "bellmanite/control/grid.hpp"
#include "control/level_set/kernels.hpp"

namespace bellmanite::level_set {

/// A function on a grid, stored only until it repeats. Most of a system's coefficients are constant
/// or ignore the first axes, and so stay in the cache where whole arrays would come from memory.
template <class Real>
class Column {
 public:
  /// The next numbers, in the grid's order.
  void append(const control::Grid& grid, std::span<const Real> more) {
    while (!more.empty()) {
      const std::int64_t taken = count_ < period_ ? keep(more) : match(grid, more);
      count_ += taken;
      more = more.subspan(taken);
    }
  }

  [[nodiscard]] std::int64_t period() const { return period_; }
  [[nodiscard]] Cyclic<Real> cyclic() const { return {numbers_.data(), period_}; }
  /// A tile of numbers, from that of `point` on.
  [[nodiscard]] const Real* from(std::int64_t point) const { return &numbers_[point % period_]; }
  [[nodiscard]] bool is_zero() const { return period_ == 1 && numbers_[0] == 0; }
  bool operator==(const Column& other) const {
    return period_ == other.period_ && numbers_ == other.numbers_;
  }

 private:
  std::int64_t keep(std::span<const Real> more) {
    const std::int64_t taken = std::min(std::ssize(more), period_ - count_);
    numbers_.insert(numbers_.end(), more.begin(), more.begin() + taken);
    if (count_ + taken == period_) repeat_until(period_ + kTile);
    return taken;
  }

  std::int64_t match(const control::Grid& grid, std::span<const Real> more) {
    const auto piece = more.first(std::min<std::size_t>(more.size(), kTile));
    if (std::memcmp(piece.data(), from(count_), piece.size_bytes()) == 0) return std::ssize(piece);
    const std::int64_t same =
        std::mismatch(piece.begin(), piece.end(), from(count_)).first - piece.begin();
    if (same == std::ssize(piece)) return same;  // Only the sign of a zero differed.
    std::int64_t longer = grid.size();
    for (int axis = 0; grid.stride(axis) > count_ + same; ++axis) longer = grid.stride(axis);
    numbers_.reserve(longer + kTile);
    repeat_until(count_ + same);
    period_ = longer;
    return same;
  }

  void repeat_until(std::int64_t size) {
    const std::int64_t known = std::ssize(numbers_);
    numbers_.resize(size);
    for (std::int64_t i = known; i < size; ++i) numbers_[i] = numbers_[i - period_];
  }

  std::vector<Real> numbers_;
  std::int64_t period_ = 1;
  std::int64_t count_ = 0;
};

}  // namespace bellmanite::level_set
