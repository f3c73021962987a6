// The loop that every discounted method shares: back up, bound, stop or take the method's step.

#include "solvers/discounted.hpp"

#include "base/refuse.hpp"
#include "solvers/checkpoint/checkpoint.hpp"
#include "solvers/checks.hpp"
#include "solvers/local_bounds.hpp"
#include "solvers/methods.hpp"
#include "solvers/span_bounds.hpp"

namespace bellmanite::detail {
namespace {

class DiscountedSolve {
 public:
  DiscountedSolve(Operator& op, const Steps& steps, const Place& place, const SolveOptions& options,
                  Context& context, SolutionBase& solution)
      : op_(op),
        facts_(op.facts()),
        steps_(steps),
        place_(place),
        options_(options),
        tolerance_(options),
        context_(context),
        solution_(solution),
        leak_(1 - facts_.discount) {}

  std::optional<std::string> run() {
    start();
    Ending ending = iterate();
    if (ending == Ending::kRounding || ending == Ending::kStalled) {
      op_.confirm_model();
      op_.set_shift(0);
      ending = tighten_locally(op_, tolerance_, context_, choices_, *enclosure_);
      for (std::size_t state = 0; state < choices_.size(); ++state) {
        largest_value_ =
            std::max({largest_value_, enclosure_->lower[state], -enclosure_->upper[state]});
      }
    }
    op_.confirm_model();
    if (checkpoint_ != nullptr) checkpoint_->save(Checkpoint::kDiscounted, 0.0, enclosure_->values);
    solution_.policy = std::move(choices_);
    op_.write_actions(solution_.policy, solution_.policy);
    const RewardFacts& rewards = facts_.rewards;
    const double scale = std::max(rewards.may_cancel() ? largest_value_ : 0,
                                  rewards.absolute_error / kRoundoff / leak_);
    return deliver(std::move(*enclosure_), ending, scale, tolerance_, place_, context_.team,
                   solution_);
  }

 private:
  void start() {
    const std::span<double> values = op_.values();
    std::ranges::fill(values, 0);
    double shift = 0;
    if (checkpoint_ != nullptr &&
        context_.team.ranks().any(checkpoint_->restore(Checkpoint::kDiscounted, shift, values))) {
      for (double& value : values) value -= shift / leak_;
      return;
    }
    if (!options_.initial_values.empty()) {
      check_values(op_.size(), place_, options_.initial_values, "initial value");
      const Terminals is_terminal = op_.terminals();
      for (StateIndex state = 0; state < std::ssize(values); ++state) {
        if (!is_terminal(state)) values[state] = facts_.sign * options_.initial_values[state];
      }
    }
    if (options_.initial_policy.empty()) return;
    op_.set_choices(op_.choices_of(options_.initial_policy));
    op_.policy_backup();
    op_.evaluate({.direct = solution_.method == Method::kDirect});
  }

  Ending iterate() {
    Progress& progress = context_.monitor.progress;
    while (true) {
      Change change = op_.draft_backup();
      check_finite(change, op_);
      ++progress.iterations;
      // A changed model may never converge, so a long solve does not wait for its end to ask.
      if (progress.iterations == kIterationsBeforeConfirming) op_.confirm_model();
      if (options_.trace) record(change, SpanBounds(facts_, change, shift_));

      std::optional<Ending> ending = judge(change);
      if (const std::optional<Change> confirmed = ending ? op_.confirm_draft() : std::nullopt) {
        check_finite(change = *confirmed, op_);
        ending = judge(change);
      }
      if (ending) return *ending;
      const SpanBounds bounds(facts_, change, shift_);
      const std::optional<double> centre = better_centre(change);
      const double per_error = leak_ / std::max(facts_.discount, kRoundoff);
      steps_.take(op_, {.facts = facts_,
                        .options = options_,
                        .monitor = context_.monitor,
                        .change = change,
                        .iterations = progress.iterations,
                        .goal = (target_ - bounds.noise) * per_error,
                        .floor = bounds.noise * leak_ / 8});
      if (centre) move_origin(*centre);
      if (checkpoint_ != nullptr && checkpoint_->due()) {
        checkpoint_->save(Checkpoint::kDiscounted, shift_, op_.values());
      }
    }
  }

  /// Says why the solve ends with this backup, if it does, and then encloses the values.
  std::optional<Ending> judge(const Change& change) {
    const SpanBounds bounds(facts_, change, shift_);
    largest_value_ = std::max(bounds.largest - 2 * bounds.error, 0.0);
    context_.monitor.progress.error_bound = bounds.error;
    if (is_within_tolerance(bounds)) return Ending::kWithinTolerance;
    context_.monitor.progress.target = target_;
    std::optional<Ending> ending = is_stuck(change, bounds, better_centre(change).has_value());
    if (context_.monitor.at_limit()) ending = Ending::kUserLimit;
    if (ending) {
      check_finite(bounds.error);
      enclose(bounds);
    }
    return ending;
  }

  void enclose(const SpanBounds& bounds) {
    enclosure_.reset();
    enclosure_ = bounds.enclose(op_, context_.team);
    choices_.assign(op_.choices().begin(), op_.choices().end());
  }

  /// Otherwise it sets the target for the error.
  bool is_within_tolerance(const SpanBounds& bounds) {
    if (bounds.error <= tolerance_.at(bounds.smallest)) {
      op_.trim();
      enclose(bounds);
      return true;
    }
    if (bounds.smallest > 0 || tolerance_.relative == 0) {
      target_ = tolerance_.at(bounds.smallest);
      return false;
    }
    // Some values may be near 0, so only a look at each state can tell. That is put off until it
    // may succeed.
    target_ = std::min(next_look_, tolerance_.at(bounds.largest));
    if (bounds.error > std::max(target_, 2 * bounds.noise)) return false;
    enclose(bounds);
    if (enclosure_->is_within(tolerance_, context_.team)) return true;
    next_look_ = kInfinity;
    for (std::size_t state = 0; state < choices_.size(); ++state) {
      const double size = std::max(enclosure_->lower[state], -enclosure_->upper[state]);
      if (size > 0) next_look_ = std::min(next_look_, tolerance_.at(size));
    }
    next_look_ = context_.team.ranks().least(next_look_);
    if (bounds.error <= next_look_) {
      if (are_zeros_exact()) {
        next_look_ = kInfinity;
        return true;
      }
      next_look_ = bounds.error / 1000;
    }
    target_ = next_look_ = std::max(next_look_, tolerance_.absolute);
    return false;
  }

  /// The operator is left as it was.
  bool are_zeros_exact() {
    const std::vector<double> values(op_.values().begin(), op_.values().end());
    const std::vector<double> backed_up(op_.backed_up().begin(), op_.backed_up().end());
    op_.set_shift(0);
    const bool exact = prove_zeros(op_, choices_, *enclosure_, context_.team.ranks());
    op_.set_shift(shift_);
    std::ranges::copy(values, op_.values().begin());
    std::ranges::copy(backed_up, op_.backed_up().begin());
    op_.set_choices(choices_);
    return exact;
  }

  /// Rounding grows with the size of the operator's values, so they are kept around 0 and the
  /// rewards are shifted to match.
  [[nodiscard]] std::optional<double> better_centre(const Change& change) const {
    const double centre = change.after_low / 2 + change.after_high / 2;
    const double span = change.after_high - change.after_low;
    if (facts_.terminal_states > 0 || std::abs(centre) <= span + 1e-9 * std::abs(shift_)) {
      return std::nullopt;
    }
    return centre;
  }

  void move_origin(double centre) {
    op_.add(-centre);
    op_.set_shift(shift_ -= leak_ * centre);
  }

  /// Whether span bounds have nothing more to give.
  std::optional<Ending> is_stuck(const Change& change, const SpanBounds& bounds, bool off_centre) {
    const bool improved = bounds.error < 0.9 * best_error_;
    best_error_ = improved ? bounds.error : best_error_;
    setbacks_ = improved ? 0 : setbacks_ + 1;
    idle_ = improved || change.policy_changes > 0 ? 0 : idle_ + 1;
    const bool near_floor = bounds.error <= 16 * bounds.noise;
    if (!off_centre &&
        (bounds.error <= 1.5 * bounds.noise || (near_floor && target_ < bounds.noise))) {
      return Ending::kRounding;
    }
    // Plain iteration gains a factor of the discount a step, after a rise of 1 / leak at most.
    double patience = 10 + (near_floor ? 1 : 10 - 2 * std::log(leak_)) / leak_;
    if (steps_.evaluates) {
      patience = near_floor || idle_ > 20
                     ? 5
                     : std::min(patience, 100.0 + static_cast<double>(facts_.states));
    }
    if (static_cast<double>(setbacks_) <= patience) return std::nullopt;
    return near_floor ? Ending::kRounding : Ending::kStalled;
  }

  void record(const Change& change, const SpanBounds& bounds) {
    require_memory(24.0 * op_.size() * static_cast<double>(solution_.trace.size()), "the trace");
    Iterate& iterate = solution_.trace.emplace_back();
    for (const double value : op_.values()) {
      iterate.values.push_back(facts_.sign * (value - shift_ / leak_) + 0.0);
    }
    iterate.policy.resize(op_.size());
    op_.write_actions(op_.choices(), iterate.policy);
    const bool has_predecessor = solution_.trace.size() > 1 || !options_.initial_policy.empty();
    iterate.policy_changes = has_predecessor ? change.policy_changes : 0;
    iterate.error_bound = bounds.error;
  }

  static constexpr std::int64_t kIterationsBeforeConfirming = 16;

  Operator& op_;
  const EquationFacts& facts_;
  const Steps& steps_;
  const Place& place_;
  const SolveOptions& options_;
  Tolerance tolerance_;
  Context& context_;
  Checkpoint* checkpoint_ = context_.checkpoint;
  SolutionBase& solution_;
  double leak_;

  double shift_ = 0;
  double target_ = 0;
  double next_look_ = kInfinity;
  double largest_value_ = 0;
  double best_error_ = kInfinity;
  std::int64_t setbacks_ = 0;
  /// The setbacks in a row that left the policy as it was.
  std::int64_t idle_ = 0;
  std::optional<Enclosure> enclosure_;
  std::vector<std::int32_t> choices_;
};

}  // namespace

std::optional<std::string> solve_discounted(Operator& op, const Steps& steps, const Place& place,
                                            const SolveOptions& options, Context& context,
                                            SolutionBase& solution) {
  solution.method =
      options.method == Method::kAuto ? Method::kInexactPolicyIteration : options.method;
  return DiscountedSolve(op, steps, place, options, context, solution).run();
}

std::optional<std::string> solve_discounted(const Equation& equation, const SolveOptions& options,
                                            Context& context, Solution& solution) {
  const Steps steps = steps_of(options.method);
  return solve_discounted(*make_operator(equation, context), steps, places_in(solution.mdp.model()),
                          options, context, solution);
}

}  // namespace bellmanite::detail
