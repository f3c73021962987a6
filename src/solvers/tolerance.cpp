#include "solvers/tolerance.hpp"

#include <fmt/format.h>

#include "base/buffer.hpp"

namespace bellmanite::detail {
namespace {

constexpr double kSixDigits = 5e-7;

template <typename Number>
struct Largest {
  Number value;
  void operator+=(const Largest& other) { value = std::max(value, other.value); }
};

}  // namespace

Tolerance::Tolerance(const SolveOptions& options)
    : absolute(options.atol.value_or(0)),
      relative(options.rtol.value_or(options.atol ? 0 : kSixDigits)),
      forgives_cancellation(!options.atol && !options.rtol) {}

Enclosure::Enclosure(std::int64_t size)
    : values(result_vector<double>(size)),
      lower(result_vector<double>(size)),
      upper(result_vector<double>(size)) {}

double Enclosure::largest_error(Team& team) const {
  const auto largest_in = [&](std::int64_t begin, std::int64_t end) {
    Largest<double> largest{0};
    for (std::int64_t state = begin; state < end; ++state) largest += {error(state)};
    return largest;
  };
  return team.ranks().most(team.sum(std::ssize(values), kLightGrain, largest_in).value);
}

std::optional<StateIndex> Enclosure::first_miss(const Tolerance& tolerance, Team& team) const {
  const std::int64_t size = std::ssize(values);
  const auto distance_to_end = [&](std::int64_t begin, std::int64_t end) {
    while (begin < end && error(begin) <= tolerance.within(lower[begin], upper[begin])) ++begin;
    return Largest<std::int64_t>{begin < end ? size - begin : 0};
  };
  const std::int64_t distance = team.sum(size, kLightGrain, distance_to_end).value;
  if (distance == 0) return std::nullopt;
  return static_cast<StateIndex>(size - distance);
}

bool Enclosure::is_within(const Tolerance& tolerance, Team& team) const {
  return !team.ranks().any(first_miss(tolerance, team).has_value());
}

std::optional<std::string> deliver(Enclosure enclosure, Ending ending, double scale,
                                   const Tolerance& tolerance, const Place& place, Team& team,
                                   SolutionBase& solution) {
  solution.error_bound = enclosure.largest_error(team);
  Tolerance allowed = tolerance;
  // What is left of terms that cancel, or underflow, cannot be known to its own six digits.
  if (tolerance.forgives_cancellation && ending == Ending::kRounding)
    allowed.absolute = tolerance.at(team.ranks().most(scale)) + 0x1p-900;
  const std::optional<StateIndex> miss = enclosure.first_miss(allowed, team);
  solution.converged = !team.ranks().any(miss.has_value());
  std::optional<std::string> complaint;
  if (miss && ending != Ending::kUserLimit) {
    complaint = fmt::format(
        "{}: the error can be proven only to {:.2g}, and {:.2g} was asked for; {}", place(*miss),
        enclosure.error(*miss), tolerance.within(enclosure.lower[*miss], enclosure.upper[*miss]),
        ending == Ending::kStalled
            ? "the bounds have stopped improving, so allow more with atol or rtol"
            : "double precision can do no better on this model, so allow more with atol or rtol");
  }
  if (solution.minimize) {
    enclosure.lower.swap(enclosure.upper);
    for (auto* vector : {&enclosure.values, &enclosure.lower, &enclosure.upper}) {
      for (double& value : *vector) value = 0 - value;
    }
  }
  solution.values = std::move(enclosure.values);
  solution.lower = std::move(enclosure.lower);
  solution.upper = std::move(enclosure.upper);
  return team.ranks().first(std::move(complaint));
}

}  // namespace bellmanite::detail
