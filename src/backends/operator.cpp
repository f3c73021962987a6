#include "backends/operator.hpp"

#include <algorithm>

#include "base/rounding.hpp"
#include "model/policy_model.hpp"

namespace bellmanite::detail {

double Equation::rounding() const {
  // Beyond the sum: the discount's product, the reward's sum, and half an ulp on every input, so
  // that the bounds also hold for the decimals that were typed.
  // |reward| is at most |Q| + discount * E|v|.
  const Transitions& transitions = model.transitions;
  return 1.001 * (transitions.relative_error + facts.relative_error +
                  (transitions.summation_depth() + 6) * kRoundoff);
}

double Equation::safe_discount() const {
  if (coupling != nullptr) return coupling->facts.safe_discount();
  return EquationFacts{.terminal_states = model.terminal_states, .discount = discount}
      .safe_discount();
}

bool EquationFacts::may_underflow(double smallest) const {
  return discount > 0 && smallest * discount * smallest_probability * kRoundoff < kUnderflow;
}

void Context::note(std::string_view technique) {
  if (std::ranges::count(techniques, technique) == 0) techniques.emplace_back(technique);
}

void Change::operator+=(const Change& other) {
  before_low = std::min(before_low, other.before_low);
  before_high = std::max(before_high, other.before_high);
  after_low = std::min(after_low, other.after_low);
  after_high = std::max(after_high, other.after_high);
  change_low = std::min(change_low, other.change_low);
  change_high = std::max(change_high, other.change_high);
  poison += other.poison;
  policy_changes += other.policy_changes;
}

std::vector<double> Operator::sample_residuals(int count) {
  const Terminals is_terminal = terminals();
  std::vector<double> residuals;
  for (std::int64_t sample = 0; sample < count; ++sample) {
    const auto state = static_cast<StateIndex>(sample * size() / count);
    if (!is_terminal(state)) residuals.push_back(residual_at(state));
  }
  return residuals;
}

void Operator::accept_half() {
  const std::span<double> before = values();
  std::ranges::transform(before, backed_up(), before.begin(),
                         [](double a, double b) { return a / 2 + b / 2; });
}

FlatOperator::FlatOperator(const Equation& equation, Context& context)
    : equation_(equation),
      model_(equation.model),
      context_(context),
      facts_{.states = model_.num_states(),
             .terminal_states = model_.terminal_states,
             .pairs = model_.num_pairs(),
             .sign = equation.sign,
             .discount = equation.discount,
             .rewards = equation.facts,
             .rounding = equation.rounding(),
             .smallest_probability = model_.transitions.smallest_probability} {}

Terminals FlatOperator::terminals() const {
  return {model_.terminal_states > 0 ? model_.first_pair.data() : nullptr};
}

void FlatOperator::write_actions(std::span<const std::int32_t> choices,
                                 std::span<ActionIndex> out) const {
  write_policy(model_, choices, out, context_.team);
}

std::vector<std::int32_t> FlatOperator::choices_of(const DeterministicPolicy& policy) const {
  const Policy whole = policy;
  const PolicyView view = PolicyView::whole(model_, whole);
  std::vector<std::int32_t> choices(model_.num_states());
  for (StateIndex state = 0; state < model_.num_states(); ++state) {
    view.for_each(state, [&](PairIndex pair, double /*weight*/) {
      check_available(model_, state, pair, equation_.rewards);
      choices[state] = static_cast<std::int32_t>(pair - model_.first_pair[state]);
    });
  }
  return choices;
}

void write_policy(const Model& model, std::span<const std::int32_t> choices,
                  std::span<ActionIndex> out, Team& team) {
  team.split(model.num_states(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    if (model.action.empty() && model.terminal_states == 0) {
      if (out.data() != choices.data()) std::copy_n(&choices[begin], end - begin, &out[begin]);
      return;
    }
    for (auto state = static_cast<StateIndex>(begin); state < end; ++state) {
      out[state] = model.num_pairs(state) == 0 ? kNoAction : model.action_at(state, choices[state]);
    }
  });
}

}  // namespace bellmanite::detail
