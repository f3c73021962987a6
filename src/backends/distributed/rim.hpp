#pragma once

#include <span>
#include <vector>

#include "backends/cpu/linear/single_sweeps.hpp"
#include "backends/distributed/halo.hpp"
#include "backends/operator.hpp"

namespace bellmanite::detail {

/// The states of a rank that can move to a ghost. While the ghosts' values travel, the rank works
/// on all its states with stand-ins for them, and then does these again. Where they are too many
/// for that to pay, the rim is left empty, and the work waits for the values.
class Rim {
 public:
  Rim(const Equation& equation, const Halo& halo, Context& context);

  [[nodiscard]] bool overlaps() const { return overlaps_; }

  /// Gives each ghost the number of one own state. That moves as the own states do, which action
  /// skipping needs, and in a linear solve it only adds to that state's weight in the dot products.
  void set_stand_ins(double* vector) const;

  /// With the stand-ins, and the longest stretch of states off the rim.
  [[nodiscard]] SingleSweeps::Border border(Exchange& exchange) const;

  /// The greedy backup of the rim's states. Returns how many choices have changed.
  std::int64_t back_up(double shift, const double* values, double* out);
  /// out = P in under the rim's choices, at its states.
  void expect(const double* in, double* out);
  /// The backup under those choices.
  void back_up_policy(double shift, const double* values, double* out);

  void read_choices(std::span<const std::int32_t> choices);
  void write_choices(std::span<std::int32_t> choices) const;
  void confirm_rows() const;

 private:
  Equation equation_;
  const Model& model_;
  const Halo& halo_;
  Context& context_;
  bool overlaps_ = true;
  /// For each ghost.
  std::vector<StateIndex> stand_ins_;
  std::vector<StateIndex> states_;
  /// For each of the states.
  std::vector<PairIndex> chosen_;
  std::vector<double> expectations_;
};

}  // namespace bellmanite::detail
