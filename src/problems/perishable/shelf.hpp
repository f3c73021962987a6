#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "bellmanite/structured_model.hpp"

namespace bellmanite::problems {

inline constexpr std::int32_t kLongestShelfLife = 30;
inline constexpr std::int32_t kMostUnits = 1000;

/// The state variables name_1 to name_count.
inline std::vector<Variable> numbered_states(StructuredBuilder& model, const std::string& name,
                                             std::int32_t count, const Domain& units) {
  std::vector<Variable> variables;
  for (std::int32_t number = 1; number <= count; ++number) {
    variables.push_back(model.state(name + "_" + std::to_string(number), units));
  }
  return variables;
}

/// Stock by age, youngest first, sold a unit at a time.
class Shelf {
 public:
  Shelf(const Point& at, const std::vector<Variable>& stock) : ages_(stock.size()) {
    for (std::size_t age = 0; age < ages_; ++age) total_ += units_[age] = at[stock[age]];
  }

  [[nodiscard]] double total() const { return total_; }
  [[nodiscard]] double expiring() const { return units_[ages_ - 1]; }
  /// What will be a day older tomorrow.
  [[nodiscard]] std::span<const double> keeping() const { return {units_.data(), ages_ - 1}; }

  /// Says whether there was one to sell.
  bool sell_one(bool oldest_first) {
    if (total_ == 0) return false;
    std::size_t age = oldest_first ? ages_ - 1 : 0;
    while (units_[age] == 0) oldest_first ? --age : ++age;
    --units_[age];
    --total_;
    return true;
  }

 private:
  std::array<double, kLongestShelfLife> units_;
  std::size_t ages_;
  double total_ = 0;
};

}  // namespace bellmanite::problems
