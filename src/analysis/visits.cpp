#include "analysis/visits.hpp"

#include <cmath>
#include <numeric>

#include "backends/cpu/linear/elimination.hpp"
#include "backends/cpu/linear/fill_order.hpp"
#include "backends/cpu/linear/iterations.hpp"
#include "backends/cpu/linear/orders.hpp"
#include "backends/cpu/linear/relaxation.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

using Order = std::vector<StateIndex>;
using Vector = std::vector<double>;

/// With more steps to the end than this, what underflows on the way could matter.
constexpr double kMostExpectedSteps = 1e250;
constexpr auto kFineRoundoff = static_cast<double>(std::numeric_limits<long double>::epsilon() / 2);

JumpChain transposed(const Transitions& rows) {
  JumpChain chain(rows.num_states, rows.num_entries);
  Transitions& out = chain.rows;
  std::ranges::fill(out.starts, 0);
  for (std::int64_t i = 0; i < rows.num_entries; ++i) ++out.starts[rows.next[i]];
  std::partial_sum(out.starts.begin(), out.starts.end(), out.starts.begin());
  for (StateIndex state = rows.num_states - 1; state >= 0; --state) {
    rows.for_each(state, [&](StateIndex next, double probability) {
      const std::int64_t place = --out.starts[next];
      out.own_next[place] = state;
      out.own_probability[place] = probability;
    });
  }
  chain.finish();
  return chain;
}

/// The products that elimination takes at most, in the states' own order.
double banded_cost(const Transitions& rows) {
  StateIndex below = 0;
  StateIndex above = 0;
  for (StateIndex state = 0; state < rows.num_states; ++state) {
    const kernels::Row row = rows.row(state);
    if (row.length == 0) continue;
    below = std::max(below, state - row.next[0]);
    above = std::max(above, row.next[row.length - 1] - state);
  }
  return static_cast<double>(rows.num_states) * below * (above + 8.0) / 2;
}

double absolute_sum(std::span<const double> values) {
  const std::int64_t size = std::ssize(values);
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t i = 0; i < size; ++i) sum += std::abs(values[i]);
  return sum;
}

void clamp_at_zero(Vector& values) {
  for (double& value : values) value = std::max(value, 0.0);
}

/// b + P x - diagonal x, where that is 1 unless given. For x >= 0, the doubts are how far the true
/// one may be from it, if the entries have this relative error.
struct Residual {
  template <typename Real>
  Residual(const Transitions& rows, double error, std::span<const double> b,
           const std::vector<Real>& x, Team& team, std::span<const long double> diagonal = {})
      : values(x.size()), doubts(x.size()) {
    team.split(rows.num_states, rows.grain(), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        long double in = b[i];
        rows.for_each(i, [&](StateIndex j, long double p) { in += p * x[j]; });
        const long double out = diagonal.empty() ? x[i] : diagonal[i] * x[i];
        const double rounding = (rows.row(i).length + 2) * kFineRoundoff;
        values[i] = static_cast<double>(in - out);
        doubts[i] = (error + rounding) * static_cast<double>(in + out) + kUnderflow;
      }
    });
  }

  Vector values;
  Vector doubts;
};

class Counter {
 public:
  Counter(const JumpChain& chain, std::span<const double> entries, std::span<const double> worth,
          double tolerance, Context& context)
      : chain_(chain),
        rows_(chain.rows),
        entries_(entries),
        worth_(worth),
        tolerance_(tolerance),
        context_(context) {}

  Visits count() && {
    // A preconditioned step of the iteration costs about this many products of the elimination.
    const double step = 4 * static_cast<double>(rows_.num_entries + rows_.num_states);
    const double most = 2e9 + 2500 * step;
    if (banded_cost(rows_) <= strategy::first_elimination_budget(step / 4)) {
      eliminate({}, kInfinity);
      return std::move(best_);
    }
    constexpr int kPlainSteps = 64;
    constexpr int kFirstSteps = 48;
    iterate(false, kPlainSteps);
    Order order;
    for (double steps = kFirstSteps; !done(); steps *= 4) {
      if (!settled_) iterate(true, static_cast<int>(std::min(steps, 1e6)));
      if (done()) break;
      if (order.empty()) order = fill_order(rows_, context_.monitor);
      const double budget = settled_ ? most : std::min(most, steps * step);
      if (eliminate(order, budget) || budget == most) break;
    }
    return std::move(best_);
  }

 private:
  [[nodiscard]] bool done() const { return best_.error <= tolerance_; }

  const Transitions& columns() {
    if (!transposed_) transposed_ = transposed(rows_);
    return transposed_->rows;
  }

  void offer(Vector counts, double error) {
    if (!(error < best_.error)) return;
    best_ = {std::move(counts), error, false};
    context_.monitor.progress.error_bound = error;
  }

  /// The error of these counts is their residual, times the worth that is to come from each state.
  /// `ahead` is a guess at that, which is proven up to a factor. The exits' is exactly 1.
  double error_of(const Vector& counts, const Residual& residual, const Vector& ahead) {
    double error = 0;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      error +=
          (std::abs(residual.values[i]) + residual.doubts[i]) * (worth_.empty() ? 1 : ahead[i]);
    }
    if (worth_.empty()) return 1.01 * error;
    const Residual check(rows_, 2 * chain_.error, worth_, ahead, context_.team);
    double share = 1;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const double own = 1 - (check.values[i] + check.doubts[i]) / worth_[i];
      if (!(own > 0)) return kInfinity;
      share = std::min(share, own);
    }
    return 1.01 * error / share /
           std::inner_product(counts.begin(), counts.end(), worth_.begin(), 0.0);
  }

  /// Says whether it kept within the budget. An empty order means that of the states.
  bool eliminate(const Order& order, double budget) {
    const StateIndex size = rows_.num_states;
    const auto state_at = [&](StateIndex i) { return order.empty() ? i : order[i]; };
    FlowMatrix matrix = FlowMatrix::of_policy(rows_, 1, order);
    for (StateIndex i = 0; i < size; ++i) matrix.leak[i] = chain_.exits[state_at(i)];
    const std::optional<Elimination> factors =
        Elimination::factor(matrix, budget, context_.monitor);
    if (!factors) return false;
    context_.note("elimination");
    const auto solved = [&](std::span<const double> b, auto solve) {
      Vector x(size);
      for (StateIndex i = 0; i < size; ++i) x[i] = b[state_at(i)];
      ((*factors).*solve)(x);
      Vector found(size);
      for (StateIndex i = 0; i < size; ++i) found[state_at(i)] = x[i];
      return found;
    };
    const Vector steps = solved(Vector(size, 1), &Elimination::solve);
    if (!std::ranges::all_of(steps, [](double count) { return count < kMostExpectedSteps; })) {
      best_.overflowed = true;
      return true;
    }
    Vector counts = solved(entries_, &Elimination::solve_transposed);
    // Nothing was subtracted, so each count has its digits. In a large chain, where that bound
    // is pessimistic, the residual may prove more.
    offer(counts, std::expm1(1.01 * (factors->rounding() + inherited_error())));
    if (best_.error > 1e-3 * tolerance_) {
      prove(
          counts, worth_.empty() ? Vector() : solved(worth_, &Elimination::solve),
          [&](const Vector& residual) { return solved(residual, &Elimination::solve_transposed); });
    }
    return true;
  }

  /// What the errors of the chain's entries can do to a count, which is a ratio of sums of products
  /// with one entry from each row.
  [[nodiscard]] double inherited_error() const { return 2 * chain_.error * rows_.num_states; }

  /// Offers counts with what their residual proves. Where the end is so far off that one rounding
  /// of a count is too much, they are refined in extended precision. `correct` solves for a
  /// residual.
  template <typename Correct>
  void prove(Vector counts, const Vector& ahead, const Correct& correct) {
    constexpr int kRefinements = 3;
    Team& team = context_.team;
    offer(counts,
          error_of(counts, {columns(), chain_.error + kRoundoff, entries_, counts, team}, ahead));
    if (done()) return;
    std::vector<long double> fine(counts.begin(), counts.end());
    // With these for the diagonal, the stored entries are exactly those of some chain.
    std::vector<long double> sums(chain_.exits.begin(), chain_.exits.end());
    for (StateIndex i = 0; i < rows_.num_states; ++i) {
      rows_.for_each(i, [&](StateIndex, double probability) { sums[i] += probability; });
    }
    const double summing = static_cast<double>(rows_.longest_row + 1) * kFineRoundoff;
    Residual residual(columns(), summing, entries_, fine, team, sums);
    for (int round = 0; round < kRefinements && !done(); ++round) {
      const Vector correction = correct(residual.values);
      for (std::size_t i = 0; i < fine.size(); ++i) {
        counts[i] = static_cast<double>(fine[i] = std::max(fine[i] + correction[i], 0.0L));
      }
      residual = Residual(columns(), summing, entries_, fine, team, sums);
      offer(counts, error_of(counts, residual, ahead) + std::expm1(1.01 * inherited_error()));
    }
  }

  /// Improves x in (I - P) x = b by BiCGSTAB, until `size_of` the residual is below 1. It gets
  /// `steps` at a time, for as long as they gain two digits. Says whether it got there.
  template <typename Size>
  bool improve(const Transitions& rows, std::span<const double> b, Vector& x, bool relax, int steps,
               const Size& size_of) {
    if (relax && !sweep_order_) {
      sweep_order_ =
          numbering_follows_flow(rows_) ? Order() : depth_first_order(rows_, context_.monitor);
    }
    std::optional<Relaxation> relaxation;
    Preconditioner preconditioner;
    if (relax) {
      relaxation.emplace(rows, 1, *sweep_order_, context_);
      preconditioner = [&](auto in, auto out) { relaxation->apply(in, out); };
    }
    const std::function<const Transitions&()> matrix = [&]() -> const Transitions& { return rows; };
    Iterations iterations(context_);
    Vector residual = Residual(rows, 0, b, x, context_.team).values;
    double size = absolute_sum(residual);
    // The residual that BiCGSTAB keeps strays from the true one, and it may break down.
    while (size_of(residual, x) >= 1) {
      Vector trial = x;
      LinearSystem system{matrix, 1, false, trial, residual, size};
      double milestone = size;
      double least = size;
      bool gave_up = false;
      iterations.bicgstab(system, preconditioner, [&](int products) {
        context_.monitor.count_work(rows.num_entries);
        ++context_.monitor.progress.iterations;
        if (products % 4 != 0) return false;
        if (size_of(residual, trial) < 0.5) return true;
        least = std::min(least, absolute_sum(residual));
        if (products % steps != 0) return false;
        return gave_up = !(least < std::exchange(milestone, least) / 100);
      });
      residual = Residual(rows, 0, b, trial, context_.team).values;
      const double before = std::exchange(size, absolute_sum(residual));
      const bool there = size_of(residual, trial) < 1;
      if (size < before || there) x = std::move(trial);
      if (!there && (gave_up || !(size < before / 2))) return false;
    }
    return true;
  }

  void iterate(bool relax, int steps) {
    counts_.resize(entries_.size());
    // A little above what rounding leaves, whatever the tolerance: the last digits come cheaply.
    const double goal = std::clamp(1e-7 * tolerance_, 8 * kRoundoff, 1e-12);
    const bool there =
        improve(columns(), entries_, counts_, relax, steps, [&](const Vector& r, const Vector& x) {
          return absolute_sum(r) / (goal * absolute_sum(x));
        });
    clamp_at_zero(counts_);
    if (!there) return;
    ahead_.resize(worth_.size());
    const auto largest_share = [&](const Vector& residual, const Vector& /*x*/) {
      double largest = 0;
      for (std::size_t i = 0; i < residual.size(); ++i) {
        const double share = std::abs(residual[i]) / worth_[i];
        largest = share < kInfinity ? std::max(largest, share) : kInfinity;
      }
      return 4 * largest;
    };
    if (!worth_.empty() && !improve(rows_, worth_, ahead_, relax, 4 * steps, largest_share)) {
      // No guess at it can be proven if the rounding of one step is more than a step is worth.
      settled_ = absolute_sum(counts_) * chain_.error > 0.1 || ++failed_proofs_ == 3;
      return;
    }
    clamp_at_zero(ahead_);
    prove(counts_, ahead_, [&](const Vector& residual) {
      Vector correction(residual.size());
      const double enough = 1e-4 * absolute_sum(residual) + kUnderflow;
      improve(columns(), residual, correction, relax, 4 * steps,
              [&](const Vector& r, const Vector&) { return absolute_sum(r) / enough; });
      return correction;
    });
    settled_ = relax;
  }

  const JumpChain& chain_;
  const Transitions& rows_;
  std::span<const double> entries_;
  std::span<const double> worth_;
  double tolerance_;
  Context& context_;
  std::optional<JumpChain> transposed_;
  std::optional<Order> sweep_order_;
  /// Where the iteration has got to.
  Vector counts_;
  Vector ahead_;
  int failed_proofs_ = 0;
  /// Whether more iteration would prove no more.
  bool settled_ = false;
  Visits best_;
};

}  // namespace

JumpChain::JumpChain(StateIndex states, std::int64_t most_entries) : exits(states) {
  rows.num_rows = rows.num_states = states;
  rows.starts = Buffer<std::int64_t>(states + std::int64_t{1});
  rows.own_next = Buffer<StateIndex>(most_entries);
  rows.own_probability = Buffer<double>(most_entries);
  rows.next = rows.own_next.data();
  rows.probability = rows.own_probability.data();
}

void JumpChain::finish() {
  rows.num_entries = rows.starts[rows.num_states];
  for (StateIndex state = 0; state < rows.num_states; ++state) {
    rows.longest_row = std::max(rows.longest_row, rows.starts[state + 1] - rows.starts[state]);
  }
}

Visits count_visits(const JumpChain& chain, std::span<const double> entries,
                    std::span<const double> worth, double tolerance, Context& context) {
  return Counter(chain, entries, worth, tolerance, context).count();
}

}  // namespace bellmanite::detail
