#pragma once

#include <cstdint>

#include "sequences/alignment/kernels/batch.hpp"
#include "sequences/alignment/kernels/kernels.hpp"
#include "sequences/alignment/kernels/tile.hpp"

namespace bellmanite::sequences::alignment {

template <class Set>
consteval Kernels make_kernels() {
  return {
      .vector_bytes = sizeof(typename Set::Bytes),
      .tile_16 = fill_tile<Set, std::int16_t, false>,
      .tile_32 = fill_tile<Set, std::int32_t, false>,
      .local_tile_16 = fill_tile<Set, std::int16_t, true>,
      .local_tile_32 = fill_tile<Set, std::int32_t, true>,
      .batch_16 = score_batch<Set, std::int16_t, false>,
      .local_batch_8 = score_batch<Set, std::uint8_t, true>,
      .local_batch_16 = score_batch<Set, std::int16_t, true>,
  };
}

}  // namespace bellmanite::sequences::alignment
