#include "control/hjb/rules.hpp"

#include <cmath>

#include "base/refuse.hpp"
#include "base/rounding.hpp"

namespace bellmanite::detail::hjb {
namespace {

/// Without a branch, so that it is vectorised.
bool are_all_finite(std::span<const double> numbers) {
  double flag = 0;
  for (const double number : numbers) flag = std::abs(number) < kInfinity ? flag : 1;
  return flag == 0;
}

void check_answers(const HjbProblem& problem, std::span<const double> answers,
                   std::string_view name, const HjbBatch& batch, Infinities allowed) {
  if (are_all_finite(answers)) return;
  const double bad = sign_of(problem) * kInfinity;
  for (std::int64_t i = 0; i < batch.size; ++i) {
    const double answer = answers[i];
    if (std::isfinite(answer) || (answer == bad && allowed != Infinities::kNone)) continue;
    if (std::isnan(answer)) refuse("{}: {} is NaN", describe(problem, batch, i), name);
    if (allowed != Infinities::kAny)
      refuse("{}: {} is {}", describe(problem, batch, i), name, answer);
  }
}

}  // namespace

void Queries::resize(std::int64_t count, int dimensions, int components) {
  states.resize(count * dimensions);
  regimes.resize(count);
  controls.resize(count * components);
}

Queries queries_at(const Grid& grid, std::int64_t begin, std::int64_t end, double time) {
  Queries queries;
  queries.time = time;
  queries.resize(end - begin, grid.dimensions(), 0);
  for (std::int64_t first = begin; first < end;) {
    const std::int64_t point = first % grid.size();
    const std::int64_t count = std::min(end - first, grid.size() - point);
    const std::vector<double> part = grid.states(point, point + count);
    for (int d = 0; d < grid.dimensions(); ++d) {
      std::copy_n(&part[d * count], count, &queries.states[d * (end - begin) + first - begin]);
    }
    std::fill_n(&queries.regimes[first - begin], count, first / grid.size());
    first += count;
  }
  return queries;
}

void Dynamics::ask(const HjbBatch& batch) {
  running.resize(batch.size);
  drift.resize(batch.size * problem_.grid.dimensions());
  noise.resize(batch.size * count_noise_rows(problem_));
  if (batch.size == 0) return;
  (problem_.cost ? problem_.cost : problem_.reward)(batch, running);
  check_answers(problem_, running, problem_.cost ? "the cost" : "the reward", batch,
                Infinities::kBad);
  problem_.drift(batch, drift);
  check(batch, drift, "the drift");
  if (!problem_.diffusion) return;
  problem_.diffusion(batch, noise);
  check(batch, noise, "the diffusion");
}

void Dynamics::check(const HjbBatch& batch, std::span<double> table, std::string_view name) const {
  if (are_all_finite(table)) return;
  for (std::int64_t at = 0; at < std::ssize(table); ++at) {
    if (std::isfinite(table[at])) continue;
    const std::int64_t index = at % batch.size;
    if (std::isfinite(running[index])) {
      refuse("{}: component {} of {} is {}", describe(problem_, batch, index), at / batch.size,
             name, std::isnan(table[at]) ? "NaN" : "infinite");
    }
    table[at] = 0;
  }
}

std::vector<double> ask_values(const HjbProblem& problem, const HjbRule& rule,
                               std::string_view name, const HjbBatch& batch, Infinities allowed) {
  std::vector<double> answers(batch.size);
  if (!rule || batch.size == 0) return answers;
  rule(batch, answers);
  check_answers(problem, answers, name, batch, allowed);
  return answers;
}

std::vector<double> ask_some(const HjbProblem& problem, const HjbRule& rule, std::string_view name,
                             const HjbBatch& batch, std::span<const std::int64_t> wanted,
                             Infinities allowed) {
  std::vector<double> answers(batch.size);
  if (!rule) return answers;
  Queries some;
  some.time = batch.time;
  for (int d = 0; d < problem.grid.dimensions(); ++d) {
    for (const std::int64_t i : wanted) some.states.push_back(batch.states[d * batch.size + i]);
  }
  for (const std::int64_t i : wanted) some.regimes.push_back(batch.regimes[i]);
  const std::vector<double> found = ask_values(problem, rule, name, some.batch(), allowed);
  for (std::size_t k = 0; k < wanted.size(); ++k) answers[wanted[k]] = found[k];
  return answers;
}

}  // namespace bellmanite::detail::hjb
