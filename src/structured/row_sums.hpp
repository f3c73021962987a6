#pragma once

#include "structured/tables.hpp"

namespace bellmanite::detail::structured {

/// store(i, Q) for `count` rows of a table, one lane of each: row(i), whose column 0 is at in(i).
inline void sum_rows(const RuleTable& table, double sign, std::int64_t pitch, std::int64_t count,
                     const auto& row, const auto& in, const auto& store) {
  const double* rewards = table.rewards.data();
  if (table.starts.empty()) {
    for (std::int64_t i = 0; i < count; ++i) store(i, sign * rewards[row(i)] + *in(i));
    return;
  }
  const std::int64_t* starts = table.starts.data();
  const std::int32_t* columns = table.columns.data();
  const double* probabilities = table.probabilities.data();
  for (std::int64_t i = 0; i < count; ++i) {
    const double* values = in(i);
    const std::int64_t end = starts[row(i) + 1];
    double even = sign * rewards[row(i)];
    double odd = 0;
    std::int64_t entry = starts[row(i)];
    for (; entry + 1 < end; entry += 2) {
      even += probabilities[entry] * values[columns[entry] * pitch];
      odd += probabilities[entry + 1] * values[columns[entry + 1] * pitch];
    }
    if (entry < end) even += probabilities[entry] * values[columns[entry] * pitch];
    store(i, even + odd);
  }
}

}  // namespace bellmanite::detail::structured
