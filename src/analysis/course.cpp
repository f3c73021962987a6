#include "analysis/course.hpp"

#include <numeric>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "solvers/stages.hpp"
#include "solvers/undiscounted/questions.hpp"

namespace bellmanite::detail {
namespace {

std::vector<double> start_of(const Model& model, std::span<const double> given) {
  if (given.empty() && !model.start.empty()) return model.start;
  std::vector<double> start(given.begin(), given.end());
  for (StateIndex state = 0; given.empty() && state < model.num_states(); ++state) {
    start.push_back(model.num_pairs() == 0 || model.num_pairs(state) > 0 ? 1 : 0);
  }
  if (std::ssize(start) != model.num_states())
    refuse("there are {} start probabilities for {} states", start.size(), model.num_states());
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    if (!(start[state] >= 0))
      refuse("{}: the start probability is {}", model.place(state), start[state]);
  }
  const auto sum = static_cast<double>(std::accumulate(start.begin(), start.end(), 0.0L));
  if (!given.empty() && !(std::abs(sum - 1) <= kSumTolerance))
    refuse("the start probabilities sum to {:.12g}, not 1", sum);
  for (double& probability : start) probability /= sum;
  return start;
}

}  // namespace

Course::Course(const Mdp& mdp, const Policy& policy, const Criterion& criterion,
               std::span<const double> given_start, Context& context)
    : problem(mdp, criterion),
      timing(problem),
      stops(stops_of(problem)),
      horizon(horizon_of(problem)),
      start(start_of(mdp.model(), given_start)),
      policy_(policy),
      durations_(timing.durations.empty() ? mdp.durations() : timing.durations) {
  if (!horizon) {
    PolicyView::whole(mdp.model(), policy);
    return;
  }
  // Following a policy has no direction, so infinities of either sign mark unavailable actions.
  Solution staged(mdp,
                  std::holds_alternative<Reach>(criterion) ? FiniteHorizon(*horizon) : criterion);
  for (const std::vector<double>& rewards : std::get<FiniteHorizon>(staged.criterion).rewards) {
    staged.minimize |= std::ranges::count(rewards, kInfinity) > 0;
  }
  offsets_ = FlatStages(staged, &policy, context).policy_offsets();
}

const Model& Course::model(std::int64_t step) const { return model_at(problem, step).model(); }

PolicyView Course::policy(std::int64_t step) const {
  return {model(step), policy_, offsets_.empty() ? 0 : offsets_[step]};
}

bool Course::repeats(std::int64_t step) const {
  return step > 0 && &model(step) == &model(step - 1) && offsets_[step] == offsets_[step - 1];
}

Mask Course::visited(Monitor& monitor) const {
  const auto size = static_cast<StateIndex>(start.size());
  // Where steps differ, a state that comes up again has to be followed again.
  bool varies = false;
  for (std::int64_t step = 1; step < horizon.value_or(0); ++step) varies |= !repeats(step);
  std::vector<std::int64_t> last_seen(size, -1);
  std::vector<StateIndex> front;
  for (StateIndex state = 0; state < size; ++state) {
    if (start[state] == 0) continue;
    last_seen[state] = 0;
    front.push_back(state);
  }
  std::vector<StateIndex> coming;
  for (std::int64_t step = 0; !front.empty() && step < horizon.value_or(INT64_MAX); ++step) {
    const Transitions& rows = model(step).transitions;
    const PolicyView view = policy(step);
    for (const StateIndex state : front) {
      if (ends_in(state, step)) continue;
      view.for_each(state, [&](PairIndex pair, double /*weight*/) {
        monitor.count_work(rows.longest_row);
        rows.for_each(pair, [&](StateIndex next, double) {
          if (last_seen[next] > (varies ? step : -1)) return;
          last_seen[next] = step + 1;
          coming.push_back(next);
        });
      });
    }
    front.swap(coming);
    coming.clear();
  }
  Mask found(size);
  std::ranges::transform(last_seen, found.begin(), [](std::int64_t step) { return step >= 0; });
  return found;
}

}  // namespace bellmanite::detail
