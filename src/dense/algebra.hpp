#pragma once

#include "bellmanite/options.hpp"
#include "dense/kernels.hpp"
#include "dense/matrix.hpp"
#include "dense/wide.hpp"

namespace bellmanite::detail {
class Team;
}

namespace bellmanite::dense {

/// How a product is taken.
struct Form {
  /// For Wide matrices, a power of 2 of either sign.
  double factor = 1;
  /// Whether it is added to what is there.
  bool add = false;
  bool transpose_left = false;
  /// A promise that the result is symmetric, which halves the work and makes it exactly so.
  bool symmetric = false;
};

/// Dense products on one instruction set. A team, if there is one, shares the large ones and keeps
/// them open to cancelling. No result depends on it.
class Algebra {
 public:
  explicit Algebra(detail::Team* team = nullptr,
                   InstructionSet instruction_set = InstructionSet::kAuto);

  /// out = left * right. It takes the shape of the product, and must be neither of the others.
  void multiply(Matrix& out, const Matrix& left, const Matrix& right, const Form& form = {}) const;
  void multiply(Wide& out, const Wide& left, const Wide& right, const Form& form = {}) const;

  template <typename Numbers>
  [[nodiscard]] Numbers product(const Numbers& left, const Numbers& right,
                                const Form& form = {}) const {
    Numbers out;
    multiply(out, left, right, form);
    return out;
  }

  /// The same for blocks of matrices.
  void multiply(const Product& product, const LowParts* low = nullptr) const;

  /// Keeps work that is not a product open to cancelling too.
  void count_work(std::int64_t entries) const;

  [[nodiscard]] const Kernels& kernels() const { return *kernels_; }

 private:
  const Kernels* kernels_;
  detail::Team* team_;
};

}  // namespace bellmanite::dense
