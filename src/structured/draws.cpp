#include "structured/draws.hpp"

#include "base/refuse.hpp"
#include "model/model.hpp"

namespace bellmanite::detail::structured {
namespace {

/// A thousand stages of these still leave room below the largest double.
constexpr double kLargestReward = 1e300;

Interval hull(Interval left, Interval right) {
  return {std::min(left.low, right.low), std::max(left.high, right.high)};
}

}  // namespace

void RuleFacts::operator+=(const RuleFacts& other) {
  longest = std::max(longest, other.longest);
  smallest_probability = std::min(smallest_probability, other.smallest_probability);
  mean_rewards = hull(mean_rewards, other.mean_rewards);
  rewards = hull(rewards, other.rewards);
  smallest_reward = std::min(smallest_reward, other.smallest_reward);
  forbids = forbids || other.forbids;
  minus_infinity = std::min(minus_infinity, other.minus_infinity);
  plus_infinity = std::min(plus_infinity, other.plus_infinity);
}

RuleCaller::RuleCaller(const Structure& structure, const ChainStage& stage, const Support* support)
    : structure_(structure),
      stage_(stage),
      support_(support != nullptr && support->density() < 1 ? support : nullptr),
      columns_(structure.variables.size()) {
  if (support_ != nullptr) to_support_ = Projection(stage.rows, support_->axes);
  for (const Version version : stage.written_as) {
    const Domain& domain = structure.info(version).domain;
    written_.push_back({&structure.info(version),
                        static_cast<std::int32_t>(stage.columns.stride(version)), domain[0],
                        domain.is_integers() ? static_cast<double>(domain.size()) : 0});
  }
}

void RuleCaller::decode_rows() {
  const std::size_t count = asked_.size();
  const std::span<const Axes::Axis> axes = stage_.rows.list();
  positions_.resize(count * axes.size());
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const auto [version, size, stride] = axes[k];
    std::int32_t* column = &positions_[k * count];
    // Neighbouring rows mostly share a position, or all but the last, which saves the divisions.
    std::int64_t first = 0;
    std::int64_t position = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::int64_t past = asked_[i] - first;
      if (stride == 1 && position + past >= 0 && position + past < size) {
        position += past;
        first = asked_[i];
      } else if (past >= stride && past < 2 * stride) {
        first += stride;
        position = position + 1 == size ? 0 : position + 1;
      } else if (past < 0 || past >= stride) {
        const std::int64_t above = stride == 1 ? asked_[i] : asked_[i] / stride;
        first = above * stride;
        position = above % size;
      }
      column[i] = static_cast<std::int32_t>(position);
    }
    for (std::size_t read = 0; read < stage_.read_as.size(); ++read) {
      if (stage_.read_as[read] == version) columns_[stage_.declared.reads[read].index] = column;
    }
  }
}

void RuleCaller::call(std::span<const std::int64_t> rows) {
  rows_ = rows;
  asked_.assign(rows.begin(), rows.end());
  if (support_ != nullptr) {
    std::erase_if(asked_,
                  [&](std::int64_t row) { return support_->reached[to_support_(row)] == 0; });
  }
  next_row_ = next_asked_ = 0;
  if (asked_.empty()) return;
  decode_rows();
  outcomes_.used = 0;
  outcomes_.ends.clear();
  outcomes_.count = 0;
  stage_.rule({std::ssize(asked_), structure_.variables, columns_}, outcomes_);
  if (outcomes_.ends.size() != asked_.size()) {
    refuse("stage {}: its rule has ended {} points, of {}", stage_.declared.name,
           outcomes_.ends.size(), asked_.size());
  }
  if (outcomes_.used != outcomes_.count * (2 + written_.size())) {
    refuse("stage {}: each outcome needs a value for each of the {} variables that it writes",
           stage_.declared.name, written_.size());
  }
}

inline bool RuleCaller::place_integers(const double* outcome) {
  std::int32_t column = 0;
  const double* next = outcome + 2;
  for (const Written& written : written_) {
    const double value = *next++;
    const double offset = value - written.first;
    if (!(offset >= 0 && offset < written.size)) return false;
    const auto position = static_cast<std::int32_t>(offset);
    if (written.first + position != value) return false;
    column += position * written.stride;
  }
  Draw& draw = draws_.emplace_back();
  draw.probability = outcome[0];
  draw.reward = outcome[1];
  draw.column = column;
  return true;
}

void RuleCaller::place(const double* outcome, std::int64_t row) {
  const std::size_t first = draws_.size();
  draws_.push_back({outcome[0], outcome[1], 0});
  const double* next = outcome + 2;
  for (const auto& [variable, stride, first_value, size] : written_) {
    const Domain& domain = variable->domain;
    const std::span<const double> points = domain.values();
    const double value = *next++;
    std::optional<std::int32_t> position;
    bool between = false;
    if (domain.is_grid() && value > points.front() && value < points.back()) {
      position = std::ranges::lower_bound(points, value) - points.begin();
      // A rule that aims at a point must not, by rounding, also reach a neighbour that is
      // forbidden.
      const double noise = 16 * kRoundoff * std::max(-points[*position - 1], points[*position]);
      if (value - points[*position - 1] <= noise) --*position;
      between = std::abs(value - points[*position]) > noise;
    } else if (position = domain.find(value); !position) {
      const bool outside = value < points.front() || value > points.back();
      refuse("{}: {} becomes {}, which is not one of its {} values, from {} to {}{}",
             structure_.place(stage_, row), variable->name, value, points.size(), points.front(),
             points.back(), outside ? "; cap it, widen its range, or forbid the action" : "");
    }
    const std::size_t end = draws_.size();
    for (std::size_t i = first; i < end; ++i) draws_[i].column += *position * stride;
    if (!between || stride == 0) continue;
    const double above = points[*position];
    const double below = points[*position - 1];
    for (std::size_t i = first; i < end; ++i) {
      const Draw whole = draws_[i];
      draws_[i].probability *= (value - below) / (above - below);
      draws_.push_back({whole.probability * ((above - value) / (above - below)), whole.reward,
                        whole.column - stride});
    }
  }
}

void RuleCaller::rescale(double sum, std::int64_t row) {
  if (!(std::abs(sum - 1) <= kSumTolerance)) {
    refuse("{}: probabilities sum to {:.10g}", structure_.place(stage_, row), sum);
  }
  Interval mean;
  Interval rewards = facts.rewards;
  double smallest_probability = facts.smallest_probability;
  double smallest_reward = facts.smallest_reward;
  for (Draw& draw : draws_) {
    const double probability = draw.probability /= sum;
    const double reward = draw.reward;
    smallest_probability = std::min(smallest_probability, probability);
    mean.low += probability * std::min(reward, 0.0);
    mean.high += probability * std::max(reward, 0.0);
    rewards = hull(rewards, {reward, reward});
    if (reward != 0) smallest_reward = std::min(smallest_reward, std::abs(reward));
  }
  facts.rewards = rewards;
  facts.smallest_probability = smallest_probability;
  facts.smallest_reward = smallest_reward;
  facts.mean_rewards = hull(facts.mean_rewards, mean);
  facts.longest = std::max(facts.longest, std::ssize(draws_));
}

bool RuleCaller::take_certain_rewards(std::span<double> out) {
  if (!written_.empty() || asked_.size() != rows_.size()) return false;
  const double* const numbers = outcomes_.numbers.data();
  Interval rewards;
  double smallest_reward = kInfinity;
  std::int64_t taken = 0;
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (outcomes_.ends[i] == taken) {
      out[i] = std::numeric_limits<double>::quiet_NaN();
      continue;
    }
    const double reward = numbers[2 * taken + 1];
    if (numbers[2 * taken] != 1 || !(std::abs(reward) <= kLargestReward)) return false;
    if (outcomes_.ends[i] != ++taken) return false;
    out[i] = reward + 0.0;
    rewards = hull(rewards, {reward, reward});
    smallest_reward = reward == 0 ? smallest_reward : std::min(smallest_reward, std::abs(reward));
  }
  facts += {.longest = std::min<std::int64_t>(taken, 1),
            .mean_rewards = rewards,
            .rewards = rewards,
            .smallest_reward = smallest_reward,
            .forbids = taken < std::ssize(out)};
  return true;
}

std::span<Draw> RuleCaller::next() {
  const std::int64_t row = rows_[next_row_++];
  if (next_asked_ == asked_.size() || asked_[next_asked_] != row) return {};
  const std::size_t width = 2 + written_.size();
  const double* const numbers = outcomes_.numbers.data();
  const double* const begin =
      numbers + (next_asked_ == 0 ? 0 : outcomes_.ends[next_asked_ - 1]) * width;
  const double* const end = numbers + outcomes_.ends[next_asked_++] * width;
  // Nothing else about a forbidden row has to make sense.
  bool forbidden = begin == end;
  for (const double* outcome = begin; outcome != end; outcome += width) {
    if (!std::isinf(outcome[1]) || outcome[0] == 0) continue;
    std::int64_t& first = outcome[1] < 0 ? facts.minus_infinity : facts.plus_infinity;
    first = std::min(first, row);
    forbidden = true;
  }
  facts.forbids = facts.forbids || forbidden;
  if (forbidden) return {};

  draws_.clear();
  double sum = 0;
  for (const double* outcome = begin; outcome != end; outcome += width) {
    if (outcome[0] == 0) continue;
    if (!(outcome[0] > 0))
      refuse("{}: probability is {}", structure_.place(stage_, row), outcome[0]);
    if (!(std::abs(outcome[1]) <= kLargestReward)) {
      if (std::isnan(outcome[1])) refuse("{}: reward is nan", structure_.place(stage_, row));
      refuse("{}: reward is {}, and the limit is {}; scale the rewards down",
             structure_.place(stage_, row), outcome[1], kLargestReward);
    }
    sum += outcome[0];
    if (!place_integers(outcome)) place(outcome, row);
  }
  rescale(sum, row);
  return draws_;
}

}  // namespace bellmanite::detail::structured
