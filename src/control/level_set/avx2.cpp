#include <immintrin.h>

#include "control/level_set/table.hpp"

namespace bellmanite::level_set {
namespace {

struct Avx2Floats {
  using Real = float;
  using Position = std::uint32_t;
  using Vector = Real __attribute__((vector_size(32)));
  using Positions = Position __attribute__((vector_size(32)));

  static Vector root(Vector lanes) { return _mm256_sqrt_ps(lanes); }
};

struct Avx2Doubles {
  using Real = double;
  using Position = std::uint64_t;
  using Vector = Real __attribute__((vector_size(32)));
  using Positions = Position __attribute__((vector_size(32)));

  static Vector root(Vector lanes) { return _mm256_sqrt_pd(lanes); }
};

}  // namespace

constinit const Kernels Kernels::kAvx2 = make_kernels<Avx2Floats, Avx2Doubles>();

}  // namespace bellmanite::level_set
