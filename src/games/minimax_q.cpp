#include "bellmanite/games/minimax_q.hpp"

#include <bit>
#include <numeric>

#include "base/refuse.hpp"
#include "games/game_model.hpp"
#include "games/minimax.hpp"
#include "model/sampler.hpp"
#include "solvers/checks.hpp"

namespace bellmanite::games {

class MinimaxQ::Learner {
 public:
  Learner(std::optional<Game> game, std::vector<Choices> choices, double discount,
          const MinimaxQOptions& options)
      : game_(std::move(game)),
        choices_(std::move(choices)),
        discount_(discount),
        options_(options),
        random_(options.seed),
        first_cell_{0} {
    detail::check_discount(discount);
    for (const auto& [name, share] : {std::pair("epsilon", options.epsilon.value_or(0)),
                                      std::pair("step_size", options.step_size.value_or(0)),
                                      std::pair("step_decay", options.step_decay)}) {
      if (!(share >= 0 && share <= 1))
        detail::refuse("{} is {}; it must be from 0 to 1", name, share);
    }
    if (options.step_decay != 1 && !options.step_size)
      detail::refuse("step_decay needs a step_size");
    if (!std::isfinite(options.initial)) detail::refuse("initial is {}", options.initial);
    solver_.absolute_tolerance = detail::kInfinity;
    for (StateIndex state = 0; state < states(); ++state) {
      const std::array counts{count_in(choices_[0], state), count_in(choices_[1], state)};
      first_cell_.push_back(first_cell_.back() + counts[0] * counts[1]);
      summaries_.push_back({.value = counts[0] > 0 ? options.initial : 0});
      for (const int player : {0, 1}) {
        std::vector<double>& own = strategies_[player];
        if (counts[0] > 0) own.insert(own.end(), counts[player], 1.0 / counts[player]);
      }
    }
    q_.assign(first_cell_.back(), options.initial);
    visits_.resize(q_.size());
  }

  void train(const Training& training) {
    if (!game_) detail::refuse("this learner has no game to play; teach it with update");
    if (training.steps < 0) detail::refuse("steps is {}; it must be 0 or more", training.steps);
    if (training.max_episode_steps < 0) {
      detail::refuse("max_episode_steps is {}; it must be 0 or more", training.max_episode_steps);
    }
    const GameModel& game = game_->model();
    if (!training.opponent.empty()) game.check_strategy(training.opponent, 1);
    const SolveOptions watching{.time_limit = training.time_limit, .progress = training.progress};
    detail::check_options(watching);
    detail::Monitor monitor(watching);
    monitor.progress.total_iterations = training.steps;
    detail::Team team(1, &monitor);
    std::vector<double> starts = game.joint.start;
    if (training.exploring_starts || starts.empty()) starts.assign(states(), 1);
    for (StateIndex state = 0; state < states(); ++state)
      starts[state] *= is_terminal(state) ? 0 : 1;
    if (std::ranges::max(starts) == 0) detail::refuse("the game starts only in terminal states");
    const detail::AliasTables tables(game.joint, game.reward(0), team, starts);

    constexpr std::int64_t kCellsBetweenLooks = 1 << 14;
    std::int64_t work = 0;
    for (std::int64_t& done = monitor.progress.iterations; done < training.steps; ++done) {
      if (!playing_ ||
          (training.max_episode_steps > 0 && episode_steps_ >= training.max_episode_steps)) {
        playing_ = tables.start(random_.bits());
        episode_steps_ = 0;
      }
      const StateIndex state = *playing_;
      const std::int64_t row = choose(state, 0, true);
      const std::int64_t column = training.opponent.empty()
                                      ? choose(state, 1, true)
                                      : draw(part_in(choices_[1], state, training.opponent));
      const std::int64_t cell = cell_at(state, row, column);
      const Sample outcome = tables.outcome(game.pair_of_cell[cell], random_.bits());
      learn(state, cell, outcome.reward, value(outcome.next_state));
      playing_ = is_terminal(outcome.next_state) ? std::nullopt : std::optional(outcome.next_state);
      ++episode_steps_;
      work += first_cell_[state + 1] - first_cell_[state];
      if (work < kCellsBetweenLooks) continue;
      work = 0;
      if (monitor.out_of_time()) return;
    }
  }

  ActionIndex act(StateIndex state, int player, bool explore) {
    check_state(state);
    const Choices& own = choices(player);
    if (is_terminal(state)) detail::refuse("{} is terminal, and has no actions", place(state));
    return own.actions[own.first[state] + choose(state, player, explore)];
  }

  void update(StateIndex state, std::array<ActionIndex, 2> actions, double reward,
              std::optional<StateIndex> next_state) {
    check_state(state);
    if (next_state) check_state(*next_state);
    if (!std::isfinite(reward)) detail::refuse("{}: the reward is {}", place(state), reward);
    std::array<std::int64_t, 2> chosen{};
    for (const int player : {0, 1}) {
      const auto own = part_in(choices_[player], state, choices_[player].actions);
      chosen[player] = std::ranges::find(own, actions[player]) - own.begin();
      if (chosen[player] == std::ssize(own)) {
        detail::refuse("{}: player {} does not have that action here", place(state), player);
      }
    }
    learn(state, cell_at(state, chosen[0], chosen[1]), reward, next_state ? value(*next_state) : 0);
  }

  [[nodiscard]] const Choices& choices(int player) const {
    if (player != 0 && player != 1) detail::refuse("player {} is not among the 2 players", player);
    return choices_[player];
  }
  [[nodiscard]] std::int64_t steps() const { return steps_; }

  std::vector<double> values() {
    std::vector<double> all(states());
    for (StateIndex state = 0; state < states(); ++state) all[state] = value(state);
    return all;
  }

  Strategies strategies() {
    values();
    return strategies_;
  }

  [[nodiscard]] std::span<const double> q(StateIndex state) const {
    check_state(state);
    return {q_.data() + first_cell_[state], q_.data() + first_cell_[state + 1]};
  }

  [[nodiscard]] MinimaxQCheckpoint checkpoint() const {
    return {.q = q_,
            .visits = visits_,
            .steps = steps_,
            .step_size = options_.step_size,
            .random = std::bit_cast<std::uint64_t>(random_),
            .playing = playing_,
            .episode_steps = episode_steps_};
  }

  void restore(const MinimaxQCheckpoint& saved) {
    if (!fits(saved)) detail::refuse("the checkpoint is damaged, or is of another game");
    q_ = saved.q;
    visits_ = saved.visits;
    steps_ = saved.steps;
    options_.step_size = saved.step_size;
    random_ = detail::RandomStream(saved.random);
    playing_ = saved.playing;
    episode_steps_ = saved.episode_steps;
    for (StateIndex state = 0; state < states(); ++state) {
      summaries_[state] = {.visits = std::reduce(visits_.begin() + first_cell_[state],
                                                 visits_.begin() + first_cell_[state + 1]),
                           .is_stale = !is_terminal(state)};
    }
  }

 private:
  struct StateSummary {
    double value = 0;
    double visits = 0;
    /// Whether Q has changed since the value and the strategies were found.
    bool is_stale = false;
  };

  [[nodiscard]] StateIndex states() const {
    return static_cast<StateIndex>(choices_[0].first.size() - 1);
  }
  [[nodiscard]] bool is_terminal(StateIndex state) const {
    return count_in(choices_[0], state) == 0;
  }
  [[nodiscard]] std::string place(StateIndex state) const {
    return game_ ? game_->model().joint.place(state) : "state " + std::to_string(state);
  }
  void check_state(StateIndex state) const {
    if (state < 0 || state >= states()) {
      detail::refuse("state {} is not among the {} states", state, states());
    }
  }
  [[nodiscard]] bool fits(const MinimaxQCheckpoint& saved) const {
    const auto is_count = [](double count) { return count >= 0 && count < 0x1p62; };
    const double step = saved.step_size.value_or(0);
    const auto is_live = [&](StateIndex at) {
      return at >= 0 && at < states() && !is_terminal(at);
    };
    return saved.q.size() == q_.size() && saved.visits.size() == q_.size() &&
           std::ranges::all_of(saved.q, [](double q) { return std::isfinite(q); }) &&
           std::ranges::all_of(saved.visits, is_count) &&
           is_count(static_cast<double>(saved.steps)) &&
           is_count(static_cast<double>(saved.episode_steps)) && step >= 0 && step <= 1 &&
           (!saved.playing || is_live(*saved.playing));
  }
  [[nodiscard]] std::int64_t cell_at(StateIndex state, std::int64_t row,
                                     std::int64_t column) const {
    return first_cell_[state] + row * count_in(choices_[1], state) + column;
  }
  std::span<double> strategy(int player, StateIndex state) {
    return part_in(choices_[player], state, strategies_[player]);
  }

  double value(StateIndex state) {
    StateSummary& summary = summaries_[state];
    if (!summary.is_stale) return summary.value;
    const std::span<const double> payoffs = q(state);
    if (is_flat(payoffs)) {
      for (const int player : {0, 1}) make_uniform(strategy(player, state));
      summary.value = payoffs[0];
    } else {
      summary.value = solver_.solve(payoffs, strategy(0, state), strategy(1, state)).value;
    }
    summary.is_stale = false;
    return summary.value;
  }

  std::int64_t draw(std::span<const double> probabilities) {
    double rest = random_.uniform();
    std::int64_t drawn = 0;
    for (std::int64_t choice = 0; choice < std::ssize(probabilities) && rest >= 0; ++choice) {
      if (probabilities[choice] > 0) drawn = choice;
      rest -= probabilities[choice];
    }
    return drawn;
  }

  std::int64_t choose(StateIndex state, int player, bool explore) {
    constexpr double kExploringVisits = 100;
    const auto cells = static_cast<double>(first_cell_[state + 1] - first_cell_[state]);
    const double epsilon = options_.epsilon.value_or(
        1 / std::sqrt(1 + summaries_[state].visits / (kExploringVisits * cells)));
    if (explore && random_.uniform() < epsilon) {
      return random_.below(static_cast<std::int32_t>(count_in(choices_[player], state)));
    }
    value(state);
    return draw(strategy(player, state));
  }

  void learn(StateIndex state, std::int64_t cell, double reward, double next_value) {
    // An error shrinks as visits^(-patience / horizon), and noise grows with the patience.
    constexpr double kLongestHorizon = 100;
    const double patience = 1 / std::max(1 - discount_, 1 / kLongestHorizon);
    const double step = options_.step_size.value_or(1 / (1 + visits_[cell] / patience));
    const double learned = q_[cell] + step * (reward + discount_ * next_value - q_[cell]);
    if (!std::isfinite(learned)) {
      detail::refuse("{}: Q grows past the largest double; scale the rewards down", place(state));
    }
    summaries_[state].is_stale |= learned != q_[cell];
    q_[cell] = learned;
    if (options_.step_size) *options_.step_size *= options_.step_decay;
    ++visits_[cell];
    ++summaries_[state].visits;
    ++steps_;
  }

  std::optional<Game> game_;
  std::vector<Choices> choices_;
  double discount_;
  MinimaxQOptions options_;
  detail::RandomStream random_;
  MinimaxSolver solver_;
  std::vector<std::int64_t> first_cell_;
  std::vector<double> q_;
  std::vector<double> visits_;
  std::vector<StateSummary> summaries_;
  Strategies strategies_ = Strategies(2);
  std::int64_t steps_ = 0;
  /// Where the episode under way has got to.
  std::optional<StateIndex> playing_;
  std::int64_t episode_steps_ = 0;
};

MinimaxQ::MinimaxQ(const Game& game, double discount, const MinimaxQOptions& options) {
  if (!game.is_zero_sum()) {
    detail::refuse("minimax-Q needs a game of two players whose rewards sum to 0");
  }
  learner_ = std::make_unique<Learner>(game, game.model().choices, discount, options);
}

MinimaxQ::MinimaxQ(StateIndex states, std::array<ActionIndex, 2> actions, double discount,
                   const MinimaxQOptions& options) {
  if (std::min({states, actions[0], actions[1]}) < 1) {
    detail::refuse("there are {} states, and {} by {} actions; each must be 1 or more", states,
                   actions[0], actions[1]);
  }
  detail::require_memory(16.0 * states * (actions[0] + 2.0) * (actions[1] + 2.0), "the table of Q");
  std::vector<Choices> choices;
  for (const ActionIndex count : actions) {
    Choices& own = choices.emplace_back(Choices{.first = {0}, .actions = {}});
    for (StateIndex state = 0; state < states; ++state) {
      for (ActionIndex action = 0; action < count; ++action) own.actions.push_back(action);
      own.first.push_back(std::ssize(own.actions));
    }
  }
  learner_ = std::make_unique<Learner>(std::nullopt, std::move(choices), discount, options);
}

MinimaxQ::MinimaxQ(MinimaxQ&& other) noexcept = default;
MinimaxQ& MinimaxQ::operator=(MinimaxQ&& other) noexcept = default;
MinimaxQ::~MinimaxQ() = default;

void MinimaxQ::train(const Training& training) { learner_->train(training); }

ActionIndex MinimaxQ::act(StateIndex state, int player, bool explore) {
  return learner_->act(state, player, explore);
}

void MinimaxQ::update(StateIndex state, std::array<ActionIndex, 2> actions, double reward,
                      std::optional<StateIndex> next_state) {
  learner_->update(state, actions, reward, next_state);
}

const Choices& MinimaxQ::choices(int player) const { return learner_->choices(player); }
std::int64_t MinimaxQ::steps() const { return learner_->steps(); }
std::vector<double> MinimaxQ::values() { return learner_->values(); }
Strategies MinimaxQ::strategies() { return learner_->strategies(); }
MinimaxQCheckpoint MinimaxQ::checkpoint() const { return learner_->checkpoint(); }
void MinimaxQ::restore(const MinimaxQCheckpoint& checkpoint) { learner_->restore(checkpoint); }

std::vector<double> MinimaxQ::q(StateIndex state) const {
  const std::span<const double> own = learner_->q(state);
  return {own.begin(), own.end()};
}

}  // namespace bellmanite::games
