#include <immintrin.h>

#include "sequences/alignment/kernels/table.hpp"

namespace bellmanite::sequences::alignment {
namespace {

struct Avx2Set {
  using Bytes = long long __attribute__((vector_size(32)));

  static Bytes look_up(const std::int8_t* table, Bytes codes) {
    const auto half = [&](int which) {
      const __m128i entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table) + which);
      return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), codes);
    };
    return _mm256_blendv_epi8(half(0), half(1), _mm256_slli_epi16(codes, 3));
  }

  template <int kBytes>
  static Bytes shift_bytes(Bytes bytes, Bytes fill) {
    return _mm256_alignr_epi8(bytes, fill, 16 - kBytes);
  }

  template <int kBlocks>
  static Bytes shift_blocks(Bytes bytes, Bytes fill) {
    return _mm256_permute2x128_si256(fill, bytes, 0x21);
  }
};

}  // namespace

constinit const Kernels Kernels::kAvx2 = make_kernels<Avx2Set>();

}  // namespace bellmanite::sequences::alignment
