#pragma once

#include "base/team.hpp"
#include "structured/structure.hpp"

namespace bellmanite::detail::structured {

/// The flat table of a model; or, if there is a policy, of its actions alone.
class Expansion {
 public:
  Expansion(const Structure& structure, std::span<const ActionIndex> policy);

  /// What making it takes, from a sample.
  [[nodiscard]] double bytes() const;
  /// For a solve to make unasked.
  [[nodiscard]] bool is_affordable() const { return bytes() <= 2e9; }
  [[nodiscard]] Mdp run(Team& team) const;

 private:
  const Structure& structure_;
  std::span<const ActionIndex> policy_;
  std::int64_t pairs_;
  double mean_length_ = 0;
};

}  // namespace bellmanite::detail::structured
