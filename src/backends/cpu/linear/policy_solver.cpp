#include "backends/cpu/linear/policy_solver.hpp"

#include <cmath>

#include "backends/cpu/linear/fill_order.hpp"
#include "backends/cpu/linear/orders.hpp"
#include "base/rounding.hpp"

namespace bellmanite::detail {

using strategy::Rung;

bool PolicySolver::lies_on_grid(const Equation& equation, const Context& context) {
  const GridHints& grid = context.grid;
  if (grid.shape.empty() || !strategy::worth_grid_cycles(equation.discount)) return false;
  return equation.discount < 1 || std::ssize(grid.points) + 1 == equation.model.num_states();
}

void PolicySolver::forget_matrix() {
  relaxation_.reset();
  incomplete_.reset();
  multilevel_.reset();
  factors_.reset();
}

Preconditioner PolicySolver::preconditioner(const Transitions& rows,
                                            std::span<const double> values) {
  using Order = std::vector<StateIndex>;
  if (std::exchange(prepared_for_, ladder_.rung()) != ladder_.rung()) forget_matrix();
  if (ladder_.rung() == Rung::kIncomplete) {
    if (!incomplete_) incomplete_.emplace(rows, coarse_discount_, context_);
    return [this](auto in, auto out) { incomplete_->apply(in, out); };
  }
  if (ladder_.rung() == Rung::kRelaxation) {
    if (!relaxation_) {
      relaxation_.emplace(
          rows, discount_,
          numbering_follows_flow(rows) ? Order() : depth_first_order(rows, context_.monitor),
          context_);
    }
    return [this](auto in, auto out) { relaxation_->apply(in, out); };
  }
  if (ladder_.rung() == Rung::kMultilevel) {
    if (!multilevel_ && on_grid_) multilevel_.emplace(rows, discount_, context_);
    if (on_grid_ && !revisits_) multilevel_->visit_levels_once();
    if (!multilevel_) {
      multilevel_.emplace(rows, coarse_discount_,
                          numbering_follows_flow(rows) ? Order() : value_order(values), context_);
    }
    return [this](auto in, auto out) { multilevel_->apply(in, out); };
  }
  if (ladder_.rung() == Rung::kElimination &&
      factor(rows, strategy::elimination_budget(static_cast<double>(rows.num_entries)))) {
    reordered_.make_room(rows.num_states);
    return [this](auto in, auto out) {
      std::ranges::copy(in, out.begin());
      substitute(out, reordered_);
    };
  }
  return {};
}

void PolicySolver::sweep(LinearSystem& system, double& goal, const Stop& stop) {
  context_.note("policy sweeps");
  int done = 0;
  if (!single_at_once_ || rough_choices_.empty()) {
    const double start = system.size;
    bool switching = false;
    iterations_.sweep(system, [&](int products) {
      done = products;
      if (stop(products)) return true;
      switching =
          !rough_choices_.empty() && strategy::many_sweeps_ahead(products, system.size / start);
      return switching;
    });
    if (!switching) return;
    single_at_once_ = true;
  }
  if (!single_) single_.emplace(model_, context_);
  single_->set_policy(rough_choices_);
  goal = std::max(goal, strategy::kSingleReduction * system.size);
  single_->sweep(system, [&](int products) {
    if (products == strategy::kMostSingleSweeps) {
      goal = system.size;
      ++cut_short_;
    }
    return stop(done + products);
  });
}

void PolicySolver::climb(LinearSystem& system, double& goal, std::span<const double> values) {
  if (!strategy::keeps_single_precision(ladder_.rung(), model_.transitions.shaped()))
    single_.reset();
  if (ladder_.rung() == Rung::kElimination && coupling_ == nullptr) {
    const auto entries = static_cast<double>(system.rows().num_entries);
    if (!eliminate(system, strategy::elimination_budget(entries))) ladder_.record(1, 1, true);
    return;
  }
  const double start = system.size;
  double best = start;
  int steps = 0;
  bool too_slow = false;
  const bool on_trial = revisits_ && ladder_.rung() == Rung::kMultilevel;
  const Stop stop = [&](int products) {
    steps = products;
    best = std::min(best, system.size);
    if (system.size <= goal || --steps_left_ < 0 || context_.monitor.out_of_time()) return true;
    too_slow = on_trial ? strategy::revisits_stall(steps, best / start)
                        : ladder_.should_leave(steps, best / start);
    return too_slow;
  };
  if (ladder_.rung() == Rung::kSweeps) {
    sweep(system, goal, stop);
  } else {
    iterations_.bicgstab(system, preconditioner(system.rows(), values), stop);
    // Cut short, it may have made things worse.
    if (!(system.size <= start)) iterations_.take_back(system, start);
  }
  if (on_trial && system.size > goal) {
    revisits_ = false;
    return;
  }
  // A breakdown that came after some progress is worth a restart.
  ladder_.record(
      steps, system.size / start,
      too_slow || (ladder_.rung() != Rung::kSweeps && system.size > std::max(goal, start / 2)));
}

bool PolicySolver::factor(const Transitions& rows, double budget) {
  std::vector<StateIndex>& order = elimination_order_;
  if (!factors_) {
    if (rows.num_states > strategy::kCoarsestStates) order = fill_order(rows, context_.monitor);
    factors_ = Elimination::factor(FlowMatrix::of_policy(rows, discount_, order), budget,
                                   context_.monitor);
  }
  if (factors_) context_.note("elimination");
  return factors_.has_value();
}

void PolicySolver::substitute(std::span<double> vector, std::span<double> scratch) const {
  const std::vector<StateIndex>& order = elimination_order_;
  const auto state_at = [&](std::size_t i) { return order.empty() ? i : order[i]; };
  for (std::size_t i = 0; i < vector.size(); ++i) scratch[i] = vector[state_at(i)];
  factors_->solve(scratch);
  for (std::size_t i = 0; i < vector.size(); ++i) vector[state_at(i)] = scratch[i];
}

bool PolicySolver::eliminate(LinearSystem& system, double budget) {
  if (!factor(system.rows(), budget)) return false;
  substitute(system.residual, system.x);
  std::ranges::copy(system.residual, system.x.begin());
  system.size = 0;
  return true;
}

void PolicySolver::correct(std::span<const std::int32_t> choices,
                           const std::function<const Transitions&()>& rows,
                           const Evaluation& evaluation, std::span<double> values,
                           std::span<double> backed_up) {
  const bool relative = evaluation.up_to_constant;
  const std::optional<Scaling> scaled =
      scaled_residual(relative, values, backed_up, correction_, context_);
  if (!scaled) return;
  const double scale = scaled->scale;

  LinearSystem system{rows, discount_, relative, correction_, backed_up, scaled->size};
  if (coupling_ != nullptr) {
    system.product = [&](const double* in, double* out) { coupling_->multiply(rows(), in, out); };
  }
  const bool rough =
      evaluation.rough && coupling_ == nullptr && cut_short_ < strategy::kMostEvaluationsCutShort;
  rough_choices_ = rough && SingleSweeps::suits(model_) ? choices : choices.first(0);
  double goal = scaled->goal(evaluation.residual);
  steps_left_ = step_limit_;
  ladder_.aim_at(goal / system.size);
  do {
    if (evaluation.direct) {
      eliminate(system, kInfinity);
    } else if (evaluation.sweeps > 0 && ladder_.rung() != Rung::kElimination) {
      sweep(system, goal,
            [&](int products) { return products == evaluation.sweeps || system.size <= goal; });
      system.size = 0;
    } else {
      climb(system, goal, values);
    }
    apply_correction(scale, correction_, values, context_.team);
  } while (system.size > goal && steps_left_ > 0 && !context_.monitor.out_of_time());
}

}  // namespace bellmanite::detail
