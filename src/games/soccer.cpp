#include "bellmanite/games/soccer.hpp"

#include <array>

#include "base/buffer.hpp"
#include "base/refuse.hpp"

namespace bellmanite::games {
namespace {

constexpr int kSoccerMoves = 5;
constexpr std::array<const char*, kSoccerMoves> kMoveNames{"N", "S", "E", "W", "stand"};
constexpr std::array<int, kSoccerMoves> kRowSteps{-1, 1, 0, 0, 0};
constexpr std::array<int, kSoccerMoves> kColumnSteps{0, 0, 1, -1, 0};

struct Pitch {
  struct Position {
    std::array<int, 2> cells;
    int ball;
  };

  [[nodiscard]] int cells() const { return rows * columns; }
  [[nodiscard]] StateIndex goal() const { return 2 * cells() * (cells() - 1); }
  [[nodiscard]] StateIndex number(const Position& at) const {
    const auto [a, b] = at.cells;
    return 2 * (a * (cells() - 1) + b - static_cast<int>(b > a)) + at.ball;
  }
  [[nodiscard]] Position position(StateIndex state) const {
    const int a = state / 2 / (cells() - 1);
    const int b = state / 2 % (cells() - 1);
    return {{a, b + static_cast<int>(b >= a)}, state % 2};
  }
  [[nodiscard]] Label label(StateIndex state) const {
    if (state == goal()) return "goal";
    const auto [at, ball] = position(state);
    return {at[0] / columns, at[0] % columns, at[1] / columns, at[1] % columns, ball};
  }

  /// Says whether the move scores.
  bool move(Position& at, int player, int direction) const {
    const int row = at.cells[player] / columns + kRowSteps[direction];
    const int column = at.cells[player] % columns + kColumnSteps[direction];
    if (row < 0 || row == rows) return false;
    if (column < 0 || column == columns) {
      const bool faces_goal = row == (rows - 1) / 2 || row == rows / 2;
      return faces_goal && at.ball == player && (column < 0) == (player == 0);
    }
    if (row * columns + column == at.cells[1 - player]) {
      at.ball = 1 - player;
    } else {
      at.cells[player] = row * columns + column;
    }
    return false;
  }

  /// The next state and the reward.
  [[nodiscard]] std::pair<StateIndex, double> play(Position at, std::array<int, 2> moves,
                                                   int first) const {
    for (const int player : {first, 1 - first}) {
      if (move(at, player, moves[player])) return {goal(), player == 0 ? 1 : -1};
    }
    return {number(at), 0};
  }

  int rows;
  int columns;
};

}  // namespace

Game soccer(int rows, int columns) {
  constexpr std::int64_t kMostCells = 10'000;
  if (rows < 1 || columns < 4 || std::int64_t{rows} * columns > kMostCells) {
    detail::refuse("the field is {} by {}; it needs a row, 4 columns, and at most {} cells", rows,
                   columns, kMostCells);
  }
  const Pitch pitch{rows, columns};
  constexpr int kJointMoves = kSoccerMoves * kSoccerMoves;
  detail::require_memory(200.0 * kJointMoves * pitch.goal(), "a field of that size");
  std::vector<std::int32_t> states;
  std::vector<std::int32_t> actions;
  std::vector<std::int32_t> next_states;
  std::vector<double> rewards;
  for (StateIndex state = 0; state < pitch.goal(); ++state) {
    const Pitch::Position at = pitch.position(state);
    for (int joint = 0; joint < kJointMoves; ++joint) {
      for (const int first : {0, 1}) {
        const auto [next, reward] =
            pitch.play(at, {joint / kSoccerMoves, joint % kSoccerMoves}, first);
        states.push_back(state);
        actions.push_back(joint);
        next_states.push_back(next);
        rewards.push_back(reward);
      }
    }
  }

  std::vector<Label> joint_names;
  std::vector<ActionIndex> parts;
  for (int joint = 0; joint < kJointMoves; ++joint) {
    const int a = joint / kSoccerMoves;
    const int b = joint % kSoccerMoves;
    joint_names.emplace_back(std::string("(") + kMoveNames[a] + ", " + kMoveNames[b] + ")");
    parts.insert(parts.end(), {a, b});
  }
  ModelOptions options{
      .state_labels = Labels::computed(pitch.goal() + 1,
                                       [pitch](StateIndex state) { return pitch.label(state); }),
      .action_labels = Labels(std::move(joint_names)),
      .start = std::vector<double>(pitch.goal() + 1)};
  const std::array kickoff{rows / 2 * columns + columns - 2, (rows - 1) / 2 * columns + 1};
  for (const int ball : {0, 1}) options.start[pitch.number({kickoff, ball})] = 0.5;
  const std::vector<double> halves(states.size(), 0.5);
  using Column = std::span<const std::int32_t>;
  const Mdp joint = Mdp::from_rows({pitch.goal() + 1,
                                    Column(states),
                                    Column(actions),
                                    Column(next_states),
                                    halves,
                                    {{rewards, RewardOn::kTransition}}},
                                   options);
  const Labels moves(std::vector<Label>(kMoveNames.begin(), kMoveNames.end()));
  return {joint, {moves, moves}, parts};
}

}  // namespace bellmanite::games
