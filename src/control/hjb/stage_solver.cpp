#include "control/hjb/stage_solver.hpp"

#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "control/hjb/control_search.hpp"
#include "solvers/checks.hpp"
#include "solvers/solve.hpp"

namespace bellmanite::detail::hjb {
namespace {

SolveOptions settings_for(const HjbProblem& problem, const control::HjbOptions& options) {
  SolveOptions settings{.minimize = sign_of(problem) > 0,
                        .rtol = options.rtol,
                        .atol = options.atol,
                        .threads = options.threads,
                        .max_iterations = options.max_iterations,
                        .time_limit = options.time_limit};
  check_options(settings);
  return settings;
}

/// Puts in what the stage knows, and the worst finite value for any other that is infinite.
void complete_guess(const Stage& stage, std::vector<double>& guess) {
  const double sign = sign_of(stage.problem);
  double worst = -kInfinity;
  for (const double value : guess) {
    if (std::isfinite(value)) worst = std::max(worst, sign * value);
  }
  for (std::int64_t state = 0; state < stage.size(); ++state) {
    if (stage.regions[state] != HjbRegion::kRunning) {
      guess[state] = stage.payoffs[state];
    } else if (!std::isfinite(guess[state])) {
      guess[state] = std::isfinite(worst) ? sign * worst : 0;
    }
  }
}

/// The median size of the finite values, but from a thousandth of their mean size up to that mean.
double typical_size(std::span<const double> values) {
  std::vector<double> sizes;
  sizes.reserve(values.size());
  for (const double value : values) {
    if (std::isfinite(value)) sizes.push_back(std::abs(value));
  }
  if (sizes.empty()) return 0;
  const double mean = std::reduce(sizes.begin(), sizes.end()) / static_cast<double>(sizes.size());
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  return std::clamp(*middle, mean / 1000, mean);
}

/// The trials of the running states with finite values, with the controls of `policy` if any.
std::vector<Trial> open_trials(const Stage& stage, std::span<const double> values,
                               std::span<const double> policy, std::int64_t begin,
                               std::int64_t end) {
  const int components = count_controls(stage.problem);
  const std::vector<double>& low = std::get<ControlBox>(stage.problem.controls).low;
  std::vector<Trial> trials;
  trials.reserve(end - begin);
  for (std::int64_t state = begin; state < end; ++state) {
    if (stage.regions[state] != HjbRegion::kRunning || std::isinf(values[state])) continue;
    Trial& trial = trials.emplace_back();
    trial.site = static_cast<std::int32_t>(state - begin);
    for (int j = 0; j < components; ++j)
      trial.control[j] = policy.empty() ? low[j] : policy[state * components + j];
  }
  return trials;
}

}  // namespace

StageSolver::StageSolver(const HjbProblem& problem, const control::HjbOptions& options)
    : problem_(problem),
      options_(options),
      settings_(settings_for(problem, options)),
      context_(settings_) {
  const auto* box = std::get_if<ControlBox>(&problem.controls);
  uses_formula = box != nullptr && box->formula;
  if (!options.progress) return;
  settings_.progress = [this](Progress progress) {
    progress.iterations += iterations;
    options_.progress(progress);
  };
}

bool StageSolver::is_at_limit() {
  return context_.monitor.out_of_time() ||
         (options_.max_iterations && iterations >= *options_.max_iterations);
}

StageSolver::Accuracy StageSolver::accuracy_for(std::span<const double> values,
                                                double share) const {
  constexpr double kDefaultTolerance = 1e-6;
  const double size = typical_size(values);
  const bool is_default = !options_.rtol && !options_.atol;
  if (is_default && size == 0) return {std::nullopt, std::nullopt, kSearchTolerance};
  const double rtol = is_default ? kDefaultTolerance : options_.rtol.value_or(0);
  const double atol = is_default ? kDefaultTolerance * size : options_.atol.value_or(0);
  // A gain is a rate, so steps in time need no finer a search.
  const double search = (rtol + (size > 0 ? atol / size : 0)) / 20;
  return {share * rtol, share * atol, std::clamp(search, 1e-14, 1e-4)};
}

void StageSolver::solve_model(const Stage& stage, const ControlList& listed, bool has_long_steps,
                              const Accuracy& accuracy, StageSolution& solution) {
  const GridModel model =
      build_model(stage, solution.policy, listed, has_long_steps, context_.team);
  settings_.rtol = accuracy.rtol;
  settings_.atol = accuracy.atol;
  if (options_.max_iterations)
    settings_.max_iterations = std::max<std::int64_t>(1, *options_.max_iterations - iterations);
  settings_.initial_values.clear();
  for (double& value : solution.values) value = std::isfinite(value) ? value : 0;
  if (model.discount < 1 && !solution.values.empty()) {
    settings_.initial_values = solution.values;
    settings_.initial_values.push_back(0);
  }
  context_.grid.guess = solution.values;
  context_.grid.shape = {count_regimes(problem_)};
  for (const control::Axis& axis : stage.stencil.grid().axes())
    context_.grid.shape.push_back(static_cast<StateIndex>(axis.points));
  Solution found(model.mdp, Discounted(model.discount));
  const std::optional<std::string> shortfall = solve_in(context_, nullptr, settings_, found);
  iterations += std::exchange(context_.monitor.progress.iterations, 0);
  converged = converged && found.converged;
  if (!complaint) complaint = shortfall;

  const std::int64_t size = stage.size();
  const int components = count_controls(problem_);
  const double worst = sign_of(problem_) * kInfinity;
  solution.values = std::move(found.values);
  solution.lower = std::move(found.lower);
  solution.upper = std::move(found.upper);
  for (auto* table : {&solution.values, &solution.lower, &solution.upper}) table->resize(size);
  solution.error_bound = found.error_bound;
  solution.regions = stage.regions;
  solution.policy.resize(size * components);
  for (std::int64_t state = 0; state < size; ++state) {
    ActionIndex action = found.policy[state];
    if (action > long_step_offset(listed)) action -= long_step_offset(listed);
    if (stage.regions[state] != HjbRegion::kRunning) {
      solution.values[state] = solution.lower[state] = solution.upper[state] = stage.payoffs[state];
    } else if (action == kStopAction) {
      solution.regions[state] = HjbRegion::kStopping;
    } else if (action >= kFirstListedAction) {
      std::ranges::copy(listed[action - kFirstListedAction],
                        solution.policy.begin() + state * components);
    }
    if (solution.values[state] == -worst && found.converged) {
      const Queries at = queries_at(stage.stencil.grid(), state, state + 1, stage.time);
      refuse("{}: the value is {}, since the process can gain for ever; give it a discount_rate",
             describe(problem_, at.batch(), 0), -worst);
    }
  }
}

bool StageSolver::improve(const Stage& stage, std::span<const double> values, double tolerance,
                          std::vector<double>& policy) {
  const int components = count_controls(problem_);
  const bool is_new = policy.empty();
  policy.resize(stage.size() * components);
  Hamiltonian hamiltonian(problem_, stage.stencil, values, context_.team);
  ControlSearch search(hamiltonian, tolerance, uses_formula);
  bool gained = is_new;
  std::vector<Trial> before;
  for (std::int64_t begin = 0; begin < stage.size(); begin += kBatchSize) {
    const std::int64_t end = std::min(stage.size(), begin + kBatchSize);
    const Sites sites = Sites::on_grid(stage.stencil.grid(), begin, end, stage.time);
    std::vector<Trial> best =
        open_trials(stage, values, std::span(policy).first(is_new ? 0 : policy.size()), begin, end);
    if (!is_new) hamiltonian.score(sites, best);
    if (!gained) before = best;
    search.improve(sites, best);
    for (std::size_t i = 0; i < best.size(); ++i) {
      gained = gained || best[i].clearly_beats(before[i], 10 * tolerance);
      for (int j = 0; j < components; ++j)
        policy[(begin + best[i].site) * components + j] = best[i].control[j];
    }
  }
  return gained;
}

StageSolution StageSolver::solve(const Stage& stage, std::vector<double> guess, double share) {
  constexpr int kMostRounds = 500;
  const bool has_guess = !guess.empty();
  guess.resize(stage.size());
  complete_guess(stage, guess);
  Accuracy accuracy = accuracy_for(std::span(guess).first(has_guess ? guess.size() : 0), share);
  StageSolution solution;
  const bool is_box = std::holds_alternative<ControlBox>(problem_.controls);
  if (is_box) improve(stage, guess, accuracy.search, solution.policy);
  if (has_guess) solution.values = std::move(guess);
  // Without a discount, controls that only look good might never get to the end.
  const bool needs_list = !is_box || !has_guess || stage.decay() == 0;
  const bool has_long_steps = !is_box && stage.stencil.has_long_steps();
  solve_model(stage, needs_list ? sample_controls(problem_) : ControlList(), has_long_steps,
              accuracy, solution);
  if (!is_box) return solution;

  for (int round = 1; round < kMostRounds; ++round) {
    if (is_at_limit()) break;
    accuracy = accuracy_for(solution.values, share);
    std::vector<double> policy = solution.policy;
    if (!improve(stage, solution.values, accuracy.search, policy)) return solution;
    const std::vector<double> before = solution.values;
    solution.policy = std::move(policy);
    solve_model(stage, {}, false, accuracy, solution);
    const auto is_settled = [&](double now, double then) {
      return now == then || std::abs(now - then) <= accuracy.atol.value_or(0) +
                                                        accuracy.rtol.value_or(0) * std::abs(then);
    };
    if (std::ranges::equal(solution.values, before, is_settled)) return solution;
  }
  converged = false;
  if (!complaint && !is_at_limit()) complaint = "the search for controls does not settle";
  return solution;
}

void StageSolver::lengthen_steps(const Stage& stage, StageSolution& solution) {
  if (!stage.stencil.has_long_steps() || !std::holds_alternative<ControlBox>(problem_.controls))
    return;
  solve_model(stage, sample_controls(problem_), true, accuracy_for(solution.values, 1), solution);
}

bool StageSolver::reject_formula(const Stage& stage, const StageSolution& solution) {
  constexpr std::int64_t kSample = 61;
  constexpr double kClearGain = 1e-4;
  if (!uses_formula) return false;
  const int dimensions = problem_.grid.dimensions();
  Sites sites;
  sites.queries.time = stage.time;
  sites.queries.resize(kSample, dimensions, 0);
  std::vector<Trial> before;
  for (std::int32_t site = 0; site < kSample; ++site) {
    // Multiples of the golden ratio are even along every axis.
    const auto state = static_cast<std::int64_t>(std::fmod((site + 1) * 0.6180339887498949, 1) *
                                                 static_cast<double>(stage.size()));
    const Sites one = Sites::on_grid(stage.stencil.grid(), state, state + 1, stage.time);
    for (int d = 0; d < dimensions; ++d)
      sites.queries.states[d * kSample + site] = one.queries.states[d];
    sites.queries.regimes[site] = one.queries.regimes[0];
    sites.shares.push_back(one.shares[0]);
    for (Trial trial : open_trials(stage, solution.values, solution.policy, state, state + 1)) {
      trial.site = site;
      before.push_back(trial);
    }
  }
  Hamiltonian hamiltonian(problem_, stage.stencil, solution.values, context_.team);
  hamiltonian.score(sites, before);
  std::vector<Trial> best = before;
  ControlSearch(hamiltonian, kSearchTolerance, false).improve(sites, best);
  std::size_t beaten = 0;
  for (std::size_t i = 0; i < best.size(); ++i)
    beaten += best[i].clearly_beats(before[i], kClearGain) ? 1 : 0;
  uses_formula = 8 * beaten <= best.size();
  return !uses_formula;
}

}  // namespace bellmanite::detail::hjb
