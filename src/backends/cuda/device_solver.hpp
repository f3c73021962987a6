#pragma once

#include "backends/cuda/resident_model.hpp"

namespace bellmanite::cuda {

/// Evaluates policies on a device: by sweeps while they converge quickly, and then by BiCGSTAB.
/// Only sums and extremes come back to the host.
class DeviceSolver {
 public:
  DeviceSolver(ResidentModel& model, std::int64_t states, double discount,
               detail::Context& context);

  /// Operator::evaluate for the policy that the model follows. If the device gets nowhere, it
  /// changes nothing and returns false.
  bool correct(const detail::Evaluation& evaluation, double* values, const double* backed_up);

 private:
  void sweep(const detail::Stop& stop);
  void bicgstab(const detail::Stop& stop);
  void set_size(const VectorTotals& totals);

  ResidentModel& model_;
  std::int64_t states_;
  double discount_;
  detail::Context& context_;
  Device& device_;
  /// What one policy shows carries over to the next, which is much like it.
  bool mixes_slowly_ = false;

  bool up_to_constant_ = false;
  /// Of the residual.
  double size_ = 0;
  Array<double> x_;
  Array<double> residual_;
  Array<double> image_;
  Array<double> direction_;
  Array<double> second_image_;
};

}  // namespace bellmanite::cuda
