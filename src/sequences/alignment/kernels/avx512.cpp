#include <immintrin.h>

#include "sequences/alignment/kernels/table.hpp"

namespace bellmanite::sequences::alignment {
namespace {

struct Avx512Set {
  using Bytes = long long __attribute__((vector_size(64)));
  // GCC 12 warns of an undefined operand in the intrinsics that take no mask.
  static constexpr __mmask16 kAll = 0xffff;

  static Bytes look_up(const std::int8_t* table, Bytes codes) {
    const auto half = [&](int which) {
      const __m128i entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table) + which);
      return _mm512_maskz_broadcast_i32x4(kAll, entries);
    };
    const __mmask64 is_high = _mm512_test_epi8_mask(codes, _mm512_set1_epi8(16));
    return _mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(half(0), codes), is_high, half(1), codes);
  }

  template <int kBytes>
  static Bytes shift_bytes(Bytes bytes, Bytes fill) {
    return _mm512_alignr_epi8(bytes, fill, 16 - kBytes);
  }

  template <int kBlocks>
  static Bytes shift_blocks(Bytes bytes, Bytes fill) {
    return _mm512_maskz_alignr_epi32(kAll, bytes, fill, 16 - 4 * kBlocks);
  }
};

}  // namespace

constinit const Kernels Kernels::kAvx512 = make_kernels<Avx512Set>();

}  // namespace bellmanite::sequences::alignment
