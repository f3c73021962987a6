#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

namespace bellmanite::detail {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// The largest relative error of one operation on doubles.
inline constexpr double kRoundoff = 0x1p-53;
/// More than all that one backup can lose to underflow. No product above it underflows.
inline constexpr double kUnderflow = 0x1p-1000;

struct Interval {
  double low = 0;
  double high = 0;

  [[nodiscard]] bool exact() const { return low == high; }
  /// 0 where nothing is known.
  [[nodiscard]] double middle() const {
    if (exact()) return low;
    return std::isfinite(high - low) ? std::midpoint(low, high) : std::clamp(0.0, low, high);
  }
  [[nodiscard]] double magnitude() const { return std::max(-low, high); }
};

/// A sum without rounding, kept as doubles that do not overlap (Shewchuk, 1997).
class ExactSum {
 public:
  void clear() {
    parts_.clear();
    underflowed_ = false;
  }

  void add(double term) {
    std::size_t kept = 0;
    for (const double part : parts_) {
      const double sum = term + part;
      const double from_part = sum - term;
      const double lost = (term - (sum - from_part)) + (part - from_part);
      parts_[kept] = lost;
      kept += static_cast<std::size_t>(std::abs(lost) > 0);
      term = sum;
    }
    parts_.resize(kept);
    parts_.push_back(term);
  }

  void add_product(double left, double right) {
    constexpr double kSmallestExactProduct = 0x1p-960;
    const double product = left * right;
    underflowed_ |= std::abs(product) < kSmallestExactProduct && left != 0 && right != 0;
    add(std::fma(left, right, -product));
    add(product);
  }

  /// Within one unit in the last place.
  [[nodiscard]] double value() const {
    return std::accumulate(parts_.rbegin(), parts_.rend(), 0.0);
  }

  /// Whether the sum may be off by up to kUnderflow as well.
  [[nodiscard]] bool underflowed() const { return underflowed_; }

 private:
  std::vector<double> parts_;  // Smallest first.
  bool underflowed_ = false;
};

}  // namespace bellmanite::detail
