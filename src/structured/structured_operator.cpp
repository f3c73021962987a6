#include "structured/structured_operator.hpp"

#include "backends/cpu/cpu_operator.hpp"
#include "base/refuse.hpp"
#include "solvers/checks.hpp"
#include "strategy.hpp"
#include "structured/expand.hpp"

namespace bellmanite::detail::structured {
namespace {

/// Calls task(begin, end) on the runs of states that have one position in a cycle, and adds up what
/// it returns.
Change over_position(const Plan& plan, StateIndex states, std::int32_t position, Team& team,
                     const auto& task) {
  const std::int64_t run = plan.cycle_stride;
  const auto period = std::ssize(plan.cycle);
  return team.sum(states / period, kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    std::optional<Change> sum;
    while (begin < end) {
      const std::int64_t count = std::min(end - begin, run - begin % run);
      const std::int64_t first = (begin / run * period + position) * run + begin % run;
      const Change part = task(first, first + count);
      sum ? * sum += part : static_cast<void>(sum = part);
      begin += count;
    }
    return *sum;
  });
}

}  // namespace

StructuredOperator::StructuredOperator(const Structure& structure, const Tables& tables,
                                       const Plan& plan, double sign, double discount,
                                       Context& context)
    : structure_(structure),
      plan_(plan),
      context_(context),
      facts_{.states = structure.num_states(), .sign = sign, .discount = discount},
      passes_(structure, tables, plan, context),
      values_(structure.num_states()),
      backed_up_(structure.num_states()),
      choices_(structure.num_states(), 0) {
  set_choosing(Choosing::kEveryAction);
  gather_facts();
}

void StructuredOperator::set_choosing(Choosing choosing) {
  choosing_ = choosing;
  facts_.pairs = facts_.states * (choosing == Choosing::kPolicy ? 1 : structure_.num_actions());
}

// Every term of a Q is a reward or a next value, times one probability from each of some stages. So
// Q's error is at most `relative` times the sum of the terms' sizes, and the rewards' sizes sum to
// the size of their sum, plus twice what cancels between them.
void StructuredOperator::gather_facts() {
  double roundings = 0;
  double smallest_reward = kInfinity;
  Interval rewards;
  facts_.smallest_probability = 1;
  for (std::size_t index = 0; index < structure_.stages.size(); ++index) {
    const ChainStage& stage = structure_.stages[index];
    const RuleFacts rule = passes_.facts(index);
    check_direction(structure_, stage, rule, facts_.sign < 0);
    // For each draw: the sum that rescales it, its merging or mean reward, and the pass's own sum.
    // For each write: the weights of interpolation. And the inputs' last places, twice.
    roundings +=
        3 * static_cast<double>(rule.longest) + 4 * static_cast<double>(stage.writes.size()) + 6;
    rewards = {rewards.low + rule.mean_rewards.low, rewards.high + rule.mean_rewards.high};
    smallest_reward = std::min(smallest_reward, rule.smallest_reward);
    facts_.smallest_probability *= rule.smallest_probability;
  }
  const double relative = 1.001 * roundings * kRoundoff;
  const bool may_underflow = smallest_reward * facts_.smallest_probability * kRoundoff < kUnderflow;
  facts_.rewards = {.low = rewards.low * (1 + relative),
                    .high = rewards.high * (1 + relative),
                    .relative_error = relative,
                    .absolute_error = 2.001 * relative * std::min(-rewards.low, rewards.high) +
                                      (may_underflow ? kUnderflow : 0)};
  facts_.rounding = 2 * relative + 4 * kRoundoff;
}

void StructuredOperator::write_actions(std::span<const std::int32_t> choices,
                                       std::span<ActionIndex> out) const {
  if (choices.data() != out.data()) std::ranges::copy(choices, out.begin());
}

std::vector<std::int32_t> StructuredOperator::choices_of(const DeterministicPolicy& policy) const {
  structure_.check_policy(policy);
  return policy;
}

void StructuredOperator::set_choices(std::span<const std::int32_t> choices) {
  if (std::ranges::equal(choices, choices_)) return;
  std::ranges::copy(choices, choices_.begin());
  ++policy_number_;
}

void StructuredOperator::add(double constant) {
  context_.team.split(size(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t state = begin; state < end; ++state) values_[state] += constant;
  });
}

void StructuredOperator::forget_best() {
  earlier_choices_.make_room(size());
  context_.team.split(size(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    std::fill_n(&backed_up_[begin], end - begin, -kInfinity);
    std::copy_n(&choices_[begin], end - begin, &earlier_choices_[begin]);
  });
}

Change StructuredOperator::finish(std::span<const std::int32_t> earlier_choices) {
  gather_facts();
  const Change change =
      context_.team.sum(size(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
        const double shift = shift_;
        for (std::int64_t state = begin; state < end; ++state) backed_up_[state] += shift;
        std::int32_t changes = 0;
        for (std::int64_t state = begin; state < end; ++state) {
          changes += static_cast<std::int32_t>(choices_[state] != earlier_choices[state]);
        }
        return Change{context_.kernels.extremes(&values_[begin], &backed_up_[begin], end - begin),
                      changes};
      });
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (!std::isnan(change.poison) || !std::ranges::all_of(values_, is_finite)) return change;
  // A search leaves a forbidden action only where there is no other.
  const bool was_given = earlier_choices.data() == choices_.data();
  for (StateIndex state = 0; state < size(); ++state) {
    const bool forbidden = std::isnan(backed_up_[state]);
    if (forbidden && was_given) structure_.refuse_action(state, choices_[state]);
    if (forbidden || backed_up_[state] == -kInfinity) structure_.refuse_state(state);
  }
  return change;
}

Change StructuredOperator::backup() {
  if (choosing_ == Choosing::kPolicy) {
    passes_.follow(terms(), choices_.data(), policy_number_, backed_up_.data());
    return finish(choices_);
  }
  forget_best();
  const Search& search = structure_.search;
  const Search::Function& function = choosing_ == Choosing::kGuess ? search.guess : search.maximize;
  if (function) {
    context_.note(search.name);
    passes_.search(terms(), function, choices_, ++policy_number_, backed_up_.data());
    return finish(earlier_choices_);
  }
  passes_.maximize(terms(), backed_up_.data(), choices_.data());
  const Change change = finish(earlier_choices_);
  if (change.policy_changes > 0) ++policy_number_;
  return change;
}

void StructuredOperator::policy_backup() {
  passes_.follow(terms(), choices_.data(), policy_number_, backed_up_.data());
  finish(choices_);
}

bool StructuredOperator::evaluate_by_table(const Evaluation& evaluation) {
  const Expansion expansion(structure_, choices_);
  if (!expansion.is_affordable()) return false;
  context_.note("policy table");
  const Mdp chain = expansion.run(context_.team);
  const auto flat =
      make_cpu_operator(equation_for(chain.model(), {}, false, facts_.discount), context_);
  std::ranges::copy(values_, flat->values().begin());
  std::ranges::copy(backed_up_, flat->backed_up().begin());
  flat->evaluate(evaluation);
  std::ranges::copy(flat->values(), values_.begin());
  return true;
}

void StructuredOperator::evaluate(const Evaluation& evaluation) {
  // About what writing a policy's table costs.
  constexpr std::int64_t kProductsBeforeTable = 400;
  if (evaluation.direct || by_table_ == Tabling::kYes) {
    if (evaluate_by_table(evaluation)) return;
    if (evaluation.direct)
      refuse("the method direct needs a policy's table, and that would be too large");
    by_table_ = Tabling::kTooLarge;
  }
  if (!solver_) {
    const auto product = [this](const double* in, double* out) {
      passes_.follow({in, 1, 0}, choices_.data(), policy_number_, out);
    };
    solver_.emplace(product, facts_.discount, context_);
  }
  const bool has_fallback = by_table_ == Tabling::kNotYet;
  const std::int64_t limit =
      has_fallback ? kProductsBeforeTable : strategy::steps_for_one_policy(facts_.discount);
  if (solver_->correct(evaluation, limit, values_, backed_up_) || !has_fallback) return;
  by_table_ = Tabling::kYes;
  policy_backup();
  evaluate(evaluation);
}

// The first position backed up reads the last one's old values. If those then change by about d,
// taking c (1 + g + ... + g^(k-1)) off the k-th leaves a residual of c everywhere, for the c that
// takes d off the last.
double StructuredOperator::sweep_round_cycle() {
  context_.note("cyclic sweeps");
  std::vector<std::int32_t> order{0};
  while (order.size() < plan_.cycle.size()) order.push_back(plan_.cycle[order.back()]);
  std::ranges::reverse(order);

  forget_best();
  ++policy_number_;
  Change last{};
  std::vector<double> weights;
  for (const std::int32_t position : order) {
    passes_.maximize(terms(), backed_up_.data(), choices_.data(), position);
    last = over_position(
        plan_, size(), position, context_.team, [&](std::int64_t begin, std::int64_t end) {
          const Change change{
              context_.kernels.extremes(&values_[begin], &backed_up_[begin], end - begin), 0};
          std::copy_n(&backed_up_[begin], end - begin, &values_[begin]);
          return change;
        });
    weights.push_back(weights.empty() ? 1 : 1 + facts_.discount * weights.back());
  }
  const double level = (last.change_low / 2 + last.change_high / 2) / weights.back();
  for (std::size_t k = 0; k < order.size(); ++k) {
    over_position(plan_, size(), order[k], context_.team,
                  [&](std::int64_t begin, std::int64_t end) {
                    for (std::int64_t state = begin; state < end; ++state)
                      values_[state] -= level * weights[k];
                    return Change{};
                  });
  }
  return last.change_high - last.change_low;
}

double StructuredOperator::sweep_outward(const Sweeping& sweeping) {
  for (int sweep = 0; sweep < sweeping.sweeps && !context_.monitor.out_of_time(); ++sweep) {
    for (double& value : values_) value = sweeping.inflation.input(value);
    backup();
    accept();
    for (double& value : values_) value = sweeping.inflation.output(value);
  }
  return 0;
}

void StructuredOperator::trim() {
  solver_.reset();
  earlier_choices_ = {};
  passes_.trim();
}

}  // namespace bellmanite::detail::structured
