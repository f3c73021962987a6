#include <immintrin.h>

#include "control/level_set/table.hpp"

namespace bellmanite::level_set {
namespace {

struct Avx512Floats {
  using Real = float;
  using Position = std::uint32_t;
  using Vector = Real __attribute__((vector_size(64)));
  using Positions = Position __attribute__((vector_size(64)));

  static Vector root(Vector lanes) { return _mm512_maskz_sqrt_ps(0xFFFF, lanes); }
};

struct Avx512Doubles {
  using Real = double;
  using Position = std::uint64_t;
  using Vector = Real __attribute__((vector_size(64)));
  using Positions = Position __attribute__((vector_size(64)));

  static Vector root(Vector lanes) { return _mm512_maskz_sqrt_pd(0xFF, lanes); }
};

}  // namespace

constinit const Kernels Kernels::kAvx512 = make_kernels<Avx512Floats, Avx512Doubles>();

}  // namespace bellmanite::level_set
