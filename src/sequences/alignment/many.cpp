#include "sequences/alignment/many.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <utility>

#include "base/refuse.hpp"
#include "sequences/alignment/pair.hpp"
#include "sequences/alignment/traceback.hpp"

namespace bellmanite::sequences::alignment {
namespace {

using Indices = std::vector<std::int64_t>;

/// A task cannot be cancelled, so it has at most so many cells in each lane or pair.
constexpr double kMostCellsOfTask = 1 << 26;
/// A pair that is one tile wide cannot use more than a thread, so it is better off in a task.
constexpr double kMostCellsOfThinPair = 1 << 30;
/// Beyond these, a batch outgrows the cache, and one pair at a time is as fast.
constexpr std::int64_t kMostBatchRows = 1 << 12;
constexpr std::int64_t kMostBatchColumns = 1 << 16;

/// Each task returns the cells that it has finished.
void run_counted(Crew& crew, std::int64_t count,
                 const std::function<std::int64_t(std::int64_t, int)>& task) {
  std::atomic<std::int64_t> cells = 0;
  crew.team().run(count, [&](std::int64_t index, int thread) {
    cells += task(index, thread);
    if (thread == 0) crew.count(cells.exchange(0));
  });
  crew.count(cells);
}

using PairWork = std::function<void(std::int64_t, Crew*)>;

/// Calls work(index, crew) for each pair. Threads share the short ones, and the long ones take the
/// crew in turn.
template <class Lengths>
void one_by_one(const Scoring& scoring, Crew& crew, std::int64_t count, const Lengths& lengths_of,
                const PairWork& work) {
  constexpr std::int64_t kCellsOfTask = 1 << 20;
  constexpr std::int64_t kCellsOfLetter = 64;
  Indices brief;
  std::vector<std::size_t> starts;
  std::int64_t load = kCellsOfTask;
  for (std::int64_t index = 0; index < count; ++index) {
    const auto [rows, columns] = lengths_of(index);
    const bool is_thin = std::min(rows, columns) <= scoring.tile_side;
    if (static_cast<double>(rows) * static_cast<double>(columns) >
        (is_thin ? kMostCellsOfThinPair : kMostCellsOfTask)) {
      work(index, &crew);
      continue;
    }
    if (load >= kCellsOfTask) {
      starts.push_back(brief.size());
      load = 0;
    }
    brief.push_back(index);
    load += (rows + kCellsOfLetter) * (columns + kCellsOfLetter);
  }
  starts.push_back(brief.size());
  run_counted(crew, std::ssize(starts) - 1, [&](std::int64_t task, int /*thread*/) {
    std::int64_t cells = 0;
    for (std::size_t at = starts[task]; at < starts[task + 1]; ++at) {
      work(brief[at], nullptr);
      const auto [rows, columns] = lengths_of(brief[at]);
      cells += rows * columns;
    }
    return cells;
  });
}

/// What `solve` gives for each query with the target at its position.
template <class Result>
std::vector<Result> solve_pairs(Result (*solve)(const Scoring&, std::string_view, std::string_view,
                                                Crew*),
                                const Scoring& scoring, Sequences queries, Sequences targets,
                                int threads, const AlignmentProgress& progress) {
  if (queries.size() != targets.size()) {
    detail::refuse("pairs need as many queries as targets, not {} and {}", queries.size(),
                   targets.size());
  }
  scoring.alphabet.check_all(queries, "query");
  scoring.alphabet.check_all(targets, "target");
  double cells = 0;
  for (std::size_t at = 0; at < queries.size(); ++at) {
    cells += static_cast<double>(queries[at].size()) * static_cast<double>(targets[at].size());
  }
  Crew crew(threads, progress, cells);
  std::vector<Result> results(queries.size());
  one_by_one(
      scoring, crew, std::ssize(queries),
      [&](std::int64_t at) { return std::pair(std::ssize(queries[at]), std::ssize(targets[at])); },
      [&](std::int64_t at, Crew* own) {
        results[at] = solve(scoring, queries[at], targets[at], own);
      });
  return results;
}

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
  Scan(const Scoring& scoring, std::string_view query, Sequences targets, int threads,
       const AlignmentProgress& progress)
      : scoring_(scoring),
        targets_(targets),
        rows_(std::ssize(query)),
        query_(query.size()),
        letters_(scoring.alphabet.encode(query, "the query", query_.data())),
        crew_(threads, progress, cells_against_all()),
        scratch_(std::make_unique_for_overwrite<Scratch[]>(crew_.team().size())),
        pending_(targets.size()) {
    scoring.alphabet.check_all(targets, "target");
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
    run_counted(crew_, std::ssize(batches), [&](std::int64_t index, int thread) {
      return rows_ * score_batch(width, batches[index], scratch_[thread], scores);
    });
    std::erase_if(pending_, [&](std::int64_t at) { return !std::isnan(scores[at]); });
  }

  /// Calls work(target, crew) for those that are left.
  void finish(const PairWork& work) {
    one_by_one(
        scoring_, crew_, std::ssize(pending_),
        [&](std::int64_t at) { return std::pair(rows_, length_of(pending_[at])); },
        [&](std::int64_t at, Crew* crew) { work(pending_[at], crew); });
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
  Sequences targets_;
  std::int64_t rows_;
  std::vector<std::uint8_t> query_;
  std::uint32_t letters_;
  Crew crew_;
  std::unique_ptr<Scratch[]> scratch_;
  Indices pending_;
};

}  // namespace

std::vector<double> score_many(const Scoring& scoring, std::string_view query, Sequences targets,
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
  scan.finish([&](std::int64_t target, Crew* crew) {
    scores[target] = best_score(scoring, query, targets[target], crew);
  });
  return scores;
}

std::vector<Alignment> align_many(const Scoring& scoring, std::string_view query, Sequences targets,
                                  int threads, const AlignmentProgress& progress) {
  std::vector<Alignment> alignments(targets.size());
  Scan(scoring, query, targets, threads, progress).finish([&](std::int64_t target, Crew* crew) {
    alignments[target] = trace_back(scoring, query, targets[target], crew);
  });
  return alignments;
}

std::vector<double> score_pairs(const Scoring& scoring, Sequences queries, Sequences targets,
                                int threads, const AlignmentProgress& progress) {
  return solve_pairs(best_score, scoring, queries, targets, threads, progress);
}

std::vector<Alignment> align_pairs(const Scoring& scoring, Sequences queries, Sequences targets,
                                   int threads, const AlignmentProgress& progress) {
  return solve_pairs(trace_back, scoring, queries, targets, threads, progress);
}

}  // namespace bellmanite::sequences::alignment
