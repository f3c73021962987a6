#include "model/graph.hpp"

#include <array>
#include <numeric>
#include <optional>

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

/// Takes away the pairs that may lead into a trap, which is a set of states that no allowed pair
/// leaves and that has none of `kept`. It finds all traps of one state.
///
/// Each trap may hide the next, and a pass over the graph for each would take quadratic time. So
/// once a caller has made a few passes, larger traps are sought near the states that have lost a
/// pair, the smallest first (after Chatterjee and Henzinger, 2014).
class Graph::Pruning {
 public:
  Pruning(const Graph& graph, Mask& allowed, const Mask& kept)
      : graph_(graph),
        model_(graph.model_),
        allowed_(allowed),
        kept_(kept),
        ways_on_(model_.num_states()) {}

  /// For a pair that the caller has taken away.
  void suspect(StateIndex state) {
    if (passes_ >= kPassesWithoutSearch) suspects_[0].push_back(state);
  }

  void run() {
    for (StateIndex state = 0; state < model_.num_states(); ++state) {
      ways_on_[state] = static_cast<std::int32_t>(is_kept(state));
      for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1]; ++pair) {
        ways_on_[state] += allowed_[pair] & graph_.moves_[pair];
      }
      if (ways_on_[state] == 0) dead_.push_back(state);
    }
    // Searches that find nothing may cost as much as one more pass.
    patience_ = model_.transitions.num_entries;
    do {
      while (!dead_.empty()) {
        const StateIndex state = dead_.back();
        dead_.pop_back();
        cut_ways_into(state, [&](PairIndex pair) { return graph_.moves_[pair] != 0; });
      }
    } while (patience_ > 0 && examine_a_suspect());
    for (std::vector<StateIndex>& level : suspects_) level.clear();
    ++passes_;
  }

 private:
  static constexpr int kPassesWithoutSearch = 2;

  [[nodiscard]] bool is_kept(StateIndex state) const { return !kept_.empty() && kept_[state] != 0; }

  template <typename FromOutside>
  void cut_ways_into(StateIndex state, const FromOutside& from_outside) {
    for (const PairIndex pair : graph_.sources(state)) {
      if (!from_outside(pair) || std::exchange(allowed_[pair], 0) == 0) continue;
      const StateIndex source = graph_.state_of_[pair];
      --ways_on_[source] == 0 ? dead_.push_back(source) : suspect(source);
    }
    graph_.monitor_.count_work(8 * std::ssize(graph_.sources(state)));
  }

  /// Says whether there was one.
  bool examine_a_suspect() {
    const auto level = std::ranges::find_if(suspects_, [](auto& list) { return !list.empty(); });
    if (level == suspects_.end()) return false;
    const StateIndex start = level->back();
    level->pop_back();
    if (ways_on_[start] <= 0) return true;

    const std::int64_t limit = std::int64_t{32} << (2 * (level - suspects_.begin()));
    const std::optional<std::int64_t> work = explore(start, limit);
    if (work && *work <= limit) {
      for (const StateIndex state : near_) {
        ways_on_[state] = 0;
        cut_ways_into(state, [&](PairIndex pair) { return is_near_[graph_.state_of_[pair]] == 0; });
      }
    } else {
      patience_ -= work.value_or(limit);
      if (work && level + 1 != suspects_.end()) level[1].push_back(start);
    }
    for (const StateIndex state : near_) is_near_[state] = 0;
    return true;
  }

  /// Gathers what `start` can reach, until the work passes `limit`. Nothing at a kept state.
  std::optional<std::int64_t> explore(StateIndex start, std::int64_t limit) {
    is_near_.resize(model_.num_states());
    is_near_[start] = 1;
    near_.assign(1, start);
    std::int64_t work = 0;
    for (std::size_t done = 0; done < near_.size() && work <= limit; ++done) {
      const StateIndex state = near_[done];
      if (is_kept(state)) return std::nullopt;
      for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1]; ++pair) {
        ++work;
        if (allowed_[pair] == 0) continue;
        model_.transitions.for_each(pair, [&](StateIndex next, double) {
          ++work;
          if (std::exchange(is_near_[next], 1) == 0) near_.push_back(next);
        });
      }
      graph_.monitor_.count_work(model_.work(state));
    }
    return work;
  }

  const Graph& graph_;
  const Model& model_;
  Mask& allowed_;
  const Mask& kept_;
  int passes_ = 0;
  std::int64_t patience_ = 0;
  /// The allowed pairs that may leave each state; 0 in a known trap.
  Buffer<std::int32_t> ways_on_;
  std::vector<StateIndex> dead_;
  /// By the work that a search from them may take, which is four times more at each level.
  std::array<std::vector<StateIndex>, 12> suspects_;
  std::vector<StateIndex> near_;
  Mask is_near_;
};

EndComponents Graph::end_components(Mask allowed) const {
  EndComponents found;
  Buffer<std::int64_t> component(model_.num_states(), -1);
  std::int64_t count = 0;
  const Mask none;
  Pruning pruning(*this, allowed, none);
  for (bool split = std::ranges::count(allowed, 1) > 0; split;) {
    split = false;
    found = {};
    pruning.run();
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
          if (allowed[pair] == 0) pruning.suspect(state);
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
    for (const PairIndex pair : sources(state)) {
      if (allowed[pair] == 0 || std::exchange(goal[state_of_[pair]], 1) != 0) continue;
      reached.push_back(state_of_[pair]);
      choices[reached.back()] = static_cast<std::int32_t>(pair - model_.first_pair[reached.back()]);
    }
    monitor_.count_work(8 * std::ssize(sources(state)));
  }
  return goal;
}

Mask Graph::almost_surely(Mask allowed, const Mask& goal, std::span<std::int32_t> choices) const {
  Pruning pruning(*this, allowed, goal);
  while (true) {
    pruning.run();
    Mask reached = possibly(allowed, goal, choices);
    bool lost = false;
    for (PairIndex pair = 0; pair < model_.num_pairs(); ++pair) {
      if (reached[state_of_[pair]] == 0) lost |= std::exchange(allowed[pair], 0) != 0;
    }
    if (!lost) return reached;
  }
}

}  // namespace bellmanite::detail
