#include "kernels/table.hpp"

namespace bellmanite::kernels {
namespace {

// Two lanes in the compiler's own vector types, which become SSE2 or NEON.
struct PortableLanes {
  static constexpr int kWidth = 2;
  static constexpr int kShortestGatheredRow = 64;
  using Doubles = double __attribute__((vector_size(16)));
  using Floats = float __attribute__((vector_size(16)));
  using Places = std::int32_t __attribute__((vector_size(16)));
  using Words = std::uint64_t __attribute__((vector_size(16)));
  using Indices = std::uint32_t __attribute__((vector_size(8)));
  using Positions = std::int32_t __attribute__((vector_size(8)));

  static Doubles load_first(const double* from, int count) {
    return Doubles{from[0], count > 1 ? from[1] : 0};
  }
  static Doubles load_every(const double* from, std::int64_t step) {
    return Doubles{from[0], from[step]};
  }
  static Indices load_first(const std::int32_t* from, int count) {
    return Indices{static_cast<std::uint32_t>(from[0]),
                   count > 1 ? static_cast<std::uint32_t>(from[1]) : 0};
  }
  static Indices widen_first(const std::uint16_t* from, int count) {
    return Indices{from[0], count > 1 ? from[1] : 0U};
  }
  static Doubles gather_first(const double* from, Indices at, int count) {
    return Doubles{from[at[0]], count > 1 ? from[at[1]] : 0};
  }
  static bool equal_first(Doubles left, Doubles right, Indices left_index, Indices right_index,
                          int count) {
    return left[0] == right[0] && left_index[0] == right_index[0] &&
           (count < 2 || (left[1] == right[1] && left_index[1] == right_index[1]));
  }
  static Floats gather(const float* from, Places at) {
    return Floats{from[at[0]], from[at[1]], from[at[2]], from[at[3]]};
  }
  static bool all_equal(Places left, Places right) {
    return __builtin_memcmp(&left, &right, sizeof left) == 0;
  }
  static double sum(Doubles lanes) { return lanes[0] + lanes[1]; }
  static double max(Doubles lanes) { return lanes[0] > lanes[1] ? lanes[0] : lanes[1]; }
};

}  // namespace

constinit const Kernels kPortable = make_kernels<PortableLanes>(InstructionSet::kPortable);

}  // namespace bellmanite::kernels
