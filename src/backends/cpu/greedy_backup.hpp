#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/ceilings.hpp"
#include "backends/cpu/neighbourhoods.hpp"
#include "backends/cpu/shape_table.hpp"
#include "backends/cpu/stencils.hpp"
#include "backends/operator.hpp"

namespace bellmanite::detail {

/// One pass of T over all states, in tasks, by whichever route the model suits.
class GreedyBackup {
 public:
  GreedyBackup(const Equation& equation, Context& context);

  /// `policy_rows` gives the rows of the choices as they are, should it need them.
  Change run(const kernels::Choices& terms, std::span<const double> values, std::span<double> out,
             std::span<std::int32_t> choices,
             const std::function<const Transitions&()>& policy_rows);
  /// Says that the choices have been set by other means.
  void forget_choices();
  void confirm_rows_read();
  /// Whether the next run will, and so ask for the policy's rows.
  [[nodiscard]] bool skips_actions() const;

 private:
  /// Each thread's own.
  struct alignas(64) Scratch {
    Buffer<double> expectations;
    Buffer<std::int32_t> choices;
    Ceilings::Scratch for_ceilings;
  };

  void plan_route();

  Equation equation_;
  Context& context_;
  /// The first state of each task, and the end of the last.
  std::vector<StateIndex> task_starts_;
  std::vector<Change> changes_;
  std::vector<Scratch> scratch_;
  /// Those that read rows, until a route is chosen for good.
  std::int64_t backups_ = 0;
  std::optional<ShapeTable> table_;
  std::optional<Ceilings> ceilings_;
  std::optional<Stencils> stencils_;
  std::optional<Neighbourhoods> neighbourhoods_;
};

}  // namespace bellmanite::detail
