#include "structured/criterion.hpp"

#include "base/refuse.hpp"
#include "solvers/checks.hpp"

namespace bellmanite::detail::structured {
namespace {

[[noreturn]] void needs_flat_model(const char* what) {
  refuse("{} needs a flat model, which a structured model's expand() gives", what);
}

}  // namespace

double discount_of(const Criterion& criterion) {
  if (const auto* finite = std::get_if<FiniteHorizon>(&criterion)) return finite->discount;
  const auto* discounted = std::get_if<Discounted>(&criterion);
  return discounted != nullptr ? discounted->discount : 1;
}

double checked_discount(const Structure& structure, const Criterion& criterion,
                        const DeterministicPolicy* policy, std::string_view reward) {
  if (!reward.empty() && reward != "reward") {
    refuse("a structured model has one reward, and none named '{}'", reward);
  }
  const double discount = discount_of(criterion);
  std::int64_t blocks = 1;
  if (const auto* finite = std::get_if<FiniteHorizon>(&criterion)) {
    if (!finite->models.empty() || !finite->rewards.empty()) {
      needs_flat_model("a model or reward for each step");
    }
    // Only a solve keeps every step, and it counts that memory with the rest.
    FiniteHorizon unkept = *finite;
    unkept.horizon = std::min<std::int64_t>(finite->horizon, 0);
    check_horizon(structure.num_states(), places_in(structure), unkept);
    if (policy != nullptr && std::ssize(*policy) != structure.num_states())
      blocks = finite->horizon;
  } else if (const auto* discounted = std::get_if<Discounted>(&criterion)) {
    if (!discounted->pair_discounts.empty()) needs_flat_model("a discount for each pair");
    check_discount(discount);
    if (discount == 1) needs_flat_model("a total without a discount");
  } else if (const auto* average = std::get_if<Average>(&criterion)) {
    if (!average->durations.empty()) needs_flat_model("a duration for each pair");
  } else {
    needs_flat_model(std::holds_alternative<Total>(criterion) ? "a total without a discount"
                                                              : "reachability");
  }
  if (policy != nullptr) structure.check_policy(*policy, blocks);
  return discount;
}

}  // namespace bellmanite::detail::structured
