#include <algorithm>
#include <cmath>

#include "bellmanite/learn/environments.hpp"
#include "learn/internal.hpp"

namespace bellmanite::learn {
namespace {

/// The state is the ball's row and column, and the paddle's column.
class Catch final : public Simulator {
 public:
  Catch(std::int32_t rows, std::int32_t columns)
      : Simulator({.num_actions = 3, .shape = {rows, columns}, .pixels = true}, 3),
        rows_(rows),
        columns_(columns) {}

  void start(std::span<double> state, Random& random) const override {
    state[0] = 0;
    state[1] = random.below(columns_);
    state[2] = std::floor(columns_ / 2.0);
  }
  void scatter(std::span<double> state, Random& random) const override {
    state[0] = random.below(rows_ - 1);
    state[1] = random.below(columns_);
    state[2] = random.below(columns_);
  }
  [[nodiscard]] bool admits(std::span<const double> state) const override {
    const auto below = [](double at, int end) {
      return at >= 0 && at < end && at == std::floor(at);
    };
    return below(state[0], rows_) && below(state[1], columns_) && below(state[2], columns_);
  }
  Transition advance(std::span<double> state, ActionIndex action,
                     Random& /*random*/) const override {
    state[0] = std::min(state[0] + 1, rows_ - 1.0);
    state[2] = std::clamp(state[2] + action - 1, 0.0, columns_ - 1.0);
    if (state[0] < rows_ - 1) return {};
    return {state[1] == state[2] ? 1.0 : -1.0, true};
  }
  void observe(std::span<const double> state, Sensors& sensors) const override {
    std::ranges::fill(sensors.pixels, 0);
    sensors.pixels[static_cast<std::size_t>(state[0] * columns_ + state[1])] = 255;
    sensors.pixels[static_cast<std::size_t>((rows_ - 1) * columns_ + state[2])] = 255;
  }

 private:
  std::int32_t rows_;
  std::int32_t columns_;
};

}  // namespace

std::shared_ptr<const Simulator> catch_game(std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kLongestSide = 1000;
  if (std::min(rows, columns) < 2 || std::max(rows, columns) > kLongestSide) {
    detail::refuse("rows and columns must be from 2 to {}", kLongestSide);
  }
  return std::make_shared<Catch>(rows, columns);
}

}  // namespace bellmanite::learn
