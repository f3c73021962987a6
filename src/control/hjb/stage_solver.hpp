#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/operator.hpp"
#include "control/hjb/grid_model.hpp"

namespace bellmanite::detail::hjb {

/// What the search aims for when nothing asks for more or less, as a share of a score's terms.
inline constexpr double kSearchTolerance = 1e-7;

struct StageSolution {
  std::vector<double> values;
  std::vector<double> lower;
  std::vector<double> upper;
  double error_bound = 0;
  /// A control for every state, whether it runs or not.
  std::vector<double> policy;
  std::vector<HjbRegion> regions;
};

/// Hands the models of one call to the solver, and keeps that call's limits and progress.
class StageSolver {
 public:
  StageSolver(const HjbProblem& problem, const control::HjbOptions& options);

  /// `guess` may be empty, and may have infinities. The stage gets `share` of the tolerance.
  StageSolution solve(const Stage& stage, std::vector<double> guess, double share);

  /// Searches at a sample of points, and gives the formula up if that does better. Says if it did.
  bool reject_formula(const Stage& stage, const StageSolution& solution);

  /// For a ControlBox, adds the long steps of the controls found and of the lattice, and solves.
  void lengthen_steps(const Stage& stage, StageSolution& solution);

  [[nodiscard]] bool is_at_limit();
  [[nodiscard]] Team& team() { return context_.team; }
  [[nodiscard]] double seconds() const { return context_.monitor.seconds(); }

  bool uses_formula;
  std::int64_t iterations = 0;
  /// Whether every solve met its tolerance, and why the first that was not cut short did not.
  bool converged = true;
  std::optional<std::string> complaint;

 private:
  struct Accuracy {
    std::optional<double> rtol;
    std::optional<double> atol;
    double search;
  };

  [[nodiscard]] Accuracy accuracy_for(std::span<const double> values, double share) const;
  /// Solves the model of `solution`'s own controls, if any, and of `listed`. Its values are the
  /// start, unless they are empty.
  void solve_model(const Stage& stage, const ControlList& listed, bool has_long_steps,
                   const Accuracy& accuracy, StageSolution& solution);
  /// Improves `policy`, or makes one if it is empty. Says whether any control gained clearly.
  bool improve(const Stage& stage, std::span<const double> values, double tolerance,
               std::vector<double>& policy);

  const HjbProblem& problem_;
  const control::HjbOptions& options_;
  /// The monitor reads it.
  SolveOptions settings_;
  Context context_;
};

}  // namespace bellmanite::detail::hjb
