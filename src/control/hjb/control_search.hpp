#pragma once

#include <functional>
#include <span>
#include <vector>

#include "control/hjb/hamiltonian.hpp"

namespace bellmanite::detail::hjb {

/// Finds the controls that minimise a Hamiltonian, at all sites of a batch at once.
class ControlSearch {
 public:
  /// It stops where no more than `tolerance` of a score's terms is left to gain.
  ControlSearch(Hamiltonian& hamiltonian, double tolerance, bool use_formula);

  /// Replaces each trial, which is scored or else as made, with the best that it finds at its site.
  void improve(const Sites& sites, std::span<Trial> best);

 private:
  /// Scores trials, and may improve the components that the caller is not searching.
  using Probe = std::function<void(std::span<Trial>)>;

  /// Returns the positions where the formula did not do.
  std::vector<std::size_t> apply_formula(const Sites& sites, std::span<Trial> best);
  void search(const Sites& sites, std::span<Trial> best);
  void try_samples(const Sites& sites, std::span<Trial> best);
  /// Searches along one component. Sets `held` where a constraint was in the way.
  void search_line(int component, const Probe& probe, std::span<Trial> best,
                   std::span<std::uint8_t> held) const;

  Hamiltonian& hamiltonian_;
  const ControlBox* box_;
  ControlList samples_;
  double tolerance_;
  bool use_formula_;
  std::vector<Trial> trials_;
};

}  // namespace bellmanite::detail::hjb
