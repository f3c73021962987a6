#include "learn/model_simulator.hpp"

#include <algorithm>
#include <tuple>

#include "learn/internal.hpp"

namespace bellmanite::learn {
namespace detail {
namespace {

std::vector<double> coordinates_of(const Labels& labels) {
  std::vector<double> coordinates;
  std::size_t width = 0;
  for (StateIndex state = 0; !labels.is_range() && state < labels.size(); ++state) {
    const Label label = labels[state];
    if (const auto* number = std::get_if<std::int64_t>(&label.value())) {
      coordinates.push_back(static_cast<double>(*number));
    } else if (const auto* tuple = std::get_if<Label::Tuple>(&label.value())) {
      coordinates.insert(coordinates.end(), tuple->begin(), tuple->end());
    }
    if (state == 0) width = coordinates.size();
    if (width == 0 || coordinates.size() != width * (state + 1)) return {};
  }
  return coordinates;
}

Spaces spaces_of(const Mdp& mdp, std::span<const double> rewards,
                 std::span<const double> coordinates) {
  if (!mdp.durations().empty()) refuse("learning needs a model in steps, not in continuous time");
  if (mdp.num_pairs() == 0) refuse("no state of the model has an action");
  Spaces spaces{.num_actions = mdp.actions().size(), .num_states = mdp.num_states()};
  const std::int64_t acting = mdp.num_states() - mdp.model().terminal_states;
  spaces.masked = mdp.num_pairs() < acting * spaces.num_actions ||
                  std::ranges::any_of(rewards, [](double reward) { return std::isinf(reward); });
  if (coordinates.empty()) return spaces;
  const std::int64_t width = std::ssize(coordinates) / mdp.num_states();
  spaces.shape = {width};
  spaces.low.assign(coordinates.begin(), coordinates.begin() + width);
  spaces.high = spaces.low;
  for (std::int64_t i = 0; i < std::ssize(coordinates); ++i) {
    spaces.low[i % width] = std::min(spaces.low[i % width], coordinates[i]);
    spaces.high[i % width] = std::max(spaces.high[i % width], coordinates[i]);
  }
  return spaces;
}

std::vector<std::uint8_t> find_ends(const Model& model, std::span<const double> rewards) {
  std::vector<std::uint8_t> ends(model.num_states());
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    const auto own = rewards.subspan(model.first_pair[state], model.num_pairs(state));
    if (!own.empty() &&
        std::ranges::all_of(own, [](double reward) { return std::isinf(reward); })) {
      refuse("{}: every action is unavailable, so an episode could not go on", model.place(state));
    }
    ends[state] = only_stays_put(model, rewards, state);
  }
  return ends;
}

std::vector<StateIndex> live_states(std::span<const std::uint8_t> ends) {
  std::vector<StateIndex> live;
  for (StateIndex state = 0; state < std::ssize(ends); ++state) {
    if (ends[state] == 0) live.push_back(state);
  }
  return live;
}

std::vector<double> start_weights(const Model& model, std::span<const StateIndex> live) {
  std::vector<double> weights(model.num_states());
  for (const StateIndex state : live) weights[state] = model.start.empty() ? 1 : model.start[state];
  if (std::ranges::max(weights) == 0) {
    refuse("the model starts only in states where nothing more happens");
  }
  return weights;
}

}  // namespace

bool only_stays_put(const Model& model, std::span<const double> rewards, StateIndex state) {
  for (PairIndex pair = model.first_pair[state]; pair < model.first_pair[state + 1]; ++pair) {
    if (std::isinf(rewards[pair])) continue;
    const kernels::Row row = model.transitions.row(pair);
    if (rewards[pair] != 0 || row.length != 1 || row.base + row.next[0] != state) return false;
  }
  return true;
}

ModelSimulator::ModelSimulator(const Mdp& mdp, std::string reward)
    : ModelSimulator(mdp, std::move(reward), coordinates_of(mdp.states()), Team(0)) {}

ModelSimulator::ModelSimulator(const Mdp& mdp, std::string reward, std::vector<double> coordinates,
                               Team&& team)
    : Simulator(spaces_of(mdp, mdp.rewards(reward), coordinates), 1,
                std::max(std::int64_t{1000}, std::int64_t{10} * mdp.num_states())),
      known_{mdp, std::move(reward)},
      rewards_(mdp.rewards(known_.reward)),
      coordinates_(std::move(coordinates)),
      ends_(find_ends(model(), rewards_)),
      live_(live_states(ends_)),
      tables_(model(), model().reward(known_.reward), team, start_weights(model(), live_), true) {}

void ModelSimulator::start(std::span<double> state, Random& random) const {
  state[0] = first_state(false, random);
}

void ModelSimulator::scatter(std::span<double> state, Random& random) const {
  state[0] = first_state(true, random);
}

Transition ModelSimulator::advance(std::span<double> state, ActionIndex action,
                                   Random& random) const {
  const auto from = static_cast<StateIndex>(state[0]);
  const std::optional<PairIndex> pair = model().find_pair(from, action);
  if (!pair || !available(*pair)) {
    refuse("{}: the action is not available", model().place(from, action));
  }
  const Sample sample = tables_.outcome(*pair, random.bits());
  state[0] = sample.next_state;
  return {sample.reward, ends_in(sample.next_state)};
}

void ModelSimulator::observe(std::span<const double> state, Sensors& sensors) const {
  const auto at = static_cast<StateIndex>(state[0]);
  sensors.state = at;
  locate(at, sensors.vector);
  if (sensors.mask.empty()) return;
  std::ranges::fill(sensors.mask, 0);
  for (std::int64_t choice = 0; choice < model().num_pairs(at); ++choice) {
    sensors.mask[model().action_at(at, choice)] = available(model().first_pair[at] + choice);
  }
}

bool ModelSimulator::admits(std::span<const double> state) const {
  return state[0] >= 0 && state[0] < model().num_states() && state[0] == std::floor(state[0]) &&
         !ends_in(static_cast<StateIndex>(state[0]));
}

void ModelSimulator::locate(StateIndex state, std::span<double> vector) const {
  if (coordinates_.empty()) {
    vector[0] = state;
  } else {
    std::copy_n(coordinates_.data() + state * vector.size(), vector.size(), vector.begin());
  }
}

void ModelSimulator::check_direction(bool minimize) const {
  std::ignore = model().objective(known_.reward, minimize);
}

}  // namespace detail

std::shared_ptr<const Simulator> simulator_of(const Mdp& mdp, std::string reward) {
  return std::make_shared<detail::ModelSimulator>(mdp, std::move(reward));
}

}  // namespace bellmanite::learn
