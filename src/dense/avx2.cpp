#include <immintrin.h>

#include "dense/table.hpp"

namespace bellmanite::dense {
namespace {

struct Avx2Lanes {
  static constexpr int kTileVectors = 2;
  using Doubles = double __attribute__((vector_size(32)));

  static Doubles fused(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
  static Doubles product_error(Doubles a, Doubles b, Doubles product) {
    return _mm256_fmsub_pd(a, b, product);
  }
};

}  // namespace

constinit const Kernels Kernels::kAvx2 = make_kernels<Avx2Lanes>();

}  // namespace bellmanite::dense
