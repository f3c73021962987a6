#include "structured/paths.hpp"

#include "base/buffer.hpp"

namespace bellmanite::detail::structured {

Passage::Passage(const Structure& structure, std::size_t index) {
  const ChainStage& stage = structure.stages[index];
  const Axes before = structure.axes(stage.before);
  const Axes after =
      index + 1 < structure.stages.size() ? structure.axes(stage.after) : structure.next_states;
  row = Projection(before, stage.rows);
  carried = Projection(before, after);
  written = Projection(stage.columns, after);
}

Entrance::Entrance(const Structure& structure) {
  const Axes first = structure.axes(structure.stages.front().before);
  from_state_ = Projection(structure.states, first);
  from_action_ = Projection(structure.actions, first);
}

Paths::Paths(const Structure& structure) : entrance_(structure) {
  for (std::size_t stage = 0; stage < structure.stages.size(); ++stage) {
    passages_.emplace_back(structure, stage);
    callers_.emplace_back(structure, structure.stages[stage]);
  }
}

void Paths::merge(std::vector<Path>& paths) {
  if (paths.size() < 2) return;
  std::ranges::stable_sort(paths, {}, &Path::point);
  std::size_t kept = 0;
  for (std::size_t first = 0, end = 0; first < paths.size(); first = end) {
    Path sum{paths[first].point, 0, 0};
    bool same_reward = true;
    for (; end < paths.size() && paths[end].point == sum.point; ++end) {
      sum.probability += paths[end].probability;
      sum.reward += paths[end].probability * paths[end].reward;
      same_reward = same_reward && paths[end].reward == paths[first].reward;
    }
    sum.reward = same_reward ? paths[first].reward : sum.reward / sum.probability;
    most_merged_ = std::max<std::int64_t>(most_merged_, static_cast<std::int64_t>(end - first));
    paths[kept++] = sum;
  }
  paths.resize(kept);
}

void Paths::advance(std::size_t stage, std::vector<std::vector<Path>>& paths) {
  const Passage& passage = passages_[stage];
  std::vector<std::int64_t> rows;
  for (const std::vector<Path>& of_pair : paths) {
    for (const Path& path : of_pair) rows.push_back(passage.row(path.point));
  }
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());

  constexpr std::size_t kRowsAtOnce = 1024;
  std::vector<std::size_t> starts{0};
  std::vector<Path> moves;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (row % kRowsAtOnce == 0) {
      callers_[stage].call(std::span(rows).subspan(row, std::min(kRowsAtOnce, rows.size() - row)));
    }
    std::vector<Path> of_row;
    for (const Draw& draw : callers_[stage].next()) {
      of_row.push_back({passage.written(draw.column), draw.probability, draw.reward});
    }
    merge(of_row);
    moves.insert(moves.end(), of_row.begin(), of_row.end());
    starts.push_back(moves.size());
  }

  std::vector<Path> longer;
  for (std::vector<Path>& of_pair : paths) {
    longer.clear();
    for (const Path& path : of_pair) {
      const auto row = std::ranges::lower_bound(rows, passage.row(path.point)) - rows.begin();
      if (starts[row] == starts[row + 1]) {
        longer.clear();
        break;
      }
      const std::int64_t carried = passage.carried(path.point);
      for (std::size_t move = starts[row]; move < starts[row + 1]; ++move) {
        // No outcome is too unlikely to count.
        const double probability = std::max(path.probability * moves[move].probability,
                                            std::numeric_limits<double>::denorm_min());
        longer.push_back(
            {carried + moves[move].point, probability, path.reward + moves[move].reward});
      }
      require_memory(3.0 * sizeof(Path) * static_cast<double>(longer.size()),
                     "listing the outcomes of an action");
    }
    merge(longer);
    of_pair = longer;
  }
}

std::vector<Paths::Row> Paths::rows(std::span<const Pair> pairs) {
  std::vector<std::vector<Path>> paths;
  paths.reserve(pairs.size());
  for (const auto& [state, action] : pairs) paths.push_back({{entrance_(state, action), 1, 0}});
  for (std::size_t stage = 0; stage < passages_.size(); ++stage) advance(stage, paths);
  std::vector<Row> found(pairs.size());
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    found[pair].reserve(paths[pair].size());
    for (const auto& [point, probability, reward] : paths[pair]) {
      found[pair].push_back({static_cast<StateIndex>(point), probability, reward});
    }
  }
  return found;
}

double Paths::relative_error() const {
  double roundings = 0;
  for (const RuleCaller& caller : callers_) {
    roundings += static_cast<double>(2 * caller.facts.longest + 4 * most_merged_ + 16);
  }
  return roundings * kRoundoff;
}

double Paths::cancelled() const {
  Interval rewards;
  for (const RuleCaller& caller : callers_) {
    rewards.low += caller.facts.mean_rewards.low;
    rewards.high += caller.facts.mean_rewards.high;
  }
  return 2 * std::min(-rewards.low, rewards.high);
}

}  // namespace bellmanite::detail::structured
