#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "bellmanite/learn/features.hpp"
#include "learn/archive.hpp"

namespace bellmanite::learn::detail {

/// The features of one observation: those at `indices`, or without any, the first so many.
struct FeatureView {
  template <typename Visit>
  void for_each(const Visit& visit) const {
    if (indices.empty()) {
      for (std::size_t i = 0; i < values.size(); ++i) visit(i, values[i]);
    } else {
      for (std::size_t i = 0; i < values.size(); ++i) visit(std::size_t{indices[i]}, values[i]);
    }
  }
  [[nodiscard]] double dot(const double* weights, std::size_t stride = 1) const {
    double sum = 0;
    for_each([&](std::size_t index, double value) { sum += weights[index * stride] * value; });
    return sum;
  }
  void add_to(double* weights, double scale, std::size_t stride = 1) const {
    for_each([=](std::size_t index, double value) { weights[index * stride] += scale * value; });
  }

  std::span<const std::uint32_t> indices;
  std::span<const double> values;
};

/// The same, with its memory.
struct ActiveFeatures {
  [[nodiscard]] FeatureView view() const { return {indices, values}; }
  void clear() {
    indices.clear();
    values.clear();
  }
  void assign(FeatureView features) {
    indices.assign(features.indices.begin(), features.indices.end());
    values.assign(features.values.begin(), features.values.end());
  }
  /// Of `size` features in all.
  void transfer(Archive& archive, std::int64_t size) {
    archive.length(indices);
    archive.length(values);
    Archive::require(indices.empty() ? std::ssize(values) <= size
                                     : indices.size() == values.size());
    for (std::uint32_t& index : indices) archive.integer(index, 0, size);
    archive.numbers(values);
  }

  std::vector<std::uint32_t> indices;
  std::vector<double> values;
};

/// The features of many observations.
class FeatureRows {
 public:
  void push_back(FeatureView row) {
    all_.indices.insert(all_.indices.end(), row.indices.begin(), row.indices.end());
    all_.values.insert(all_.values.end(), row.values.begin(), row.values.end());
    ends_.push_back({all_.indices.size(), all_.values.size()});
  }
  [[nodiscard]] std::int64_t size() const { return std::ssize(ends_) - 1; }
  FeatureView operator[](std::int64_t row) const {
    const End from = ends_[row];
    const End to = ends_[row + 1];
    return {{all_.indices.data() + from.index, to.index - from.index},
            {all_.values.data() + from.value, to.value - from.value}};
  }

 private:
  struct End {
    std::size_t index;
    std::size_t value;
  };
  ActiveFeatures all_;
  std::vector<End> ends_{{0, 0}};
};

/// Adds up features, in time for those that are given.
class FeatureSum {
 public:
  explicit FeatureSum(std::int64_t size) : sums_(size) {}

  void add(FeatureView features, double scale, std::size_t offset = 0) {
    features.for_each([&](std::size_t index, double value) {
      double& sum = sums_[offset + index];
      if (sum == 0) touched_.push_back(static_cast<std::uint32_t>(offset + index));
      sum += scale * value;
    });
  }
  /// Starts again from zero. The result is valid until the next call.
  FeatureView take();

 private:
  std::vector<double> sums_;
  std::vector<std::uint32_t> touched_;
  ActiveFeatures taken_;
};

/// Features, fitted to an environment. Safe to use from many threads.
class FeatureMap {
 public:
  virtual ~FeatureMap() = default;
  /// Reads the state's number if there is one, and otherwise the vector or the pixels.
  virtual void compute(const Observation& observation, ActiveFeatures& out) const = 0;

  std::int32_t size = 0;
  /// The most that an observation has.
  std::int32_t most_active = 0;
  /// Whether those that it has are all 1.
  bool binary = false;
};

/// The environment must outlive the map.
std::shared_ptr<const FeatureMap> map_of(const Features& features, const Environment& environment);

/// Refuses an observation from a user that does not fit the spaces.
void check_observation(const Spaces& spaces, const Observation& observation);

}  // namespace bellmanite::learn::detail
