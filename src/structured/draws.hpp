#pragma once

#include <span>
#include <vector>

#include "base/rounding.hpp"
#include "structured/structure.hpp"

namespace bellmanite::detail::structured {

/// The combinations of some versions that the stages so far can produce, or more. With no versions
/// it is everything.
struct Support {
  Versions versions;
  Axes axes;
  /// By combination.
  std::vector<char> reached{1};
  std::int64_t count = 1;

  [[nodiscard]] double density() const {
    return static_cast<double>(count) / static_cast<double>(axes.size());
  }
};

/// An outcome of a rule, checked, with its probability rescaled and its values looked up.
struct Draw {
  double probability;
  double reward;
  std::int32_t column;
};

/// What bounds and simulations need to know of a rule's answers.
struct RuleFacts {
  /// The most draws of one row.
  std::int64_t longest = 0;
  double smallest_probability = 1;
  /// The largest means of the rewards' negative parts, and of their positive parts.
  Interval mean_rewards;
  /// Of all draws, with 0.
  Interval rewards;
  /// In size, and not 0.
  double smallest_reward = kInfinity;
  bool forbids = false;
  /// The first row with a reward of -inf, and of +inf. Either suits only one direction.
  std::int64_t minus_infinity = INT64_MAX;
  std::int64_t plus_infinity = INT64_MAX;

  void operator+=(const RuleFacts& other);
};

/// Asks one stage's rule about many rows at once. For one thread.
class RuleCaller {
 public:
  /// The rows outside `support`, which is over some of the stage's reads, are not asked about.
  RuleCaller(const Structure& structure, const ChainStage& stage, const Support* support = nullptr);

  void call(std::span<const std::int64_t> rows);
  /// The draws of the next of those rows; none if it is forbidden or was not asked about. They last
  /// until the next call, and may be reordered. What is wrong with them is an InputError.
  std::span<Draw> next();
  /// In place of all those calls, if the stage writes nothing and each row has one plain outcome or
  /// none: the rows' rewards, with NaN for none. Otherwise it returns false, and takes no row.
  bool take_certain_rewards(std::span<double> out);

  /// Of all the draws so far.
  RuleFacts facts;

 private:
  void decode_rows();
  /// Appends the draws of one outcome: one, or two for each value between the points of a grid.
  void place(const double* outcome, std::int64_t row);
  /// The same where all its values are integers that need no search. Says whether they were.
  bool place_integers(const double* outcome);
  void rescale(double sum, std::int64_t row);

  struct Written {
    const VariableInfo* variable;
    std::int32_t stride;
    /// Of its domain, if that is consecutive integers; otherwise the size is 0.
    double first;
    double size;
  };

  const Structure& structure_;
  const ChainStage& stage_;
  const Support* support_;
  Projection to_support_;
  std::vector<Written> written_;

  std::span<const std::int64_t> rows_;
  std::vector<std::int64_t> asked_;
  std::size_t next_row_ = 0;
  std::size_t next_asked_ = 0;
  std::vector<std::int32_t> positions_;
  std::vector<const std::int32_t*> columns_;
  Outcomes outcomes_;
  std::vector<Draw> draws_;
};

}  // namespace bellmanite::detail::structured
