#include <immintrin.h>

#include "dense/table.hpp"

namespace bellmanite::dense {
namespace {

struct Avx512Lanes {
  static constexpr int kTileVectors = 4;
  using Doubles = double __attribute__((vector_size(64)));

  static Doubles fused(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
  static Doubles product_error(Doubles a, Doubles b, Doubles product) {
    return _mm512_fmsub_pd(a, b, product);
  }
};

}  // namespace

constinit const Kernels Kernels::kAvx512 = make_kernels<Avx512Lanes>();

}  // namespace bellmanite::dense
