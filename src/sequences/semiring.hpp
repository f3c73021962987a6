#pragma once

// What tells the best path from the sum over all paths. A recursion is written once, as
// plus(times(a, b), ...) over a semiring. Operands are numbers, or vectors of them. Everything is
// inlined by force, so that a kernel file which uses it defines no shared symbol.

namespace bellmanite::sequences {

/// The best path, by scores or logarithms.
struct MaxPlus {
  static constexpr double kZero = -__builtin_inf();
  static constexpr double kOne = 0;

  /// A tie goes to the left.
  template <typename T>
  [[gnu::always_inline]] static T plus(T left, T right) {
    return right > left ? right : left;
  }
  template <typename T>
  [[gnu::always_inline]] static T times(T left, T right) {
    return left + right;
  }
};

/// The sum over paths, by probabilities. The caller keeps them from underflow.
struct SumProduct {
  static constexpr double kZero = 0;
  static constexpr double kOne = 1;

  template <typename T>
  [[gnu::always_inline]] static T plus(T left, T right) {
    return left + right;
  }
  template <typename T>
  [[gnu::always_inline]] static T times(T left, T right) {
    return left * right;
  }
};

}  // namespace bellmanite::sequences
