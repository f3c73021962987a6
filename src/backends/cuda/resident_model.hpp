#pragma once

#include <cstdint>
#include <memory>

#include "backends/cuda/device.hpp"
#include "backends/operator.hpp"

namespace bellmanite::cuda {

/// One equation's model in a device's memory. All pointers are the device's.
class ResidentModel {
 public:
  ResidentModel() = default;
  ResidentModel(const ResidentModel&) = delete;
  ResidentModel& operator=(const ResidentModel&) = delete;
  virtual ~ResidentModel() = default;

  /// out = T values + shift, and the choices become the greedy ones. Counts those that change.
  virtual Moves back_up(const double* values, double shift, double* out, std::int32_t* choices) = 0;
  /// A step towards the same fixed point that leaves the choices alone, and may be longer.
  virtual void relax(const double* values, double shift, double* out) = 0;

  /// Makes these choices the policy of the two below.
  virtual void follow(const std::int32_t* choices) = 0;
  virtual void back_up_policy(const double* values, double shift, double* out) = 0;
  /// It may write to `scratch`, which has room for one number a state.
  virtual Product policy_product(const double* in, double* scratch) = 0;

  /// The most roundings that a term of a backup goes through here.
  [[nodiscard]] virtual double summation_depth() const = 0;
};

/// What the operator and its solver keep for each state: eight vectors at most, and a choice.
inline constexpr double kOperatorBytesPerState = 8 * sizeof(double) + sizeof(std::int32_t);

std::unique_ptr<ResidentModel> upload_flat_model(const detail::Equation& equation,
                                                 detail::Context& context);

}  // namespace bellmanite::cuda
