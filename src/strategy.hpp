#pragma once

// Every choice among the ways of storing and solving a model is made here, from measured structure
// and convergence. None of them can make a bound untrue, and none depends on timing or on the
// number of threads, so the same input always takes the same path.

#include <algorithm>
#include <array>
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
  return entries < (1 << 13) ? 0 : std::min<std::int64_t>({rows / 8, entries / 2048 + 32, 1024});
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

/// A policy's short rows are copied side by side. Long ones stream well enough from where they are.
inline bool worth_gathering(double mean_length) { return mean_length < 128; }

// ---- The greedy backup

/// A table holds the expectation of each shape at each of its bases, so that equal rows share one
/// and adjacent bases are computed abreast. `slots` is its size, `used` how many are filled, and
/// `terms` the products in those.
inline bool worth_a_table(double slots, double used, double terms, double pairs, double entries) {
  return slots < 0x1p31 && slots <= std::max(2 * pairs, entries / 4) &&
         terms / 8 + used + pairs <= entries / 3;
}

/// Stencils cost about two backups to find, so only a long run of backups looks for them.
inline constexpr std::int64_t kBackupsBeforeStencils = 12;
inline constexpr std::int64_t kShortestStencil = 32;

/// Where walls break most stencils, each kind of state gets a dense matrix of so many `cells`. They
/// must stay in the cache, and a cell costs about a third of a row's entry.
inline bool stencils_are_broken(std::int64_t states_in_runs, std::int64_t states) {
  return 2 * states_in_runs < states;
}
inline bool worth_neighbourhoods(std::int64_t kinds, double cells, double entries_of_state) {
  return kinds <= 1024 && cells <= 3 * entries_of_state;
}

/// Skipping actions that cannot win costs a ceiling for each pair, and a second pass. Rows that fit
/// a cache line stream so quickly that only a long run of backups earns that back.
inline bool worth_skipping_actions(double states, double pairs, double entries,
                                   std::int64_t backups) {
  return pairs >= 3 * states && (entries > 8 * pairs || (entries >= 5 * pairs && backups >= 24));
}

/// Where most pairs have to be read anyway, it is quicker to stream them all.
inline bool too_many_challengers(std::int64_t challengers, std::int64_t pairs, double mean_length) {
  return static_cast<double>(challengers) * (mean_length + 16) >
         static_cast<double>(pairs) * (mean_length + 2);
}

/// Nor is it worth asking again until the values move much more evenly than they did then.
inline bool skipping_is_hopeless(double share_streamed, double spread, double spread_then) {
  return share_streamed > 0.75 && spread > spread_then / 8;
}

// ---- Evaluating a policy

/// Sweeps in single precision pad every row to the longest, and need a few slices of states.
/// The shortest shapes are as quick as they stand, in a quarter of the memory.
inline bool worth_single_precision(std::int64_t states, double mean_length, std::int64_t longest,
                                   bool shaped) {
  return states >= 64 && longest > (shaped ? 3 : 0) && longest <= 64 &&
         static_cast<double>(longest) <= 2 * mean_length;
}
/// Packing for them costs several sweeps, which a chain that mixes quickly would not earn back.
inline bool many_sweeps_ahead(int sweeps, double reduction) {
  return sweeps >= 4 && reduction > std::pow(0.7, sweeps);
}
/// Past either of these, their rounding could outweigh what is left of the residual.
inline constexpr double kSingleReduction = 1e-5;
inline constexpr int kMostSingleSweeps = 256;
/// Evaluations that keep stopping at that limit can make the policies cycle, and may end before the
/// ladder judges them. After so many, the sweeps stay in double precision.
inline constexpr int kMostEvaluationsCutShort = 3;

/// The ways to solve (I - discount P) x = b, from the cheapest step to the dearest.
enum class Rung : std::uint8_t {
  kSweeps,       ///< For chains that mix quickly. It always converges.
  kKrylov,       ///< BiCGSTAB, for those with a few slow modes.
  kRelaxation,   ///< With symmetric Gauss-Seidel, for those that drift.
  kIncomplete,   ///< With incomplete factors, for those that drift through noise.
  kMultilevel,   ///< With aggregation, for those that diffuse.
  kElimination,  ///< For any that stays sparse enough.
};

/// The packed rows outlast a trial of the Krylov method, unless shapes make them quick to pack and
/// large beside the model.
inline bool keeps_single_precision(Rung rung, bool shaped) {
  return rung == Rung::kSweeps || (rung == Rung::kKrylov && !shaped);
}

/// Picks the rung by its yield: the factors of e that it takes off the residual, for the cost of
/// one product with P. A rung is left when its measured yield falls clearly below another's, which
/// for one not yet tried is what it typically gives where those before it fail.
class Ladder {
 public:
  Ladder(std::int64_t states, double mean_length, bool single_precision, bool rows_are_dear)
      : rung_(states <= 16 ? Rung::kElimination : Rung::kSweeps) {
    if (single_precision) record_of(Rung::kSweeps).cost = 0.5;
    if (single_precision && rows_are_dear) record_of(Rung::kKrylov).yield /= 2;
    // The factors take their entries one by one, where the other rungs take long rows in lanes.
    if (mean_length > 24) record_of(Rung::kIncomplete) = {.cost = 40, .yield = 0.005, .grace = 24};
    if (static_cast<double>(states) * mean_length > 4 * kEntriesInTask) return;
    // Products that are too small for threads have less of a lead over the steps in sequence.
    for (const Rung rung : {Rung::kRelaxation, Rung::kIncomplete, Rung::kMultilevel}) {
      record_of(rung).cost /= 2;
      record_of(rung).yield *= 2;
    }
    if (states <= 512) record_of(Rung::kIncomplete).yield *= 2;
  }

  /// Across ranks each preconditions only its own block, and the Krylov method gains nothing until
  /// it has made up for the cuts between them. Elimination is then one more preconditioner.
  static Ladder across_ranks(std::int64_t states, double mean_length) {
    Ladder ladder(states, mean_length, false, false);
    ladder.record_of(Rung::kMultilevel).grace = 160;
    ladder.record_of(Rung::kElimination) = {.cost = 60, .yield = kEliminationYield, .grace = 160};
    return ladder;
  }

  /// On a grid, cycles on its blocks are known to beat the rungs below them.
  static Ladder on_grid(std::int64_t states, double mean_length) {
    Ladder ladder(states, mean_length, false, false);
    for (const Rung rung : {Rung::kKrylov, Rung::kRelaxation, Rung::kIncomplete}) {
      ladder.record_of(rung).yield = kEliminationYield / 2;
    }
    ladder.record_of(Rung::kMultilevel) = {.cost = 10, .yield = 0.08, .grace = 60};
    ladder.jump_to(Rung::kMultilevel);
    return ladder;
  }

  [[nodiscard]] Rung rung() const { return rung_; }
  void jump_to(Rung rung) { rung_ = std::max(rung_, rung); }

  /// Elimination costs the same however little of the residual is to go.
  void aim_at(double reduction) {
    Record& own = record_of(Rung::kElimination);
    if (own.spent == 0)
      own.yield = kEliminationYield * std::clamp(-std::log(reduction) / 16, 0.1, 1.0);
  }

  /// After `steps` that have cut the residual to `reduction`.
  [[nodiscard]] bool should_leave(int steps, double reduction) const {
    const Record& own = records_[index(rung_)];
    return steps >= own.grace && -std::log(reduction) < 0.8 * records_[index(best_other())].yield *
                                                            own.cost * (steps - own.grace / 2.0);
  }

  void record(int steps, double reduction, bool leave) {
    Record& own = records_[index(rung_)];
    // BiCGSTAB often gains nothing until it has had its steps, so a blank trial does not rule it
    // out. Each one is twice as long as the last.
    const double least_gain = leave && rung_ == Rung::kKrylov ? 0.4 : -HUGE_VAL;
    own.gained = own.gained / 2 + std::max(-std::log(std::max(reduction, 1e-16)), least_gain);
    own.spent = own.spent / 2 + own.cost * std::max(steps, 1);
    own.yield = std::max(own.gained / own.spent, rung_ == Rung::kSweeps ? 1e-12 : 0);
    if (!leave) return;
    // A Krylov method may need longer to get going than it was given.
    own.grace = std::min(2 * own.grace, 1 << 20);
    rung_ = best_other();
  }

 private:
  struct Record {
    double cost;
    double yield;
    /// The steps that it gets before it is judged.
    int grace;
    double gained = 0;
    double spent = 0;
  };

  static constexpr double kEliminationYield = 0.008;

  static std::size_t index(Rung rung) { return static_cast<std::size_t>(rung); }
  Record& record_of(Rung rung) { return records_[index(rung)]; }

  [[nodiscard]] Rung best_other() const {
    std::size_t best = rung_ == Rung::kSweeps ? 1 : 0;
    for (std::size_t other = best; other < records_.size(); ++other) {
      if (other != index(rung_) && records_[other].yield > records_[best].yield) best = other;
    }
    return static_cast<Rung>(best);
  }

  Rung rung_;
  std::array<Record, 6> records_{{{.cost = 1, .yield = 1e-12, .grace = 3},
                                  {.cost = 1.6, .yield = 0.5, .grace = 16},
                                  {.cost = 10, .yield = 0.08, .grace = 8},
                                  {.cost = 7, .yield = 0.03, .grace = 24},
                                  {.cost = 20, .yield = 0.02, .grace = 20},
                                  {.cost = 1, .yield = kEliminationYield, .grace = 1}}};
};

/// Of pairs of successive moves, a random numbering turns round in two of three.
inline bool numbering_follows_flow(int kept_direction, int turned) {
  return kept_direction >= turned;
}

/// A chain this small is eliminated as it stands.
inline constexpr std::int64_t kCoarsestStates = 100;

/// How often a multilevel cycle visits the next level, which has these shares of this level's
/// states and entries. Two visits keep the rate independent of the depth, if the work can bear
/// them.
inline int coarse_visits(double states, double entries) {
  if (states == 0 || states > 0.7) return 0;
  return entries <= 0.45 ? 2 : 1;
}

/// Sweeps are quicker than cycles where a chain ends within a few steps, as in a step of time.
inline bool worth_grid_cycles(double discount) { return discount > 0.95; }

/// A sound W-cycle on a grid about halves the residual in each step.
inline bool revisits_stall(int steps, double reduction) {
  return steps >= 10 && reduction > std::pow(0.8, steps - 8);
}

/// An axis is coarsened if it carries this share of the flow along the busiest one.
inline constexpr double kBusyAxis = 0.25;

/// A cycle on a chain that never ends loses its way in the constant, which the Krylov method takes
/// off anyway. So for an average it is built with this discount.
inline constexpr double kDiscountForAverages = 0.9999;

/// With a discount, sweeps get there in the end. Without one they may not, and the caller has other
/// ways to go on.
inline std::int64_t steps_for_one_policy(double discount) {
  return discount < 1 ? INT64_MAX : 2000;
}

/// The products that elimination may spend before it is given up.
inline double elimination_budget(double entries) { return 1e8 + 1000 * entries; }

// ---- Inexact policy iteration

/// The first policies are poor, and their true values a worse guide than a few steps of looking
/// ahead. So while many actions change, and for a limited time, a policy gets only a few sweeps.
inline int opening_sweeps(double actions_per_state) {
  return static_cast<int>(std::clamp(4 * actions_per_state, 12.0, 24.0));
}
inline bool still_opening(std::int64_t iterations, double changed) {
  return iterations <= 12 && changed >= 0.03;
}

/// After that, how far to cut the residual of a policy, given the share of states whose action just
/// changed. `setbacks` counts the iterations since the residual last fell; exact evaluations always
/// end, so it moves towards them.
inline double forcing(double changed, std::int64_t setbacks) {
  if (changed == 0) return 0;
  const double loose = std::clamp(changed * 2, 1e-3, 0.1);
  return loose * std::pow(0.7, static_cast<double>(std::min<std::int64_t>(setbacks, 80)));
}

/// No evaluation goes below this share of the residual that would end the solve. But even that can
/// rank actions wrongly, and make policies cycle, so setbacks lower it too.
inline double share_of_goal(std::int64_t setbacks) {
  return std::pow(0.5, static_cast<double>(std::clamp<std::int64_t>(setbacks, 1, 80)));
}

/// If most states are still on a plateau after the first policies, and the residual has not faded,
/// value has far to travel. Then come a march and rounds of outward sweeps, for as long as they
/// settle states or cut the residual.
inline constexpr std::int64_t kPlateauIteration = 3;
inline constexpr int kSweepsInRound = 16;
inline bool is_plateau(double share, double reduction) { return share >= 0.75 && reduction > 0.02; }
inline bool sweeps_pay(std::int64_t rounds, double settled, double newly_settled,
                       double reduction) {
  return rounds < 3 || newly_settled > std::min(0.01, settled / 20) || reduction <= 0.1;
}

/// The sweeps that settle a state grow with its distance, and the steps of a linear solve hardly
/// do. So where hardly any state has settled yet, it takes over once the policy has few traps.
inline bool policy_is_worth_solving(std::int64_t rounds, double changed, double settled) {
  return rounds >= 3 && changed < 0.03 && settled < 0.01;
}

/// Elsewhere, better actions may turn out to spread by only a state an iteration. That shows as
/// iterations in which the number of changes hardly falls, and outward sweeps then speed it up.
inline constexpr int kSweepsWhenCrawling = 4;
inline bool is_slow_step(double changed, double changed_before) {
  return changed > 0.8 * changed_before;
}
inline bool crawling(std::int64_t slow_steps) { return slow_steps >= 6; }

// ---- Without a discount

/// Rounding in a backup grows by 1 / (1 - discount). Where that has cost the accuracy, the discount
/// is taken as a chance to end, and elimination has another try.
inline bool worth_solving_undiscounted(double discount, std::int64_t states) {
  return discount >= 0.99999 && discount < 1 && states <= 100'000;
}

/// A component that is not tiny first gets sweeps, since its states come in the order in which
/// value flows. They go on while the largest move falls quickly. The settled values are then moved
/// out by a share of the tolerance.
inline constexpr std::int64_t kFewestStatesToSweep = 32;
inline constexpr double kMarginInTolerance = 1.0 / 32;
inline constexpr int kMostOrderedSweeps = 200;
inline bool ordered_sweeps_pay(int sweeps, double reduction) {
  return sweeps < kMostOrderedSweeps && reduction <= 1e-13 + 2 * std::pow(0.7, sweeps - 4);
}

/// Next comes elimination, which is exact however stiff the component is, while it stays within
/// this many products for each policy. So far too a depth-first order is tried, before a better is
/// sought.
inline double first_elimination_budget(double entries) { return 1e6 + 30 * entries; }

/// On a grid, cycles beat it on all but small components.
inline bool worth_eliminating_on_grid(std::int64_t states) { return states <= 1000; }

/// Where there is a choice and every step costs, no policy that matters runs for long, and
/// iteration is quick. Eliminating one policy after another then pays only if that makes almost no
/// fill.
inline double budget_before_iterating(std::int64_t states, double entries, bool costly_choices) {
  const bool iteration_suits = costly_choices && !worth_eliminating_on_grid(states);
  return iteration_suits ? 8 * entries : first_elimination_budget(entries);
}

/// The last resort for a stiff component is to eliminate each of the policies that seem to tie.
inline bool worth_enumerating(double policies, double entries) {
  return policies <= 4096 && policies * entries <= 1e7;
}

/// The slack in which bounds are verified, as a share of the relative tolerance. They end up wider
/// than it by the expected number of steps; if that is too wide, the solve is redone with the
/// least.
inline constexpr double kSurplusInTolerance = 2e-5;

// ---- On a GPU

/// Each lane loads four entries at a time, so a row gets a lane for about every three. A few very
/// long rows must not be left to single lanes.
inline double lanes_for_row(double mean_length, std::int64_t longest) {
  return std::max(mean_length / 2, static_cast<double>(longest) / 1024);
}

/// The CPU's preconditioners take about this many factors of e off the residual for each product.
/// A GPU has to match that in its own products, which are cheaper the more states they have.
inline bool device_krylov_is_too_slow(std::int64_t states, int products, double reduction) {
  constexpr double kYieldOnCpu = 0.02;
  const double advantage = std::clamp(static_cast<double>(states) / 8000, 1.0, 50.0);
  return products >= 32 * std::sqrt(advantage) &&
         -std::log(reduction) * advantage < kYieldOnCpu * products;
}

/// A GPU sweeps all states at once, which moves news by one state. A round of them is to cross a
/// square grid a few times. If a few rounds are not enough, the CPU's ordered sweeps take over.
inline std::int64_t device_sweeps_for_one_ordered(std::int64_t states, bool to_the_end) {
  const auto across = static_cast<std::int64_t>(std::sqrt(static_cast<double>(states)) / 4);
  return std::clamp<std::int64_t>(across, 4, to_the_end ? 4096 : 16);
}
inline constexpr int kDeviceRoundsOfSweeps = 3;
inline constexpr int kDeviceSweepsBetweenLooks = 16;

/// The CPU's ordered sweeps and elimination would leave a GPU idle, so a component this large goes
/// to it first.
inline bool worth_a_device(std::int64_t entries) { return entries >= 1 << 16; }

// ---- Across ranks

/// Working while messages travel costs doing the states that need them twice.
inline bool worth_overlapping(std::int64_t waiting_states, std::int64_t states) {
  return 8 * waiting_states <= states;
}

/// Whether a ghost's value has risen by enough to march again.
inline bool is_news(double value, double before) { return value - before > 1e-3 * std::abs(value); }

}  // namespace bellmanite::strategy
