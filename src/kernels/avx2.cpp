#include <immintrin.h>

#include "kernels/table.hpp"

namespace bellmanite::kernels {
namespace {

struct Avx2Lanes {
  static constexpr int kWidth = 4;
  static constexpr int kShortestGatheredRow = 32;
  using Doubles = double __attribute__((vector_size(32)));
  using Floats = float __attribute__((vector_size(32)));
  using Places = std::int32_t __attribute__((vector_size(32)));
  using Words = std::uint64_t __attribute__((vector_size(32)));
  using Indices = std::uint32_t __attribute__((vector_size(16)));
  using Positions = std::int32_t __attribute__((vector_size(16)));

  static __m128i first(int count) {
    return _mm_cmpgt_epi32(_mm_set1_epi32(count), _mm_setr_epi32(0, 1, 2, 3));
  }
  static Doubles load_first(const double* from, int count) {
    return _mm256_maskload_pd(from, _mm256_cvtepi32_epi64(first(count)));
  }
  static Doubles load_every(const double* from, std::int64_t step) {
    return Doubles{from[0], from[step], from[2 * step], from[3 * step]};
  }
  static Indices load_first(const std::int32_t* from, int count) {
    return reinterpret_cast<Indices>(_mm_maskload_epi32(from, first(count)));
  }
  static Indices widen_first(const std::uint16_t* from, int count) {
    return Indices{from[0], count > 1 ? from[1] : 0U, count > 2 ? from[2] : 0U,
                   count > 3 ? from[3] : 0U};
  }
  static Doubles gather_first(const double* from, Indices at, int count) {
    return _mm256_mask_i32gather_pd(_mm256_setzero_pd(), from, reinterpret_cast<__m128i>(at),
                                    _mm256_castsi256_pd(_mm256_cvtepi32_epi64(first(count))), 8);
  }
  static bool equal_first(Doubles left, Doubles right, Indices left_index, Indices right_index,
                          int count) {
    const int differing = _mm256_movemask_pd(reinterpret_cast<__m256d>(left != right)) |
                          _mm_movemask_ps(reinterpret_cast<__m128>(left_index != right_index));
    return (differing & ((1 << count) - 1)) == 0;
  }
  static Floats gather(const float* from, Places at) {
    return _mm256_i32gather_ps(from, reinterpret_cast<__m256i>(at), 4);
  }
  static bool all_equal(Places left, Places right) {
    return _mm256_movemask_ps(reinterpret_cast<__m256>(left != right)) == 0;
  }
  static double sum(Doubles lanes) { return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]); }
  static double max(Doubles lanes) {
    const __m128d pair = _mm_max_pd(_mm256_castpd256_pd128(lanes), _mm256_extractf128_pd(lanes, 1));
    return pair[0] > pair[1] ? pair[0] : pair[1];
  }
};

}  // namespace

constinit const Kernels kAvx2 = make_kernels<Avx2Lanes>(InstructionSet::kAvx2);

}  // namespace bellmanite::kernels
