// Runs the ordinary solve on one rank's model, in a context that has the others.

#include <fmt/format.h>

#include <numeric>

#include "base/refuse.hpp"
#include "distributed/share.hpp"
#include "solvers/solve.hpp"

namespace bellmanite {
namespace detail {
namespace {

void check_supported(const Share& share, const Criterion& criterion, const SolveOptions& options) {
  const auto unsupported = [](const char* what) {
    refuse("{} cannot be solved across ranks; Discounted, FiniteHorizon and Average can", what);
  };
  if (std::holds_alternative<Total>(criterion)) unsupported("Total");
  if (std::holds_alternative<Reach>(criterion)) unsupported("Reach");
  if (const auto* discounted = std::get_if<Discounted>(&criterion)) {
    if (!discounted->pair_discounts.empty()) unsupported("a discount for each pair");
    if (discounted->discount == 1) unsupported("Total, which a discount of 1 means,");
  }
  if (const auto* finite = std::get_if<FiniteHorizon>(&criterion)) {
    if (!finite->models.empty()) unsupported("a model for each step");
  }
  if (const auto* average = std::get_if<Average>(&criterion)) {
    if (!average->durations.empty()) unsupported("an average with durations");
    if (share.summary.terminal_states > 0) {
      refuse("an average across ranks must be the same from every state, but {} are terminal",
             share.summary.terminal_states);
    }
  }
  if (options.method == Method::kDirect) refuse("the method direct cannot run across ranks");
  if (options.device != "cpu")
    refuse("a solve across ranks runs on the cpu, not {}", options.device);
}

/// Otherwise they would mix the values of different questions, or stop at different times.
void check_same_question(const Criterion& criterion, const Policy* policy,
                         const SolveOptions& options, Ranks& ranks) {
  Digest question;
  question.add(criterion.index(), policy != nullptr, options.minimize, options.reward,
               options.rtol.value_or(-1), options.atol.value_or(-1), options.method,
               options.max_iterations.value_or(-1), options.evaluation_sweeps, options.trace,
               options.initial_policy.empty(), options.checkpoint.empty());
  if (const auto* discounted = std::get_if<Discounted>(&criterion))
    question.add(discounted->discount);
  if (const auto* finite = std::get_if<FiniteHorizon>(&criterion)) {
    question.add(finite->horizon, finite->discount, finite->rewards.size());
  }
  require_same(question, "another criterion or other options", ranks);
}

/// Gives the ghosts their places in whatever the caller gave by state.
void add_ghosts(const Share& share, Criterion& criterion, std::optional<Policy>& policy,
                SolveOptions& options) {
  const auto states = static_cast<std::size_t>(share.halo->own_states());
  const auto pad = [&](auto& vector, auto ghost, const char* what, bool by_step = false) {
    if (vector.empty()) return;
    if (by_step ? vector.size() % states != 0 : vector.size() != states) {
      refuse("there are {} {} for this rank's {} states", vector.size(), what, states);
    }
    vector = share.with_ghosts(vector, ghost);
  };
  pad(options.initial_values, 0.0, "initial values");
  pad(options.initial_policy, kNoAction, "initial actions");
  auto* finite = std::get_if<FiniteHorizon>(&criterion);
  if (finite != nullptr) pad(finite->terminal_values, 0.0, "terminal values");
  if (auto* actions = policy ? std::get_if<DeterministicPolicy>(&*policy) : nullptr) {
    pad(*actions, kNoAction, "actions in the policy", finite != nullptr);
  }
}

void drop_ghosts(const Share& share, SolutionBase& solution) {
  if (solution.errors_by_step.size() == solution.values_by_step.size()) {
    share.drop_ghosts(solution.errors_by_step);
  }
  for (auto* blocks : {&solution.values, &solution.lower, &solution.upper, &solution.values_by_step,
                       &solution.bias}) {
    share.drop_ghosts(*blocks);
  }
  share.drop_ghosts(solution.policy);
  for (Iterate& iterate : solution.trace) {
    share.drop_ghosts(iterate.values);
    share.drop_ghosts(iterate.policy);
  }
}

DistributedSolution run(const DistributedMdp& mdp, const Policy* policy, const Criterion& criterion,
                        const SolveOptions& options) {
  DistributedSolution solution{SolutionBase(criterion), mdp.own_states(), {}};
  if (const auto complaint = solve_share(mdp.share(), policy, options, solution)) {
    throw AccuracyErrorOf<DistributedSolution>(*complaint, std::move(solution));
  }
  return solution;
}

}  // namespace

std::optional<std::string> solve_share(const Share& share, const Policy* policy,
                                       const SolveOptions& options, DistributedSolution& solution) {
  Communicator& communicator = *share.communicator;
  std::optional<std::string> complaint;
  Ranks ranks;
  ranks.together(communicator, [&] {
    check_supported(share, solution.criterion, options);
    check_same_question(solution.criterion, policy, options, ranks);
    Solution local(share.local, solution.criterion);
    std::optional<Policy> local_policy;
    if (policy != nullptr) local_policy = *policy;
    SolveOptions local_options = options;
    add_ghosts(share, local.criterion, local_policy, local_options);
    local_options.threads = threads_of_rank(options.threads, communicator);
    if (!options.checkpoint.empty()) {
      local_options.checkpoint +=
          fmt::format(".{}-of-{}", communicator.rank(), communicator.size());
    }

    Context context(local_options, &ranks);
    if (!ranks.alone()) context.halo = share.halo.get();
    complaint = solve_in(context, local_policy ? &*local_policy : nullptr, local_options, local);

    drop_ghosts(share, local);
    local.criterion = std::move(solution.criterion);
    static_cast<SolutionBase&>(solution) = std::move(static_cast<SolutionBase&>(local));
    if (!share.start.empty()) {
      solution.initial_value = ranks.sum(
          std::inner_product(share.start.begin(), share.start.end(), solution.values.begin(), 0.0));
    }
  });
  if (complaint && !ranks.alone() && std::holds_alternative<Average>(solution.criterion)) {
    *complaint += "; if the average differs by state, it cannot be solved across ranks";
  }
  return complaint;
}

}  // namespace detail

DistributedSolution solve(const DistributedMdp& mdp, const Criterion& criterion,
                          const SolveOptions& options) {
  return detail::run(mdp, nullptr, criterion, options);
}

DistributedSolution evaluate(const DistributedMdp& mdp, const Policy& policy,
                             const Criterion& criterion, const SolveOptions& options) {
  return detail::run(mdp, &policy, criterion, options);
}

}  // namespace bellmanite
