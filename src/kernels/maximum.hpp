#pragma once

// The second half of a backup: the best of each state's Q.

#include "kernels/lanes.hpp"
#include "kernels/q_value.hpp"

namespace bellmanite::kernels {

/// Up to this many pairs, a state is too short to fill lanes of its own.
inline constexpr std::int64_t kMostPairsAbreast = 12;

/// Whether the next kWidth states all have `count` pairs.
template <typename Lanes>
bool are_alike(const std::int64_t* first_pair, std::int64_t count) {
  std::int64_t differing = 0;
  for (int lane = 0; lane < Lanes::kWidth; ++lane) {
    differing |= (first_pair[lane + 1] - first_pair[lane]) ^ count;
  }
  return differing == 0;
}

/// With a state in each lane. They have `count` pairs each, from `first` on.
template <typename Lanes, typename Several>
[[gnu::always_inline]] inline void maximise_abreast(const Choices& choices, std::int64_t first,
                                                    std::int64_t count, const Best best,
                                                    const Several& several) {
  using Doubles = typename Lanes::Doubles;
  constexpr int kWidth = Lanes::kWidth;
  alignas(Doubles) double qs[kMostPairsAbreast * kWidth];
  for (std::int64_t i = 0; i < count * kWidth; i += kWidth) {
    const Doubles q =
        q_value(choices, load<Lanes>(choices.reward + first + i), several(first + i, kWidth));
    __builtin_memcpy(qs + i, &q, sizeof q);
  }
  Doubles tops = broadcast<Lanes>(-kHuge);
  Doubles places{};
  Doubles place{};
  for (std::int64_t choice = 0; choice < count; ++choice, place += 1) {
    const Doubles q = Lanes::load_every(qs + choice, count);
    places = q > tops ? place : places;
    tops = greater<Lanes>(q, tops);
  }
  tops += choices.shift;
  const auto chosen = __builtin_convertvector(places, typename Lanes::Positions);
  __builtin_memcpy(best.value, &tops, sizeof tops);
  __builtin_memcpy(best.choice, &chosen, sizeof chosen);
}

/// `one(pair)` gives a pair's expectation, and `several(pair, lanes)` those of adjacent pairs.
template <typename Lanes, typename One, typename Several>
void maximise(const Choices choices, std::int32_t begin, std::int32_t end, const Best best,
              const One& one, const Several& several) {
  using Doubles = typename Lanes::Doubles;
  constexpr int kWidth = Lanes::kWidth;
  constexpr std::int64_t kFewestForLanes = 7;
  for (std::int32_t state = begin; state < end; ++state) {
    const std::int64_t first = choices.first_pair[state];
    const std::int64_t count = choices.first_pair[state + 1] - first;
    if ((state - begin) % kWidth == 0 && state + kWidth <= end && count > 0 &&
        count <= kMostPairsAbreast && are_alike<Lanes>(choices.first_pair + state, count)) {
      maximise_abreast<Lanes>(choices, first, count,
                              {best.value + state, best.choice + (state - begin)}, several);
      state += kWidth - 1;
      continue;
    }
    double top = -kHuge;
    std::int32_t choice = 0;
    if (count < kFewestForLanes) {
      for (std::int32_t i = 0; i < count; ++i) {
        const double q = q_value(choices, choices.reward[first + i], one(first + i));
        choice += (i - choice) & -static_cast<std::int32_t>(q > top);
        top = greater<Lanes>(q, top);
      }
    } else {
      Doubles tops = broadcast<Lanes>(-kHuge);
      Doubles places{};
      Doubles place = lane_numbers<Lanes>();
      const auto take = [&](Doubles q) {
        places = q > tops ? place : places;
        tops = greater<Lanes>(q, tops);
        place += kWidth;
      };
      std::int64_t pair = first;
      for (; pair + kWidth <= first + count; pair += kWidth) {
        take(q_value(choices, load<Lanes>(choices.reward + pair), several(pair, kWidth)));
      }
      if (const auto rest = static_cast<int>(first + count - pair); rest > 0) {
        const Doubles q =
            q_value(choices, Lanes::load_first(choices.reward + pair, rest), several(pair, rest));
        take(place < static_cast<double>(count) ? q : tops);
      }
      top = Lanes::max(tops);
      choice =
          static_cast<std::int32_t>(least<Lanes>(tops == top ? places : broadcast<Lanes>(kHuge)));
    }
    best.value[state] = count == 0 ? 0 : top + choices.shift;
    best.choice[state - begin] = choice;
  }
}

template <typename Lanes>
void best_of_list(const Choices& choices, const double* expectation, std::int32_t begin,
                  std::int32_t end, Best best) {
  const std::int64_t first = choices.first_pair[begin];
  maximise<Lanes>(
      choices, begin, end, best, [=](std::int64_t pair) { return expectation[pair - first]; },
      [=](std::int64_t pair, int lanes) {
        return Lanes::load_first(expectation + (pair - first), lanes);
      });
}

template <typename Lanes>
void best_of_table(const Choices& choices, const Rows& rows, const double* table,
                   std::int32_t begin, std::int32_t end, Best best) {
  const auto stride = static_cast<std::uint32_t>(rows.num_states);
  const std::uint16_t* shape = rows.shape;
  const std::int32_t* base = rows.base;
  maximise<Lanes>(
      choices, begin, end, best,
      [=](std::int64_t pair) { return table[shape[pair] * stride + base[pair]]; },
      [=](std::int64_t pair, int lanes) {
        const auto slots = Lanes::widen_first(shape + pair, lanes) * stride +
                           Lanes::load_first(base + pair, lanes);
        return Lanes::gather_first(table, slots, lanes);
      });
}

template <typename Lanes>
void best_of_constant(const Choices& choices, double expectation, std::int32_t begin,
                      std::int32_t end, Best best) {
  maximise<Lanes>(
      choices, begin, end, best, [=](std::int64_t /*pair*/) { return expectation; },
      [=](std::int64_t /*pair*/, int /*lanes*/) { return broadcast<Lanes>(expectation); });
}

template <typename Lanes>
Extremes extremes(const double* before, const double* after, std::int64_t count) {
  using Doubles = typename Lanes::Doubles;
  constexpr int kWidth = Lanes::kWidth;
  Doubles lows[3];
  Doubles highs[3];
  for (Doubles& low : lows) low = broadcast<Lanes>(kHuge);
  for (Doubles& high : highs) high = broadcast<Lanes>(-kHuge);
  Doubles poison{};
  const auto take = [&](Doubles from, Doubles to) {
    const Doubles seen[3] = {from, to, to - from};
    for (int k = 0; k < 3; ++k) {
      lows[k] = lesser<Lanes>(seen[k], lows[k]);
      highs[k] = greater<Lanes>(seen[k], highs[k]);
    }
    poison += seen[2] * 0;
  };
  std::int64_t i = 0;
  for (; i + kWidth <= count; i += kWidth) take(load<Lanes>(before + i), load<Lanes>(after + i));
  for (; i < count; ++i) take(broadcast<Lanes>(before[i]), broadcast<Lanes>(after[i]));
  return {least<Lanes>(lows[0]), Lanes::max(highs[0]), least<Lanes>(lows[1]), Lanes::max(highs[1]),
          least<Lanes>(lows[2]), Lanes::max(highs[2]), Lanes::sum(poison)};
}

}  // namespace bellmanite::kernels
