#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/long_tasks.hpp"
#include "sequences/hmm/batch.hpp"
#include "sequences/hmm/model.hpp"

namespace bellmanite::sequences::hmm {

/// About a quarter of a millisecond's worth.
inline std::int64_t steps_worth_a_task(std::int64_t states) {
  return 1 + (1 << 22) / (64 + states * states);
}

/// What Baum-Welch sums over the sequences, in rows across the states.
struct ExpectedCounts {
  ExpectedCounts(const Model& model, const Kernels& kernels);
  /// The doubles that one takes.
  static std::int64_t size_for(const Model& model, const Kernels& kernels);

  [[nodiscard]] double* starts() { return numbers.data(); }
  /// By next state.
  [[nodiscard]] double* transitions() { return starts() + width; }
  /// By symbol, or by moment.
  [[nodiscard]] double* emissions() { return transitions() + width * width; }

  std::int64_t width;
  Rows numbers;
};

/// One thread's passes over sequences. Each returns the sequence's log-probability.
///
/// Sums are tried in kScaled, and a sequence for which that cannot be trusted starts again in
/// kWide. A backward pass needs the forward one's rows, but only a segment of them is kept: the
/// others are made again from the prediction at their start, or wait in the result.
class Trellis {
 public:
  Trellis(const Model& model, const Batch& batch, detail::LongTasks::Pulse pulse);

  double likelihood(std::int64_t sequence, bool allow_impossible = false);
  /// These write to their sequence's part of an array for the whole batch.
  double decode(std::int64_t sequence, std::int32_t* states);
  double filter(std::int64_t sequence, double* probabilities);
  double smooth(std::int64_t sequence, double* probabilities);
  double count(std::int64_t sequence, ExpectedCounts& counts);

 private:
  /// As many steps as stay in the nearest cache. `row` is where in the segment they are kept.
  struct Block {
    std::int64_t first;
    std::int64_t count;
    std::int64_t row;
  };
  using Visit = std::function<void(const Block&)>;
  enum class Keep : std::uint8_t { kBlock, kSegment };

  /// The first forward pass. `visit` may see a block twice, and then the second time is right.
  double forward(std::int64_t sequence, Arithmetic arithmetic, Keep keep, const Visit& visit = {});
  /// Nothing if the arithmetic cannot be trusted.
  std::optional<double> try_forward(Keep keep, const Visit& visit);
  /// After `forward`, visits the blocks from the last to the first with their rows at hand.
  /// `restore` brings back the rows of a block that is not in the last segment.
  void backward(const Visit& restore, const Visit& visit);
  /// Moves beta back over a block, and leaves the block's posteriors in `plain_`.
  void smooth_block(const Block& block);

  void use(Arithmetic arithmetic, Keep keep);
  ForwardOutcome advance(const Block& block, bool with_factors);
  [[nodiscard]] bool in_last_segment(const Block& block) const {
    return block.first - block.row + segment_steps_ >= end_;
  }
  EmissionRows emissions_of(const Block& block);
  [[nodiscard]] std::int64_t first_impossible(const Block& block);
  void write_plain(const Block& block, double* probabilities) const;
  [[nodiscard]] double* alphas(std::int64_t row) { return &alphas_[row * tables_->stride]; }
  [[nodiscard]] double* factors(std::int64_t row) { return &factors_[row * tables_->stride]; }

  const Model& model_;
  const Batch& batch_;
  detail::LongTasks::Pulse pulse_;
  const Tables* by_arithmetic_[kArithmetics] = {};
  const Tables* tables_ = nullptr;

  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
  std::int64_t block_steps_ = 0;
  std::int64_t segment_steps_ = 0;
  bool allows_impossible_ = false;

  Rows prediction_, beta_, scratch_row_;
  Rows alphas_, factors_, checkpoints_;
  Rows plain_, emission_rows_, log_scales_;
  std::vector<std::int32_t> picks_;
};

}  // namespace bellmanite::sequences::hmm
