#include <algorithm>
#include <mutex>
#include <numeric>
#include <unordered_map>

#include "bellmanite/search/games.hpp"
#include "search/checks.hpp"
#include "structured/walker.hpp"

namespace bellmanite::search {
namespace detail {
namespace {

Rules structured_rules(const structured::Structure& structure) {
  return {.num_actions = structure.num_actions(),
          .state_size = 1,
          .chance = true,
          .shape = {std::ssize(structure.states.list())},
          .max_episode_steps = kUsualLongestEpisode};
}

std::shared_ptr<const structured::Tables> tables_for(const structured::Structure& structure,
                                                     const SolveOptions& options) {
  if (auto kept = kept_tables(structure)) return kept;
  Monitor monitor(options);
  Team team(options.threads, &monitor);
  return make_tables(structure, sample_tables(structure), team);
}

class StructuredGame final : public Game {
 public:
  StructuredGame(StructuredModel model, const SolveOptions& options)
      : Game(structured_rules(model.structure())),
        model_(std::move(model)),
        structure_(model_.structure()),
        tables_(tables_for(structure_, options)),
        walker_(structure_, *tables_),
        entrance_(structure_) {
    for (std::size_t stage = 0; stage < structure_.stages.size(); ++stage) {
      const structured::StageTable& table = tables_->stages[stage];
      while ((table.facts.forbids || !table.is_stored()) && guarded_.size() <= stage) {
        guarded_.emplace_back(structure_, guarded_.size());
      }
    }
  }

  void start(std::span<double> state, Random& random) const override {
    state[0] = structure_.start ? *structure_.start : random.below(structure_.num_states());
  }
  void scatter(std::span<double> state, Random& random) const override {
    state[0] = random.below(structure_.num_states());
  }
  std::int32_t actions(std::span<const double> state, std::span<ActionIndex> out) const override {
    constexpr std::size_t kMostRemembered = 1 << 24;
    if (guarded_.empty()) {
      std::iota(out.begin(), out.end(), 0);
      return rules().num_actions;
    }
    const auto at = static_cast<StateIndex>(state[0]);
    std::unique_lock lock(mutex_);
    auto found = allowed_.find(at);
    if (found == allowed_.end()) {
      // No rule runs under the lock, since a rule may wait for Python's.
      lock.unlock();
      std::vector<ActionIndex> open = allowed_in(at);
      lock.lock();
      remembered_ += open.size() + 16;
      if (remembered_ > kMostRemembered) {
        allowed_.clear();
        remembered_ = 0;
      }
      found = allowed_.try_emplace(at, std::move(open)).first;
    }
    std::ranges::copy(found->second, out.begin());
    return static_cast<std::int32_t>(found->second.size());
  }
  Transition advance(std::span<double> state, ActionIndex action, Random& random) const override {
    auto at = static_cast<StateIndex>(state[0]);
    RandomStream stream(random.bits());
    const double reward = walker_.step(at, action, stream, [](auto...) {});
    state[0] = at;
    return {reward};
  }
  void observe(std::span<const double> state, std::span<float> inputs) const override {
    const auto at = static_cast<StateIndex>(state[0]);
    std::ranges::transform(structure_.states.list(), inputs.begin(), [&](const auto& axis) {
      return static_cast<float>(2 * (at / axis.stride % axis.size) + 1 - axis.size) /
             static_cast<float>(axis.size);
    });
  }
  [[nodiscard]] bool admits(std::span<const double> state) const override {
    return is_position(state[0], structure_.num_states());
  }
  void check_direction(bool minimize) const override {
    for (std::size_t stage = 0; stage < structure_.stages.size(); ++stage) {
      structured::check_direction(structure_, structure_.stages[stage],
                                  tables_->stages[stage].facts, minimize);
    }
  }

 private:
  /// Follows every outcome of every action, as far as the last stage that may forbid one.
  [[nodiscard]] std::vector<ActionIndex> allowed_in(StateIndex state) const {
    std::vector<std::pair<ActionIndex, std::int64_t>> points(rules().num_actions);
    for (ActionIndex action = 0; action < rules().num_actions; ++action) {
      points[action] = {action, entrance_(state, action)};
    }
    std::vector<char> forbidden(points.size());
    for (std::size_t stage = 0; stage < guarded_.size(); ++stage) {
      const structured::Passage& passage = guarded_[stage];
      const structured::StageTable& table = tables_->stages[stage];
      std::vector<std::int64_t> rows(points.size());
      std::ranges::transform(points, rows.begin(), [&](auto it) { return passage.row(it.second); });
      structured::RuleTable asked;
      if (!table.is_stored()) {
        structured::RuleCaller caller(structure_, structure_.stages[stage]);
        asked.fill(structure_.stages[stage], caller, rows);
        std::iota(rows.begin(), rows.end(), 0);
      }
      const structured::RuleTable& rule = table.is_stored() ? table.rule : asked;
      decltype(points) next;
      for (std::size_t index = 0; index < points.size(); ++index) {
        const auto [action, point] = points[index];
        if (std::isnan(rule.rewards[rows[index]])) forbidden[action] = 1;
        if (forbidden[action] != 0 || stage + 1 == guarded_.size()) continue;
        if (rule.starts.empty()) {
          next.emplace_back(action, passage.carried(point));
          continue;
        }
        for (auto at = rule.starts[rows[index]]; at < rule.starts[rows[index] + 1]; ++at) {
          next.emplace_back(action, passage.carried(point) + passage.written(rule.columns[at]));
        }
      }
      std::ranges::sort(next);
      next.erase(std::unique(next.begin(), next.end()), next.end());
      points = std::move(next);
    }
    std::vector<ActionIndex> open;
    for (ActionIndex action = 0; action < rules().num_actions; ++action) {
      if (forbidden[action] == 0) open.push_back(action);
    }
    if (open.empty()) structure_.refuse_state(state);
    return open;
  }

  StructuredModel model_;
  const structured::Structure& structure_;
  std::shared_ptr<const structured::Tables> tables_;
  structured::Walker walker_;
  structured::Entrance entrance_;
  /// The stages up to the last that may forbid an action.
  std::vector<structured::Passage> guarded_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<StateIndex, std::vector<ActionIndex>> allowed_;
  mutable std::size_t remembered_ = 0;
};

}  // namespace
}  // namespace detail

std::shared_ptr<const Game> game_of(const StructuredModel& model, const SolveOptions& options) {
  return std::make_shared<detail::StructuredGame>(model, options);
}

}  // namespace bellmanite::search
