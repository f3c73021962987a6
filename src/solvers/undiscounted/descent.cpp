#include "solvers/undiscounted/descent.hpp"

#include <cmath>

#include "model/disjoint_sets.hpp"
#include "solvers/undiscounted/policies.hpp"

namespace bellmanite::detail {
namespace {

/// No state of a set is worth more than the set's best way out. For single states that is a backup,
/// and for a plateau it does at once what backups would take as long as the runs to do.
class Descent {
 public:
  Descent(const Part& part, std::vector<double>& upper, Monitor& monitor)
      : part_(part), model_(part.model), upper_(upper), monitor_(monitor) {}

  /// Neighbours whose values differ by at most this share are on one plateau.
  void lower_plateaus(std::span<const double> earned, double share) {
    DisjointSets plateaus(model_.num_states());
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1]; ++pair) {
        model_.transitions.for_each(pair, [&](StateIndex next, double) {
          const bool level =
              std::abs(earned[next] - earned[state]) <= share * std::abs(earned[state]);
          if (level && next != part_.sink()) plateaus.join(state, next);
        });
      }
    }
    std::vector<double> best(model_.num_states(), -kInfinity);
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      const StateIndex own = plateaus.root(state);
      const auto is_inside = [&](StateIndex next) { return plateaus.root(next) == own; };
      best[own] = std::max(best[own], best_way_out(state, is_inside));
    }
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      lower(state, best[plateaus.root(state)]);
    }
  }

  void sweep(bool backwards) {
    for (StateIndex i = 0; i < part_.sink(); ++i) {
      const StateIndex state = backwards ? part_.sink() - 1 - i : i;
      lower(state, best_way_out(state, [&](StateIndex next) { return next == state; }));
    }
  }

  bool moved = true;

 private:
  /// The most that a pair of the state may be worth, given that it leaves.
  template <typename Inside>
  double best_way_out(StateIndex state, const Inside& is_inside) {
    double best = -kInfinity;
    for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1]; ++pair) {
      double leaving = 0;
      model_.transitions.for_each(pair, [&](StateIndex next, double probability) {
        leaving += is_inside(next) ? 0 : probability;
      });
      if (leaving == 0) continue;
      const Weighed sum = weigh(model_, pair, part_.high[pair], [&](StateIndex next) {
        return is_inside(next) ? 0 : upper_[next];
      });
      best = std::max(best, (sum.q + 3 * rounding_ * sum.size + kUnderflow) / leaving);
    }
    monitor_.count_work(model_.work(state));
    return best;
  }

  void lower(StateIndex state, double bound) {
    if (!(bound < upper_[state]) || std::isinf(bound)) return;
    moved |= upper_[state] - bound > 1e-11 * std::abs(bound);
    upper_[state] = bound;
  }

  const Part& part_;
  const Model& model_;
  std::vector<double>& upper_;
  Monitor& monitor_;
  double rounding_ = weighing_error(model_);
};

}  // namespace

void descend(const Part& part, std::span<const double> earned, std::vector<double>& upper,
             Monitor& monitor) {
  constexpr int kMostRounds = 40;
  constexpr int kSweepsBetweenPlateaus = 4;
  upper[part.sink()] = 0;
  Descent descent(part, upper, monitor);
  for (int round = 0; round < kMostRounds && descent.moved && !monitor.out_of_time(); ++round) {
    descent.moved = false;
    for (const double share : {1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-11}) {
      descent.lower_plateaus(earned, share);
      for (int sweep = 0; sweep < kSweepsBetweenPlateaus; ++sweep) descent.sweep(sweep % 2 != 0);
    }
  }
}

}  // namespace bellmanite::detail
