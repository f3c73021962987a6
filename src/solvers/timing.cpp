#include "solvers/timing.hpp"

#include <cmath>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "solvers/checks.hpp"

namespace bellmanite::detail {
namespace {

template <typename Test>
void check_each(const Model& model, std::span<const double> numbers, const char* what,
                const char* rule, const Test& test) {
  if (std::ssize(numbers) != model.num_pairs()) {
    refuse("there are {} {}s for {} state-action pairs", numbers.size(), what, model.num_pairs());
  }
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    for (std::int64_t choice = 0; choice < model.num_pairs(state); ++choice) {
      const double number = numbers[model.first_pair[state] + choice];
      if (test(number)) continue;
      refuse("{}: the {} is {}; it must be {}", model.place(state, model.action_at(state, choice)),
             what, number, rule);
    }
  }
}

constexpr double kJumpDiscountError = 3 * (kDurationError + 6 * kRoundoff);

double rate_of(const Discounted& criterion) {
  return criterion.rate.value_or(-std::log(criterion.discount));
}

double jump_discount(double rate, double duration) { return 1 / (1 + rate * duration); }

}  // namespace

double typing_error(double discount) {
  constexpr double kNineDigits = 1e9;
  const double digits = std::round(discount * kNineDigits);
  if (digits / kNineDigits != discount) return 0;
  return std::abs(std::fma(discount, kNineDigits, -digits)) / kNineDigits;
}

std::optional<std::int64_t> horizon_of(const SolutionBase& solution) {
  if (const auto* finite = std::get_if<FiniteHorizon>(&solution.criterion)) return finite->horizon;
  if (const auto* reach = std::get_if<Reach>(&solution.criterion)) return reach->within;
  return std::nullopt;
}

void Timing::make_discount_a_chance_to_end(PairIndex pairs) {
  error = kRoundoff + typing_error(discount) / (1 - discount);
  kept.assign(pairs, discount);
  lost.assign(pairs, 1 - discount);
  discount = 1;
}

Timing::Timing(const Solution& solution) {
  const Model& model = solution.mdp.model();
  const bool continuous = !model.durations.empty();
  const auto* reach = std::get_if<Reach>(&solution.criterion);
  const auto* finite = std::get_if<FiniteHorizon>(&solution.criterion);
  if (continuous && (finite != nullptr || (reach != nullptr && reach->within))) {
    refuse("a model in continuous time has no steps to count");
  }
  if (finite != nullptr) discount = finite->discount;
  if (const auto* discounted = std::get_if<Discounted>(&solution.criterion))
    set_discounts(model, *discounted);
  if (const auto* average = std::get_if<Average>(&solution.criterion)) {
    if (continuous && !average->durations.empty())
      refuse("a model in continuous time has its own durations");
    durations = continuous ? std::span<const double>(model.durations) : average->durations;
    error = continuous ? kDurationError : kRoundoff;
    if (durations.empty()) return;
    check_each(model, durations, "duration", "positive and finite",
               [](double time) { return time > 0 && std::isnormal(time); });
  }
}

void Timing::set_discounts(const Model& model, const Discounted& criterion) {
  if (criterion.rate && !(*criterion.rate >= 0 && std::isfinite(*criterion.rate))) {
    refuse("the discount rate is {}; it must be a finite number, 0 or more", *criterion.rate);
  }
  check_discount(discount = criterion.discount);
  if (!criterion.pair_discounts.empty()) {
    check_each(model, criterion.pair_discounts, "discount", "from 0 to 1",
               [](double factor) { return factor >= 0 && factor <= 1; });
    kept = criterion.pair_discounts;
    discount = std::ranges::max(kept);
    for (const double factor : kept) lost.push_back(discount - factor);
    error = kRoundoff;
    return;
  }
  if (model.durations.empty()) return;
  const double rate = rate_of(criterion);
  if (rate == 0) return;
  if (std::isinf(rate)) refuse("in continuous time the discount must be above 0");
  // The time to a jump is exponential. A discount near 1 is held as its distance from 1, which
  // keeps its digits, so the common one is any double safely above all, and the rest is the chance
  // to end.
  const double least_loss = 1 / (1 + 1 / (rate * std::ranges::min(model.durations)));
  discount = least_loss < 1e-6 ? 1 : 1 - least_loss / 2;
  for (const double duration : model.durations) {
    kept.push_back(jump_discount(rate, duration));
    lost.push_back(1 / (1 + 1 / (rate * duration)) - (1 - discount));
  }
  discounts_rewards = true;
  error = kJumpDiscountError;
}

PairTiming::PairTiming(const Solution& solution, PairIndex pair) {
  const std::span<const double> durations = solution.mdp.durations();
  if (const auto* finite = std::get_if<FiniteHorizon>(&solution.criterion)) {
    discount = finite->discount;
  } else if (const auto* average = std::get_if<Average>(&solution.criterion)) {
    if (!average->durations.empty()) duration = average->durations.at(pair);
    if (!durations.empty()) duration = durations[pair];
    error = durations.empty() ? kRoundoff : kDurationError;
  } else if (const auto* discounted = std::get_if<Discounted>(&solution.criterion)) {
    discount = discounted->discount;
    if (!discounted->pair_discounts.empty()) {
      discount = discounted->pair_discounts.at(pair);
      error = kRoundoff;
    } else if (!durations.empty() && rate_of(*discounted) != 0) {
      discount = jump_discount(rate_of(*discounted), durations[pair]);
      discounts_rewards = true;
      error = kJumpDiscountError;
    }
  }
}

}  // namespace bellmanite::detail
