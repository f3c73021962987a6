#include "backends/cpu/linear/policy_solver.hpp"

#include <cmath>
#include <numeric>

#include "backends/cpu/linear/fill_order.hpp"
#include "base/rounding.hpp"

namespace bellmanite::detail {

using strategy::Rung;

void PolicySolver::forget_matrix() {
  multilevel_.reset();
  factors_.reset();
}

bool PolicySolver::iterate(LinearSystem& system, double goal, std::span<const double> values) {
  const double start = system.size;
  double best = start;
  bool keep = true;
  const Stop stop = [&](int products) {
    best = std::min(best, system.size);
    if (system.size <= goal || context_.monitor.out_of_time()) return true;
    keep = !strategy::too_slow(*rung_, products, best / start);
    return !keep;
  };
  if (rung_ == Rung::kSweeps) {
    context_.note("policy sweeps");
    iterations_.sweep(system, stop);
    return keep;
  }
  context_.note("bicgstab");
  Preconditioner preconditioner;
  if (rung_ == Rung::kMultilevel) {
    if (!multilevel_) multilevel_.emplace(system.rows, discount_, values, context_);
    preconditioner = [this](auto in, auto out) { multilevel_->apply(in, out); };
  }
  iterations_.bicgstab(system, preconditioner, stop);
  // A breakdown that came after some progress is worth a restart.
  return keep && (system.size <= std::max(goal, start / 2) || context_.monitor.out_of_time());
}

bool PolicySolver::eliminate(LinearSystem& system, double budget) {
  constexpr std::size_t kTooFewToOrder = 64;
  std::vector<StateIndex>& order = elimination_order_;
  if (!factors_) {
    if (system.x.size() <= kTooFewToOrder) {
      order.resize(system.x.size());
      std::iota(order.begin(), order.end(), 0);
    } else {
      order = fill_order(system.rows, context_.monitor);
    }
    factors_ = Elimination::factor(FlowMatrix::of_policy(system.rows, discount_, order), budget,
                                   context_.monitor);
    if (!factors_) return false;
  }
  context_.note("elimination");
  Buffer<double> x(std::ssize(order));
  for (std::int64_t i = 0; i < x.size(); ++i) x[i] = system.residual[order[i]];
  factors_->solve(x);
  for (std::int64_t i = 0; i < x.size(); ++i) system.x[order[i]] += x[i];
  system.size = 0;
  return true;
}

void PolicySolver::correct(const Transitions& rows, const Evaluation& evaluation,
                           std::span<double> values, std::span<double> backed_up) {
  const std::int64_t size = std::ssize(values);
  Team& team = context_.team;
  const Change change = team.sum(size, kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    return Change{context_.kernels.extremes(&values[begin], &backed_up[begin], end - begin), 0};
  });
  const bool relative = evaluation.up_to_constant;
  const double low = relative ? change.change_low : std::min(change.change_low, 0.0);
  const double high = relative ? change.change_high : std::max(change.change_high, 0.0);
  if (!(high - low > 0)) return;
  // The system is scaled to about 1, so that the squares in its dot products stay in range.
  const double scale = std::ldexp(1.0, std::max(std::ilogb(high / 2 - low / 2), -1000));
  const double centre = relative ? low / 2 + high / 2 : 0;
  correction_.make_room(size);
  team.split(size, kLightGrain, [&, inverse = 1 / scale](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      backed_up[i] = (backed_up[i] - values[i] - centre) * inverse;
      correction_[i] = 0;
    }
  });

  LinearSystem system{rows,        discount_, relative,
                      correction_, backed_up, high / scale - low / scale};
  const double goal = std::max(evaluation.residual / scale, 1e-14 * system.size);
  if (!rung_) rung_ = strategy::first_rung(size);
  if (evaluation.direct) eliminate(system, kInfinity);
  while (system.size > goal && !context_.monitor.out_of_time()) {
    if (rung_ != Rung::kElimination) {
      if (!iterate(system, goal, values)) rung_ = static_cast<Rung>(static_cast<int>(*rung_) + 1);
    } else if (!eliminate(system,
                          strategy::elimination_budget(static_cast<double>(rows.num_entries)))) {
      rung_ = Rung::kMultilevel;
      break;
    }
  }
  team.split(size, kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) values[i] += scale * correction_[i];
  });
}

}  // namespace bellmanite::detail
