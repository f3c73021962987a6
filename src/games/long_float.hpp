#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace bellmanite::games {

/// A float of at least kBits bits that cannot overflow. It truncates, so no bound may rest on it.
template <int kWords>
class LongFloat {
 public:
  static constexpr int kBits = 64 * (kWords - 1);

  LongFloat() = default;
  /// number * 2^power.
  LongFloat(double number, int power = 0) {
    if (number == 0) return;
    int exponent = 0;
    const auto digits =
        static_cast<std::uint64_t>(std::frexp(std::abs(number), &exponent) * 0x1p53);
    const int lowest = exponent - 53 + power;
    const __uint128_t shifted = static_cast<__uint128_t>(digits) << (lowest & 63);
    *this = normalized(std::array{high(shifted), low(shifted)}, number < 0, (lowest >> 6) + 1);
  }

  explicit operator double() const { return std::ldexp(leading(), 64 * exponent_); }

  LongFloat operator-() const {
    LongFloat negated = *this;
    negated.negative_ = !negative_ && !is_zero();
    return negated;
  }

  [[gnu::noinline]] friend LongFloat operator+(const LongFloat& left, const LongFloat& right) {
    if (left.is_zero()) return right;
    if (right.is_zero()) return left;
    const bool swapped = left.is_smaller_in_size(right);
    const LongFloat& large = swapped ? right : left;
    const LongFloat& small = swapped ? left : right;
    const int shift = large.exponent_ - small.exponent_;
    std::array<std::uint64_t, kWords + 1> sum;
    __int128_t carry = 0;
    for (int i = kWords - 1; i >= 0; --i) {
      const __int128_t term = i >= shift ? small.words_[i - shift] : 0;
      carry += large.words_[i] + (large.negative_ == small.negative_ ? term : -term);
      sum[i + 1] = static_cast<std::uint64_t>(carry);
      carry >>= 64;
    }
    sum[0] = static_cast<std::uint64_t>(carry);
    return normalized(sum, large.negative_, large.exponent_ + 1);
  }

  [[gnu::noinline]] friend LongFloat operator*(const LongFloat& left, const LongFloat& right) {
    std::array<std::uint64_t, kWords + 2> product{};
    for (int i = kWords - 1; i >= 0; --i) {
      if (left.words_[i] == 0) continue;
      __uint128_t carry = 0;
      for (int j = std::min(kWords - 1, kWords - i); j >= 0; --j) {
        carry += static_cast<__uint128_t>(left.words_[i]) * right.words_[j] + product[i + j + 1];
        product[i + j + 1] = low(carry);
        carry >>= 64;
      }
      product[i] = low(carry);
    }
    return normalized(product, left.negative_ != right.negative_,
                      left.exponent_ + right.exponent_ + 1);
  }

  /// By Newton's iteration for the inverse. The divisor must not be 0.
  [[gnu::noinline]] friend LongFloat operator/(const LongFloat& left, const LongFloat& right) {
    LongFloat inverse(1 / right.leading(), -64 * right.exponent_);
    for (int bits = 50; bits < kBits + 64; bits *= 2) {
      inverse = inverse + inverse * (LongFloat(1) - right * inverse);
    }
    return left * inverse;
  }

  friend LongFloat operator-(const LongFloat& left, const LongFloat& right) {
    return left + -right;
  }

  friend bool operator<(const LongFloat& left, const LongFloat& right) {
    if (left.negative_ != right.negative_) return left.negative_;
    return left.negative_ ? right.is_smaller_in_size(left) : left.is_smaller_in_size(right);
  }

  friend bool operator==(const LongFloat&, const LongFloat&) = default;

 private:
  static std::uint64_t high(__uint128_t both) { return static_cast<std::uint64_t>(both >> 64); }
  static std::uint64_t low(__uint128_t both) { return static_cast<std::uint64_t>(both); }

  template <std::size_t kSize>
  static LongFloat normalized(const std::array<std::uint64_t, kSize>& words, bool negative,
                              int exponent) {
    LongFloat number;
    std::size_t zeros = 0;
    while (zeros < kSize && words[zeros] == 0) ++zeros;
    if (zeros == kSize) return number;
    for (std::size_t i = 0; i < kWords && zeros + i < kSize; ++i) {
      number.words_[i] = words[zeros + i];
    }
    number.exponent_ = exponent - static_cast<int>(zeros);
    number.negative_ = negative;
    return number;
  }

  [[nodiscard]] bool is_zero() const { return words_[0] == 0; }
  [[nodiscard]] double leading() const {
    const double size = static_cast<double>(words_[0]) + static_cast<double>(words_[1]) * 0x1p-64;
    return negative_ ? -size : size;
  }
  [[nodiscard]] bool is_smaller_in_size(const LongFloat& other) const {
    if (is_zero() || other.is_zero()) return !other.is_zero();
    return exponent_ != other.exponent_ ? exponent_ < other.exponent_ : words_ < other.words_;
  }

  /// The size is the sum of words_[i] * 2^(64 (exponent_ - i)). Only 0 starts with a word of 0.
  std::array<std::uint64_t, kWords> words_{};
  int exponent_ = 0;
  bool negative_ = false;
};

}  // namespace bellmanite::games
