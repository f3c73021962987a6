#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace bellmanite::sequences::alignment {

/// A probability that cannot underflow: digits * 2^(256 * scale), with digits from 2^-256 to 1. The
/// cells of one row differ by more than doubles span, so a scale for each row would not do.
class Tiny {
 public:
  Tiny() = default;
  explicit Tiny(double probability) : digits_(probability), scale_(0) { raise(); }

  [[nodiscard]] double log() const {
    return std::log(digits_) + 256 * std::numbers::ln2 * static_cast<double>(scale_);
  }

  friend Tiny operator*(Tiny left, Tiny right) {
    left.digits_ *= right.digits_;
    left.scale_ += right.scale_;
    left.raise();
    return left;
  }

  friend Tiny operator+(Tiny left, Tiny right) {
    Tiny sum = left.scale_ < right.scale_ ? right : left;
    const Tiny other = left.scale_ < right.scale_ ? left : right;
    if (sum.scale_ == other.scale_) sum.digits_ += other.digits_;
    if (sum.scale_ == other.scale_ + 1) sum.digits_ += other.digits_ * kStep;
    if (sum.digits_ > 1) {
      sum.digits_ *= kStep;
      ++sum.scale_;
    }
    return sum;
  }

 private:
  static constexpr double kStep = 0x1p-256;

  void raise() {
    while (digits_ < kStep) {
      if (digits_ == 0) {
        *this = {};
        return;
      }
      digits_ /= kStep;
      --scale_;
    }
  }

  double digits_ = 0;
  std::int64_t scale_ = INT64_MIN / 4;
};

}  // namespace bellmanite::sequences::alignment
