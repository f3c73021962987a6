#include "solvers/backward_induction.hpp"

#include "base/refuse.hpp"
#include "solvers/checkpoint/checkpoint.hpp"
#include "solvers/checks.hpp"
#include "solvers/local_bounds.hpp"
#include "solvers/stages.hpp"
#include "solvers/tolerance.hpp"

namespace bellmanite::detail {
namespace {

/// What rounding has done to the values so far.
struct RoundingError {
  /// No value is further from its exact one.
  double overall = 0;
  /// While all terms have one sign nothing cancels, so each value is also within
  /// relative * |value| + absolute.
  double relative = 0;
  double absolute = 0;
  bool positive_terms = false;
  bool negative_terms = false;

  void add_terms(double low, double high) {
    negative_terms = negative_terms || low < 0;
    positive_terms = positive_terms || high > 0;
  }

  void add_backup(const EquationFacts& facts, const Change& change, double smallest_input) {
    const double before = std::max(-change.before_low, change.before_high);
    const double after = std::max(-change.after_low, change.after_high);
    const double lost =
        facts.rewards.absolute_error + (facts.may_underflow(smallest_input) ? kUnderflow : 0);
    const double growth = 1 + 4 * facts.rounding;
    overall = (facts.discount * overall + facts.rounding * (before + after) + lost) * growth;
    relative = (relative + 2 * facts.rounding) * growth;
    absolute = (absolute + lost) * growth;
    add_terms(facts.rewards.low, facts.rewards.high);
  }

  [[nodiscard]] double of(double value) const {
    const double size = std::abs(value);
    const bool may_cancel = (positive_terms && negative_terms) || relative > 1e-3;
    const double error =
        may_cancel ? overall : std::min(overall, 1.01 * (relative * size + absolute));
    return error == 0 ? 0 : error + 2 * kRoundoff * (size + error);
  }
};

class BackwardInduction {
 public:
  BackwardInduction(Stages& stages, const SolveOptions& options, Context& context,
                    SolutionBase& solution)
      : options_(options),
        tolerance_(options),
        context_(context),
        solution_(solution),
        criterion_(std::get<FiniteHorizon>(solution.criterion)),
        stages_(stages),
        size_(stages.size()),
        sign_(solution.minimize ? -1 : 1) {
    solution.values_by_step =
        result_vector<double>((criterion_.horizon + 1) * size_, &context.team);
    solution.errors_by_step = result_vector<double>(criterion_.horizon + 1, &context.team);
    solution.policy = result_vector<ActionIndex>(criterion_.horizon * size_, &context.team);
    std::ranges::copy(criterion_.terminal_values, values_at(criterion_.horizon).begin());
    context.monitor.progress.total_iterations = criterion_.horizon;
  }

  std::optional<std::string> run() {
    Enclosure enclosure(size_);
    Ending ending = Ending::kWithinTolerance;
    const std::int64_t reached = induct();
    if (reached > 0) {
      bound_without_steps_before(reached, enclosure);
      ending = Ending::kUserLimit;
    } else {
      enclose_first_step(enclosure);
      if (!enclosure.is_within(tolerance_, context_.team)) ending = bound_each_state(enclosure);
    }
    stages_.finish();
    return deliver(std::move(enclosure), ending, scale_, tolerance_, places_in(stages_),
                   context_.team, solution_);
  }

 private:
  std::span<double> values_at(std::int64_t step) {
    return std::span(solution_.values_by_step).subspan(step * size_, size_);
  }
  std::span<ActionIndex> actions_at(std::int64_t step) {
    return std::span(solution_.policy).subspan(step * size_, size_);
  }

  Interval range_of(std::span<const double> values) {
    const auto [low, high] = std::ranges::minmax(values);
    return {context_.team.ranks().least(low), context_.team.ranks().most(high)};
  }

  /// to = sign * from. Returns the size of the smallest that is not 0.
  double transfer(std::span<const double> from, std::span<double> to) {
    struct Smallest {
      double size = kInfinity;
      void operator+=(const Smallest& other) { size = std::min(size, other.size); }
    };
    const auto piece = [&, sign = sign_](std::int64_t begin, std::int64_t end) {
      double smallest = kInfinity;
#pragma omp simd reduction(min : smallest)
      for (std::int64_t state = begin; state < end; ++state) {
        to[state] = sign * from[state] + 0.0;
        const double size = from[state] == 0 ? kInfinity : std::abs(from[state]);
        smallest = size < smallest ? size : smallest;
      }
      return Smallest{smallest};
    };
    return context_.team.ranks().sum(context_.team.sum(size_, kLightGrain, piece)).size;
  }

  /// Calls use(...) with all that the induction has found, once it has got to a step.
  template <typename Use>
  void with_steps_from(std::int64_t step, const Use& use) {
    use(scale_, error_.overall, error_.relative, error_.absolute, error_.positive_terms,
        error_.negative_terms, std::span(solution_.errors_by_step).subspan(step),
        std::span(solution_.values_by_step).subspan(step * size_),
        std::span(solution_.policy).subspan(step * size_));
  }

  /// Returns the earliest step whose values are known.
  std::int64_t resume() {
    std::int64_t step = criterion_.horizon;
    if (checkpoint_ == nullptr) return step;
    if (checkpoint_->restore(Checkpoint::kInduction, step)) {
      if (step < 1 || step > criterion_.horizon) refuse("the checkpoint is at no step: {}", step);
      with_steps_from(
          step, [&](auto&&... state) { checkpoint_->restore(Checkpoint::kInduction, state...); });
    }
    // A job may have been killed between two ranks' saves. Those ahead go back.
    step = std::ranges::max(context_.team.ranks().gather(step));
    if (step < criterion_.horizon) {
      error_.overall = std::max(error_.overall, solution_.errors_by_step[step]);
    }
    context_.monitor.progress.total_iterations = step;
    return step;
  }

  /// Returns the earliest step that it had the time for.
  std::int64_t induct() {
    const auto [low, high] = range_of(values_at(criterion_.horizon));
    error_.add_terms(low, high);
    scale_ = std::max(-low, high);
    double smallest = 0;
    for (std::int64_t step = resume() - 1; step >= 0; --step) {
      const bool at_limit = context_.monitor.at_limit();
      // The first step is always left to do, so that a resumed solve has an operator.
      if (checkpoint_ != nullptr && (at_limit || step == 0 || checkpoint_->due())) {
        with_steps_from(step + 1, [&](auto&&... state) {
          checkpoint_->save(Checkpoint::kInduction, step + 1, state...);
        });
      }
      if (at_limit) return step + 1;
      if (stages_.go_to(step)) smallest = transfer(values_at(step + 1), stages_.op().values());
      Operator& op = stages_.op();
      const Change change = op.backup();
      check_finite(change, op);
      error_.add_backup(op.facts(), change, smallest);
      scale_ = std::max({scale_, -change.after_low, change.after_high,
                         op.facts().rewards.absolute_error / kRoundoff});
      smallest = transfer(op.backed_up(), values_at(step));
      solution_.errors_by_step[step] = error_.overall;
      stages_.write_actions(actions_at(step));
      op.accept();
      ++context_.monitor.progress.iterations;
      if (options_.trace) record(step, change);
    }
    return 0;
  }

  void enclose_first_step(Enclosure& enclosure) {
    const Terminals is_terminal = criterion_.horizon > 0 ? stages_.op().terminals() : Terminals();
    transfer(values_at(0), enclosure.values);
    for (StateIndex state = 0; state < size_; ++state) {
      const double error = is_terminal(state) ? 0 : error_.of(enclosure.values[state]);
      enclosure.lower[state] = enclosure.values[state] - error;
      enclosure.upper[state] = enclosure.values[state] + error;
    }
  }

  /// The induction twice more, rounding up and then down. The policy is that of the lower bound.
  Ending bound_each_state(Enclosure& enclosure) {
    context_.note("local bounds");
    require_memory(24.0 * static_cast<double>(solution_.values_by_step.size()),
                   "bounding every step");
    auto errors = result_vector<double>(std::ssize(solution_.values_by_step), &context_.team);
    auto policy = result_vector<ActionIndex>(std::ssize(solution_.policy), &context_.team);
    Enclosure local = enclosure;
    for (const double direction : {1.0, -1.0}) {
      std::vector<double>& bound = direction > 0 ? local.upper : local.lower;
      transfer(values_at(criterion_.horizon), bound);
      for (std::int64_t step = criterion_.horizon - 1; step >= 0; --step) {
        if (context_.monitor.out_of_time()) return Ending::kUserLimit;
        stages_.go_to(step);
        inflated_backup(
            stages_.op(), bound,
            directed_rounding(stages_.op().facts(), bound, direction, context_.team.ranks()));
        std::ranges::copy(stages_.op().backed_up(), bound.begin());
        for (StateIndex state = 0; state < size_; ++state) {
          double& error = errors[step * size_ + state];
          error = std::max(error, std::abs(bound[state] - sign_ * values_at(step)[state]));
        }
        if (direction < 0) stages_.write_actions(std::span(policy).subspan(step * size_, size_));
      }
    }
    for (StateIndex state = 0; state < size_; ++state) {
      local.values[state] = std::clamp(local.values[state], local.lower[state], local.upper[state]);
    }
    enclosure = std::move(local);
    solution_.policy = std::move(policy);
    solution_.errors_by_step = std::move(errors);
    return Ending::kRounding;
  }

  /// After a limit: the earlier steps take the best immediate reward, and are bounded by the
  /// extremes of the rewards, which holds for any policy.
  void bound_without_steps_before(std::int64_t reached, Enclosure& enclosure) {
    transfer(values_at(reached), enclosure.values);
    auto [low, high] = range_of(enclosure.values);
    low = std::min(low - error_.overall, 0.0);
    high = std::max(high + error_.overall, 0.0);
    for (std::int64_t step = reached - 1; step >= 0; --step) {
      context_.monitor.poll();
      if (stages_.go_to(step) || step == reached - 1) {
        std::ranges::fill(stages_.op().values(), 0);
        stages_.op().backup();
      }
      stages_.write_actions(actions_at(step));
      const EquationFacts& facts = stages_.op().facts();
      const auto [least, most] =
          std::minmax({sign_ * facts.rewards.low, sign_ * facts.rewards.high});
      const Inflation outward{2 * facts.rounding, facts.rewards.absolute_error + kUnderflow};
      low = -outward.output(-least - facts.discount * low);
      high = outward.output(most + facts.discount * high);
      std::ranges::fill(values_at(step), sign_ * (low / 2 + high / 2));
      solution_.errors_by_step[step] = high - low;
    }
    check_finite(high - low);
    std::ranges::fill(enclosure.values, low / 2 + high / 2);
    std::ranges::fill(enclosure.lower, low);
    std::ranges::fill(enclosure.upper, high);
  }

  void record(std::int64_t step, const Change& change) {
    solution_.trace.push_back(
        {.values = {values_at(step + 1).begin(), values_at(step + 1).end()},
         .policy = {actions_at(step).begin(), actions_at(step).end()},
         .policy_changes = solution_.trace.empty() ? 0 : change.policy_changes,
         .error_bound = error_.overall});
  }

  const SolveOptions& options_;
  Tolerance tolerance_;
  Context& context_;
  Checkpoint* checkpoint_ = context_.checkpoint;
  SolutionBase& solution_;
  const FiniteHorizon& criterion_;
  Stages& stages_;
  std::int64_t size_;
  double sign_;
  RoundingError error_;
  /// The largest value of any step.
  double scale_ = 0;
};

}  // namespace

std::optional<std::string> backward_induction(Stages& stages, const SolveOptions& options,
                                              Context& context, SolutionBase& solution) {
  if (options.method != Method::kAuto && options.method != Method::kBackwardInduction) {
    refuse("a finite horizon is solved by backward_induction, not by {}", name_of(options.method));
  }
  if (!options.initial_values.empty() || !options.initial_policy.empty()) {
    refuse("a finite horizon takes no warm start; its induction starts from the terminal values");
  }
  solution.method = Method::kBackwardInduction;
  return BackwardInduction(stages, options, context, solution).run();
}

std::optional<std::string> backward_induction(const Policy* policy, const SolveOptions& options,
                                              Context& context, Solution& solution) {
  FlatStages stages(solution, policy, context);
  return backward_induction(stages, options, context, solution);
}

}  // namespace bellmanite::detail
