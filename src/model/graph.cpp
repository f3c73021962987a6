#include "model/graph.hpp"

#include <numeric>

#include "model/strong_components.hpp"

namespace bellmanite::detail {

Graph::Graph(const Model& model, Monitor& monitor)
    : model_(model),
      monitor_(monitor),
      state_of_(model.num_pairs()),
      moves_(model.num_pairs()),
      first_source_(model.num_states() + std::int64_t{2}, 0),
      sources_(model.transitions.num_entries) {
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    for (PairIndex pair = model.first_pair[state]; pair < model.first_pair[state + 1]; ++pair) {
      state_of_[pair] = state;
      model.transitions.for_each(pair, [&](std::int64_t next, double) {
        ++first_source_[next + 2];
        if (next != state) moves_[pair] = 1;
      });
    }
    monitor.count_work(model.work(state));
  }
  std::partial_sum(first_source_.begin(), first_source_.end(), first_source_.begin());
  // The cap matters only if shared rows change between the two passes.
  const std::int64_t last = sources_.size() - 1;
  if (model.transitions.shared()) std::ranges::fill(sources_, 0);
  for (PairIndex pair = 0; pair < model.num_pairs(); ++pair) {
    model.transitions.for_each(pair, [&](StateIndex next, double) {
      std::int64_t& place = first_source_[next + 1];
      if (place <= last) sources_[place++] = pair;
    });
    monitor.count_work(model.transitions.longest_row);
  }
}

void Graph::prune(Mask& allowed, const Mask& kept) const {
  Buffer<std::int32_t> left(model_.num_states());
  std::vector<StateIndex> dead;
  for (StateIndex state = 0; state < model_.num_states(); ++state) {
    left[state] = kept.empty() ? 0 : static_cast<std::int32_t>(kept[state] != 0);
    for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1]; ++pair) {
      left[state] += allowed[pair] & moves_[pair];
    }
    if (left[state] == 0) dead.push_back(state);
  }
  for (std::size_t done = 0; done < dead.size(); ++done) {
    const StateIndex state = dead[done];
    for (std::int64_t i = first_source_[state]; i < first_source_[state + 1]; ++i) {
      const PairIndex pair = sources_[i];
      if (moves_[pair] != 0 && std::exchange(allowed[pair], 0) != 0 &&
          --left[state_of_[pair]] == 0) {
        dead.push_back(state_of_[pair]);
      }
    }
    monitor_.count_work(8 * (first_source_[state + 1] - first_source_[state]));
  }
}

EndComponents Graph::end_components(Mask allowed) const {
  EndComponents found;
  Buffer<std::int64_t> component(model_.num_states(), -1);
  std::int64_t count = 0;
  for (bool split = std::ranges::count(allowed, 1) > 0; split;) {
    split = false;
    found = {};
    prune(allowed, {});
    if (std::ranges::count(allowed, 1) == 0) break;
    const auto keep_inside = [&](std::span<const StateIndex> states) {
      for (const StateIndex state : states) component[state] = count;
      bool any = false;
      for (const StateIndex state : states) {
        for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1];
             ++pair) {
          if (allowed[pair] == 0) continue;
          model_.transitions.for_each(pair, [&](StateIndex next, double) {
            if (component[next] != count) allowed[pair] = 0;
          });
          (allowed[pair] != 0 ? any : split) = true;
        }
      }
      ++count;
      if (!any) return;
      found.states.insert(found.states.end(), states.begin(), states.end());
      found.starts.push_back(found.states.size());
    };
    for_each_strong_component(
        model_, monitor_, [&](StateIndex, PairIndex pair) { return allowed[pair] != 0; },
        keep_inside);
  }
  found.pairs = std::move(allowed);
  return found;
}

Mask Graph::possibly(const Mask& allowed, Mask goal, std::span<std::int32_t> choices) const {
  std::vector<StateIndex> reached;
  for (StateIndex state = 0; state < model_.num_states(); ++state) {
    if (goal[state] != 0) reached.push_back(state);
  }
  for (std::size_t done = 0; done < reached.size(); ++done) {
    const StateIndex state = reached[done];
    for (std::int64_t i = first_source_[state]; i < first_source_[state + 1]; ++i) {
      const PairIndex pair = sources_[i];
      if (allowed[pair] == 0 || std::exchange(goal[state_of_[pair]], 1) != 0) continue;
      reached.push_back(state_of_[pair]);
      choices[reached.back()] = static_cast<std::int32_t>(pair - model_.first_pair[reached.back()]);
    }
    monitor_.count_work(8 * (first_source_[state + 1] - first_source_[state]));
  }
  return goal;
}

Mask Graph::almost_surely(Mask allowed, const Mask& goal, std::span<std::int32_t> choices) const {
  while (true) {
    prune(allowed, goal);
    Mask reached = possibly(allowed, goal, choices);
    bool lost = false;
    for (PairIndex pair = 0; pair < model_.num_pairs(); ++pair) {
      if (reached[state_of_[pair]] == 0) lost |= std::exchange(allowed[pair], 0) != 0;
    }
    if (!lost) return reached;
  }
}

}  // namespace bellmanite::detail
