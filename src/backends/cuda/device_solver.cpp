#include "backends/cuda/device_solver.hpp"

#include "strategy.hpp"

namespace bellmanite::cuda {

using detail::Along;

DeviceSolver::DeviceSolver(ResidentModel& model, std::int64_t states, double discount,
                           detail::Context& context)
    : model_(model),
      states_(states),
      discount_(discount),
      context_(context),
      device_(*context.device),
      x_(device_, states),
      residual_(device_, states),
      image_(device_, states) {}

bool DeviceSolver::correct(const detail::Evaluation& evaluation, double* values,
                           const double* backed_up) {
  up_to_constant_ = evaluation.up_to_constant;
  const auto scaling = detail::Scaling::of(
      device_.run(Compare{values, backed_up}, states_).extremes, up_to_constant_);
  if (!scaling) return true;
  device_.run(Combine{.out = residual_.data(),
                      .a = {1, backed_up},
                      .b = {-1, values},
                      .constant = -scaling->centre,
                      .scale = 1 / scaling->scale},
              states_);
  device_.run(Combine{.out = x_.data()}, states_);
  size_ = scaling->size;
  const double goal = scaling->goal(evaluation.residual);
  const auto is_over = [&] { return size_ <= goal || context_.monitor.out_of_time(); };

  if (evaluation.sweeps > 0) {
    sweep([&](int products) { return products == evaluation.sweeps || is_over(); });
  } else if (!mixes_slowly_) {
    sweep([&](int products) {
      if (is_over()) return true;
      mixes_slowly_ = strategy::many_sweeps_ahead(products, size_ / scaling->size);
      return mixes_slowly_;
    });
  }
  while (evaluation.sweeps == 0 && !is_over()) {
    const double start = size_;
    double best = start;
    bool too_slow = false;
    bicgstab([&](int products) {
      best = std::min(best, size_);
      too_slow = strategy::device_krylov_is_too_slow(states_, products, best / start);
      return too_slow || is_over();
    });
    // A breakdown that came after some progress is worth a restart.
    if (!(size_ <= goal) && (too_slow || !(size_ <= start / 2))) return false;
  }
  device_.run(Combine{.out = values, .a = {1, values}, .b = {scaling->scale, x_.data()}}, states_);
  return true;
}

void DeviceSolver::set_size(const VectorTotals& totals) {
  size_ = detail::residual_size(totals.low, totals.high, up_to_constant_);
}

void DeviceSolver::sweep(const detail::Stop& stop) {
  context_.note("policy sweeps");
  double centre = 0;
  for (int products = 0; !stop(products); ++products) {
    const Product product = model_.policy_product(residual_.data(), image_.data());
    const VectorTotals totals =
        device_.run(SweepResidual{product, discount_, centre, x_.data(), image_.data()}, states_,
                    product.lanes);
    std::swap(residual_, image_);
    set_size(totals);
    if (up_to_constant_) centre = totals.low / 2 + totals.high / 2;
  }
}

void DeviceSolver::bicgstab(const detail::Stop& stop) {
  context_.note("bicgstab");
  if (direction_.data() == nullptr) {
    direction_ = {device_, states_};
    second_image_ = {device_, states_};
  }
  double* r = residual_.data();
  double* p = direction_.data();
  const auto vector = [&](Along along) { return along == Along::kDirection ? p : r; };
  const auto image = [&](Along along) {
    return (along == Along::kDirection ? image_ : second_image_).data();
  };
  detail::run_bicgstab(
      static_cast<double>(states_), size_, up_to_constant_,
      [&] { return device_.run(Survey{r}, states_); },
      [&](double mean) {
        device_.run(Combine{.out = r, .a = {1, r}, .constant = -mean}, states_);
        device_.run(Combine{.out = p, .a = {1, r}}, states_);
      },
      [&](Along along) {
        const Product product = model_.policy_product(vector(along), image(along));
        return device_.run(Multiply{product, discount_, along == Along::kDirection, image(along)},
                           states_, product.lanes);
      },
      [&](Along along, double step, double mean) {
        const VectorTotals totals =
            device_.run(Advance{step, mean, vector(along), image(along), x_.data(), r}, states_);
        set_size(totals);
        return totals.first_dot;
      },
      [&](double beta, double omega, double mean) {
        device_.run(Combine{.out = p,
                            .a = {1, r},
                            .b = {beta, p},
                            .c = {-beta * omega, image_.data()},
                            .constant = beta * omega * mean},
                    states_);
      },
      stop);
}

}  // namespace bellmanite::cuda
