#include "learn/linear.hpp"

#include <limits>
#include <utility>

namespace bellmanite::learn::detail {

LinearLearner::LinearLearner(const Task& task, const Settings& given,
                             std::shared_ptr<const FeatureMap> map, const Behavior* policy,
                             double lambda, std::size_t spacing)
    : Learner(task, given),
      features(*map),
      columns(policy != nullptr ? 1 : problem.pairs.num_actions()),
      stride(std::max(columns, spacing)),
      driver(*this),
      lambda_(lambda) {
  problem.features = std::move(map);
  if (policy != nullptr) problem.policy = *policy;
  const std::size_t count = features.size * stride;
  if (count > std::numeric_limits<std::int32_t>::max()) {
    refuse("{} features for {} actions are more than 2^31 - 1 weights", features.size, columns);
  }
  require_memory(24 * static_cast<double>(count), "the weights");
  const std::vector<double> first = initial(features.size * std::int64_t(columns), "weights");
  constexpr std::size_t kLine = 64 / sizeof(double);
  memory_.resize(count + kLine);
  const std::size_t gap =
      -reinterpret_cast<std::uintptr_t>(memory_.data()) / sizeof(double) % kLine;
  weights = std::span(memory_).subspan(gap, count);
  for (std::size_t i = 0; i < first.size(); ++i) {
    weights[i / columns * stride + i % columns] = first[i];
    note_reward(first[i]);
  }
}

void LinearLearner::set_default_pace(std::int64_t steps) {
  const auto elapsed = static_cast<double>(steps);
  const double reach = std::max(1 - lambda_, 0.02);
  if (problem.policy) {
    const double settling = 100 * std::clamp<double>(features.size, 10, 1000);
    context.step_size = 0.5 * reach / std::pow(1 + elapsed / settling, 2.0 / 3);
  } else {
    context.step_size = std::min(0.5, 2 * reach) / std::sqrt(1 + elapsed / 1e5);
    context.set_epsilon(0.1 / std::sqrt(1 + elapsed / 1e4));
  }
}

bool LinearLearner::diverged(bool thoroughly) const {
  const double error = std::sqrt(context.squared_errors / static_cast<double>(tally.steps + 1));
  if (!(error <= kDivergence * scale_)) return true;
  return thoroughly && !std::ranges::all_of(weights, [](double w) { return std::isfinite(w); });
}

Learned LinearLearner::snapshot() const {
  Learned learned = problem;
  learned.numbers.reserve(features.size * columns);
  for (const double* row = weights.data(); row != weights.data() + weights.size(); row += stride) {
    learned.numbers.insert(learned.numbers.end(), row, row + columns);
  }
  return learned;
}

bool LinearLearner::transfer_shared(Archive& archive) {
  archive.same(features.size, "features");
  archive.numbers(weights);
  archive.number(scale_);
  archive.number(largest_norm_);
  return driver.transfer(archive);
}

FeatureTraces::FeatureTraces(const Traces& traces, double discount, const FeatureMap& features,
                             std::size_t weights)
    : fade_(fading(traces, discount)),
      replacing_(features.binary && !traces.accumulating),
      fresh_(weights) {}

void FeatureTraces::renew(ActiveFeatures& trace, FeatureView active, double ratio,
                          std::size_t stride, std::size_t column) {
  double largest = 0;
  active.for_each([&](std::size_t index, double value) {
    fresh_[index * stride + column] += ratio * value;
    largest = std::max(largest, std::abs(value));
  });
  const double kept_share = ratio * fade_;
  std::size_t kept = 0;
  for (std::size_t i = 0; kept_share > 0 && i < trace.indices.size(); ++i) {
    const std::uint32_t index = trace.indices[i];
    const double fresh = std::exchange(fresh_[index], 0);
    const double faded = replacing_ && fresh != 0 ? 0 : kept_share * trace.values[i];
    trace.indices[kept] = index;
    trace.values[kept] = faded + fresh;
    kept += static_cast<std::size_t>(fresh != 0 || std::abs(faded) > kFaintestTrace * largest);
  }
  trace.indices.resize(kept);
  trace.values.resize(kept);
  active.for_each([&](std::size_t feature, double /*value*/) {
    const std::size_t index = feature * stride + column;
    if (fresh_[index] == 0) return;
    trace.indices.push_back(static_cast<std::uint32_t>(index));
    trace.values.push_back(std::exchange(fresh_[index], 0));
  });
}

}  // namespace bellmanite::learn::detail
