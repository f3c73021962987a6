// GCC 12 warns about the undefined vectors inside its own intrinsics.
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

#include <immintrin.h>

#include "kernels/table.hpp"

namespace bellmanite::kernels {
namespace {

struct Avx512Lanes {
  static constexpr int kWidth = 8;
  static constexpr int kShortestGatheredRow = 32;
  using Doubles = double __attribute__((vector_size(64)));
  using Floats = float __attribute__((vector_size(64)));
  using Places = std::int32_t __attribute__((vector_size(64)));
  using Words = std::uint64_t __attribute__((vector_size(64)));
  using Indices = std::uint32_t __attribute__((vector_size(32)));
  using Positions = std::int32_t __attribute__((vector_size(32)));

  static __mmask8 first(int count) { return static_cast<__mmask8>((1U << count) - 1); }
  static Doubles load_first(const double* from, int count) {
    return _mm512_maskz_loadu_pd(first(count), from);
  }
  static Doubles load_every(const double* from, std::int64_t step) {
    return Doubles{from[0],        from[step],     from[2 * step], from[3 * step],
                   from[4 * step], from[5 * step], from[6 * step], from[7 * step]};
  }
  static Indices load_first(const std::int32_t* from, int count) {
    return reinterpret_cast<Indices>(_mm256_maskz_loadu_epi32(first(count), from));
  }
  static Indices widen_first(const std::uint16_t* from, int count) {
    return reinterpret_cast<Indices>(
        _mm256_cvtepu16_epi32(_mm_maskz_loadu_epi16(first(count), from)));
  }
  static Doubles gather_first(const double* from, Indices at, int count) {
    return _mm512_mask_i32gather_pd(_mm512_setzero_pd(), first(count),
                                    reinterpret_cast<__m256i>(at), from, 8);
  }
  static bool equal_first(Doubles left, Doubles right, Indices left_index, Indices right_index,
                          int count) {
    return (_mm512_mask_cmp_pd_mask(first(count), left, right, _CMP_NEQ_UQ) |
            _mm256_mask_cmpneq_epi32_mask(first(count), reinterpret_cast<__m256i>(left_index),
                                          reinterpret_cast<__m256i>(right_index))) == 0;
  }
  static Floats gather(const float* from, Places at) {
    return _mm512_i32gather_ps(reinterpret_cast<__m512i>(at), from, 4);
  }
  static bool all_equal(Places left, Places right) {
    return _mm512_cmpneq_epi32_mask(reinterpret_cast<__m512i>(left),
                                    reinterpret_cast<__m512i>(right)) == 0;
  }
  static double sum(Doubles lanes) { return _mm512_reduce_add_pd(lanes); }
  static double max(Doubles lanes) { return _mm512_reduce_max_pd(lanes); }
};

}  // namespace

constinit const Kernels kAvx512 = make_kernels<Avx512Lanes>(InstructionSet::kAvx512);

}  // namespace bellmanite::kernels
