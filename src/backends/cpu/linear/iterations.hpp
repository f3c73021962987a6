#pragma once

#include <functional>
#include <optional>
#include <span>

#include "backends/krylov.hpp"
#include "backends/operator.hpp"

namespace bellmanite::detail {

/// (I - discount P) x = b, part of the way to its solution.
struct LinearSystem {
  /// Gathers them on first need.
  const std::function<const Transitions&()>& rows;
  double discount;
  /// Whether a constant residual counts as none.
  bool up_to_constant;
  std::span<double> x;
  /// b - (I - discount P) x.
  std::span<double> residual;
  /// Its span, or where a constant counts, the span of it and 0.
  double size;
  /// For a P that is not stored: out = P in. The rows are then never asked for.
  std::function<void(const double* in, double* out)> product{};

  void set_size(double low, double high) { size = residual_size(low, high, up_to_constant); }
};

/// Sets up the system for a correction of `values`: backed_up becomes its residual, over the scale,
/// and the correction 0. Nothing if there is no residual.
std::optional<Scaling> scaled_residual(bool up_to_constant, std::span<const double> values,
                                       std::span<double> backed_up, Buffer<double>& correction,
                                       Context& context);
/// values += scale * correction, which becomes 0 again.
void apply_correction(double scale, std::span<double> correction, std::span<double> values,
                      Team& team);

/// out = roughly (I - discount P)^-1 in.
using Preconditioner = std::function<void(std::span<const double> in, std::span<double> out)>;

/// The iterative ways to solve a LinearSystem, with the vectors that they work in.
class Iterations {
 public:
  explicit Iterations(Context& context) : context_(context) {}

  /// x += residual, again and again: what value iteration does under a fixed policy. It is as fast
  /// as any Krylov method where the chain mixes quickly, and it always converges.
  void sweep(LinearSystem& system, const Stop& stop);
  /// run_bicgstab, preconditioned on the right.
  void bicgstab(LinearSystem& system, const Preconditioner& preconditioner, const Stop& stop);

  /// Returns to x = 0, where the residual had the given size.
  void take_back(LinearSystem& system, double first_size);

 private:
  /// out = P in, with task(begin, end) on each piece once it is there. Adds up what they return.
  template <typename Task>
  auto expect(const LinearSystem& system, const double* in, double* out, const Task& task);

  Context& context_;
  Buffer<double> direction_;
  Buffer<double> image_;
  Buffer<double> second_image_;
  Buffer<double> preconditioned_;
  Buffer<double> shadow_;
};

}  // namespace bellmanite::detail
