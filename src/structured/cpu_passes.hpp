#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/operator.hpp"
#include "structured/plan.hpp"

namespace bellmanite::detail::structured {

/// Q = sign * reward + discount * E values. A sign of 0 leaves only the expectation.
struct Terms {
  const double* values;
  double discount;
  double sign;
};

/// Follows a Plan on the processor.
class CpuPasses {
 public:
  CpuPasses(const Structure& structure, const Tables& tables, const Plan& plan, Context& context);
  CpuPasses(const CpuPasses&) = delete;
  CpuPasses& operator=(const CpuPasses&) = delete;
  ~CpuPasses();

  /// Raises `best` to each state's largest Q, with its action in `choices`. With a position, it
  /// does so only for the states that have it in the plan's cycle.
  void maximize(const Terms& terms, double* best, std::int32_t* choices,
                std::optional<std::int32_t> position = {});
  /// out = Q of the policy's actions, or NaN where they are forbidden. A number of its own for each
  /// policy lets its rows be kept from one call to the next.
  void follow(const Terms& terms, const std::int32_t* policy, std::int64_t policy_number,
              double* out);
  /// Lets a search change the policy, and then does the same. The plan has no slices.
  void search(const Terms& terms, const Search::Function& function, std::span<std::int32_t> policy,
              std::int64_t policy_number, double* out);

  /// Of a stage's table, or else of what its rule has said so far.
  [[nodiscard]] RuleFacts facts(std::size_t stage) const;
  /// Forgets the policy's rows.
  void trim();

 private:
  struct Scratch;
  struct Chosen;
  class Block;

  /// Calls first_pass(offsets) for each slice, once the first pass's input is ready.
  template <typename FirstPass>
  void for_slices(const Terms& terms, std::optional<std::int32_t> position,
                  const FirstPass& first_pass);
  void copy(const Terms& terms, const Offsets& origin);
  /// With `choices`, it is the first pass.
  void run(std::size_t pass, const Offsets& origin, double sign, double* out,
           std::int32_t* choices);
  void follow_in_slice(const Offsets& origin, std::int64_t slice, double sign,
                       const std::int32_t* policy, std::int64_t policy_number, double* out);

  const Structure& structure_;
  const Tables& tables_;
  const Plan& plan_;
  Context& context_;
  Buffer<double> workspace_;
  /// By pass.
  std::vector<double*> inputs_;
  /// Of the first pass's choice lanes.
  std::vector<std::int32_t> lane_actions_;
  /// By thread.
  std::vector<Scratch> scratch_;
  /// By slice and task, if they are kept.
  std::vector<Chosen> chosen_;
};

}  // namespace bellmanite::detail::structured
