#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bellmanite/sequences/hmm.hpp"
#include "sequences/hmm/kernels/kernels.hpp"

namespace bellmanite::sequences::hmm {

/// The caller's sequences, whose steps are numbered end to end. They are checked as they are read.
class Batch {
 public:
  /// Only the sizes of `emissions` matter.
  Batch(const Observations& observations, std::int32_t num_states, const Emissions& emissions,
        InstructionSet instruction_set = InstructionSet::kAuto);

  [[nodiscard]] const Kernels& kernels() const { return kernels_; }
  [[nodiscard]] std::int64_t num_sequences() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] std::int64_t num_steps() const { return starts_.back(); }
  [[nodiscard]] std::int64_t start(std::int64_t sequence) const { return starts_[sequence]; }

  void read_symbols(std::int64_t first, std::int64_t count, std::int32_t* symbols) const;
  /// Of observations, or of log-likelihoods.
  [[nodiscard]] const double* values(std::int64_t first, std::int64_t count) const;
  /// The variance of each dimension over all steps. For a constant one, a positive stand-in.
  [[nodiscard]] std::vector<double> variances() const;

  /// The first sequence of each task, and then their number. A task has at least `least_steps`.
  [[nodiscard]] std::vector<std::int64_t> tasks(std::int64_t least_steps) const;
  [[noreturn]] void impossible_at(std::int64_t step) const;

 private:
  [[nodiscard]] std::int64_t sequence_of(std::int64_t step) const;
  [[nodiscard]] std::string place_of(std::int64_t step) const;

  Observations observations_;
  std::int64_t numbers_in_step_ = 1;
  std::int32_t num_symbols_ = 0;
  bool are_logs_ = false;
  const Kernels& kernels_;
  std::vector<std::int64_t> starts_{0};
};

}  // namespace bellmanite::sequences::hmm
