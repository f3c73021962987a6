#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <typeinfo>

#include "learn/classic_control.hpp"
#include "learn/linear.hpp"
#include "learn/tile_coder.hpp"

namespace bellmanite::learn::detail {
namespace {

/// Epsilon-greedy among the available actions, with ties broken at random.
[[gnu::noinline]] ActionIndex choose(std::span<const double> q, const Observation& observation,
                                     bool explore, Random& random) {
  ActionIndex chosen = kNoAction;
  int ties = 0;
  for (ActionIndex action = 0; action < std::ssize(q); ++action) {
    if (!observation.allows(action)) continue;
    if (chosen == kNoAction || (!explore && q[action] > q[chosen])) {
      chosen = action;
      ties = 1;
    } else if ((explore || q[action] == q[chosen]) && random.below(++ties) == 0) {
      chosen = action;
    }
  }
  if (chosen == kNoAction) refuse("no action is available, yet the episode has not ended");
  return chosen;
}

class AnySarsa final : public LinearLearner {
 public:
  AnySarsa(const Task& task, const Settings& given, std::shared_ptr<const FeatureMap> map,
           const Traces& traces)
      : LinearLearner(task, given, std::move(map), nullptr, traces.lambda),
        lanes_(problem.environment->spaces().copies),
        q_(columns) {
    if (traces.lambda != 0) traces_.emplace(traces, context.discount, features, weights.size());
  }

  void run(Limits limits) override { driver.run(limits, *this); }
  void transfer(Archive& archive) override {
    if (!transfer_shared(archive)) return;
    Lane& lane = lanes_[0];
    lane.here.transfer(archive, features.size);
    lane.trace.transfer(archive, std::ssize(weights));
    archive.integer(lane.action, 0, std::ssize(q_));
  }

  ActionIndex begin(std::size_t copy, const Observation& observation) {
    Lane& lane = lanes_[copy];
    lane.trace.clear();
    return lane.action = decide(observation, lane.here);
  }
  ActionIndex step(std::size_t copy, double reward, const Observation& observation) {
    Lane& lane = lanes_[copy];
    const ActionIndex action = decide(observation, next_);
    update(lane, reward, q_[action]);
    std::swap(lane.here, next_);
    return lane.action = action;
  }
  void truncate(std::size_t copy, double reward, const Observation& observation) {
    step(copy, reward, observation);
  }
  void terminate(std::size_t copy, double reward) { update(lanes_[copy], reward, 0); }

 private:
  struct Lane {
    ActiveFeatures here;
    ActionIndex action = 0;
    ActiveFeatures trace;
  };

  ActionIndex decide(const Observation& observation, ActiveFeatures& active) {
    see(observation, active);
    for (std::size_t action = 0; action < columns; ++action) {
      q_[action] = active.view().dot(weights.data() + action, stride);
    }
    return choose(q_, observation, context.explores(context.random.bits()), context.random);
  }

  void update(Lane& lane, double reward, double future) {
    note_reward(reward);
    const FeatureView here = lane.here.view();
    double* const column = weights.data() + lane.action;
    const double change = step_for(here) * context.note_error(reward + context.discount * future -
                                                              here.dot(column, stride));
    if (!traces_) return here.add_to(column, change, stride);
    traces_->renew(lane.trace, here, 1, stride, lane.action);
    lane.trace.view().add_to(weights.data(), change);
  }

  std::vector<Lane> lanes_;
  std::optional<FeatureTraces> traces_;
  ActiveFeatures next_;
  std::vector<double> q_;
};

/// The same without traces, for tiles and up to four actions. A tile's weights are read and written
/// whole, since a wide load that follows a narrow store has to wait for the cache. `kTilings` is 0
/// if their number is not known when compiling.
template <int kTilings>
class TileSarsa final : public LinearLearner {
 public:
  static constexpr int kActions = 4;

  TileSarsa(const Task& task, const Settings& given, const std::shared_ptr<const TileCoder>& coder)
      : LinearLearner(task, given, coder, nullptr, 0, kActions),
        coder_(*coder),
        lanes_(problem.environment->spaces().copies, {std::vector<std::uint32_t>(coder->padded())}),
        next_(coder->padded()) {
    for (std::size_t action = 0; action < kActions; ++action) {
      for (std::size_t other = 0; other < kActions; ++other) {
        if (other == action || other >= columns) {
          leave_out_[action][other] = -std::numeric_limits<double>::infinity();
        }
      }
    }
  }

  void run(Limits limits) override {
    for (int action = 0; action < kActions; ++action) steps_[action][action] = step_for(tilings());
    run_on_first_of<MountainCar, CartPole, Simulator>(limits);
  }
  void transfer(Archive& archive) override {
    if (!transfer_shared(archive)) return;
    for (std::uint32_t& tile : lanes_[0].tiles) archive.integer(tile, 0, features.size);
    archive.integer(lanes_[0].action, 0, static_cast<std::int64_t>(columns));
  }

  ActionIndex begin(std::size_t copy, const Observation& observation) {
    Lane& lane = lanes_[copy];
    return lane.action = decide(observation, lane.tiles.data(), 0).first;
  }
  [[gnu::always_inline]] ActionIndex step(std::size_t copy, double reward,
                                          const Observation& observation) {
    Lane& lane = lanes_[copy];
    std::array<std::uint32_t, kTilings> fixed;
    std::uint32_t* const next = kTilings > 0 ? fixed.data() : next_.data();
    const auto [action, value] = decide(observation, next, lane.action);
    update(lane, reward, value);
    std::memcpy(lane.tiles.data(), next, sizeof(std::uint32_t) * tilings());
    return lane.action = action;
  }
  [[gnu::noinline]] void truncate(std::size_t copy, double reward, const Observation& observation) {
    step(copy, reward, observation);
  }
  void terminate(std::size_t copy, double reward) { update(lanes_[copy], reward, 0); }

 private:
  using Row = std::array<double, kActions>;
  using Four = double __attribute__((vector_size(sizeof(Row)), aligned(8)));
  using Two = double __attribute__((vector_size(16)));
  struct Lane {
    std::vector<std::uint32_t> tiles;
    ActionIndex action = 0;
  };

  /// Runs the loop that is compiled for the environment's class. The last serves any environment.
  template <typename Kind, typename... Others>
  void run_on_first_of(Limits limits) {
    if constexpr (sizeof...(Others) > 0) {
      const Environment& environment = *problem.environment;
      if (typeid(environment) != typeid(Kind)) return run_on_first_of<Others...>(limits);
    }
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) return run_wide<Kind>(limits);
#endif
    driver.run<Kind>(limits, *this);
  }

#ifdef __x86_64__
  /// The same arithmetic in the same order, so the same result.
  template <typename Kind>
  [[gnu::target("avx2"), gnu::flatten]] void run_wide(Limits limits) {
    driver.run<Kind>(limits, *this);
  }
#endif

  [[nodiscard]] int tilings() const { return kTilings > 0 ? kTilings : coder_.tilings(); }
  static Four* four_at(double* first) { return reinterpret_cast<Four*>(first); }

  [[gnu::always_inline]] void sum_over(const std::uint32_t* tiles, Row& q) const {
    const Four* const rows = four_at(weights.data());
    Four sum = rows[tiles[0]];
    if (tilings() % 2 == 0) sum += rows[tiles[tilings() - 1]];
    for (int tiling = 1; tiling + 1 < tilings(); tiling += 2) {
      sum += rows[tiles[tiling]] + rows[tiles[tiling + 1]];
    }
    *four_at(q.data()) = sum;
  }

  /// The action and its value.
  [[gnu::always_inline]] std::pair<ActionIndex, double> decide(const Observation& observation,
                                                               std::uint32_t* tiles,
                                                               ActionIndex last) {
    coder_.find<kTilings>(observation.vector, tiles);
    Row q;
    sum_over(tiles, q);
    const Four sum = *four_at(q.data()) + *four_at(leave_out_[last].data());
    const Two low = __builtin_shufflevector(sum, sum, 0, 1);
    const Two high = __builtin_shufflevector(sum, sum, 2, 3);
    const Two rivals = low > high ? low : high;
    // Mostly the last action is still the best. As a branch, that lets the processor go on to the
    // next step without waiting for the sums.
    ActionIndex action = last;
    if (context.epsilon > 0 && context.explores(context.random.bits())) [[unlikely]] {
      action = context.random.below(static_cast<ActionIndex>(columns));
    } else if (!(q[last] > std::max(rivals[0], rivals[1]))) [[unlikely]] {
      action = best_of(q);
    }
    return {action, q[action]};
  }

  [[gnu::always_inline]] ActionIndex best_of(const Row& q) {
    double most = q[0];
    for (std::size_t action = 1; action < columns; ++action) most = std::max(most, q[action]);
    unsigned best = 0;
    for (std::size_t action = 0; action < columns; ++action) {
      best |= static_cast<unsigned>(q[action] == most) << action;
    }
    if (std::has_single_bit(best)) return std::countr_zero(best);
    return choose({q.data(), columns}, {}, false, context.random);
  }

  [[gnu::always_inline]] void update(const Lane& lane, double reward, double future) {
    note_reward(reward);
    const std::uint32_t* const tiles = lane.tiles.data();
    Four* const rows = four_at(weights.data());
    Row q;
    sum_over(tiles, q);
    const double error = context.note_error((reward + context.discount * future) - q[lane.action]);
    const Four change = error * *four_at(steps_[lane.action].data());
    const int count = tilings();
    for (int tiling = 0; tiling < count; ++tiling) rows[tiles[tiling]] += change;
  }

  const TileCoder& coder_;
  std::vector<Lane> lanes_;
  std::vector<std::uint32_t> next_;
  /// For each action: the step size in its place, and what to add so that only its rivals count.
  std::array<Row, kActions> steps_{};
  std::array<Row, kActions> leave_out_{};
};

}  // namespace

Made make_learner(const Task& task, const LinearSarsa& method, const Settings& settings) {
  const Spaces& spaces = task.environment->spaces();
  auto map = map_of(method.features, *task.environment);
  const auto coder = std::dynamic_pointer_cast<const TileCoder>(map);
  if (!coder || method.traces.lambda != 0 || spaces.masked ||
      spaces.num_actions > TileSarsa<0>::kActions) {
    return std::make_unique<AnySarsa>(task, settings, std::move(map), method.traces);
  }
  if (coder->tilings() == 16) return std::make_unique<TileSarsa<16>>(task, settings, coder);
  if (coder->tilings() == 8) return std::make_unique<TileSarsa<8>>(task, settings, coder);
  return std::make_unique<TileSarsa<0>>(task, settings, coder);
}

}  // namespace bellmanite::learn::detail
