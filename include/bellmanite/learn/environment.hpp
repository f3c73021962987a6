#pragma once

// What every learner and planner acts on. It comes on two rungs: an Environment can be run, and a
// Simulator can also be put into any state. Derive from the highest that your problem allows.

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "bellmanite/mdp.hpp"

namespace bellmanite::learn {

/// The wyrand generator: one multiplication a draw, and the same numbers on every platform.
class Random {
 public:
  /// The streams of one seed are unrelated.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0);

  std::uint64_t bits() {
    position += 0xa0761d6478bd642f;
    const __uint128_t product =
        static_cast<__uint128_t>(position) * (position ^ 0xe7037ed1a0b428db);
    return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
  }
  /// A multiple of 2^-53 in [0, 1).
  double uniform() {
    return static_cast<double>(static_cast<std::int64_t>(bits() >> 11)) * 0x1p-53;
  }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  /// One of 0..count-1.
  std::int32_t below(std::int32_t count) {
    const __uint128_t product =
        static_cast<__uint128_t>(bits()) * static_cast<std::uint32_t>(count);
    return static_cast<std::int32_t>(product >> 64);
  }

  std::uint64_t position;
};

/// What an environment shows, and what it takes.
struct Spaces {
  ActionIndex num_actions = 0;
  /// Positive if observations are numbered, as tabular methods need.
  StateIndex num_states = 0;
  /// Of an observation's vector, or of its pixels.
  std::vector<std::int64_t> shape{};
  bool pixels = false;
  /// The usual range of each entry of the vector, over which features are laid. It may be
  /// infinite, and empty means that it is.
  std::vector<double> low{};
  std::vector<double> high{};
  /// Whether some actions may be unavailable.
  bool masked = false;
  /// How many episodes run side by side.
  std::int32_t copies = 1;

  /// The number of entries that `shape` makes.
  [[nodiscard]] std::int64_t size() const;
};

/// A view, valid until the environment's next step.
struct Observation {
  /// If observations are numbered.
  StateIndex state = -1;
  std::span<const double> vector{};
  std::span<const std::uint8_t> pixels{};
  /// Non-zero for each available action. Empty means that all are.
  std::span<const std::uint8_t> mask{};

  [[nodiscard]] bool allows(ActionIndex action) const { return mask.empty() || mask[action] != 0; }
};

enum class Event : std::uint8_t {
  /// A new episode begins. There is no reward.
  kStarted,
  kMoved,
  /// The episode was cut short. Its last state keeps its value, so learners bootstrap from it.
  kTruncated,
  /// The process has ended, and nothing more will be earned.
  kTerminated,
  /// This copy did not move, and is to be given the same action again.
  kWaiting,
};

struct Step {
  Event event = Event::kStarted;
  double reward = 0;
  Observation observation{};
};

/// How episodes begin and end.
struct Episodes {
  /// Truncates after this many steps; 0 means never. The default is the environment's own limit.
  std::optional<std::int64_t> max_steps{};
  /// Starts anywhere, and not where the environment would. Only a Simulator can.
  bool exploring_starts = false;
};

/// One episode after another, in each copy of an environment.
class Run {
 public:
  virtual ~Run() = default;
  /// Takes an action for each copy, and says what came of it. A copy that has no episode, at first
  /// or after one has ended, ignores its action and starts one.
  virtual std::span<const Step> step(std::span<const ActionIndex> actions) = 0;
};

/// The exact model behind an environment. Its first states, and its actions, are the environment's.
struct KnownModel {
  Mdp mdp;
  std::string reward{};
};

class Environment {
 public:
  explicit Environment(Spaces spaces);
  virtual ~Environment() = default;

  [[nodiscard]] const Spaces& spaces() const { return spaces_; }
  /// The environment must outlive the run. Only a Simulator is asked for two at a time.
  [[nodiscard]] virtual std::unique_ptr<Run> open(std::uint64_t seed,
                                                  const Episodes& episodes) const = 0;
  /// The vector of a numbered state. By default, states count through the integers from `low` to
  /// `high`, the last entry fastest.
  virtual void locate(StateIndex state, std::span<double> vector) const;
  /// What learners are graded against, if there is any.
  [[nodiscard]] virtual std::optional<KnownModel> known_model() const { return std::nullopt; }

 private:
  Spaces spaces_;
};

/// Where a Simulator writes an observation. Each part has the size that the spaces give it.
struct Sensors {
  StateIndex state = -1;
  std::span<double> vector{};
  std::span<std::uint8_t> pixels{};
  std::span<std::uint8_t> mask{};
};

struct Transition {
  double reward = 0;
  bool terminated = false;
};

/// An environment whose whole state is an array of numbers that the caller holds, so that copying
/// the array copies the world. Its methods are called from many threads at once.
class Simulator : public Environment {
 public:
  /// A `state_size` of 0 says that the state is the observation's vector, and needs no `observe`.
  /// `max_episode_steps` is 0 for no limit.
  explicit Simulator(Spaces spaces, std::int32_t state_size = 0,
                     std::int64_t max_episode_steps = 0);

  virtual void start(std::span<double> state, Random& random) const = 0;
  /// The action is an available one, and the episode has not terminated.
  virtual Transition advance(std::span<double> state, ActionIndex action, Random& random) const = 0;
  /// Copies the state into the vector, unless it is overridden.
  virtual void observe(std::span<const double> state, Sensors& sensors) const;
  /// Any state from which an episode can go on. By default, a start.
  virtual void scatter(std::span<double> state, Random& random) const { start(state, random); }
  /// Whether `advance` may be given these finite numbers, which come from a file or a user.
  [[nodiscard]] virtual bool admits(std::span<const double> /*state*/) const { return true; }

  [[nodiscard]] std::unique_ptr<Run> open(std::uint64_t seed, const Episodes& episodes) const final;
  [[nodiscard]] std::int32_t state_size() const { return state_size_; }
  [[nodiscard]] bool shows_state() const { return shows_state_; }
  [[nodiscard]] std::int64_t max_episode_steps() const { return max_episode_steps_; }

 private:
  bool shows_state_;
  std::int32_t state_size_;
  std::int64_t max_episode_steps_;
};

/// The memory for one observation.
class ObservationBuffer {
 public:
  explicit ObservationBuffer(const Spaces& spaces);

  [[nodiscard]] Sensors sensors() { return {-1, vector_, pixels_, mask_}; }
  /// Has the simulator look at a state.
  Observation observe(const Simulator& simulator, std::span<const double> state) {
    Sensors written = sensors();
    simulator.observe(state, written);
    return {written.state, vector_, pixels_, mask_};
  }

 private:
  std::vector<double> vector_;
  std::vector<std::uint8_t> pixels_;
  std::vector<std::uint8_t> mask_;
};

/// A model as a simulator, whose steps take constant time. An empty name means the first reward.
///
/// The state is the position of the model's state. The vector is its label, if all labels are
/// integers or tuples of one length, and otherwise its position. An episode starts from the model's
/// start distribution, or else anywhere. It terminates in a state without actions, or in one that
/// can only stay put for no reward. It is truncated after 10 steps for each state, and at least
/// 1,000. An action with an infinite reward is unavailable.
std::shared_ptr<const Simulator> simulator_of(const Mdp& mdp, std::string reward = {});

/// What a learner is given: a model, or any environment.
struct Task {
  Task(const Mdp& mdp) : environment(simulator_of(mdp)) {}
  template <typename Derived>
    requires std::derived_from<Derived, Environment>
  Task(std::shared_ptr<Derived> given) : environment(std::move(given)) {}

  std::shared_ptr<const Environment> environment;
};

}  // namespace bellmanite::learn
