#pragma once

#include "sequences/hmm/kernels/emissions.hpp"
#include "sequences/hmm/kernels/recursions.hpp"

namespace bellmanite::sequences::hmm {
namespace {

template <typename A, typename V, bool kNarrow>
constexpr ArithmeticKernels summing_kernels(decltype(ArithmeticKernels::encode) encoder) {
  return {encoder, forward<A, V, kNarrow>, backward<A, V, kNarrow>, count_transitions<A, V>,
          normalize<A, V>};
}

template <int kMostLanes, int kLanes, bool kNarrow>
constexpr RowKernels row_kernels() {
  using V = Vectors<kLanes>;
  decltype(RowKernels::trace) tracer = nullptr;
  if constexpr (kNarrow) {
    tracer = pack_choices<V>;
  } else {
    tracer = trace_general<V>;
  }
  return {{{encode<Best<V>, V, kNarrow>, forward<Best<V>, V, kNarrow>, nullptr, nullptr, nullptr},
           summing_kernels<Scaled<V>, V, kNarrow>(encode_scaled<V, Vectors<kMostLanes>, kNarrow>),
           summing_kernels<Wide<V>, V, kNarrow>(encode<Wide<V>, V, kNarrow>)},
          tracer,
          recover_factors<V, kNarrow>,
          log_densities<V>,
          add_moments<V>,
          add_symbols<V>};
}

template <int kMostLanes>
constexpr Kernels make_kernels() {
  Kernels kernels{kMostLanes,
                  are_within<Vectors<kMostLanes>>,
                  {row_kernels<kMostLanes, 2, true>()},
                  row_kernels<kMostLanes, kMostLanes, false>()};
  if constexpr (kMostLanes >= 4) kernels.narrow[1] = row_kernels<kMostLanes, 4, true>();
  if constexpr (kMostLanes >= 8) kernels.narrow[2] = row_kernels<kMostLanes, 8, true>();
  return kernels;
}

}  // namespace
}  // namespace bellmanite::sequences::hmm
