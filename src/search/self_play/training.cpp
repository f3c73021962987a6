#include "search/self_play/training.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "base/buffer.hpp"
#include "search/live_game.hpp"

namespace bellmanite::search::detail {
namespace {

constexpr std::int32_t kGamesAtTable = 32;
constexpr std::int32_t kClasses = 4;
constexpr std::int64_t kRoundsInPeriod = 16;

Settings completed(const Game& game, const Algorithm& method, Settings settings) {
  const bool has_rules = std::holds_alternative<AlphaZero>(method);
  settings.hidden = settings.hidden.value_or(has_rules ? std::vector{128, 128} : std::vector{64});
  const bool duel = game.rules().players > 1;
  if (LiveGame::behind(game) != nullptr) settings.games = 1;
  settings.discount = settings.discount.value_or(duel ? 1 : 0.99);
  settings.exploring_starts = settings.exploring_starts.value_or(duel ? 0.9 : 0);
  settings.max_episode_steps = settings.max_episode_steps.value_or(game.rules().max_episode_steps);
  settings.buffer_size = settings.buffer_size.value_or(
      std::max<std::int64_t>(duel ? 50'000 : 4096, std::int64_t{32} * settings.games));
  check_between("simulations", settings.simulations, 1, 1e6);
  check_between("exploring_starts", *settings.exploring_starts, 0, 1);
  check_between("max_episode_steps", static_cast<double>(*settings.max_episode_steps), 0, 1e18);
  check_between("games", settings.games, 1, 1 << 14);
  check_between("step_size", settings.step_size, 0, 1);
  check_between("batch_size", settings.batch_size, kClasses, 1 << 14);
  if (settings.batch_size % kClasses != 0) refuse("batch_size must be a multiple of {}", kClasses);
  check_between("replays", settings.replays, 0, 1e4);
  require_memory(100.0 * settings.games * (game.rules().num_actions + game.rules().state_size),
                 "playing so many games at once");
  game.check_direction(settings.minimize);
  return settings;
}

}  // namespace

SelfPlay::SelfPlay(std::shared_ptr<const Game> game, const Algorithm& method,
                   const Settings& settings)
    : game_(std::move(game)),
      settings_(completed(*game_, method, settings)),
      design_(std::visit([&](const auto& chosen) { return design_of(*game_, chosen); }, method)),
      brain_(*game_, design_->blueprints(settings_), settings_.seed),
      replay_(*game_, settings_.games, *settings_.buffer_size, *settings_.discount,
              settings_.lambda),
      earned_(settings_.games) {
  const std::size_t games = settings_.games;
  standing_.states.resize(games * game_->rules().state_size);
  standing_.elapsed.resize(games);
  round_ = {std::vector<PlayedMove>(games), standing_.states,
            std::vector<float>(games * game_->rules().num_actions)};
  for (std::int32_t first = 0; first < settings_.games; first += kGamesAtTable) {
    tables_.emplace_back(*game_, *design_, brain_, settings_, first,
                         std::min(kGamesAtTable, settings_.games - first));
  }
  for (std::int32_t index = 0; index < kClasses; ++index) {
    classes_.push_back({design_->coach(brain_, settings_.batch_size / kClasses),
                        Lesson(*game_, brain_, replay_), brain_.new_gradients()});
  }
}

void SelfPlay::train(const Budget& budget) {
  constexpr std::int64_t kUsualSteps = 100'000;
  constexpr std::int64_t kEndless = std::int64_t{1} << 50;
  const std::int64_t wanted = budget.steps.value_or(budget.time_limit ? kEndless : kUsualSteps);
  check_between("steps", static_cast<double>(wanted), 0, kEndless);
  check_limits({.time_limit = budget.time_limit});
  const SolveOptions watching{.time_limit = budget.time_limit, .progress = budget.progress};
  Monitor monitor(watching);
  Team team(budget.threads);
  monitor.progress.total_iterations = wanted < kEndless ? wanted : 0;
  if (LiveGame::behind(*game_) != nullptr && standing_.elapsed[0] > 0) {
    // The environment may have been used since, or be another one.
    replay_.truncate_last();
    standing_.elapsed[0] = 0;
    earned_[0] = 0;
  }
  for (const std::int64_t before = steps(); !monitor.out_of_time();) {
    if (brain_.updates() < updates_due()) {
      update(team);
    } else if (steps() - before < wanted) {
      play_round(team, monitor);
      monitor.progress.iterations = std::min(steps() - before, wanted);
    } else {
      break;
    }
  }
}

void SelfPlay::play_round(Team& team, Monitor& monitor) {
  const std::int64_t before = steps();
  Standing next = standing_;
  std::atomic<bool> failed = false;
  team.run(std::ssize(tables_), [&](std::int64_t index, int thread) {
    try {
      tables_[index].play(before, next, round_, [&] {
        if (thread == 0) monitor.poll();
        return !failed;
      });
    } catch (...) {
      failed = true;
      throw;
    }
  });
  periods_.resize(before / settings_.games / kRoundsInPeriod + 1);
  replay_.add(round_);
  standing_ = std::move(next);
  brain_.follow_scale(round_.moves);
  for (std::size_t index = 0; index < earned_.size(); ++index) {
    const PlayedMove& made = round_.moves[index];
    earned_[index] += made.side * made.reward;
    if (made.event == learn::Event::kMoved) continue;
    periods_.back().returns.add(std::exchange(earned_[index], 0));
  }
}

std::int64_t SelfPlay::updates_due() const {
  return static_cast<std::int64_t>(static_cast<double>(steps()) * settings_.replays /
                                   settings_.batch_size);
}

void SelfPlay::update(Team& team) {
  team.run(kClasses, [&](std::int64_t index, int /*thread*/) {
    Class& each = classes_[index];
    Random random(settings_.seed, 2 * (brain_.updates() * kClasses + index + 1));
    each.lesson.losses = {};
    each.coach->teach(each.lesson, random, 1.0F / static_cast<float>(settings_.batch_size),
                      each.gradients);
  });
  std::vector<Floats>& sums = classes_[0].gradients;
  for (const Class& each : std::span(classes_).subspan(1)) {
    for (std::size_t part = 0; part < sums.size(); ++part) add_to(sums[part], each.gradients[part]);
  }
  brain_.descend(sums, settings_.step_size);
  Losses& losses = periods_.back().losses;
  for (const Class& each : classes_) {
    periods_.back().loss += {each.lesson.losses.weighted, 1.0 / kClasses};
    losses.policy += each.lesson.losses.policy;
    losses.value += each.lesson.losses.value;
    losses.reward += each.lesson.losses.reward;
  }
}

std::int64_t SelfPlay::episodes() const {
  double count = 0;
  for (const Period& period : periods_) count += period.returns.count;
  return static_cast<std::int64_t>(count);
}

std::vector<CurvePoint> SelfPlay::curve() const {
  std::vector<CurvePoint> points;
  double episodes = 0;
  for (const auto& [returns, loss, losses] : periods_) {
    const std::int64_t end = (std::ssize(points) + 1) * kRoundsInPeriod * settings_.games;
    points.push_back({static_cast<double>(std::min(end, steps())), episodes += returns.count,
                      returns.get(), loss.get(), losses.policy.get(), std::sqrt(losses.value.get()),
                      std::sqrt(losses.reward.get())});
  }
  return points;
}

void SelfPlay::transfer(Archive& archive) {
  archive.same(game_->rules().num_actions, "actions");
  archive.same(game_->rules().players, "players");
  archive.same(game_->rules().state_size, "numbers in a state");
  archive.same(game_->observation_size(), "numbers in an observation");
  archive.same(settings_.games, "games");
  brain_.transfer(archive);
  replay_.transfer(archive);
  const std::size_t size = game_->rules().state_size;
  for (std::size_t index = 0; index < earned_.size(); ++index) {
    archive.count(standing_.elapsed[index]);
    archive.number(earned_[index]);
    if (standing_.elapsed[index] == 0) continue;
    transfer_states(archive, *game_, std::span(standing_.states).subspan(index * size, size));
  }
  archive.length(periods_);
  const std::int64_t rounds = steps() / settings_.games;
  Archive::require(std::ssize(periods_) == (rounds + kRoundsInPeriod - 1) / kRoundsInPeriod);
  for (auto& [returns, loss, losses] : periods_) {
    for (Mean* mean : {&returns, &loss, &losses.policy, &losses.value, &losses.reward}) {
      archive.any_number(mean->sum);
      archive.number(mean->count);
      Archive::require(mean->count >= 0 && mean->count < 1e12);
    }
  }
}

}  // namespace bellmanite::search::detail
