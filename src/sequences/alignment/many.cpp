#include "sequences/alignment/many.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>

#include "sequences/alignment/pair.hpp"
#include "sequences/alignment/traceback.hpp"

namespace bellmanite::sequences::alignment {
namespace {

using Indices = std::vector<std::int64_t>;

/// A task cannot be cancelled, so it has at most so many cells in each lane or pair.
constexpr double kMostCellsOfTask = 1 << 26;
/// Beyond these, a batch outgrows the cache, and one pair at a time is as fast.
constexpr std::int64_t kMostBatchRows = 1 << 12;
constexpr std::int64_t kMostBatchColumns = 1 << 16;

/// A kernel for batches, and the scores that it holds.
struct Width {
  Kernels::ScoreBatch kernel;
  int bytes;
  std::int32_t zero;
  /// A lane cannot overflow without first passing this.
  std::int32_t limit;
};

class Scan {
 public:
  Scan(const Scoring& scoring, std::string_view query, Targets targets, int threads,
       const AlignmentProgress& progress)
      : scoring_(scoring),
        targets_(targets),
        rows_(std::ssize(query)),
        query_(query.size()),
        letters_(scoring.alphabet.encode(query, "the query", query_.data())),
        crew_(threads, progress, cells_against_all()),
        scratch_(std::make_unique_for_overwrite<Scratch[]>(crew_.team().size())),
        pending_(targets.size()) {
    scoring.alphabet.check_targets(targets);
    std::iota(pending_.begin(), pending_.end(), 0);
  }

  void put_longest_first() {
    std::ranges::sort(pending_, std::greater(), [&](std::int64_t at) { return length_of(at); });
  }

  /// Leaves the targets that overflow, or are better scored alone.
  void score_in_batches(const Width& width, std::vector<double>& scores) {
    const std::size_t lanes = scoring_.kernels.vector_bytes / width.bytes;
    std::vector<std::span<const std::int64_t>> batches;
    for (std::span<const std::int64_t> rest = pending_; !rest.empty();) {
      const auto batch = rest.first(std::min(lanes, rest.size()));
      const bool is_taken = pays(batch);
      if (is_taken) batches.push_back(batch);
      rest = rest.subspan(is_taken ? batch.size() : 1);
    }
    run(std::ssize(batches), [&](std::int64_t index, int thread) {
      return score_batch(width, batches[index], scratch_[thread], scores);
    });
    std::erase_if(pending_, [&](std::int64_t at) { return !std::isnan(scores[at]); });
  }

  /// Calls work(target, crew) for those that are left. Long pairs take the crew in turn.
  void one_by_one(const std::function<void(std::int64_t, Crew*)>& work) {
    constexpr std::int64_t kPairsOfTask = 8;
    Indices brief;
    for (const std::int64_t target : pending_) {
      if (cells_against(length_of(target)) > kMostCellsOfTask) {
        work(target, &crew_);
      } else {
        brief.push_back(target);
      }
    }
    run(pieces_of(std::ssize(brief), kPairsOfTask), [&](std::int64_t task, int /*thread*/) {
      std::int64_t columns = 0;
      const std::int64_t end = std::min((task + 1) * kPairsOfTask, std::ssize(brief));
      for (std::int64_t at = task * kPairsOfTask; at < end; ++at) {
        work(brief[at], nullptr);
        columns += length_of(brief[at]);
      }
      return columns;
    });
  }

 private:
  [[nodiscard]] std::int64_t length_of(std::int64_t target) const {
    return std::ssize(targets_[target]);
  }
  [[nodiscard]] double cells_against(std::int64_t columns) const {
    return static_cast<double>(rows_) * static_cast<double>(columns);
  }
  [[nodiscard]] double cells_against_all() const {
    std::int64_t columns = 0;
    for (const std::string_view target : targets_) columns += std::ssize(target);
    return cells_against(columns);
  }

  /// Each task returns the columns that it has finished.
  void run(std::int64_t count, const std::function<std::int64_t(std::int64_t, int)>& task) {
    std::atomic<std::int64_t> columns = 0;
    crew_.team().run(count, [&](std::int64_t index, int thread) {
      columns += task(index, thread);
      if (thread == 0) crew_.count(rows_ * columns.exchange(0));
    });
    crew_.count(rows_ * columns);
  }

  /// Compares rough counts of cycles. A batch takes as long as its first and longest target.
  [[nodiscard]] bool pays(std::span<const std::int64_t> batch) const {
    const std::int64_t longest = length_of(batch.front());
    if (rows_ == 0 || rows_ > kMostBatchRows || longest > kMostBatchColumns ||
        cells_against(longest) > kMostCellsOfTask || !scoring_.fits_batch(rows_, longest)) {
      return false;
    }
    std::int64_t columns = 0;
    for (const std::int64_t target : batch) columns += length_of(target);
    return longest * (5 * rows_ / 2 + 70) <=
           columns * (6 * rows_ / scoring_.kernels.vector_bytes + 50);
  }

  std::int64_t score_batch(const Width& width, std::span<const std::int64_t> batch,
                           Scratch& scratch, std::vector<double>& scores) const {
    const std::int64_t vector = scoring_.kernels.vector_bytes;
    const std::int64_t columns = pieces_of(length_of(batch.front()), kColumnUnit) * kColumnUnit;
    std::uint8_t* const codes = scratch.room_for((columns + 2 * rows_) * vector);
    std::memset(codes, kPadding, columns * vector);
    const Alphabet& alphabet = scoring_.alphabet;
    for (std::int64_t lane = 0; lane < std::ssize(batch); ++lane) {
      const std::string_view target = targets_[batch[lane]];
      std::int64_t at = (columns - std::ssize(target)) * vector + (lane + 1) * width.bytes - 1;
      for (const char letter : target) {
        codes[at] = alphabet.code_of(letter);
        at += vector;
      }
    }

    std::array<std::int32_t, kWidestVector> found{};
    width.kernel(scoring_.weights, {.query = query_.data(),
                                    .rows = static_cast<std::int32_t>(rows_),
                                    .letters = letters_,
                                    .targets = codes,
                                    .columns = static_cast<std::int32_t>(columns),
                                    .scratch = codes + columns * vector,
                                    .zero = width.zero,
                                    .scores = found.data()});
    std::int64_t finished = 0;
    for (std::size_t lane = 0; lane < batch.size(); ++lane) {
      if (found[lane] > width.limit) continue;
      const std::int64_t length = length_of(batch[lane]);
      const std::int64_t tilt = scoring_.local ? 0 : scoring_.tilt(rows_, length);
      scores[batch[lane]] = scoring_.unscaled(found[lane] - tilt);
      finished += length;
    }
    return finished;
  }

  const Scoring& scoring_;
  Targets targets_;
  std::int64_t rows_;
  std::vector<std::uint8_t> query_;
  std::uint32_t letters_;
  Crew crew_;
  std::unique_ptr<Scratch[]> scratch_;
  Indices pending_;
};

}  // namespace

std::vector<double> score_many(const Scoring& scoring, std::string_view query, Targets targets,
                               int threads, const AlignmentProgress& progress) {
  Scan scan(scoring, query, targets, threads, progress);
  scan.put_longest_first();
  std::vector<double> scores(targets.size(), NAN);
  const Kernels& kernels = scoring.kernels;
  const std::int32_t zero =
      std::max(scoring.weights.open + scoring.weights.extend, -scoring.lowest);
  if (const std::int32_t limit = UINT8_MAX - zero - scoring.highest;
      scoring.local && limit >= 16 * scoring.highest) {
    scan.score_in_batches({kernels.local_batch_8, 1, zero, limit}, scores);
  }
  scan.score_in_batches(
      {scoring.local ? kernels.local_batch_16 : kernels.batch_16, 2, 0, INT16_MAX}, scores);
  scan.one_by_one([&](std::int64_t target, Crew* crew) {
    scores[target] = best_score(scoring, query, targets[target], crew);
  });
  return scores;
}

std::vector<Alignment> align_many(const Scoring& scoring, std::string_view query, Targets targets,
                                  int threads, const AlignmentProgress& progress) {
  std::vector<Alignment> alignments(targets.size());
  Scan(scoring, query, targets, threads, progress).one_by_one([&](std::int64_t target, Crew* crew) {
    alignments[target] = trace_back(scoring, query, targets[target], crew);
  });
  return alignments;
}

}  // namespace bellmanite::sequences::alignment
