#include <immintrin.h>

#include "network/table.hpp"

namespace bellmanite::network {
namespace {

struct Avx512Lanes {
  static constexpr int kTileVectors = 4;
  using Floats = float __attribute__((vector_size(64)));

  static Floats root(Floats lanes) { return _mm512_maskz_sqrt_ps(0xffff, lanes); }
  static void interleave(Floats left, Floats right, Floats* out) {
    out[0] = __builtin_shufflevector(left, right, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22,
                                     7, 23);
    out[1] = __builtin_shufflevector(left, right, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
                                     30, 15, 31);
  }
};

}  // namespace

constinit const Kernels Kernels::kAvx512 = make_kernels<Avx512Lanes>();

}  // namespace bellmanite::network
