#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/learn/methods.hpp"
#include "bellmanite/learn/value_function.hpp"
#include "learn/feature_map.hpp"
#include "learn/pairs.hpp"

namespace bellmanite::learn::detail {

/// Networks as they were at some time.
class NeuralValues {
 public:
  virtual ~NeuralValues() = default;
  /// For each action, as it is maximised.
  virtual void q(const Observation& observation, std::span<double> found) const = 0;

  /// See ValueFunction::networks.
  std::vector<std::vector<NetworkLayer>> networks;
};

/// What a ValueFunction holds. Learners always maximise, and ValueFunction turns costs back.
struct Learned {
  /// Checks the discount and the direction.
  Learned(const Task& task, double factor, bool costs);

  [[nodiscard]] double sign() const { return minimize ? -1 : 1; }

  std::shared_ptr<const Environment> environment;
  Pairs pairs;
  double discount;
  bool minimize;
  /// The policy whose state values these are. Without it they are action values.
  std::optional<Behavior> policy;
  /// Null for a table.
  std::shared_ptr<const FeatureMap> features;
  /// By state or by pair; or by feature, and then by action.
  std::vector<double> numbers;
  std::vector<double> option_q;
  /// In place of the numbers, unless it is null.
  std::shared_ptr<const NeuralValues> network;
};

}  // namespace bellmanite::learn::detail
