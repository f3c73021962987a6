#include "search/self_play/brain.hpp"

#include <algorithm>
#include <cmath>

#include "learn/neural/builtin_network.hpp"

namespace bellmanite::search::detail {

network::Shape observing_shape(const Game& game, const Settings& settings, std::int32_t outputs) {
  return learn::detail::shape_for(
      {.num_actions = outputs, .shape = game.rules().shape},
      {.hidden = settings.hidden, .convolutions = settings.convolutions}, false);
}

Brain::Brain(const Game& game, std::span<const Blueprint> blueprints, std::uint64_t seed)
    : largest_return_(game.rules().largest_return), unit_(largest_return_.value_or(1)) {
  Random random(seed);
  for (const Blueprint& blueprint : blueprints) {
    Network layout(blueprint.shape, 1);
    Floats weights = layout.initial_weights(random.bits());
    if (blueprint.in_units) layout.scale_outputs(weights, 0);
    parts_.push_back(
        {blueprint, std::move(layout), weights, weights, network::Adam(weights.size())});
  }
}

std::vector<Floats> Brain::new_gradients() const {
  std::vector<Floats> gradients;
  gradients.reserve(parts_.size());
  for (const Part& part : parts_) gradients.emplace_back(part.trained.size());
  return gradients;
}

void Brain::follow_scale(std::span<const PlayedMove> moves) {
  constexpr double kRate = 0.05;
  if (largest_return_) return;
  Mean values;
  for (const PlayedMove& move : moves) {
    reward_sizes_ += std::abs(move.reward);
    rewards_ += move.reward != 0 ? 1 : 0;
    values.add(std::abs(move.value));
  }
  value_size_ += kRate * (values.get() - value_size_);
  if (rewards_ == 0) return;
  const double unit = std::max(reward_sizes_ / rewards_, value_size_);
  for (Part& part : parts_) {
    if (!part.blueprint.in_units) continue;
    part.layout.scale_output(part.trained, *part.blueprint.in_units, unit_ / unit);
    part.layout.scale_output(part.averaged, *part.blueprint.in_units, unit_ / unit);
  }
  unit_ = unit;
}

void Brain::read_prediction(const float* outputs, Leaf& leaf) const {
  leaf.value = unit_ * (largest_return_ ? std::clamp(outputs[0], -1.0F, 1.0F) : outputs[0]);
  leaf.logits = outputs + 1;
}

void Brain::descend(std::span<const Floats> gradients, double step_size) {
  constexpr double kLongestGradient = 5;
  // The mean is over about the last twentieth of the updates, and at most so many.
  constexpr double kLongestMemory = 500;
  for (const Floats& gradient : gradients) {
    if (std::isfinite(kernels_.squared_norm(gradient.data(), gradient.size()))) continue;
    throw learn::DivergenceError(
        "a gradient is not finite; try a smaller step_size, or observations of about 1 in size");
  }
  const double memory = std::min(1 + static_cast<double>(updates()) / 20, kLongestMemory);
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    Part& part = parts_[index];
    part.adam.step(kernels_, part.trained, gradients[index], step_size, kLongestGradient);
    kernels_.approach(part.averaged.data(), part.trained.data(), static_cast<float>(1 / memory),
                      part.trained.size());
  }
}

void Brain::transfer(Archive& archive) {
  archive.same(std::ssize(parts_), "networks");
  for (Part& part : parts_) {
    archive.same(part.trained.size(), "weights in a network");
    archive.count(part.adam.steps);
    for (Floats* each : {&part.trained, &part.averaged, &part.adam.first, &part.adam.second}) {
      archive.bytes(each->all());
      Archive::require(std::ranges::all_of(each->all(), [](float x) { return std::isfinite(x); }));
    }
    Archive::require(std::ranges::min(part.adam.second.all()) >= 0);
  }
  for (double* number : {&unit_, &reward_sizes_, &rewards_, &value_size_}) {
    archive.number(*number);
    Archive::require(*number >= 0 && unit_ > 0);
  }
}

void add_to(Floats& sum, const Floats& term) {
  std::ranges::transform(sum.all(), term.all(), sum.data(), std::plus());
}

Lesson::Lesson(const Game& game, const Brain& brain, const MoveReplay& moves)
    : replay(moves), game_(game), brain_(brain), plain_(game.observation_size()) {}

const Symmetry* Lesson::draw_symmetry(Random& random) const {
  const std::vector<Symmetry>& all = game_.rules().symmetries;
  const std::size_t drawn = random.below(static_cast<std::int32_t>(all.size() + 1));
  return drawn < all.size() ? &all[drawn] : nullptr;
}

void Lesson::observe(std::int64_t move, const Symmetry* symmetry, float* inputs) {
  game_.observe(replay.state(move), {symmetry != nullptr ? plain_.data() : inputs, plain_.size()});
  for (std::size_t entry = 0; symmetry != nullptr && entry < plain_.size(); ++entry) {
    inputs[symmetry->entries[entry]] = plain_[entry];
  }
}

float Lesson::fit_number(float output, double target, float weight, Mean& loss) {
  const double error = output - target / brain_.unit();
  loss.add(error * error * brain_.unit() * brain_.unit());
  losses.weighted += weight * error * error;
  return static_cast<float>(2 * weight * error);
}

void Lesson::fit_prediction(std::int64_t move, const Symmetry* symmetry, const float* outputs,
                            float weight, float* slopes) {
  *slopes++ = fit_number(*outputs++, replay.value_target(move), weight, losses.value);
  const std::span<const float> shares = replay.policy(move);
  const auto count = static_cast<ActionIndex>(shares.size());
  float top = -HUGE_VALF;
  for (ActionIndex action = 0; action < count; ++action) {
    if (shares[action] >= 0) top = std::max(top, outputs[turn(action, symmetry)]);
  }
  // Further down, a prior and its gradient would be slow denormals.
  constexpr float kLowestLogit = -30;
  float sum = 0;
  float divergence = 0;
  for (ActionIndex action = 0; action < count; ++action) {
    const ActionIndex seen = turn(action, symmetry);
    const float logit = outputs[seen] - top;
    sum += slopes[seen] = shares[action] >= 0 ? std::exp(std::max(logit, kLowestLogit)) : 0;
    if (shares[action] > 0) divergence += shares[action] * (std::log(shares[action]) - logit);
  }
  divergence += std::log(sum);
  losses.policy.add(divergence);
  losses.weighted += weight * divergence;
  for (ActionIndex action = 0; action < count; ++action) {
    float& slope = slopes[turn(action, symmetry)];
    slope = weight * (slope / sum - std::max(shares[action], 0.0F));
  }
}

}  // namespace bellmanite::search::detail
