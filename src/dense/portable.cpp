#include "dense/table.hpp"

namespace bellmanite::dense {
namespace {

struct PortableLanes {
  static constexpr int kTileVectors = 2;
  using Doubles = double __attribute__((vector_size(16)));

  static Doubles fused(Doubles a, Doubles b, Doubles c) { return a * b + c; }
  static Doubles product_error(Doubles a, Doubles b, Doubles product) {
    return Doubles{__builtin_fma(a[0], b[0], -product[0]), __builtin_fma(a[1], b[1], -product[1])};
  }
};

}  // namespace

constinit const Kernels Kernels::kPortable = make_kernels<PortableLanes>();

}  // namespace bellmanite::dense
