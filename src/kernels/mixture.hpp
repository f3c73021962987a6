#pragma once

// The loops of a structured model's stages, which run along the variables that a stage leaves
// alone. A forbidden entry is NaN, and loses every comparison.

#include "kernels/lanes.hpp"

namespace bellmanite::kernels {

/// kVectors from lane `first` on, held in registers. The last starts at lane `last` instead, and so
/// may overlap the one before it.
template <typename Lanes, int kVectors>
void mix_vectors(const Mixture& mixture, std::int64_t first, std::int64_t last, double* out) {
  using Doubles = typename Lanes::Doubles;
  const auto lane = [=](int vector) {
    return vector + 1 < kVectors ? first + vector * Lanes::kWidth : last;
  };
  Doubles sums[kVectors];
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; ++i) sums[i] = broadcast<Lanes>(mixture.reward);
  for (std::int64_t entry = 0; entry < mixture.length; ++entry) {
    const double* from = mixture.values + mixture.columns[entry] * mixture.pitch;
    const Doubles probability = broadcast<Lanes>(mixture.probabilities[entry]);
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) sums[i] += probability * load<Lanes>(from + lane(i));
  }
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; ++i) {
    const Doubles sum = sums[i];
    __builtin_memcpy(out + lane(i), &sum, sizeof sum);
  }
}

template <typename Lanes, int kVectors>
[[gnu::always_inline]] inline void mix_rest(const Mixture& mixture, std::int64_t first,
                                            std::int64_t count, double* out) {
  if constexpr (kVectors > 1) {
    if (count - first <= (kVectors - 1) * Lanes::kWidth) {
      return mix_rest<Lanes, kVectors - 1>(mixture, first, count, out);
    }
  }
  mix_vectors<Lanes, kVectors>(mixture, first, count - Lanes::kWidth, out);
}

template <typename Lanes>
void mix(const Mixture& mixture, std::int64_t count, double* out) {
  constexpr int kWidth = Lanes::kWidth;
  constexpr int kMost = 8;
  if (count < kWidth) {
    auto sum = broadcast<Lanes>(mixture.reward);
    for (std::int64_t entry = 0; entry < mixture.length; ++entry) {
      sum += mixture.probabilities[entry] *
             Lanes::load_first(mixture.values + mixture.columns[entry] * mixture.pitch,
                               static_cast<int>(count));
    }
    for (int lane = 0; lane < count; ++lane) out[lane] = sum[lane];
    return;
  }
  std::int64_t first = 0;
  for (; count - first > kMost * kWidth; first += kMost * kWidth) {
    mix_vectors<Lanes, kMost>(mixture, first, first + (kMost - 1) * kWidth, out);
  }
  mix_rest<Lanes, kMost>(mixture, first, count, out);
}

template <typename Lanes>
Largest first_largest(const double* q, std::int32_t count) {
  using Doubles = typename Lanes::Doubles;
  constexpr int kWidth = Lanes::kWidth;
  if (count < kWidth) {
    Largest found{-kHuge, 0};
    for (std::int32_t i = 0; i < count; ++i) {
      found.position = q[i] > found.value ? i : found.position;
      found.value = greater<Lanes>(q[i], found.value);
    }
    return found;
  }
  // Two passes, since a maximum alone has a shorter chain than one that carries its position.
  const std::int32_t last = count - kWidth;
  Doubles even = broadcast<Lanes>(-kHuge);
  Doubles odd = greater<Lanes>(load<Lanes>(q + last), even);
  std::int32_t i = 0;
  for (; i + kWidth < last; i += 2 * kWidth) {
    even = greater<Lanes>(load<Lanes>(q + i), even);
    odd = greater<Lanes>(load<Lanes>(q + i + kWidth), odd);
  }
  if (i < last) even = greater<Lanes>(load<Lanes>(q + i), even);
  const double value = Lanes::max(greater<Lanes>(even, odd));
  const Doubles wanted = broadcast<Lanes>(value);
  Doubles numbers = lane_numbers<Lanes>() + last;
  Doubles where = load<Lanes>(q + last) == wanted ? numbers : broadcast<Lanes>(last + kWidth - 1);
  for (i = last - kWidth; i > 0; i -= kWidth) {
    numbers -= kWidth;
    where = load<Lanes>(q + i) == wanted ? numbers : where;
  }
  where = load<Lanes>(q) == wanted ? lane_numbers<Lanes>() : where;
  return {value, static_cast<std::int32_t>(least<Lanes>(where))};
}

template <typename Lanes>
void improve(const double* __restrict q, std::int64_t count, std::int32_t action,
             double* __restrict best, std::int32_t* __restrict choice) {
  for (std::int64_t i = 0; i < count; ++i) {
    const bool better = (q[i] > best[i]) | ((q[i] == best[i]) & (action < choice[i]));
    choice[i] = better ? action : choice[i];
    best[i] = better ? q[i] : best[i];
  }
}

}  // namespace bellmanite::kernels
