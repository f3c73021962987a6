#pragma once

#include "kernels/kernels.hpp"

namespace bellmanite::kernels {

/// Q, for one pair or for lanes of them. Always inlined, so that no instruction set leaves a copy.
template <typename Number>
[[gnu::always_inline]] constexpr Number q_value(const Choices& choices, Number reward,
                                                Number expectation) {
  return choices.sign * reward + choices.discount * expectation;
}

}  // namespace bellmanite::kernels
