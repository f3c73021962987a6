#include "search/self_play/replay.hpp"

#include <algorithm>

#include "base/buffer.hpp"

namespace bellmanite::search::detail {

MoveReplay::MoveReplay(const Game& game, std::int32_t games, std::int64_t most_moves,
                       double discount, double lambda)
    : game_(game),
      games_(games),
      capacity_(most_moves / games * games),
      discount_(discount),
      lambda_(lambda) {
  check_between("buffer_size", static_cast<double>(most_moves), 2.0 * games, 1e9);
  check_between("lambda", lambda, 0, 1);
  const double move_bytes =
      sizeof(PlayedMove) + 8.0 * game.rules().state_size + 4.0 * game.rules().num_actions;
  require_memory(2 * move_bytes * static_cast<double>(capacity_), "a buffer_size this large");
}

void MoveReplay::add(const Round& round) {
  const auto put = [&](auto& to, const auto& from) {
    const std::size_t at = steps_ % capacity_ / games_ * from.size();
    to.resize(std::max(to.size(), at + from.size()));
    std::ranges::copy(from, to.begin() + at);
  };
  put(kept_.moves, round.moves);
  put(kept_.states, round.states);
  put(kept_.policies, round.policies);
  steps_ += games_;
}

void MoveReplay::truncate_last() {
  if (steps_ > 0) kept_.moves[(steps_ - 1) % capacity_].event = learn::Event::kTruncated;
}

std::int64_t MoveReplay::draw(Random& random) const {
  return steps_ - 1 - random.below(static_cast<std::int32_t>(kept_.moves.size()));
}

std::optional<std::int64_t> MoveReplay::next(std::int64_t number) const {
  if (move(number).event != learn::Event::kMoved || number + games_ >= steps_) return std::nullopt;
  return number + games_;
}

std::span<const double> MoveReplay::state(std::int64_t number) const {
  const std::size_t size = game_.rules().state_size;
  return std::span(kept_.states).subspan(number % capacity_ * size, size);
}

std::span<const float> MoveReplay::policy(std::int64_t number) const {
  const std::size_t size = game_.rules().num_actions;
  return std::span(kept_.policies).subspan(number % capacity_ * size, size);
}

double MoveReplay::value_target(std::int64_t number) const {
  constexpr double kNegligibleWeight = 0.01;
  double target = 0;
  for (double weight = 1;;) {
    const PlayedMove& made = move(number);
    const bool terminated = made.event == learn::Event::kTerminated;
    const std::optional<std::int64_t> later = next(number);
    if (made.stands_alone || (!later && !terminated) || std::abs(weight) < kNegligibleWeight) {
      return target + weight * made.value;
    }
    target += weight * ((1 - lambda_) * made.value + lambda_ * made.reward);
    if (terminated) return target;
    number = *later;
    weight *= lambda_ * discount_ * made.side * move(number).side;
  }
}

void MoveReplay::transfer(Archive& archive) {
  archive.same(capacity_, "moves in its buffer");
  archive.count(steps_);
  Archive::require(steps_ % games_ == 0);
  archive.length(kept_.moves);
  Archive::require(std::ssize(kept_.moves) == std::min(steps_, capacity_));
  for (PlayedMove& made : kept_.moves) {
    archive.number(made.reward);
    archive.number(made.value);
    archive.integer(made.action, 0, game_.rules().num_actions);
    archive.integer(made.side, -1, 2);
    archive.integer(made.event, 1, 4);
    archive.flag(made.stands_alone);
  }
  kept_.states.resize(kept_.moves.size() * game_.rules().state_size);
  kept_.policies.resize(kept_.moves.size() * game_.rules().num_actions);
  transfer_states(archive, game_, kept_.states);
  archive.bytes(std::span(kept_.policies));
  Archive::require(std::ranges::all_of(kept_.policies, [](float it) { return std::abs(it) <= 1; }));
}

void transfer_states(Archive& archive, const Game& game, std::span<double> states) {
  archive.numbers(states);
  const std::size_t size = game.rules().state_size;
  for (std::size_t at = 0; archive.reading() && at < states.size(); at += size) {
    Archive::require(game.admits(states.subspan(at, size)));
  }
}

}  // namespace bellmanite::search::detail
