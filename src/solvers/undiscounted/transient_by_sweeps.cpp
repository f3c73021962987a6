// Optimistic value iteration (Hartmanns and Kaminski, 2020), in place: sweep until the values
// settle, move them out by a share of the tolerance, and sweep again with directed rounding. If
// that moves none of them further out, they are a bound.

#include "solvers/undiscounted/policies.hpp"
#include "solvers/undiscounted/transient.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

class Sweeper {
 public:
  Sweeper(const Part& part, std::span<const double> settled, double start,
          const Tolerance& tolerance, Context& context)
      : part_(part),
        model_(part.model),
        tolerance_(tolerance),
        context_(context),
        rounding_(weighing_error(model_)),
        values_(model_.num_states(), 0.0) {
    for (StateIndex state = 0; state < part.sink(); ++state) {
      if (std::isnan(settled[state])) {
        open_.push_back(state);
        values_[state] = start;
      } else {
        values_[state] = settled[state];
      }
    }
  }

  std::optional<Answer> run() {
    Answer answer{std::vector<Interval>(model_.num_states()),
                  std::vector<std::int32_t>(model_.num_states())};
    Buffer<double> bound(model_.num_states());
    if (!settle(part_.high.data()) || !prove(+1, part_.high.data(), bound, answer.choices))
      return std::nullopt;
    for (StateIndex state = 0; state < part_.sink(); ++state)
      answer.bounds[state].high = bound[state];
    if (!prove(-1, part_.low.data(), bound, answer.choices) &&
        !(settle(part_.low.data()) && prove(-1, part_.low.data(), bound, answer.choices))) {
      return std::nullopt;
    }
    for (StateIndex state = 0; state < part_.sink(); ++state)
      answer.bounds[state].low = bound[state];
    return answer;
  }

 private:
  [[nodiscard]] double margin(double value) const {
    return strategy::kMarginInTolerance * tolerance_.at(std::abs(value)) + kUnderflow * 0x1p40;
  }

  /// Gives update(state, best, choice) each state's best q(pair) in turn.
  template <typename Q, typename Update>
  void sweep(const Q& q, const Update& update) {
    ++context_.monitor.progress.iterations;
    const PairIndex* first = model_.first_pair.data();
    const std::size_t grain = model_.transitions.grain();
    for (std::size_t begin = 0; begin < open_.size(); begin += grain) {
      for (const StateIndex state :
           std::span(open_).subspan(begin, std::min(grain, open_.size() - begin))) {
        double best = q(first[state]);
        PairIndex chosen = first[state];
        for (PairIndex pair = first[state] + 1; pair < first[state + 1]; ++pair) {
          const double rival = q(pair);
          chosen = rival > best ? pair : chosen;
          best = std::max(best, rival);
        }
        update(state, best, static_cast<std::int32_t>(chosen - first[state]));
      }
      context_.monitor.poll();
    }
  }

  /// Until what the values have still to move is well within their margins, if that comes soon.
  bool settle(const double* rewards) {
    double* values = values_.data();
    const auto value = [values](StateIndex state) { return values[state]; };
    double last = kInfinity;
    double first_move = 0;
    for (int sweeps = 1; !context_.monitor.at_limit(); ++sweeps) {
      double change = 0;  // In margins.
      double moved_most = 0;
      sweep([&](PairIndex pair) { return weigh(model_, pair, rewards[pair], value).q; },
            [&](StateIndex state, double best, std::int32_t /*choice*/) {
              const double moved = std::abs(best - std::exchange(values[state], best));
              change = std::max(change, moved / margin(best));
              moved_most = std::max(moved_most, moved);
            });

      const double rate = change / last;
      context_.monitor.progress.error_bound = moved_most;
      context_.monitor.progress.target = change > 0 ? 1e-3 * moved_most / change : 0;
      if (change <= 1e-3 || (sweeps > 1 && change * rate <= (1 - rate) / 4)) return true;
      first_move = sweeps == 1 ? moved_most : first_move;
      if (!strategy::ordered_sweeps_pay(sweeps, moved_most / first_move)) return false;
      last = change;
    }
    return false;
  }

  bool prove(double direction, const double* rewards, Buffer<double>& bounds,
             std::span<std::int32_t> choices) {
    double* bound = bounds.data();
    std::ranges::copy(values_, bound);
    for (const StateIndex state : open_) bound[state] += direction * margin(bound[state]);
    const auto value = [bound](StateIndex state) { return bound[state]; };
    // Until the margin has made itself felt in a state, rounding alone moves it out.
    std::int64_t fewest_rising = INT64_MAX;
    for (int tries = 0, setbacks = 0; tries < strategy::kMostOrderedSweeps && setbacks < 8;
         ++tries) {
      std::int64_t rising = 0;
      sweep(
          [&](PairIndex pair) {
            const Weighed sum = weigh(model_, pair, rewards[pair], value);
            return sum.q + direction * (rounding_ * sum.size + kUnderflow);
          },
          [&](StateIndex state, double best, std::int32_t choice) {
            rising += static_cast<std::int64_t>(
                !(direction * (best - std::exchange(bound[state], best)) <= 0));
            choices[state] = choice;
          });
      if (rising == 0) return true;
      setbacks = rising < fewest_rising ? 0 : setbacks + 1;
      fewest_rising = std::min(fewest_rising, rising);
    }
    return false;
  }

  const Part& part_;
  const Model& model_;
  Tolerance tolerance_;
  Context& context_;
  double rounding_;
  Buffer<double> values_;
  std::vector<StateIndex> open_;
};

}  // namespace

std::optional<Answer> solve_by_sweeps(const Part& part, std::span<const double> settled,
                                      double start, const Tolerance& tolerance, Context& context) {
  std::optional<Answer> answer = Sweeper(part, settled, start, tolerance, context).run();
  if (answer || context.monitor.at_limit()) context.note("optimistic sweeps");
  return answer;
}

}  // namespace bellmanite::detail
