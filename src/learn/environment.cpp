#include "bellmanite/learn/environment.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/random.hpp"
#include "learn/internal.hpp"
#include "learn/simulator_run.hpp"

namespace bellmanite::learn {

using detail::refuse;

Random::Random(std::uint64_t seed, std::uint64_t stream)
    : position(detail::RandomStream(detail::RandomStream(seed).bits() ^ stream).bits()) {}

std::int64_t Spaces::size() const {
  std::int64_t entries = shape.empty() ? 0 : 1;
  for (const std::int64_t side : shape) {
    if (side < 1 || side > std::numeric_limits<std::int32_t>::max() / entries) {
      refuse("an observation must have from 1 to 2^31 - 1 entries");
    }
    entries *= side;
  }
  return entries;
}

Environment::Environment(Spaces spaces) : spaces_(std::move(spaces)) {
  if (spaces_.num_actions < 1) refuse("an environment needs at least one action");
  if (spaces_.copies < 1) refuse("an environment needs at least one copy");
  if (spaces_.num_states < 0) refuse("an environment cannot have {} states", spaces_.num_states);
  if (spaces_.shape.empty()) {
    if (spaces_.num_states == 0) refuse("an environment needs numbered states, or a shape");
    spaces_.shape = {1};
    spaces_.low = {0};
    spaces_.high = {spaces_.num_states - 1.0};
  }
  const std::int64_t entries = spaces_.pixels ? 0 : spaces_.size();
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (spaces_.low.empty()) spaces_.low.assign(entries, -kInfinity);
  if (spaces_.high.empty()) spaces_.high.assign(entries, kInfinity);
  if (std::ssize(spaces_.low) != entries || std::ssize(spaces_.high) != entries) {
    refuse("an environment's low and high need one number for each of {} entries", entries);
  }
}

void Environment::locate(StateIndex state, std::span<double> vector) const {
  double rest = state;
  for (std::size_t entry = vector.size(); entry-- > 0;) {
    const double count = spaces_.high[entry] - spaces_.low[entry] + 1;
    vector[entry] = spaces_.low[entry] + std::fmod(rest, count);
    rest = std::floor(rest / count);
  }
}

Simulator::Simulator(Spaces given, std::int32_t state_size, std::int64_t max_episode_steps)
    : Environment(std::move(given)),
      shows_state_(state_size == 0),
      state_size_(shows_state_ ? static_cast<std::int32_t>(spaces().size()) : state_size),
      max_episode_steps_(max_episode_steps) {
  if (state_size < 0) refuse("a simulator's state cannot have {} numbers", state_size);
  if (spaces().copies != 1) refuse("a simulator has one copy; each run of it is another");
  if (shows_state_ && (spaces().num_states > 0 || spaces().pixels || spaces().masked)) {
    refuse("a simulator with numbered states, pixels or masks needs a state_size, and observe()");
  }
}

void Simulator::observe(std::span<const double> state, Sensors& sensors) const {
  if (!shows_state_) refuse("a simulator with a state_size must override observe()");
  std::ranges::copy(state, sensors.vector.begin());
}

std::unique_ptr<Run> Simulator::open(std::uint64_t seed, const Episodes& episodes) const {
  return std::make_unique<detail::SimulatorRun>(*this, seed, episodes);
}

ObservationBuffer::ObservationBuffer(const Spaces& spaces)
    : vector_(spaces.pixels ? 0 : spaces.size()),
      pixels_(spaces.pixels ? spaces.size() : 0),
      mask_(spaces.masked ? spaces.num_actions : 0, 1) {}

}  // namespace bellmanite::learn
