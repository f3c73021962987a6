#pragma once

// Every choice among the ways of storing and solving a model is made here, from measured structure
// and convergence. None of them can make a bound untrue, and none depends on timing or on the
// number of threads, so the same input always takes the same path.

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace bellmanite::strategy {

// ---- Storing a model

/// A task of about 10 microseconds, whose data stays in a core's own cache.
inline constexpr std::int64_t kEntriesInTask = 32768;

/// Below this a copy costs next to nothing, and leaves the caller free to change their arrays.
inline bool worth_sharing(std::int64_t entries) { return entries >= (1 << 19); }

/// Shapes are sought only if a sample of rows shows repeats. Small models skip even the sample.
inline std::int64_t rows_to_sample(std::int64_t rows, std::int64_t entries) {
  return entries < (1 << 16) ? 0 : std::min<std::int64_t>({rows / 8, entries / 2048 + 64, 1024});
}
inline bool worth_seeking_shapes(std::int64_t sampled, std::int64_t repeats) {
  return 8 * repeats > sampled;
}

/// Past any of these, the dictionary no longer stays in the cache or no longer saves enough.
struct ShapeBudget {
  std::int64_t shapes;
  std::int64_t entries;
  std::int64_t length;
};
inline ShapeBudget shape_budget(std::int64_t rows, std::int64_t entries) {
  return {.shapes = std::min<std::int64_t>(rows / 4, 65000),
          .entries = std::min<std::int64_t>(entries / 4, 1 << 21),
          .length = 1024};
}

// ---- The greedy backup

/// A table holds the expectation of each shape at each of its bases, so that equal rows share one
/// and adjacent bases are computed abreast. `slots` is its size, `used` how many are filled, and
/// `terms` the products in those.
inline bool worth_a_table(double slots, double used, double terms, double pairs, double entries) {
  return slots < 0x1p31 && slots <= std::max(2 * pairs, entries / 4) &&
         terms / 8 + used + pairs <= entries / 3;
}

/// Skipping actions that cannot win costs a ceiling for each pair, and a second pass.
inline bool worth_skipping_actions(double states, double pairs, double entries) {
  return pairs >= 3 * states && entries >= 5 * pairs;
}

// ---- Evaluating a policy

/// The ways to solve (I - discount P) x = b, from the cheapest step to the dearest. A solve starts
/// at the first and climbs when a way's measured rate promises more work than the next would take.
enum class Rung : std::uint8_t { kSweeps, kKrylov, kMultilevel, kElimination };

inline Rung first_rung(std::int64_t states) {
  return states <= 16 ? Rung::kElimination : Rung::kSweeps;
}

/// Whether to leave a rung that has cut the residual to `reduction` in `steps` products.
inline bool too_slow(Rung rung, int steps, double reduction) {
  switch (rung) {
    case Rung::kSweeps:
      return steps >= 3 && reduction > std::pow(0.6, steps - 1);
    case Rung::kKrylov:
      return steps >= 16 && reduction > 4 * std::pow(0.85, steps);
    default:
      return steps >= 200 && reduction > 100 * std::pow(0.98, steps);
  }
}

/// The products that elimination may spend before it is given up, as the last resort.
inline double elimination_budget(double entries) { return 1e8 + 2000 * entries; }

// ---- Inexact policy iteration

/// How far to cut the residual of a policy that may yet change. `setbacks` counts the iterations
/// since the bound last improved; exact evaluations always end, so it moves towards them.
inline double forcing(double changed_fraction, std::int64_t setbacks) {
  const double loose = std::clamp(changed_fraction / 2, 1e-4, 0.05);
  return loose * std::pow(0.5, static_cast<double>(std::min<std::int64_t>(setbacks, 40)));
}

/// Whether better actions spread by only a step an iteration, so that ordered sweeps should help.
inline bool crawling(std::int64_t setbacks) { return setbacks >= 3; }

}  // namespace bellmanite::strategy
