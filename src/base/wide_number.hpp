#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace bellmanite::detail {

/// A sum of finite doubles in fixed point, wide enough that no digit of any is lost.
class WideNumber {
 public:
  WideNumber() { words_.back() = kHalfRange; }

  void add(double term) {
    if (term == 0) return;
    const int exponent = std::max(std::ilogb(term) - 52, kLeastExponent);
    const int bit = exponent - kLeastExponent;
    Carry carry = static_cast<Carry>(static_cast<std::int64_t>(std::ldexp(term, -exponent))) *
                  (Carry{1} << (bit % kWordBits));
    for (int word = bit / kWordBits; carry != 0 && word < kWords; ++word) {
      carry += words_[word];
      words_[word] = static_cast<std::uint64_t>(carry);
      carry >>= kWordBits;
    }
  }

  void add(const WideNumber& other) {
    Carry carry = 0;
    for (int word = 0; word < kWords; ++word) {
      carry += Carry{words_[word]} + other.words_[word];
      words_[word] = static_cast<std::uint64_t>(carry);
      carry >>= kWordBits;
    }
    words_.back() ^= kHalfRange;
  }

  /// This less the other, to an ulp of the result, which is 0 only if they are equal.
  [[nodiscard]] double minus(const WideNumber& other) const {
    constexpr Carry kEnough = Carry{1} << 62;
    Carry leading = 0;
    int word = kWords;
    while (word > 0 && -kEnough < leading && leading < kEnough) {
      --word;
      leading = leading * (Carry{1} << kWordBits) + words_[word] - other.words_[word];
    }
    return std::ldexp(static_cast<double>(leading), word * kWordBits + kLeastExponent);
  }

  /// To an ulp.
  [[nodiscard]] double value() const { return minus({}); }

 private:
  __extension__ using Carry = __int128;
  static constexpr int kWordBits = 64;
  static constexpr std::uint64_t kHalfRange = std::uint64_t{1} << (kWordBits - 1);
  static constexpr int kWords = 34;
  static constexpr int kLeastExponent = -1074;

  /// Least first. Half the range is added, so that no word has a sign.
  std::array<std::uint64_t, kWords> words_{};
};

}  // namespace bellmanite::detail
