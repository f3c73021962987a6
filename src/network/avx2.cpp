#include <immintrin.h>

#include "network/table.hpp"

namespace bellmanite::network {
namespace {

struct Avx2Lanes {
  static constexpr int kTileVectors = 2;
  using Floats = float __attribute__((vector_size(32)));

  static Floats root(Floats lanes) { return _mm256_sqrt_ps(lanes); }
  static void interleave(Floats left, Floats right, Floats* out) {
    out[0] = __builtin_shufflevector(left, right, 0, 8, 1, 9, 2, 10, 3, 11);
    out[1] = __builtin_shufflevector(left, right, 4, 12, 5, 13, 6, 14, 7, 15);
  }
};

}  // namespace

constinit const Kernels Kernels::kAvx2 = make_kernels<Avx2Lanes>();

}  // namespace bellmanite::network
