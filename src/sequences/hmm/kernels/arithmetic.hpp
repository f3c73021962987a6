#pragma once

// The three arithmetics, on vectors. Like all of the kernels they are in an unnamed namespace and
// call nothing from the standard library, so that each instruction set keeps its own copy.

#include "sequences/hmm/kernels/kernels.hpp"
#include "sequences/semiring.hpp"

namespace bellmanite::sequences::hmm {
namespace {

template <typename Lane, int kCount>
struct VectorOf {
  using Type [[gnu::vector_size(sizeof(Lane) * kCount)]] = Lane;
};

template <int kCount>
struct Vectors {
  static constexpr int kLanes = kCount;
  using Doubles = typename VectorOf<double, kCount>::Type;
  using Bits = typename VectorOf<std::int64_t, kCount>::Type;

  static Doubles all(double number) { return number - Doubles{}; }
  static Doubles read(const double* from) {
    Doubles lanes;
    __builtin_memcpy(&lanes, from, sizeof lanes);
    return lanes;
  }
  static void write(double* to, Doubles lanes) { __builtin_memcpy(to, &lanes, sizeof lanes); }
  /// NaN on the right is ignored.
  static Doubles max(Doubles left, Doubles right) { return right > left ? right : left; }
  static Doubles min(Doubles left, Doubles right) { return right < left ? right : left; }

  template <int kLane>
  static Doubles spread(Doubles lanes) {
    return all(lanes[kLane]);
  }
  /// Combines all lanes by the semiring's plus, into each of them.
  template <typename Semiring>
  static Doubles across(Doubles x) {
    if constexpr (kCount == 8) {
      x = Semiring::plus(x, __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3));
      x = Semiring::plus(x, __builtin_shufflevector(x, x, 2, 3, 0, 1, 6, 7, 4, 5));
      return Semiring::plus(x, __builtin_shufflevector(x, x, 1, 0, 3, 2, 5, 4, 7, 6));
    } else if constexpr (kCount == 4) {
      x = Semiring::plus(x, __builtin_shufflevector(x, x, 2, 3, 0, 1));
      return Semiring::plus(x, __builtin_shufflevector(x, x, 1, 0, 3, 2));
    } else {
      return Semiring::plus(x, __builtin_shufflevector(x, x, 1, 0));
    }
  }

  /// For whole exponents up to 1023. It is 0 below -1022, and for NaN.
  static Doubles power_of_two(Doubles exponent) {
    const Doubles biased = max(all(-1023), exponent) + (0x1p52 + 1023);
    return __builtin_bit_cast(Doubles, __builtin_bit_cast(Bits, biased) << 52);
  }
  /// Of a positive number.
  static Doubles exponent_of(Doubles number) {
    using Unsigned = typename VectorOf<std::uint64_t, kCount>::Type;
    const Unsigned biased = __builtin_bit_cast(Unsigned, number) >> 52 | 0x4330000000000000;
    return __builtin_bit_cast(Doubles, biased) - (0x1p52 + 1023);
  }
  static Doubles mantissa_of(Doubles number) {
    const Bits fraction = __builtin_bit_cast(Bits, number) & 0xfffffffffffff;
    return __builtin_bit_cast(Doubles, fraction | 0x3ff0000000000000);
  }

  struct Split {
    Doubles mantissa;
    Doubles exponent;
  };
  /// exp(x), for |x| up to 1e15. The Taylor series is exact to rounding within ln(2) / 2.
  static Split exp(Doubles x) {
    constexpr double kRounder = 0x1.8p52;
    const Doubles exponent = (x * 0x1.71547652b82fep0 + kRounder) - kRounder;
    const Doubles r = (x - exponent * 0x1.62e42feep-1) - exponent * 0x1.a39ef35793c76p-33;
    const Doubles r2 = r * r;
    const Doubles r4 = r2 * r2;
    const auto cubic = [&](double first, double n) {
      const double second = first / (n + 1);
      const double third = second / (n + 2);
      return (first + second * r) + r2 * (third + third / (n + 3) * r);
    };
    const Doubles high = cubic(1.0 / 3628800, 10);
    const Doubles tail = cubic(1.0 / 2, 2) + r4 * (cubic(1.0 / 720, 6) + r4 * high);
    return {1 + (r + r2 * tail), exponent};
  }
};

/// What the arithmetics share in which a number is one double.
template <typename V, typename Semiring>
struct OnePlane : Semiring {
  using Number = typename V::Doubles;
  static constexpr int kPlanes = 1;

  static Number zero() { return V::all(Semiring::kZero); }
  static Number load(const double* from, std::int64_t /*plane*/) { return V::read(from); }
  static Number load_one(const double* from, std::int64_t /*plane*/) { return V::all(*from); }
  static void store(double* to, std::int64_t /*plane*/, Number number) { V::write(to, number); }
  template <int kLane>
  static Number spread(Number number) {
    return V::template spread<kLane>(number);
  }
  static Number tidy(Number number) { return number; }
};

template <typename V>
struct Best : OnePlane<V, MaxPlus> {
  static constexpr Arithmetic kKind = Arithmetic::kBest;

  static typename V::Doubles of_log(typename V::Doubles log) { return log; }
};

template <typename V>
struct Scaled : OnePlane<V, SumProduct> {
  static constexpr Arithmetic kKind = Arithmetic::kScaled;
  using Doubles = typename V::Doubles;

  /// It stops a little below kFaint.
  static Doubles of_log(Doubles log) {
    const auto [mantissa, exponent] = V::exp(V::max(V::all(-700), log));
    using Bits = typename V::Bits;
    const Bits doublings = __builtin_bit_cast(Bits, exponent + 0x1.8p52) << 52;
    const Doubles number =
        __builtin_bit_cast(Doubles, __builtin_bit_cast(Bits, mantissa) + doublings);
    return log > MaxPlus::kZero ? number : Doubles{};
  }
  static Doubles plain(Doubles number) { return number; }
};

/// Zero has the exponent -inf.
template <typename V>
struct Wide {
  static constexpr Arithmetic kKind = Arithmetic::kWide;
  static constexpr int kPlanes = 2;
  using Doubles = typename V::Doubles;
  using Number = typename V::Split;

  static Number zero() { return {Doubles{}, V::all(MaxPlus::kZero)}; }
  static Number load(const double* from, std::int64_t plane) {
    return {V::read(from), V::read(from + plane)};
  }
  static Number load_one(const double* from, std::int64_t plane) {
    return {V::all(*from), V::all(from[plane])};
  }
  static void store(double* to, std::int64_t plane, Number number) {
    V::write(to, number.mantissa);
    V::write(to + plane, number.exponent);
  }
  template <int kLane>
  static Number spread(Number number) {
    return {V::template spread<kLane>(number.mantissa), V::template spread<kLane>(number.exponent)};
  }

  static Number times(Number left, Number right) {
    return {left.mantissa * right.mantissa, left.exponent + right.exponent};
  }
  static Number plus(Number left, Number right) {
    const Doubles exponent = V::max(left.exponent, right.exponent);
    // Not as far down as a double goes, since subnormal numbers are slow.
    const auto aligned = [&](Number term) {
      return term.mantissa * V::power_of_two(V::max(V::all(-900), term.exponent - exponent));
    };
    return {aligned(left) + aligned(right), exponent};
  }
  /// Brings the mantissa back to 1..2. Exponents are exact only so far, and beyond that it is zero.
  static Number tidy(Number number) {
    const auto is_alive = number.exponent > -0x1p51;
    return {is_alive ? V::mantissa_of(number.mantissa) : zero().mantissa,
            is_alive ? number.exponent + V::exponent_of(number.mantissa) : zero().exponent};
  }

  static Number of_log(Doubles log) {
    const Number number = V::exp(log);
    const auto is_alive = log > -1e15;
    return {is_alive ? number.mantissa : zero().mantissa,
            is_alive ? number.exponent : zero().exponent};
  }
  static Doubles plain(Number number) { return number.mantissa * V::power_of_two(number.exponent); }
};

}  // namespace
}  // namespace bellmanite::sequences::hmm
