#pragma once

#include "backends/cpu/linear/iterations.hpp"

namespace bellmanite::detail::structured {

/// Operator::evaluate for a policy whose matrix is known only by its products: plain sweeps while
/// they converge quickly, and BiCGSTAB where they do not.
class ProductSolver {
 public:
  using Product = std::function<void(const double* in, double* out)>;

  ProductSolver(Product product, double discount, Context& context)
      : product_(std::move(product)),
        discount_(discount),
        context_(context),
        iterations_(context) {}

  /// False if it has had to stop at the limit on its products.
  bool correct(const Evaluation& evaluation, std::int64_t limit, std::span<double> values,
               std::span<double> backed_up);

 private:
  void sweep(LinearSystem& system, double goal, int limit);
  void accelerate(LinearSystem& system, double goal);
  bool is_over(const LinearSystem& system, double goal);

  Product product_;
  double discount_;
  Context& context_;
  Iterations iterations_;
  Buffer<double> correction_;
  bool mixes_slowly_ = false;
  /// The products that a method gets to make progress in.
  int grace_ = 16;
  std::int64_t products_left_ = 0;
};

}  // namespace bellmanite::detail::structured
