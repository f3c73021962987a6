#include "control/level_set/table.hpp"

namespace bellmanite::level_set {
namespace {

struct PortableFloats {
  using Real = float;
  using Position = std::uint32_t;
  using Vector = Real __attribute__((vector_size(16)));
  using Positions = Position __attribute__((vector_size(16)));

  static Vector root(Vector lanes) {
    return Vector{__builtin_sqrtf(lanes[0]), __builtin_sqrtf(lanes[1]), __builtin_sqrtf(lanes[2]),
                  __builtin_sqrtf(lanes[3])};
  }
};

struct PortableDoubles {
  using Real = double;
  using Position = std::uint64_t;
  using Vector = Real __attribute__((vector_size(16)));
  using Positions = Position __attribute__((vector_size(16)));

  static Vector root(Vector lanes) {
    return Vector{__builtin_sqrt(lanes[0]), __builtin_sqrt(lanes[1])};
  }
};

}  // namespace

constinit const Kernels Kernels::kPortable = make_kernels<PortableFloats, PortableDoubles>();

}  // namespace bellmanite::level_set
