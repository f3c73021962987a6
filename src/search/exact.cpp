// What can be worked out exactly in a finite game without chance.

#include <algorithm>
#include <deque>
#include <limits>

#include "base/buffer.hpp"
#include "base/monitor.hpp"
#include "bellmanite/search/judging.hpp"
#include "search/checks.hpp"

namespace bellmanite::search {
namespace detail {
namespace {

constexpr double kAnyValue = std::numeric_limits<double>::infinity();

/// Numbers the states of a game in the order in which they are met, and lets the caller interrupt.
class StateNumbers {
 public:
  StateNumbers(const Game& game, const ExactOptions& options)
      : size_(game.rules().state_size),
        most_(options.max_states),
        watching_{.progress = options.progress},
        monitor_(watching_) {
    if (game.rules().chance) refuse("only a game without chance can be solved exactly");
    check_between("max_states", static_cast<double>(most_), 1, 1e9);
  }

  [[nodiscard]] std::int32_t count() const {
    return static_cast<std::int32_t>(states.size() / size_);
  }
  [[nodiscard]] std::span<const double> at(std::int32_t number) const {
    return std::span(states).subspan(number * size_, size_);
  }
  std::int32_t number(std::span<const double> state) {
    monitor_.progress.iterations = count();
    monitor_.count_work(1000);
    if (2 * states.size() >= slots_.size() * size_) grow();
    const auto hash = static_cast<std::uint32_t>(hash_of(state));
    std::size_t index = hash & (slots_.size() - 1);
    for (; slots_[index].number >= 0; index = (index + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[index];
      if (slot.hash == hash && std::ranges::equal(at(slot.number), state)) return slot.number;
    }
    if (count() == most_) refuse("the game is too large: this needs over {} states", most_);
    states.insert(states.end(), state.begin(), state.end());
    slots_[index] = {hash, count() - 1};
    return count() - 1;
  }

  std::vector<double> states;

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t number = -1;
  };

  void grow() {
    require_memory(32.0 * static_cast<double>(states.size() + slots_.size()), "the game's states");
    std::vector<Slot> slots(std::max<std::size_t>(2 * slots_.size(), 64));
    for (const Slot& slot : slots_) {
      if (slot.number < 0) continue;
      std::size_t index = slot.hash & (slots.size() - 1);
      while (slots[index].number >= 0) index = (index + 1) & (slots.size() - 1);
      slots[index] = slot;
    }
    slots_ = std::move(slots);
  }

  std::size_t size_;
  std::int64_t most_;
  std::vector<Slot> slots_;
  SolveOptions watching_;
  Monitor monitor_;
};

}  // namespace

class AlphaBeta {
 public:
  /// In the states of a seat that has a `fixed` player, only its move counts.
  AlphaBeta(std::shared_ptr<const Game> game, const ExactOptions& options, Player fixed = {},
            std::int32_t seat = 0)
      : game_(std::move(game)),
        largest_(game_->rules().largest_return.value_or(kAnyValue)),
        numbers_(*game_, options),
        fixed_(std::move(fixed)),
        fixed_side_(1 - 2 * seat) {}

  [[nodiscard]] const Game& game() const { return *game_; }

  /// Exact if it is between `alpha` and `beta`, and otherwise a bound on the far side of them.
  double value(std::span<const double> state, double alpha, double beta, std::size_t depth) {
    const std::int32_t number = numbers_.number(state);
    known_.resize(numbers_.count(), {-largest_, largest_});
    const Known before = known_[number];
    if (before.lower >= beta || before.lower == before.upper) return before.lower;
    if (before.upper <= alpha) return before.upper;
    alpha = std::max(alpha, before.lower);
    beta = std::min(beta, before.upper);

    Frame& frame = frame_at(depth);
    const std::span<ActionIndex> actions = choices(state, number, frame);
    double best = actions.empty() ? 0 : -kAnyValue;
    // Moves that end the game cost nothing to try, and may spare all the rest.
    for (const bool ending : {true, false}) {
      for (std::size_t tried = 0; tried < actions.size() && best < beta; ++tried) {
        // From the middle outward, which on most boards is from the strongest.
        const std::size_t middle = actions.size() / 2;
        const ActionIndex action =
            actions[tried % 2 == 0 ? middle + tried / 2 : middle - 1 - tried / 2];
        const Transition made = move(state, action, frame);
        if (made.terminated != ending) continue;
        best = std::max(best, after(state, made, std::max(alpha, best), beta, depth));
      }
    }
    check_return(*game_, best);
    if (best > alpha) known_[number].lower = best;
    if (best < beta) known_[number].upper = best;
    return best;
  }

  double q(std::span<const double> state, ActionIndex action) {
    return after(state, move(state, action, frame_at(0)), -kAnyValue, kAnyValue, 0);
  }

 private:
  struct Known {
    double lower;
    double upper;
  };
  struct Frame {
    std::vector<double> next;
    std::vector<ActionIndex> room;
  };

  Frame& frame_at(std::size_t depth) {
    constexpr std::size_t kLongestGame = 2000;
    if (depth > kLongestGame) {
      refuse("the game can go on for over {} moves, so it cannot be solved exactly", kLongestGame);
    }
    if (depth == frames_.size()) {
      frames_.push_back({std::vector<double>(game_->rules().state_size),
                         std::vector<ActionIndex>(game_->rules().num_actions)});
    }
    return frames_[depth];
  }
  std::span<ActionIndex> choices(std::span<const double> state, std::int32_t number, Frame& frame) {
    const std::span<ActionIndex> actions = available(*game_, state, frame.room);
    if (!fixed_ || actions.empty() || side_of(*game_, state) != fixed_side_) return actions;
    fixed_moves_.resize(numbers_.count(), -1);
    if (fixed_moves_[number] < 0) fixed_moves_[number] = checked_choice(fixed_, state, actions);
    actions[0] = fixed_moves_[number];
    return actions.first(1);
  }
  Transition move(std::span<const double> state, ActionIndex action, Frame& frame) {
    std::ranges::copy(state, frame.next.begin());
    return checked_advance(*game_, frame.next, action, unused_);
  }
  /// The value of the move that was last made at this depth.
  double after(std::span<const double> state, const Transition& made, double alpha, double beta,
               std::size_t depth) {
    if (made.terminated) return made.reward;
    const std::span<const double> next = frames_[depth].next;
    // Rounding must not carry a mere bound back into the window, where it would count as exact.
    double low = alpha - made.reward;
    double high = beta - made.reward;
    if (made.reward + low > alpha) low = std::nextafter(low, -kAnyValue);
    if (made.reward + high < beta) high = std::nextafter(high, kAnyValue);
    if (side_of(*game_, next) == side_of(*game_, state)) {
      return made.reward + value(next, low, high, depth + 1);
    }
    return made.reward - value(next, -high, -low, depth + 1);
  }

  std::shared_ptr<const Game> game_;
  double largest_;
  StateNumbers numbers_;
  std::vector<Known> known_;
  std::deque<Frame> frames_;
  Random unused_{0};
  Player fixed_;
  std::int32_t fixed_side_;
  std::vector<ActionIndex> fixed_moves_;
};

}  // namespace detail

ExactSolver::ExactSolver(std::shared_ptr<const Game> game, const ExactOptions& options) {
  if (!game) detail::refuse("a solver needs a game");
  search_ = std::make_unique<detail::AlphaBeta>(std::move(game), options);
}
ExactSolver::ExactSolver(ExactSolver&& other) noexcept = default;
ExactSolver& ExactSolver::operator=(ExactSolver&& other) noexcept = default;
ExactSolver::~ExactSolver() = default;

double ExactSolver::value(std::span<const double> state) {
  detail::check_state(search_->game(), state);
  return search_->value(state, -detail::kAnyValue, detail::kAnyValue, 0) + 0.0;
}

std::vector<double> ExactSolver::q(std::span<const double> state) {
  std::vector<double> found(search_->game().rules().num_actions, std::nan(""));
  for (const ActionIndex action : actions_in(search_->game(), state)) {
    found[action] = search_->q(state, action);
  }
  return found;
}

std::vector<double> all_positions(const Game& game, std::span<const double> start,
                                  const ExactOptions& options) {
  detail::StateNumbers numbers(game, options);
  if (actions_in(game, start).empty()) return {};
  std::vector<double> state(start.size());
  std::vector<double> next(start.size());
  std::vector<ActionIndex> room(game.rules().num_actions);
  std::vector<ActionIndex> next_room(room.size());
  Random unused(0);
  for (std::int32_t number = numbers.number(start); number < numbers.count(); ++number) {
    std::ranges::copy(numbers.at(number), state.begin());
    for (const ActionIndex action : detail::available(game, state, room)) {
      next = state;
      if (!detail::checked_advance(game, next, action, unused).terminated &&
          !detail::available(game, next, next_room).empty()) {
        numbers.number(next);
      }
    }
  }
  return std::move(numbers.states);
}

double worst_case(const std::shared_ptr<const Game>& game, std::span<const double> start,
                  const Player& player, std::int32_t seat, const ExactOptions& options) {
  if (!game || game->rules().players != 2) detail::refuse("a worst case needs a game of two");
  if (!player) detail::refuse("a worst case needs a player that does not move at random");
  detail::check_between("seat", seat, 0, 1);
  detail::check_state(*game, start);
  const double value = detail::AlphaBeta(game, options, player, seat)
                           .value(start, -detail::kAnyValue, detail::kAnyValue, 0);
  return (game->player(start) == seat ? value : -value) + 0.0;
}

}  // namespace bellmanite::search
