#include "learn/neural/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace bellmanite::learn::detail {
namespace {

using Pass = QNetwork::Pass;

Dqn checked(const Dqn& options, const Spaces& spaces) {
  constexpr double kAny = std::numeric_limits<double>::infinity();
  check_between("n", options.n, 1, 1000);
  check_between("priority_exponent", options.priority_exponent, 0, 2);
  check_between("importance_exponent", options.importance_exponent, 0, 1);
  check_between("hold", options.hold, 1, 1e6);
  check_between("batch_size", options.batch_size, 1, 65'536);
  // Each copy's last observation must still be there when its next one comes.
  check_between("buffer_size", options.buffer_size, 4.0 * spaces.copies, kAny);
  check_between("warm_up", static_cast<double>(options.warm_up), 0, kAny);
  check_between("train_every", static_cast<double>(options.train_every), 1, kAny);
  check_between("updates", options.updates, 1, 10'000);
  check_between("target_every", static_cast<double>(options.target_every), 1, kAny);
  check_between("target_share", options.target_share, 1e-6, 1);
  check_between("huber", options.huber.value_or(1), 1e-9, kAny);
  check_between("reward_scale", options.reward_scale.value_or(1), 1e-30, 1e30);
  const NetworkOptions& network = options.network;
  check_between("max_gradient_norm", network.max_gradient_norm, 0, kAny);
  if (network.own &&
      (network.hidden || network.convolutions || network.dueling || !network.weights.empty())) {
    refuse("a network of your own takes no hidden, convolutions, dueling or weights");
  }
  return options;
}

bool is_one_hot(const Spaces& spaces, const NetworkOptions& options) {
  constexpr StateIndex kMostByDefault = 1024;
  if (options.one_hot) return *options.one_hot;
  if (spaces.num_states == 0 || spaces.pixels || options.convolutions) return false;
  if (options.weights.empty()) return spaces.num_states <= kMostByDefault;
  return options.weights[0].shape.size() == 2 && options.weights[0].shape[1] == spaces.num_states;
}

bool has_scaled_inputs(const Spaces& spaces, const NetworkOptions& options, bool one_hot) {
  // A filter is the same everywhere, so it could not absorb a scale for each entry.
  return options.scale_inputs && !options.own &&
         shape_for(spaces, options, one_hot).convolutions.empty();
}

class FrozenNetwork final : public NeuralValues {
 public:
  FrozenNetwork(Encoding encoding, QNetwork::Function function, double unit,
                std::vector<NetworkLayer> layers)
      : encoding_(std::move(encoding)), function_(std::move(function)), unit_(unit) {
    if (!layers.empty()) networks.push_back(std::move(layers));
  }

  void q(const Observation& observation, std::span<double> found) const override {
    std::vector<std::uint8_t> frame(encoding_.frame_bytes());
    std::vector<float> inputs(encoding_.inputs());
    std::vector<float> outputs(found.size());
    encoding_.store(observation, frame.data());
    encoding_.expand(frame.data(), inputs.data());
    function_(inputs, outputs);
    std::ranges::transform(outputs, found.begin(), [&](float value) { return value * unit_; });
  }

 private:
  Encoding encoding_;
  QNetwork::Function function_;
  double unit_;
};

}  // namespace

Trainer::Trainer(const Spaces& spaces, const Dqn& options, double sign, std::uint64_t seed)
    : Trainer(spaces, checked(options, spaces), sign, seed, is_one_hot(spaces, options.network)) {}

Trainer::Trainer(const Spaces& spaces, const Dqn& options, double sign, std::uint64_t seed,
                 bool one_hot)
    : options_(options),
      actions_(spaces.num_actions),
      sign_(sign),
      encoding_(spaces, one_hot, has_scaled_inputs(spaces, options.network, one_hot),
                options.network.brightest),
      replay_(options.buffer_size, encoding_.frame_bytes(), actions_, spaces.masked,
              options.prioritized),
      network_(options.network.own) {
  const NetworkOptions& chosen = options.network;
  const std::int64_t rows = options.batch_size;
  require_memory(12.0 * options.batch_size * (1.0 * encoding_.inputs() + actions_), "a batch");
  adapts_unit_ = !options.reward_scale && !chosen.own && chosen.weights.empty();
  unit_ = options.reward_scale.value_or(adapts_unit_ ? 0 : 1);
  if (!chosen.own) {
    network_ = builtin_ = std::make_shared<BuiltinNetwork>(shape_for(spaces, chosen, one_hot),
                                                           chosen, options.batch_size, seed);
  }
  if (std::vector<NetworkLayer> layers = chosen.weights; !layers.empty()) {
    builtin_->set_layers(layers);  // This checks their shapes, on which the rest relies.
    encoding_.unfold_from(layers.front());
    builtin_->set_layers(layers);
    builtin_->scale_outputs(sign / unit_);
  }
  frame_.resize(encoding_.frame_bytes());
  slots_.resize(rows);
  paths_.resize(rows);
  weights_ = targets_ = std::vector<double>(rows, 1);
  inputs_ = next_inputs_ = std::vector<float>(rows * encoding_.inputs());
  q_ = target_q_ = gradient_ = std::vector<float>(rows * actions_);
}

Replay::Serial Trainer::see(const Observation& observation) {
  const std::span<const std::uint8_t> mask = observation.mask;
  if (!mask.empty() && std::ssize(mask) != actions_) {
    refuse("the mask has {} entries for {} actions", mask.size(), actions_);
  }
  if (std::ranges::count(mask, 0) == actions_) {
    refuse("no action is available, yet the episode has not ended");
  }
  encoding_.store(observation, frame_.data());
  return replay_.add(frame_.data(), mask);
}

ActionIndex Trainer::choose(const Observation& observation, bool at_random, Random& random) {
  if (at_random) replay_.mark_random();
  while (at_random) {
    const ActionIndex action = random.below(actions_);
    if (observation.allows(action)) return action;
  }
  const std::span<float> q = std::span(q_).first(actions_);
  encoding_.expand(frame_.data(), inputs_.data());
  network_->evaluate(Pass::kOnline, std::span(inputs_).first(encoding_.inputs()), q);
  return best_action(q, observation.mask);
}

void Trainer::link(Replay::Serial from, ActionIndex action, double reward, double discount,
                   Replay::Serial to) {
  replay_.link(from, action, reward, discount, to);
  reward_sizes_ += std::abs(reward);
  rewards_ += reward != 0 ? 1 : 0;
}

double Trainer::tick(double step_size, Random& random) {
  if (++steps_ % options_.target_every == 0 && target_lags_) {
    network_->update_target(options_.target_share);
    target_lags_ = options_.target_share < 1;
  }
  if (steps_ % options_.train_every != 0 || steps_ <= options_.warm_up ||
      !replay_.has_transitions()) {
    return 0;
  }
  if (adapts_unit_ && rewards_ > 0) adapt_unit();
  target_lags_ = true;
  double squares = 0;
  for (std::int32_t done = 0; done < options_.updates && !diverged_; ++done) {
    squares += update(step_size, random);
  }
  return squares / options_.updates * static_cast<double>(options_.train_every) * unit() * unit();
}

void Trainer::adapt_unit() {
  const double size = reward_sizes_ / static_cast<double>(rewards_);
  if (size <= 8 * unit_) return;
  // What has been learned keeps its meaning.
  if (unit_ > 0) builtin_->scale_outputs(unit_ / size);
  unit_ = size;
}

void Trainer::draw_batch(Random& random) {
  const std::int64_t width = encoding_.inputs();
  for (std::int32_t& slot : slots_) slot = replay_.draw(random);
  for (std::int64_t row = 0; row < std::ssize(slots_); ++row) {
    const std::int32_t slot = slots_[row];
    const std::int32_t end = (paths_[row] = replay_.follow(slot, options_.n)).end;
    encoding_.expand(replay_.frame(slot), &inputs_[row * width]);
    encoding_.expand(replay_.frame(end == Replay::kTerminal ? slot : end),
                     &next_inputs_[row * width]);
  }
  if (!options_.prioritized) return;
  const auto weight_of = [&](std::int32_t slot) {
    return std::pow(replay_.priority(slot), -options_.importance_exponent);
  };
  // Other draws set the scale. The batch's own mean would undo part of the correction, and all of
  // it in a batch of one.
  constexpr std::int32_t kScaleDraws = 32;
  double sum = 0;
  for (std::int32_t drawn = 0; drawn < kScaleDraws; ++drawn) sum += weight_of(replay_.draw(random));
  std::ranges::transform(slots_, weights_.begin(),
                         [&](std::int32_t slot) { return weight_of(slot) * kScaleDraws / sum; });
}

void Trainer::work_out_targets() {
  network_->evaluate(Pass::kTarget, next_inputs_, target_q_);
  if (options_.double_q) network_->evaluate(Pass::kOnline, next_inputs_, q_);
  const std::span<const float> judge = options_.double_q ? q_ : target_q_;
  for (std::int64_t row = 0; row < std::ssize(paths_); ++row) {
    const Replay::Path& path = paths_[row];
    targets_[row] = path.reward / unit();
    if (path.end == Replay::kTerminal) continue;
    const ActionIndex best =
        best_action(judge.subspan(row * actions_, actions_), replay_.mask(path.end));
    targets_[row] += path.discount * target_q_[row * actions_ + best];
  }
}

double Trainer::update(double step_size, Random& random) {
  // In units of a reward. Past it, floats have lost all sense of one.
  constexpr double kLargestError = 1e15;
  // So that a transition without error is still drawn now and then.
  constexpr double kLeastError = 1e-3;
  draw_batch(random);
  work_out_targets();
  network_->evaluate(Pass::kTraining, inputs_, q_);
  std::ranges::fill(gradient_, 0);
  const double limit = options_.huber.value_or(kLargestError);
  const double share = 1.0 / options_.batch_size;
  double squares = 0;
  for (std::int64_t row = 0; row < std::ssize(paths_); ++row) {
    const std::int64_t taken = row * actions_ + paths_[row].action;
    const double error = q_[taken] - targets_[row];
    diverged_ = !(std::abs(error) < kLargestError);
    if (diverged_) return 0;
    squares += error * error;
    gradient_[taken] = static_cast<float>(share * weights_[row] * std::clamp(error, -limit, limit));
    if (!options_.prioritized) continue;
    replay_.set_priority(slots_[row],
                         std::pow(std::abs(error) + kLeastError, options_.priority_exponent));
  }
  network_->descend(gradient_, step_size);
  return share * squares;
}

std::shared_ptr<const NeuralValues> Trainer::frozen() const {
  std::vector<NetworkLayer> layers;
  if (builtin_) {
    layers = builtin_->layers();
    encoding_.fold_into(layers.front());
    for (std::vector<float>* numbers : {&layers.back().weights, &layers.back().biases}) {
      for (float& number : *numbers) number = static_cast<float>(number * sign_ * unit());
    }
  }
  return std::make_shared<FrozenNetwork>(encoding_, network_->frozen(), unit(), std::move(layers));
}

void Trainer::transfer(Archive& archive) {
  archive.count(steps_);
  archive.count(rewards_);
  archive.flag(target_lags_);
  archive.number(unit_);
  archive.number(reward_sizes_);
  replay_.transfer(archive);
  for (std::int32_t slot = 0; archive.reading() && slot < replay_.size(); ++slot) {
    Archive::require(encoding_.admits(replay_.frame(slot)) &&
                     std::ranges::count(replay_.mask(slot), 0) < actions_);
  }
  std::vector<std::uint8_t> saved;
  if (!archive.reading()) saved = network_->save();
  archive.blob(saved);
  if (archive.reading()) network_->restore(saved);
}

void Trainer::transfer(Archive& archive, Replay::Serial& from, ActionIndex& action) const {
  archive.integer(from, 0, replay_.added());
  archive.integer(action, 0, actions_);
}

}  // namespace bellmanite::learn::detail
