#include <cstdint>

#include "sequences/alignment/kernels/table.hpp"

namespace bellmanite::sequences::alignment {
namespace {

struct PortableSet {
  using Bytes = std::uint64_t __attribute__((vector_size(16)));

  static Bytes look_up(const std::int8_t* table, Bytes codes) {
    const auto half = [&](std::uint64_t eight) {
      std::uint64_t found = 0;
      for (int bit = 0; bit < 64; bit += 8) {
        found |= std::uint64_t{static_cast<std::uint8_t>(table[eight >> bit & 0xff])} << bit;
      }
      return found;
    };
    return Bytes{half(codes[0]), half(codes[1])};
  }

  /// By words, since GCC takes a shuffle of bytes apart for SSE2.
  template <int kBytes>
  static Bytes shift_bytes(Bytes bytes, Bytes fill) {
    const Bytes by_word = __builtin_shufflevector(fill, bytes, 1, 2);
    if constexpr (kBytes == 16) {
      return fill;
    } else if constexpr (kBytes == 8) {
      return by_word;
    } else {
      constexpr int kBits = 8 * (kBytes % 8);
      return (kBytes < 8 ? bytes : by_word) << kBits |
             (kBytes < 8 ? by_word : fill) >> (64 - kBits);
    }
  }
};

}  // namespace

constinit const Kernels Kernels::kPortable = make_kernels<PortableSet>();

}  // namespace bellmanite::sequences::alignment
