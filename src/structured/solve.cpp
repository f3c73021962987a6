#include "base/refuse.hpp"
#include "bellmanite/structured.hpp"
#include "solvers/backward_induction.hpp"
#include "solvers/checkpoint/checkpoint.hpp"
#include "solvers/checks.hpp"
#include "solvers/discounted.hpp"
#include "solvers/undiscounted/gain.hpp"
#include "structured/criterion.hpp"
#include "structured/device_stages.hpp"
#include "structured/digest.hpp"
#include "structured/memory.hpp"
#include "structured/steps.hpp"

namespace bellmanite::detail::structured {
namespace {

using Choosing = StructuredOperator::Choosing;
using Complaint = std::optional<std::string>;

/// A finite horizon with one operator for all its steps.
class SameStages final : public Stages {
 public:
  SameStages(Operator& op, const DeterministicPolicy* policy) : op_(op), policy_(policy) {}

  [[nodiscard]] StateIndex size() const override { return op_.size(); }
  [[nodiscard]] std::string place(std::int64_t state) const override { return op_.place(state); }
  bool go_to(std::int64_t step) override {
    if (policy_ != nullptr) {
      op_.set_choices(std::span(*policy_).subspan(step * size() % policy_->size(), size()));
    }
    // Another policy may ask a matrix-free rule about other rows, so it counts as another operator.
    return std::exchange(fresh_, policy_ != nullptr && std::ssize(*policy_) != size());
  }
  [[nodiscard]] Operator& op() override { return op_; }
  void finish() override {}
  void write_actions(std::span<ActionIndex> out) override { op_.write_actions(op_.choices(), out); }

 private:
  Operator& op_;
  const DeterministicPolicy* policy_;
  bool fresh_ = true;
};

/// A guess that has not settled after this many iterations is given up.
Steps while_guessing(Method method, StructuredOperator& op) {
  constexpr std::int64_t kMostGuesses = 200;
  op.set_choosing(Choosing::kGuess);
  const Steps steps = structured_steps(method, op);
  const auto take = [steps, &op](Operator& same, const Situation& situation) {
    if (steps.evaluates && situation.iterations == kMostGuesses)
      op.set_choosing(Choosing::kEveryAction);
    steps.take(same, situation);
  };
  return {take, steps.evaluates};
}

/// `back_end` is `op` itself, or else a device that it is the twin of, which makes no guesses.
Complaint answer_discounted(StructuredOperator& op, Operator& back_end, bool guesses,
                            const SolveOptions& options, Context& context, SolutionBase& solution) {
  if (!guesses) {
    return solve_discounted(back_end, structured_steps(options.method, op), places_in(op), options,
                            context, solution);
  }
  // A little beyond the tolerance, so that one full backup is enough if the guess was right.
  const Tolerance tolerance(options);
  SolveOptions settings = options;
  settings.rtol = tolerance.relative / 4;
  settings.atol = tolerance.absolute / 4;
  solve_discounted(op, while_guessing(options.method, op), places_in(op), settings, context,
                   solution);
  settings = options;
  settings.initial_values = std::move(solution.values);
  settings.initial_policy.clear();
  op.set_choosing(Choosing::kEveryAction);
  op.set_shift(0);
  return answer_discounted(op, op, false, settings, context, solution);
}

Complaint answer_average(StructuredOperator& op, Operator& back_end, bool guesses,
                         const SolveOptions& options, Context& context, SolutionBase& solution) {
  if (options.trace || !options.initial_values.empty() || !options.initial_policy.empty()) {
    refuse("a trace and a warm start need a discount below 1");
  }
  solution.method =
      options.method == Method::kAuto ? Method::kInexactPolicyIteration : options.method;
  const Tolerance tolerance(options);
  std::ranges::fill(back_end.values(), 0);
  if (guesses) {
    gain_by_iteration(op, while_guessing(options.method, op), options, tolerance, context);
    op.set_choosing(Choosing::kEveryAction);
  }
  Gain gain = gain_by_iteration(back_end, structured_steps(options.method, op), options, tolerance,
                                context);
  back_end.trim();
  solution.policy = std::move(gain.choices);
  solution.bias = std::move(gain.relative_values);
  const EquationFacts& facts = op.facts();
  for (double& bias : solution.bias) bias = facts.sign * bias + 0.0;

  Enclosure enclosure(op.size());
  std::ranges::fill(enclosure.values, gain.bounds.middle());
  std::ranges::fill(enclosure.lower, gain.bounds.low);
  std::ranges::fill(enclosure.upper, gain.bounds.high);
  const double width = gain.bounds.high - gain.bounds.low;
  const auto [low, high] = std::ranges::minmax(solution.bias);
  const double scale = std::max({-facts.rewards.low, facts.rewards.high, high - low});
  const Ending ending = context.monitor.at_limit()                      ? Ending::kUserLimit
                        : width <= 16 * facts.rounding * scale + 1e-290 ? Ending::kRounding
                                                                        : Ending::kStalled;
  Complaint complaint = deliver(std::move(enclosure), ending, std::min(scale, 1e7 * width),
                                tolerance, places_in(op), context.team, solution);
  if (!complaint || ending != Ending::kStalled) return complaint;
  return fmt::format(
      "the gain can be proven only to lie between {:.6g} and {:.6g}; if it differs from state to "
      "state, expand the model and solve that",
      solution.lower[0], solution.upper[0]);
}

StructuredSolution run(const StructuredModel& model, const DeterministicPolicy* policy,
                       const Criterion& criterion, const SolveOptions& options) {
  const Structure& structure = model.structure();
  check_options(options);
  const double discount = checked_discount(structure, criterion, policy, options.reward);
  if (policy != nullptr && !options.initial_policy.empty()) {
    refuse("evaluating a policy takes no initial policy");
  }
  const auto* finite = std::get_if<FiniteHorizon>(&criterion);
  const double steps = finite != nullptr ? static_cast<double>(finite->horizon) : 0;

  Context context(options);
  const auto tables =
      tables_if_they_fit(structure, steps * (12.0 * structure.num_states() + 8), context.team);
  const Plan plan = make_plan(structure, *tables);
  require_memory(plan.workspace_bytes(), "holding the values between the stages");
  context.note("stages");
  if (!plan.slices.empty()) context.note("slices");
  for (const StageTable& table : tables->stages) {
    if (!table.is_stored()) context.note("matrix-free");
  }

  std::optional<Checkpoint> checkpoint;
  if (!options.checkpoint.empty()) {
    Digest question = detail::digest_of(criterion, nullptr, options, context.team);
    if (policy != nullptr) question.add(*policy);
    checkpoint.emplace(options.checkpoint, digest_of(structure, *tables, context.team), question,
                       structure.num_states(), options, context);
  }

  auto on_cpu = std::make_unique<StructuredOperator>(structure, *tables, plan,
                                                     options.minimize ? -1 : 1, discount, context);
  StructuredOperator& op = *on_cpu;
  const std::unique_ptr<Operator> back_end =
      context.device ? on_device(std::move(on_cpu), structure, *tables,
                                 plan_for_device(structure, *tables, context), context)
                     : std::move(on_cpu);
  StructuredSolution solution(model, criterion);
  solution.minimize = options.minimize;
  if (policy != nullptr) op.set_choosing(Choosing::kPolicy);
  if (policy != nullptr && finite == nullptr) back_end->set_choices(*policy);
  const bool guesses = policy == nullptr && structure.search.guess && !context.device;
  Complaint complaint;
  if (finite != nullptr) {
    SameStages stages(*back_end, policy);
    complaint = backward_induction(stages, options, context, solution);
  } else {
    complaint = (discount < 1 ? answer_discounted : answer_average)(op, *back_end, guesses, options,
                                                                    context, solution);
  }
  solution.techniques = context.techniques;
  solution.instruction_set = context.kernels.instruction_set;
  solution.threads = context.team.threads_used();
  solution.iterations = context.monitor.progress.iterations;
  solution.seconds = context.monitor.seconds();
  if (complaint) throw StructuredAccuracyError(*complaint, std::move(solution));
  return solution;
}

}  // namespace
}  // namespace bellmanite::detail::structured

namespace bellmanite {

StructuredSolution solve(const StructuredModel& model, const Criterion& criterion,
                         const SolveOptions& options) {
  return detail::structured::run(model, nullptr, criterion, options);
}

StructuredSolution evaluate(const StructuredModel& model, const DeterministicPolicy& policy,
                            const Criterion& criterion, const SolveOptions& options) {
  return detail::structured::run(model, &policy, criterion, options);
}

}  // namespace bellmanite
