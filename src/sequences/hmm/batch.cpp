#include "sequences/hmm/batch.hpp"

#include <algorithm>
#include <cmath>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "kernels/dispatch.hpp"
#include "sequences/hmm/model.hpp"

namespace bellmanite::sequences::hmm {

Batch::Batch(const Observations& observations, std::int32_t num_states, const Emissions& emissions,
             InstructionSet instruction_set)
    : observations_(observations), kernels_(kernels::table_for<Kernels>(instruction_set)) {
  const auto* categorical = std::get_if<Categorical>(&emissions);
  if (categorical != nullptr) {
    num_symbols_ = categorical->num_symbols;
  } else if (const auto* gaussian = std::get_if<Gaussian>(&emissions)) {
    numbers_in_step_ = gaussian->dimensions;
  } else {
    numbers_in_step_ = num_states;
    are_logs_ = true;
  }
  if (std::holds_alternative<std::span<const double>>(observations.values) ==
      (categorical != nullptr)) {
    detail::refuse("this model takes {}", categorical != nullptr ? "integer symbols" : "doubles");
  }
  const std::int64_t size =
      std::visit([](auto all) { return std::ssize(all); }, observations.values);
  if (numbers_in_step_ < 1 || size % numbers_in_step_ != 0) {
    detail::refuse("{} numbers are not whole steps of {}", size, numbers_in_step_);
  }
  const std::int64_t steps = size / numbers_in_step_;
  for (const std::int64_t length : observations.lengths) {
    if (length < 0) detail::refuse("sequence {} has length {}", num_sequences(), length);
    if (length > steps - num_steps()) {
      detail::refuse("the lengths add up to more than the {} steps observed", steps);
    }
    starts_.push_back(num_steps() + length);
  }
  if (observations.lengths.empty()) starts_.push_back(steps);
  if (num_steps() != steps) {
    detail::refuse("the lengths add up to {}, and {} steps are observed", num_steps(), steps);
  }
}

void Batch::read_symbols(std::int64_t first, std::int64_t count, std::int32_t* symbols) const {
  const std::int64_t last_symbol = std::int64_t{num_symbols_} - 1;
  const auto copy = [&](const auto* given) {
    // The top bit tells of a symbol out of range, in a loop without branches.
    std::uint64_t flaws = 0;
    for (std::int64_t step = 0; step < count; ++step) {
      const auto symbol = static_cast<std::uint64_t>(given[step]);
      flaws |= symbol | (static_cast<std::uint64_t>(last_symbol) - symbol);
      symbols[step] = static_cast<std::int32_t>(symbol);
    }
    if (flaws >> 63 == 0) return;
    const auto* bad = std::find_if(given, given + count - 1, [&](std::int64_t symbol) {
      return symbol < 0 || symbol > last_symbol;
    });
    detail::refuse("{}: the symbol is {}, and the model has 0 to {}",
                   place_of(first + (bad - given)), *bad, last_symbol);
  };
  if (const auto* narrow = std::get_if<std::span<const std::int32_t>>(&observations_.values)) {
    copy(narrow->data() + first);
  } else {
    copy(std::get<std::span<const std::int64_t>>(observations_.values).data() + first);
  }
}

const double* Batch::values(std::int64_t first, std::int64_t count) const {
  const auto values = std::get<std::span<const double>>(observations_.values)
                          .subspan(first * numbers_in_step_, count * numbers_in_step_);
  const double lowest = are_logs_ ? -detail::kInfinity : -kLargestValue;
  if (kernels_.are_within(values.data(), std::ssize(values), lowest, kLargestValue))
    return values.data();
  const auto bad = std::find_if(values.begin(), values.end() - 1, [&](double value) {
    return !(value >= lowest && value <= kLargestValue);
  });
  detail::refuse("{}: {} is {}", place_of(first + (bad - values.begin()) / numbers_in_step_),
                 are_logs_ ? "a log-likelihood" : "the observation", *bad);
}

std::vector<double> Batch::variances() const {
  const double* const all = values(0, num_steps());
  const auto steps = static_cast<double>(num_steps());
  std::vector<double> variances;
  for (std::int64_t dimension = 0; dimension < numbers_in_step_; ++dimension) {
    // Offsets from one of the values lose few digits when their mean is taken off.
    const double origin = all[dimension];
    double sum = 0;
    double squares = 0;
    for (std::int64_t step = 0; step < num_steps(); ++step) {
      const double offset = all[step * numbers_in_step_ + dimension] - origin;
      sum += offset;
      squares += offset * offset;
    }
    const double variance = squares / steps - (sum / steps) * (sum / steps);
    variances.push_back(variance > 1e-280 ? variance : std::max(1.0, origin * origin));
  }
  return variances;
}

std::vector<std::int64_t> Batch::tasks(std::int64_t least_steps) const {
  std::vector<std::int64_t> firsts = {0};
  for (std::int64_t sequence = 1; sequence < num_sequences(); ++sequence) {
    if (start(sequence) - start(firsts.back()) >= least_steps) firsts.push_back(sequence);
  }
  firsts.push_back(num_sequences());
  return firsts;
}

void Batch::impossible_at(std::int64_t step) const {
  const std::int64_t sequence = sequence_of(step);
  throw ImpossibleSequenceError(
      place_of(step) + ": the sequence is impossible; no state that can be reached here emits this",
      sequence, step - start(sequence));
}

std::int64_t Batch::sequence_of(std::int64_t step) const {
  return std::ranges::upper_bound(starts_, step) - starts_.begin() - 1;
}

std::string Batch::place_of(std::int64_t step) const {
  const std::int64_t sequence = sequence_of(step);
  std::string position = "position " + std::to_string(step - start(sequence));
  if (observations_.lengths.empty()) return position;
  return "sequence " + std::to_string(sequence) + ", " + position;
}

}  // namespace bellmanite::sequences::hmm
