// The soft backup is monotone and moves with a constant as the hard one does, so the same span
// bounds hold. Its derivative is the chain of the choice probabilities, so a Newton step is the
// evaluation of that policy.

#include "bellmanite/soft.hpp"

#include "backends/cpu/cpu_operator.hpp"
#include "backends/cpu/linear/policy_solver.hpp"
#include "base/refuse.hpp"
#include "bellmanite/bellman.hpp"
#include "bellmanite/solve.hpp"
#include "economics/mixed_chain.hpp"
#include "solvers/checks.hpp"
#include "solvers/span_bounds.hpp"

namespace bellmanite::economics {
namespace {

using namespace detail;

class SoftSolve {
 public:
  SoftSolve(const Mdp& mdp, double discount, double temperature, const SolveOptions& options)
      : mdp_(mdp),
        model_(mdp.model()),
        temperature_(temperature),
        options_(options),
        tolerance_(options),
        context_(options),
        equation_(equation_for(model_, options.reward, options.minimize, discount)),
        leak_(1 - discount),
        grain_(std::max<std::int64_t>(
            1, kLightGrain / 4 * model_.num_states() / (model_.num_states() + model_.num_pairs()))),
        op_(make_cpu_operator(equation_, context_)),
        solver_(equation_, context_),
        weights_(result_vector<double>(model_.num_pairs(), &context_.team)) {
    facts_ = op_->facts();
    facts_.rewards.absolute_error += softening_error();
  }

  SoftSolution run() {
    start();
    Progress& progress = context_.monitor.progress;
    while (true) {
      const Change change = backup();
      check_finite(change, *op_);
      const SpanBounds bounds(facts_, change, shift_);
      check_finite(bounds.error);
      ++progress.iterations;
      progress.error_bound = bounds.error;
      progress.target = target(bounds);
      if (bounds.error <= progress.target) return finish(bounds, Ending::kWithinTolerance);
      if (context_.monitor.at_limit()) return finish(bounds, Ending::kUserLimit);
      if (const std::optional<Ending> ending = is_stuck(bounds)) return finish(bounds, *ending);
      newton_step(change, bounds);
    }
  }

 private:
  /// What the soft maximum adds to the rounding of the hard one. An error in proportion to an
  /// action's distance below the best is weighed by its probability, which leaves at most that
  /// share of temperature * log(actions). The exponentials and their sum add an ulp or so each.
  [[nodiscard]] double softening_error() const {
    std::int64_t most = 1;
    for (StateIndex state = 0; state < model_.num_states(); ++state) {
      most = std::max(most, model_.num_pairs(state));
    }
    const auto actions = static_cast<double>(most);
    return temperature_ *
           (4 * equation_.rounding() * std::log(actions) + 4 * (actions - 1) * kRoundoff);
  }

  /// From 0, Newton's method at a low temperature is plain policy iteration. The hard solver has
  /// quicker ways to come within a temperature of its own answer.
  [[nodiscard]] std::vector<double> hard_values() const {
    SolveOptions rough = options_;
    rough.atol = temperature_;
    rough.rtol.reset();
    try {
      return solve(mdp_, Discounted(equation_.discount), rough).values;
    } catch (const AccuracyError& error) {
      return error.solution().values;
    }
  }

  void start() {
    const std::vector<double> initial =
        options_.initial_values.empty() ? hard_values() : options_.initial_values;
    check_values(model_.num_states(), places_in(model_), initial, "initial value");
    for (StateIndex state = 0; state < model_.num_states(); ++state) {
      op_->values()[state] = model_.num_pairs(state) > 0 ? equation_.sign * initial[state] : 0;
    }
    move_origin();
  }

  [[nodiscard]] std::span<double> pairs_of(StateIndex state, std::span<double> all) const {
    return all.subspan(model_.first_pair[state], model_.num_pairs(state));
  }

  /// Leaves in `weights_` each action's probability, as a multiple of the likeliest's.
  Change backup() {
    // Beside the best action's 1, this is lost in the sum.
    constexpr double kLowestExponent = -40;
    op_->q_values(weights_);
    const std::span<const double> values = op_->values();
    const std::span<double> backed_up = op_->backed_up();
    const auto piece = [&](std::int64_t begin, std::int64_t end) {
      for (auto state = static_cast<StateIndex>(begin); state < end; ++state) {
        const std::span<double> own = pairs_of(state, weights_);
        backed_up[state] = 0;
        if (own.empty()) continue;
        const double best = std::ranges::max(own);
        double sum = 0;
        for (double& entry : own) {
          const double exponent = (entry - best) / temperature_;
          entry = exponent < kLowestExponent ? 0 : std::exp(exponent);
          sum += entry;
        }
        backed_up[state] = best + temperature_ * std::log(sum) + shift_;
      }
      return Change{context_.kernels.extremes(&values[begin], &backed_up[begin], end - begin), 0};
    };
    return context_.team.sum(model_.num_states(), grain_, piece);
  }

  [[nodiscard]] double target(const SpanBounds& bounds) const {
    double smallest = bounds.smallest;
    // Values on both sides of 0 need not be near it.
    if (smallest == 0) {
      smallest = kInfinity;
      const std::span<const double> backed_up = op_->backed_up();
      for (StateIndex state = 0; state < model_.num_states(); ++state) {
        if (model_.num_pairs(state) == 0) continue;
        smallest = std::min(smallest, std::max({backed_up[state] + bounds.below,
                                                -(backed_up[state] + bounds.above), 0.0}));
      }
    }
    // An error of e in the values changes a probability by a factor of exp(2 e / temperature).
    return tolerance_.at(tolerance_.forgives_cancellation ? std::min(smallest, temperature_ / 2)
                                                          : smallest);
  }

  std::optional<Ending> is_stuck(const SpanBounds& bounds) {
    const bool improved = bounds.error < 0.9 * best_error_;
    best_error_ = improved ? bounds.error : best_error_;
    setbacks_ = improved ? 0 : setbacks_ + 1;
    if (bounds.error <= 16 * bounds.noise && setbacks_ >= 2) return Ending::kRounding;
    // At a low temperature this is policy iteration, which may spread news by a state a step.
    if (setbacks_ > 100 + std::int64_t{model_.num_states()}) return Ending::kStalled;
    return std::nullopt;
  }

  void newton_step(const Change& change, const SpanBounds& bounds) {
    const double residual = change.change_high - change.change_low;
    // What a step leaves is about residual^2 / temperature, however well it is solved.
    const double forcing =
        std::clamp(0.01 * residual / temperature_, 1e-8, 0.01) *
        std::pow(0.5, static_cast<double>(std::min<std::int64_t>(setbacks_, 40)));
    const double goal = std::max(context_.monitor.progress.target / 4, bounds.noise / 8) * leak_;
    const Transitions rows = mixed_rows(model_, weights_, context_.team);
    solver_.correct(
        {}, [&]() -> const Transitions& { return rows; },
        {.residual = std::max(forcing * residual, goal),
         .up_to_constant = model_.terminal_states == 0},
        op_->values(), op_->backed_up());
    solver_.forget_matrix();
    move_origin();
  }

  /// Rounding grows with the size of the values, so they are kept around 0.
  void move_origin() {
    if (model_.terminal_states > 0) return;
    const auto [low, high] = std::ranges::minmax(op_->values());
    const double centre = low / 2 + high / 2;
    op_->add(-centre);
    shift_ -= leak_ * centre;
  }

  SoftSolution finish(const SpanBounds& bounds, Ending ending) {
    Solution enclosed(mdp_, Discounted(equation_.discount));
    enclosed.minimize = options_.minimize;
    enclosed.reward = options_.reward;
    const std::optional<std::string> complaint =
        deliver(bounds.enclose(*op_, context_.team), ending, std::max(bounds.largest, temperature_),
                tolerance_, places_in(model_), context_.team, enclosed);
    SoftSolution solution;
    op_->accept();
    write_choices(equation_.discount * bounds.estimate, solution);
    op_->confirm_model();
    solution.iterations = enclosed.iterations = context_.monitor.progress.iterations;
    solution.seconds = enclosed.seconds = context_.monitor.seconds();
    if (complaint) {
      enclosed.policy = greedy_policy_q(mdp_, solution.q, {.minimize = options_.minimize});
      throw AccuracyError(*complaint, std::move(enclosed));
    }
    solution.values = std::move(enclosed.values);
    solution.lower = std::move(enclosed.lower);
    solution.upper = std::move(enclosed.upper);
    solution.error_bound = enclosed.error_bound;
    solution.converged = enclosed.converged;
    return solution;
  }

  /// For the operator's values, whose Q lack `offset`.
  void write_choices(double offset, SoftSolution& solution) {
    solution.q = result_vector<double>(model_.num_pairs(), &context_.team);
    solution.log_probabilities = result_vector<double>(model_.num_pairs(), &context_.team);
    op_->q_values(solution.q);
    context_.team.split(model_.num_states(), grain_, [&](std::int64_t begin, std::int64_t end) {
      for (auto state = static_cast<StateIndex>(begin); state < end; ++state) {
        const std::span<double> q = pairs_of(state, solution.q);
        if (q.empty()) continue;
        const std::span<double> logs = pairs_of(state, solution.log_probabilities);
        const std::span<double> chances = pairs_of(state, weights_);
        const double best = std::ranges::max(q);
        double sum = 0;
        for (std::size_t i = 0; i < q.size(); ++i) {
          logs[i] = (q[i] - best) / temperature_;
          sum += chances[i] = std::exp(logs[i]);
        }
        const double log_sum = std::log(sum);
        for (std::size_t i = 0; i < q.size(); ++i) {
          logs[i] -= log_sum;
          chances[i] /= sum;
          q[i] = equation_.sign * (q[i] + offset);
        }
      }
    });
    solution.policy.pair_probabilities = std::move(weights_);
  }

  const Mdp& mdp_;
  const Model& model_;
  double temperature_;
  const SolveOptions& options_;
  Tolerance tolerance_;
  Context context_;
  Equation equation_;
  EquationFacts facts_;
  double leak_;
  std::int64_t grain_;
  std::unique_ptr<FlatOperator> op_;
  PolicySolver solver_;
  std::vector<double> weights_;

  double shift_ = 0;
  double best_error_ = kInfinity;
  std::int64_t setbacks_ = 0;
};

}  // namespace

SoftSolution solve_soft(const Mdp& mdp, double discount, const SoftOptions& options) {
  if (!(discount >= 0 && discount < 1)) {
    refuse("the discount is {}; the soft equation needs one from 0 to below 1", discount);
  }
  if (!(options.temperature > 0 && std::isfinite(options.temperature))) {
    refuse("temperature is {}; it must be a finite number above 0", options.temperature);
  }
  if (!mdp.durations().empty()) refuse("the soft equation needs a model in discrete time");
  const SolveOptions settings{.minimize = options.minimize,
                              .rtol = options.rtol,
                              .atol = options.atol,
                              .reward = options.reward,
                              .threads = options.threads,
                              .max_iterations = options.max_iterations,
                              .time_limit = options.time_limit,
                              .initial_values = options.initial_values,
                              .progress = options.progress};
  check_options(settings);
  return SoftSolve(mdp, discount, options.temperature, settings).run();
}

}  // namespace bellmanite::economics
