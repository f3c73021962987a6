#pragma once

// The recursions, written once over an arithmetic `A` and vectors `V`. With kNarrow a row is a
// single vector, and what one step hands to the next stays in a register.

#include "sequences/hmm/kernels/arithmetic.hpp"

namespace bellmanite::sequences::hmm {
namespace {

/// A row that is multiplied by a matrix at every step.
template <typename A, typename V, bool kNarrow>
class RunningRow {
 public:
  using Number = typename A::Number;

  RunningRow(Shape shape, TiledMatrix matrix, double* row)
      : width_(shape.width), matrix_(matrix), row_(row) {
    if constexpr (kNarrow) held_ = A::load(row, V::kLanes);
  }
  RunningRow(const RunningRow&) = delete;
  RunningRow& operator=(const RunningRow&) = delete;
  ~RunningRow() {
    if constexpr (kNarrow) {
      A::store(row_, V::kLanes, A::tidy(held_));
    } else if (pending_ != nullptr) {
      finish([](Number /*number*/) {});
    }
  }

  [[nodiscard]] std::int64_t width() const { return kNarrow ? V::kLanes : width_; }

  /// Replaces the row by weigh(row) * matrix, where `weigh(column, number)` gets each vector in
  /// turn. Unless kNarrow, the weighed row is left in `weighed`, and its product is put off until
  /// it is needed, which spares it a trip through memory.
  template <typename Weigh>
  [[gnu::always_inline]] void step(double* weighed, const Weigh& weigh) {
    if constexpr (kNarrow) {
      held_ = sum_of_lanes<0, V::kLanes>(weigh(0, held_));
      // Until they are tidied, exponents need not wait for mantissas, which drift by 4 bits a step.
      if (A::kPlanes == 2 && ++steps_ % 16 == 0) [[unlikely]] {
        held_ = A::tidy(held_);
      }
    } else {
      for (std::int64_t vector = 0, at = 0; at < width_; ++vector, at += V::kLanes) {
        const Number number = pending_ != nullptr ? A::tidy(sum_of_tiles(pending_, vector))
                                                  : A::load(row_ + at, width_);
        A::store(weighed + at, width_, weigh(at, number));
      }
      pending_ = weighed;
    }
  }

  /// Completes the last step, and calls see(number) with each vector of the row.
  template <typename See>
  [[gnu::always_inline]] void finish(const See& see) {
    if constexpr (kNarrow) {
      see(held_);
    } else {
      for (std::int64_t vector = 0, at = 0; at < width_; ++vector, at += V::kLanes) {
        const Number sum = A::tidy(sum_of_tiles(pending_, vector));
        A::store(row_ + at, width_, sum);
        see(sum);
      }
      pending_ = nullptr;
    }
  }

  /// Of a finished row.
  void multiply(Number factor) {
    if constexpr (kNarrow) {
      held_ = A::times(held_, factor);
    } else {
      for (std::int64_t column = 0; column < width_; column += V::kLanes) {
        A::store(row_ + column, width_, A::times(A::load(row_ + column, width_), factor));
      }
    }
  }

 private:
  [[nodiscard]] Number entries(std::int64_t vector) const {
    return A::load(matrix_.numbers + vector * A::kPlanes * V::kLanes, V::kLanes);
  }

  template <int kFirst, int kCount>
  [[gnu::always_inline, nodiscard]] Number sum_of_lanes(Number weighed) const {
    if constexpr (kCount == 1) {
      return A::times(A::template spread<kFirst>(weighed), entries(kFirst));
    } else {
      return A::plus(sum_of_lanes<kFirst, kCount / 2>(weighed),
                     sum_of_lanes<kFirst + kCount / 2, kCount / 2>(weighed));
    }
  }

  [[gnu::always_inline]] Number sum_of_tiles(const double* weighed, std::int64_t vector) const {
    const auto term = [&](std::int64_t tile, int row) {
      return A::times(A::load_one(weighed + matrix_.top_rows[tile] + row, width_),
                      entries(tile * kTileRows + row));
    };
    std::int64_t tile = matrix_.first_tiles[vector];
    const std::int64_t end = matrix_.first_tiles[vector + 1];
    if (tile == end) return A::zero();
    Number sums[kTileRows] = {term(tile, 0), term(tile, 1), term(tile, 2), term(tile, 3)};
    while (++tile < end) {
#pragma GCC unroll 4
      for (int row = 0; row < kTileRows; ++row) sums[row] = A::plus(sums[row], term(tile, row));
    }
    return A::plus(A::plus(sums[0], sums[1]), A::plus(sums[2], sums[3]));
  }

  std::int64_t width_;
  TiledMatrix matrix_;
  double* row_;
  const double* pending_ = nullptr;
  Number held_{};
  std::uint32_t steps_ = 0;
};

template <typename A, typename V, bool kNarrow>
[[gnu::flatten]] ForwardOutcome forward(const ForwardSteps& given) {
  using Number = typename A::Number;
  using Doubles = typename V::Doubles;
  constexpr bool kScales = A::kKind == Arithmetic::kScaled;
  constexpr double kRescaleBelow = 0x1p-128;

  const ForwardSteps steps = given;
  RunningRow<A, V, kNarrow> prediction(steps.shape, steps.transitions, steps.prediction);
  const std::int64_t width = prediction.width();
  const std::int64_t stride = A::kPlanes * width;
  double log_scale = 0;
  double doublings = 0;
  Doubles least = V::all(1);
  Doubles top{};
  for (std::int64_t column = 0; kScales && column < width; column += V::kLanes) {
    top = V::max(top, V::read(steps.prediction + column));
  }
  for (std::int64_t step = 0; step < steps.count; ++step) {
    const std::int64_t pick = steps.emissions.picks[step];
    const double* const emissions = steps.emissions.rows + pick * stride;
    double* const alpha = steps.alphas + step * stride;
    log_scale += steps.emissions.log_scales[pick];

    Doubles gain = V::all(1);
    if constexpr (kScales) {
      top = V::template across<MaxPlus>(top);
      if (top[0] < kRescaleBelow) [[unlikely]] {
        if (top[0] < kLeastTrusted) return {0, false};
        doublings -= V::exponent_of(top)[0];
        gain = V::power_of_two(-V::exponent_of(top));
        prediction.multiply(gain);
      }
      top = Doubles{};
    }
    const auto weigh = [&](std::int64_t column, Number predicted) {
      const Number emitted = A::load(emissions + column, width);
      Number factor = emitted;
      if constexpr (kScales) factor = emitted > kFaint ? emitted : Doubles{};
      Number product = A::times(predicted, factor);
      A::store(alpha + column, width, product);
      if constexpr (kScales) {
        const auto is_possible = predicted > 0;
        const Doubles floor = V::min(V::all(kFloor), emitted * (kFloor / kFaint));
        product = V::max(is_possible ? floor : Doubles{}, product);
        factor = is_possible ? factor * gain : Doubles{};
      }
      if (steps.factors != nullptr) A::store(steps.factors + step * stride + column, width, factor);
      return product;
    };
    prediction.step(kScales ? steps.scratch_row : alpha, weigh);
    if constexpr (kScales) {
      prediction.finish([&](Number predicted) {
        top = V::max(top, predicted);
        least = V::min(least, predicted > 0 ? predicted : V::all(1));
      });
    }
  }
  constexpr double kLogOfTwo = 0x1.62e42fefa39efp-1;
  const bool is_trusted = !kScales || (-V::template across<MaxPlus>(-least)[0] >= kLeastTrusted &&
                                       V::template across<MaxPlus>(top)[0] > 0);
  return {log_scale - doublings * kLogOfTwo, is_trusted};
}

/// Unlike `forward`, it needs no emissions, and no step waits for the one before.
template <typename V, bool kNarrow>
[[gnu::flatten]] void recover_factors(const ForwardSteps& given) {
  using Doubles = typename V::Doubles;
  const ForwardSteps steps = given;
  RunningRow<Scaled<V>, V, kNarrow> prediction(steps.shape, steps.transitions, steps.prediction);
  const std::int64_t width = prediction.width();
  for (std::int64_t row = 0; row < steps.count * width; row += width) {
    prediction.step(steps.alphas + row, [&](std::int64_t column, Doubles predicted) {
      const Doubles alpha = V::read(steps.alphas + row + column);
      V::write(steps.factors + row + column, predicted > 0 ? alpha / predicted : Doubles{});
      return alpha;
    });
  }
}

template <typename A, typename V, bool kNarrow>
[[gnu::flatten]] void backward(const BackwardSteps& given) {
  using Number = typename A::Number;
  const BackwardSteps steps = given;
  RunningRow<A, V, kNarrow> beta(steps.shape, steps.transposed, steps.beta);
  const std::int64_t width = beta.width();
  for (std::int64_t step = steps.count - 1; step >= 0; --step) {
    const double* const alpha = steps.alphas + step * A::kPlanes * width;
    double* const factors = steps.factors + step * A::kPlanes * width;
    const auto weigh = [&](std::int64_t column, Number future) {
      const auto posterior = A::plain(A::times(A::load(alpha + column, width), future));
      V::write(steps.posteriors + step * width + column, V::min(V::all(1), posterior));
      const Number weighed = A::times(A::load(factors + column, width), future);
      if constexpr (kNarrow) A::store(factors, width, weighed);
      return weighed;
    };
    beta.step(factors, weigh);
  }
}

template <typename A, typename V>
[[gnu::flatten]] void count_transitions(const TransitionCounting& given) {
  constexpr int kRows = V::kLanes < kTileRows ? V::kLanes : kTileRows;
  const TransitionCounting with = given;
  const std::int64_t width = with.shape.width;
  const std::int64_t stride = A::kPlanes * width;
  const auto add = [&](std::int64_t first_vector, std::int64_t top_row, std::int64_t column) {
    typename A::Number transitions[kRows];
    typename V::Doubles sums[kRows] = {};
#pragma GCC unroll 4
    for (int row = 0; row < kRows; ++row) {
      const std::int64_t at = (first_vector + row) * A::kPlanes * V::kLanes;
      transitions[row] = A::load(with.transposed.numbers + at, V::kLanes);
    }
    for (std::int64_t step = 0; step < with.count; ++step) {
      const auto alpha = A::load(with.alphas + step * stride + column, width);
#pragma GCC unroll 4
      for (int row = 0; row < kRows; ++row) {
        const auto next = A::load_one(with.next_factors + step * stride + top_row + row, width);
        sums[row] += A::plain(A::times(A::times(alpha, transitions[row]), next));
      }
    }
#pragma GCC unroll 4
    for (int row = 0; row < kRows; ++row) {
      double* const counts = with.counts + (top_row + row) * width + column;
      V::write(counts, V::read(counts) + sums[row]);
    }
  };
  const std::int64_t rows_in_tile = width < kTileRows ? width : kTileRows;
  for (std::int64_t vector = 0; vector * V::kLanes < width; ++vector) {
    const std::int32_t* const tiles = with.transposed.first_tiles + vector;
    for (std::int64_t tile = tiles[0]; tile < tiles[1]; ++tile) {
      for (std::int64_t row = 0; row < rows_in_tile; row += kRows) {
        add(tile * kTileRows + row, with.transposed.top_rows[tile] + row, vector * V::kLanes);
      }
    }
  }
}

template <typename A, typename V>
void normalize(Shape shape, const double* rows, std::int64_t count, double* probabilities) {
  using Doubles = typename V::Doubles;
  const std::int64_t width = shape.width;
  for (std::int64_t step = 0; step < count; ++step) {
    const double* const row = rows + step * A::kPlanes * width;
    double* const out = probabilities + step * width;
    Doubles top = V::all(MaxPlus::kZero);
    if constexpr (A::kPlanes == 2) {
      for (std::int64_t at = 0; at < width; at += V::kLanes) {
        top = V::max(top, V::read(row + width + at));
      }
      top = V::template across<MaxPlus>(top);
    }
    Doubles sum{};
    for (std::int64_t at = 0; at < width; at += V::kLanes) {
      auto number = A::load(row + at, width);
      if constexpr (A::kPlanes == 2) number.exponent -= top;
      V::write(out + at, A::plain(number));
      sum += A::plain(number);
    }
    sum = V::template across<SumProduct>(sum);
    for (std::int64_t at = 0; at < width; at += V::kLanes) {
      V::write(out + at, V::read(out + at) / sum);
    }
  }
}

template <typename V>
void pack_choices(const TraceSteps& given) {
  using Doubles = typename V::Doubles;
  const TraceSteps steps = given;
  Doubles places;
  for (int lane = 0; lane < V::kLanes; ++lane) places[lane] = 1 << (kChoiceBits * lane);
  for (std::int64_t step = 0; step < steps.count; ++step) {
    const double* const alpha = steps.alphas + step * V::kLanes;
    Doubles best = alpha[0] + V::read(steps.transitions);
    Doubles choices{};
#pragma GCC unroll 8
    for (int from = 1; from < V::kLanes; ++from) {
      const Doubles score = alpha[from] + V::read(steps.transitions + from * V::kLanes);
      choices = score > best ? places * static_cast<double>(from) : choices;
      best = V::max(best, score);
    }
    steps.states[step] = static_cast<std::int32_t>(V::template across<SumProduct>(choices)[0]);
  }
}

/// The forward pass keeps no choices: a path needs only one for each step, which is made again
/// here.
template <typename V>
[[gnu::flatten]] void trace_general(const TraceSteps& given) {
  using Doubles = typename V::Doubles;
  using Bits = typename V::Bits;
  const TraceSteps steps = given;
  const std::int64_t width = steps.shape.width;
  const std::int64_t state_bits = (std::int64_t{2} << (63 - __builtin_clzll(width - 1))) - 1;
  Bits lane_numbers;
  for (int lane = 0; lane < V::kLanes; ++lane) lane_numbers[lane] = INT64_MIN + lane;
  // A state's number replaces the last bits of its score, which is at most 0. So one maximum finds
  // both, and the lowest state among equals. That makes NaN of -inf, which is ignored.
  const auto choose = [&](std::int64_t step, std::int64_t next) {
    Doubles best = V::all(MaxPlus::kZero);
    for (std::int64_t at = 0; at < width; at += V::kLanes) {
      const Doubles score =
          V::read(steps.alphas + step * width + at) + V::read(steps.transposed + next * width + at);
      const Bits numbered = (__builtin_bit_cast(Bits, score) & ~state_bits) | (lane_numbers + at);
      best = V::max(best, __builtin_bit_cast(Doubles, numbered));
    }
    const Bits found = __builtin_bit_cast(Bits, V::template across<MaxPlus>(best));
    return static_cast<std::int32_t>(found[0] & state_bits);
  };

  // Each choice waits for the one after it. But paths soon merge, so several stretches are traced
  // side by side from a guess, and then put right until the true path meets them.
  constexpr int kStretches = 4;
  const std::int64_t stretch = steps.count / kStretches;
  std::int32_t guesses[kStretches];
  for (std::int32_t& guess : guesses) guess = steps.next_state;
  for (std::int64_t offset = stretch - 1; offset >= 0; --offset) {
#pragma GCC unroll 4
    for (int which = 0; which < kStretches; ++which) {
      const std::int64_t step = which * stretch + offset;
      steps.states[step] = guesses[which] = choose(step, guesses[which]);
    }
  }
  std::int32_t state = steps.next_state;
  for (std::int64_t step = steps.count - 1; step >= 0; --step) {
    state = choose(step, state);
    if (step < kStretches * stretch && steps.states[step] == state) {
      step -= step % stretch;
      state = steps.states[step];
    }
    steps.states[step] = state;
  }
}

}  // namespace
}  // namespace bellmanite::sequences::hmm
