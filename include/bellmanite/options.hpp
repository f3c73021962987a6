#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bellmanite/policy.hpp"

namespace bellmanite {

enum class Method : std::uint8_t {
  kAuto,
  kValueIteration,
  kGaussSeidel,
  kPolicyIteration,
  kModifiedPolicyIteration,
  /// Policy iteration that evaluates each policy only as far as pays. What kAuto runs.
  kInexactPolicyIteration,
  /// Policy iteration by sparse elimination; for one policy, a direct solve.
  kDirect,
  /// For finite horizons, and the only method for them.
  kBackwardInduction,
};

enum class InstructionSet : std::uint8_t { kAuto, kPortable, kAvx2, kAvx512 };

/// "value_iteration", "avx512" and so on.
std::string_view name_of(Method method);
std::string_view name_of(InstructionSet instruction_set);
/// The reverse. Letter case and '-' for '_' make no difference; an unknown name is an InputError.
Method parse_method(std::string_view name);
InstructionSet parse_instruction_set(std::string_view name);

/// Those that this build has and this processor runs, fastest first.
std::vector<InstructionSet> available_instruction_sets();

struct Progress {
  std::int64_t iterations = 0;
  /// The number of iterations to come in all, where that is known; otherwise 0.
  std::int64_t total_iterations = 0;
  /// The bound so far, or infinity, and about where it has to get to.
  double error_bound = 0;
  double target = 0;
  double seconds = 0;
};

struct SolveOptions {
  bool minimize = false;
  /// A solve ends when each state's error is at most atol + rtol * |V(s)|. Giving only one of them
  /// sets the other to 0. With neither, every state gets six significant digits, and only a value
  /// that cancels to about zero is held to what doubles can certify.
  std::optional<double> rtol{};
  std::optional<double> atol{};
  Method method = Method::kAuto;
  /// Which of the model's rewards; empty means the first.
  std::string reward{};
  /// 0 means one for each core. The answer does not depend on it.
  int threads = 0;
  InstructionSet instruction_set = InstructionSet::kAuto;
  /// "cpu"; "cuda" or "cuda:N" for a GPU, whose bounds the CPU confirms; or "emulated", which runs
  /// the GPU's code on the host, for tests. A GPU that is missing or too small is an InputError.
  std::string device = "cpu";

  /// Reaching either limit returns quietly, with `converged` false and true bounds.
  std::optional<std::int64_t> max_iterations{};
  std::optional<double> time_limit{};  ///< In seconds.

  /// A warm start for a discounted solve, by state. With a policy, the solve starts from its
  /// values.
  std::vector<double> initial_values{};
  DeterministicPolicy initial_policy{};
  /// The sweeps with each policy in modified policy iteration.
  int evaluation_sweeps = 20;
  /// Keeps every iterate in `Solution::trace`.
  bool trace = false;
  /// A file in which the solve saves its state between iterations, and at its end or at a limit. If
  /// the file is there, the solve goes on from it, to the same answer within the tolerance. A file
  /// of another model or criterion, or of any other kind, is an InputError and is left as it is.
  std::string checkpoint{};
  /// The least time between two saves. By default 10 seconds, or 20 times what a save takes.
  std::optional<double> checkpoint_seconds{};
  /// Called on the calling thread about ten times a second. Throw from it to cancel.
  std::function<void(const Progress&)> progress{};
};

}  // namespace bellmanite
