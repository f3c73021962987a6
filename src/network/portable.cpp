#include "network/table.hpp"

namespace bellmanite::network {
namespace {

struct PortableLanes {
  static constexpr int kTileVectors = 2;
  using Floats = float __attribute__((vector_size(16)));

  static Floats root(Floats lanes) {
    return Floats{__builtin_sqrtf(lanes[0]), __builtin_sqrtf(lanes[1]), __builtin_sqrtf(lanes[2]),
                  __builtin_sqrtf(lanes[3])};
  }
  static void interleave(Floats left, Floats right, Floats* out) {
    out[0] = __builtin_shufflevector(left, right, 0, 4, 1, 5);
    out[1] = __builtin_shufflevector(left, right, 2, 6, 3, 7);
  }
};

}  // namespace

constinit const Kernels Kernels::kPortable = make_kernels<PortableLanes>();

}  // namespace bellmanite::network
