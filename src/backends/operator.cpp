#include "backends/operator.hpp"

#include <algorithm>

#include "backends/cpu/cpu_operator.hpp"
#include "base/rounding.hpp"

namespace bellmanite::detail {

double Equation::rounding() const {
  // Beyond the sum: the discount's product, the reward's sum, and half an ulp on every input, so
  // that the bounds also hold for the decimals that were typed.
  // |reward| is at most |Q| + discount * E|v|.
  const Transitions& transitions = model.transitions;
  return 1.001 * (transitions.relative_error + facts.relative_error +
                  (transitions.summation_depth() + 6) * kRoundoff);
}

bool Equation::may_underflow(double smallest) const {
  return discount > 0 &&
         smallest * discount * model.transitions.smallest_probability * kRoundoff < kUnderflow;
}

Context::Context(const SolveOptions& options)
    : monitor(options),
      team(options.threads, &monitor),
      kernels(kernels::kernels_for(options.instruction_set)) {}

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

std::unique_ptr<Operator> make_operator(const Equation& equation, Context& context) {
  return make_cpu_operator(equation, context);
}

}  // namespace bellmanite::detail
