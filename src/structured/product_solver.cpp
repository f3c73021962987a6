#include "structured/product_solver.hpp"

#include <cmath>

namespace bellmanite::detail::structured {

bool ProductSolver::is_over(const LinearSystem& system, double goal) {
  return system.size <= goal || --products_left_ < 0 || context_.monitor.out_of_time();
}

/// With a limit of 0, for as long as they are quick.
void ProductSolver::sweep(LinearSystem& system, double goal, int limit) {
  constexpr double kSlow = 0.8;
  constexpr int kWindow = 3;
  context_.note("policy sweeps");
  double earlier = system.size;
  iterations_.sweep(system, [&](int products) {
    if (is_over(system, goal)) return true;
    if (limit > 0) return products == limit;
    if (products == 0 || products % kWindow != 0) return false;
    mixes_slowly_ = system.size > std::pow(kSlow, kWindow) * std::exchange(earlier, system.size);
    return mixes_slowly_;
  });
}

void ProductSolver::accelerate(LinearSystem& system, double goal) {
  const double start = system.size;
  double best = start;
  int improved_at = 0;
  iterations_.bicgstab(system, {}, [&](int products) {
    if (system.size < best / 2) {
      best = system.size;
      improved_at = products;
    }
    return is_over(system, goal) || products > improved_at + grace_;
  });
  if (!(system.size <= start)) iterations_.take_back(system, start);
  if (system.size <= std::max(goal, start / 2)) return;
  // Sweeps always converge, and BiCGSTAB may only need longer to get going.
  sweep(system, goal, grace_);
  grace_ = std::min(2 * grace_, 1 << 20);
}

bool ProductSolver::correct(const Evaluation& evaluation, std::int64_t limit,
                            std::span<double> values, std::span<double> backed_up) {
  const std::optional<Scaling> scaled =
      scaled_residual(evaluation.up_to_constant, values, backed_up, correction_, context_);
  if (!scaled) return true;
  const std::function<const Transitions&()> no_rows;
  // With no discount, a policy that has several gains would make the system singular.
  LinearSystem system{no_rows,
                      discount_ < 1 ? discount_ : 1 - 1e-6,
                      evaluation.up_to_constant,
                      correction_,
                      backed_up,
                      scaled->size,
                      product_};
  const double goal = scaled->goal(evaluation.residual);
  products_left_ = limit;
  do {
    if (mixes_slowly_ && evaluation.sweeps == 0) {
      accelerate(system, goal);
    } else {
      sweep(system, goal, evaluation.sweeps);
    }
    apply_correction(scaled->scale, correction_, values, context_.team);
  } while (evaluation.sweeps == 0 && !is_over(system, goal));
  return products_left_ >= 0;
}

}  // namespace bellmanite::detail::structured
