#include "learn/neural/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "learn/internal.hpp"

namespace bellmanite::learn::detail {
namespace {

StateIndex state_in(const std::uint8_t* frame) {
  StateIndex state = 0;
  std::memcpy(&state, frame, sizeof state);
  return state;
}

}  // namespace

Encoding::Encoding(const Spaces& spaces, bool one_hot, bool scaled, double brightest)
    : kind_(one_hot         ? Kind::kOneHot
            : spaces.pixels ? Kind::kPixels
                            : Kind::kVector),
      inputs_(one_hot ? spaces.num_states : static_cast<std::int32_t>(spaces.size())),
      centres_(kind_ == Kind::kVector ? inputs_ : 1),
      scales_(centres_.size(), kind_ == Kind::kPixels ? 1 / brightest : 1) {
  // Wider bounds are a way of saying that there are none.
  constexpr double kWidest = 1e9;
  // Bounds are often far beyond the usual values, which would all but vanish if they were shrunk.
  constexpr double kWidestKept = 64;
  if (inputs_ == 0) refuse("one_hot needs numbered states");
  if (!(brightest >= 1 && brightest <= 255)) refuse("brightest must be from 1 to 255");
  for (std::int32_t entry = 0; scaled && kind_ == Kind::kVector && entry < inputs_; ++entry) {
    const double range = spaces.high[entry] - spaces.low[entry];
    if (!(range > 0 && range < kWidest)) continue;
    centres_[entry] = spaces.low[entry] + range / 2;
    if (range < 2 || range > kWidestKept) scales_[entry] = 2 / range;
  }
}

std::int64_t Encoding::frame_bytes() const {
  if (kind_ == Kind::kOneHot) return sizeof(StateIndex);
  return std::int64_t{inputs_} * (kind_ == Kind::kPixels ? 1 : 4);
}

void Encoding::store(const Observation& observation, std::uint8_t* frame) const {
  if (kind_ == Kind::kOneHot) {
    std::memcpy(frame, &observation.state, sizeof(StateIndex));
    if (!admits(frame)) refuse("there is no state {}", observation.state);
    return;
  }
  const auto given =
      kind_ == Kind::kPixels ? std::ssize(observation.pixels) : std::ssize(observation.vector);
  if (given != inputs_) refuse("the observation has {} entries, not {}", given, inputs_);
  if (kind_ == Kind::kPixels) {
    std::ranges::copy(observation.pixels, frame);
    return;
  }
  for (std::int32_t entry = 0; entry < inputs_; ++entry) {
    const double scaled = (observation.vector[entry] - centres_[entry]) * scales_[entry];
    if (!(std::abs(scaled) <= std::numeric_limits<float>::max())) {
      refuse("entry {} of the observation is {}, which a network cannot take", entry,
             observation.vector[entry]);
    }
    const auto input = static_cast<float>(scaled);
    std::memcpy(frame + entry * sizeof input, &input, sizeof input);
  }
}

void Encoding::expand(const std::uint8_t* frame, float* inputs) const {
  if (kind_ == Kind::kVector) {
    std::memcpy(inputs, frame, inputs_ * sizeof(float));
  } else if (kind_ == Kind::kOneHot) {
    std::fill_n(inputs, inputs_, 0.0F);
    inputs[state_in(frame)] = 1;
  } else {
    std::transform(frame, frame + inputs_, inputs,
                   [scale = static_cast<float>(scales_[0])](float pixel) { return pixel * scale; });
  }
}

bool Encoding::admits(const std::uint8_t* frame) const {
  return kind_ != Kind::kOneHot || (state_in(frame) >= 0 && state_in(frame) < inputs_);
}

template <typename Change>
void Encoding::for_each_weight(NetworkLayer& first, const Change& change) const {
  const std::size_t count = first.weights.size() / first.biases.size();
  for (std::size_t unit = 0; unit < first.biases.size(); ++unit) {
    double bias = first.biases[unit];
    for (std::size_t input = 0; input < count; ++input) {
      const std::size_t entry = input % scales_.size();
      change(first.weights[unit * count + input], bias, centres_[entry], scales_[entry]);
    }
    first.biases[unit] = static_cast<float>(bias);
  }
}

void Encoding::fold_into(NetworkLayer& first) const {
  for_each_weight(first, [](float& weight, double& bias, double centre, double scale) {
    weight = static_cast<float>(weight * scale);
    bias -= weight * centre;
  });
}

void Encoding::unfold_from(NetworkLayer& first) const {
  for_each_weight(first, [](float& weight, double& bias, double centre, double scale) {
    bias += weight * centre;
    weight = static_cast<float>(weight / scale);
  });
}

}  // namespace bellmanite::learn::detail
