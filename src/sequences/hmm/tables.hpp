#pragma once

#include <cstdint>
#include <vector>

#include "base/buffer.hpp"
#include "sequences/hmm/kernels/kernels.hpp"

namespace bellmanite::sequences::hmm {

class Model;

/// Doubles from the start of a cache line on, since a load that straddles two costs double.
class Rows {
 public:
  Rows() = default;
  /// Uninitialised.
  explicit Rows(std::int64_t size) : numbers_(size + kLine) {}
  Rows(std::int64_t size, double value) : numbers_(size + kLine, value) {}

  /// The contents are lost if it has to grow.
  void make_room(std::int64_t size) {
    // The small pages at the end of a large block would take longer to fault in than all the rest.
    constexpr std::int64_t kHugePage = 1 << 18;
    size += kLine;
    numbers_.make_room(size < kHugePage / 2 ? size
                                            : (size + kHugePage - 1) / kHugePage * kHugePage);
  }
  [[nodiscard]] double* data() { return numbers_.data() + gap(); }
  [[nodiscard]] const double* data() const { return numbers_.data() + gap(); }
  double& operator[](std::int64_t index) { return data()[index]; }
  const double& operator[](std::int64_t index) const { return data()[index]; }

 private:
  static constexpr std::uintptr_t kLine = 8;

  [[nodiscard]] std::uintptr_t gap() const {
    return -(reinterpret_cast<std::uintptr_t>(numbers_.data()) / sizeof(double)) % kLine;
  }

  detail::Buffer<double> numbers_;
};

struct Tiles {
  Rows numbers;
  std::vector<std::int32_t> first_tiles;
  std::vector<std::int32_t> top_rows;

  [[nodiscard]] TiledMatrix view() const {
    return {numbers.data(), first_tiles.data(), top_rows.data()};
  }
};

Shape shape_for(std::int32_t states, const Kernels& kernels);

/// A model as the kernels of one instruction set take it, in one arithmetic.
struct Tables {
  Tables(const Model& model, const Kernels& set, Arithmetic held_as);

  /// The logarithm of a row's sum; in kBest, of its largest entry.
  [[nodiscard]] double log_total(const double* row) const;
  /// Fills `beta` with 1 / the sum of `alpha`.
  void start_backward(const double* alpha, double* beta) const;

  Arithmetic arithmetic;
  Shape shape;
  /// The doubles in a row.
  std::int64_t stride;
  const RowKernels& kernels;
  const ArithmeticKernels& recursions;

  Rows start;
  Tiles transitions;
  /// Without kFloor. In kBest its numbers are whole rows, and not tiles.
  Tiles transposed;

  /// Of categorical emissions, a row for each symbol.
  Rows symbol_rows;
  std::vector<double> symbol_log_scales;
  /// Of Gaussian ones.
  Rows gaussian_rows;
  GaussianRows gaussian{};
};

}  // namespace bellmanite::sequences::hmm
