#include "search/live_game.hpp"

#include <algorithm>
#include <numeric>

#include "search/checks.hpp"

namespace bellmanite::search::detail {
namespace {

Rules live_rules(const learn::Spaces& spaces) {
  if (spaces.copies > 1 || spaces.masked || spaces.pixels) {
    refuse("without a model or a simulator, a search takes no copies, action masks or pixels");
  }
  return {.num_actions = spaces.num_actions,
          .state_size = spaces.num_states > 0 ? 1 : static_cast<std::int32_t>(spaces.size()),
          .chance = true,
          .shape = NetworkView::shape(spaces)};
}

/// It refuses rather than waits, since the other thread may need a lock that this one holds.
class SoleUse {
 public:
  explicit SoleUse(std::atomic_flag& busy) : busy_(busy) {
    if (busy_.test_and_set()) refuse("the environment is in use by another call");
  }
  SoleUse(const SoleUse&) = delete;
  SoleUse& operator=(const SoleUse&) = delete;
  ~SoleUse() { busy_.clear(); }

 private:
  std::atomic_flag& busy_;
};

}  // namespace

LiveGame::LiveGame(std::shared_ptr<const learn::Environment> environment)
    : Game(live_rules(environment->spaces())),
      environment_(std::move(environment)),
      view_(environment_->spaces()) {}

bool LiveGame::was_cut_short(const Game& game) {
  const LiveGame* live = behind(game);
  return live != nullptr && live->cut_short_;
}

void LiveGame::refuse_if_live(const Game& game) {
  if (behind(game) == nullptr) return;
  refuse("this needs a model or a simulator, which can be put into any state; MuZero needs none");
}

void LiveGame::start(std::span<double> state, Random& random) const {
  const SoleUse use(busy_);
  latest_.clear();
  run_.reset();
  run_ = environment_->open(random.bits(), {});
  step(state, 0);
}

void LiveGame::scatter(std::span<double> /*state*/, Random& /*random*/) const {
  refuse("exploring starts need a model or a simulator, which can be put into any state");
}

std::int32_t LiveGame::actions(std::span<const double> /*state*/,
                               std::span<ActionIndex> out) const {
  std::iota(out.begin(), out.end(), 0);
  return rules().num_actions;
}

Transition LiveGame::advance(std::span<double> state, ActionIndex action,
                             Random& /*random*/) const {
  const SoleUse use(busy_);
  if (!std::ranges::equal(state, latest_)) {
    refuse("the environment can go on only from the latest observation of a running episode");
  }
  latest_.clear();
  return step(state, action);
}

Transition LiveGame::step(std::span<double> state, ActionIndex action) const {
  const learn::Step made = run_->step({&action, 1})[0];
  cut_short_ = made.event == learn::Event::kTruncated;
  if (made.event == learn::Event::kTerminated) return {made.reward, true};
  if (environment_->spaces().num_states > 0) {
    state[0] = made.observation.state;
  } else if (made.observation.vector.size() == state.size()) {
    std::ranges::copy(made.observation.vector, state.begin());
  } else {
    refuse("the observation has {} entries, not {}", made.observation.vector.size(), state.size());
  }
  check_state(*this, state);
  if (!cut_short_) latest_.assign(state.begin(), state.end());
  return {made.reward, false};
}

void LiveGame::observe(std::span<const double> state, std::span<float> inputs) const {
  if (environment_->spaces().num_states == 0) return view_.write({.vector = state}, inputs);
  const auto number = static_cast<StateIndex>(state[0]);
  std::vector<double> vector(environment_->spaces().size());
  if (!vector.empty()) environment_->locate(number, vector);
  view_.write({.state = number, .vector = vector}, inputs);
}

bool LiveGame::admits(std::span<const double> state) const {
  const StateIndex count = environment_->spaces().num_states;
  return count == 0 || is_position(state[0], count);
}

}  // namespace bellmanite::search::detail
