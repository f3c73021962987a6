#include "analysis/chain.hpp"

#include <numeric>

#include "model/row_writer.hpp"
#include "model/strong_components.hpp"

namespace bellmanite::detail {

Chain::Chain(const Course& course, Context& context) {
  const Mask visited = course.visited(context.monitor);
  write_rows(course, visited, context.team);
  find_components(visited, context.monitor);
}

void Chain::write_rows(const Course& course, const Mask& visited, Team& team) {
  const Transitions& rows = course.model().transitions;
  const PolicyView policy = course.policy();
  const auto size = static_cast<StateIndex>(visited.size());
  const auto acts = [&](StateIndex state) { return visited[state] != 0 && !course.ends_in(state); };
  std::int64_t entries = 0;
  std::size_t most_pairs = 0;
  for (StateIndex state = 0; state < size; ++state) {
    if (!acts(state)) continue;
    const std::size_t before = pairs.size();
    policy.for_each(state, [&](PairIndex pair, double /*weight*/) {
      pairs.push_back(pair);
      entries += rows.row(pair).length;
    });
    most_pairs = std::max(most_pairs, pairs.size() - before);
  }
  require_memory(12.0 * static_cast<double>(entries), "following a policy");

  kept_.assign(size, 0);
  lost_.assign(size, 1);
  duration_.assign(size, 1);
  RowWriter writer(size, size, entries);
  for (StateIndex state = 0; state < size; writer.end_state(), ++state) {
    if (!acts(state)) continue;
    double kept = 0;
    double lost = 0;
    double duration = 0;
    const double sum = policy.for_each(state, [&](PairIndex pair, double weight) {
      const double share = weight * course.kept(pair);
      kept += share;
      lost += weight * course.lost(pair);
      duration += weight * course.duration(pair);
      team.count_work(8 * rows.longest_row);
      if (share > 0)
        rows.for_each(pair, [&](StateIndex to, double p) { writer.add(to, share * p); });
    });
    if (kept > 0) writer.end_row(kept);
    kept_[state] = kept / sum;
    lost_[state] = lost / sum;
    duration_[state] = duration / sum;
  }
  rows.confirm_rows(pairs, team);
  const double mixing =
      course.timing.error + kDurationError + 2 * static_cast<double>(most_pairs + 1) * kRoundoff;
  model_ = std::move(writer).finish(rows.relative_error, false, team);
  error_ = model_.transitions.relative_error + 3 * mixing;
}

void Chain::find_components(const Mask& visited, Monitor& monitor) {
  component_.assign(visited.size(), -1);
  StateIndex count = 0;
  for_each_strong_component(
      model_, monitor, [](StateIndex, PairIndex) { return true; },
      [&](std::span<const StateIndex> states) {
        if (visited[states[0]] == 0) return;
        for (const StateIndex state : states) component_[state] = count;
        ++count;
      });
  starts_.assign(count + std::size_t{2}, 0);
  for (StateIndex& component : component_) {
    if (component < 0) continue;
    component = count - 1 - component;
    ++starts_[component + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  members_.resize(starts_.back());
  closed_.assign(count, 1);
  for (StateIndex state = 0; state < model_.num_states(); ++state) {
    const StateIndex own = component_[state];
    if (own < 0) continue;
    members_[starts_[own + 1]++] = state;
    for_each_move(state, [&](StateIndex next, double) {
      if (component_[next] != own) closed_[own] = 0;
    });
  }
}

}  // namespace bellmanite::detail
