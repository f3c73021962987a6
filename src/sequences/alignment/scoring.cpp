#include "sequences/alignment/scoring.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/refuse.hpp"
#include "kernels/dispatch.hpp"

namespace bellmanite::sequences::alignment {
namespace {

using detail::refuse;

constexpr std::string_view kPlainLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ*";
constexpr int kFinestScale = 1000;
constexpr int kLargestScore = 100'000;
/// What 16 bits hold, less room for one more score.
constexpr std::int64_t kNarrowRange = 32'000;

FreeEnds free_ends_of(const AlignmentOptions& options) {
  if (options.free_ends && options.mode != AlignmentMode::kSemiGlobal) {
    refuse("free_ends is only for the mode semi-global");
  }
  if (options.mode == AlignmentMode::kGlobal) return {};
  return options.free_ends.value_or(FreeEnds{true, true, true, true});
}

std::vector<double> scores_of(const AlignmentOptions& options, std::size_t letters) {
  if (options.matrix) {
    if (options.match || options.mismatch) refuse("give a matrix, or match and mismatch, not both");
    if (options.matrix->scores.size() != letters * letters) {
      refuse("the matrix has {} scores for {} letters", options.matrix->scores.size(), letters);
    }
    return options.matrix->scores;
  }
  const double match = options.match.value_or(2);
  const double mismatch = options.mismatch.value_or(-3);
  if (mismatch > match) {
    refuse("mismatch is {} and match is {}; both are scores, so a penalty is negative", mismatch,
           match);
  }
  std::vector<double> scores(letters * letters, mismatch);
  for (std::size_t letter = 0; letter < letters; ++letter) scores[letter * (letters + 1)] = match;
  return scores;
}

/// The least factor that makes all the numbers whole.
int common_denominator(const std::vector<double>& numbers) {
  int divisor = kFinestScale;
  double largest = 0;
  for (const double number : numbers) {
    if (!(std::abs(number) <= kLargestScore)) {
      refuse("a score or gap cost is {}; it must be from -{} to {}", number, kLargestScore,
             kLargestScore);
    }
    largest = std::max(largest, std::abs(number));
    const double whole = std::rint(number * kFinestScale);
    if (std::abs(number * kFinestScale - whole) > 1e-12 * std::abs(whole)) {
      refuse("a score or gap cost is {}; round it to three decimals", number);
    }
    if (static_cast<int>(whole) % divisor != 0) {
      divisor = std::gcd(divisor, static_cast<int>(whole));
    }
  }
  const int scale = kFinestScale / divisor;
  if (largest * scale > kLargestScore) {
    refuse("a score or gap cost is {}, and others come in steps of 1/{}; the limit is {} steps",
           largest, scale, kLargestScore);
  }
  return scale;
}

}  // namespace

Scoring::Scoring(const AlignmentOptions& options)
    : kernels(bellmanite::kernels::table_for<Kernels>(options.instruction_set)),
      alphabet(options.matrix ? options.matrix->letters : kPlainLetters),
      local(options.mode == AlignmentMode::kLocal) {
  for (const char rare : {'U', 'O', 'J'}) {
    if (!alphabet.has(rare)) alphabet.add_synonym(rare, 'X');
  }
  const FreeEnds free = free_ends_of(options);
  weights.free_query_start = free.query_start;
  weights.free_query_end = free.query_end;
  weights.free_target_start = free.target_start;
  weights.free_target_end = free.target_end;

  const double open = options.gap_open.value_or(options.matrix ? 11 : 5);
  const double extend = options.gap_extend.value_or(options.matrix ? 1 : 2);
  if (!(open >= extend && extend >= 0)) {
    refuse(
        "gap_open is {} and gap_extend is {}; a gap of L letters costs gap_open + (L - 1) * "
        "gap_extend, with gap_open >= gap_extend >= 0",
        open, extend);
  }
  const int size = alphabet.size();
  std::vector<double> numbers = scores_of(options, size);
  numbers.push_back(open);
  numbers.push_back(extend);
  scale = common_denominator(numbers);
  const auto whole = [&](double number) {
    return static_cast<std::int32_t>(std::rint(number * scale));
  };
  weights.open = whole(open);
  weights.extend = whole(extend);

  const std::int64_t padding = local ? 0 : border(1, free.query_start);
  for (int in_query = 0; in_query < size; ++in_query) {
    for (int in_target = 0; in_target < size; ++in_target) {
      const std::int32_t score = whole(numbers[in_query * size + in_target]);
      const std::int32_t tilted = score + 2 * weights.extend;
      highest = std::max(highest, score);
      lowest = std::min(lowest, score);
      weights.wide[in_target][in_query] = tilted;
      weights.narrow[in_target][in_query] = static_cast<std::int8_t>(tilted);
      weights.batch[in_query][in_target] = static_cast<std::int8_t>(local ? score : tilted);
    }
    weights.batch[in_query][kPadding] = static_cast<std::int8_t>(padding);
  }
  choose_tiles();
  const auto swapped = std::make_shared<Scoring>(*this);
  swapped->swap_roles();
  swapped_ = swapped;
}

// Batches are never swapped.
void Scoring::swap_roles() {
  is_swapped = true;
  std::swap(weights.free_query_start, weights.free_target_start);
  std::swap(weights.free_query_end, weights.free_target_end);
  for (int row = 0; row < alphabet.size(); ++row) {
    for (int column = 0; column < row; ++column) {
      std::swap(weights.wide[row][column], weights.wide[column][row]);
      std::swap(weights.narrow[row][column], weights.narrow[column][row]);
    }
  }
}

const Scoring& Scoring::orient(std::string_view& query, std::string_view& target) const {
  if (4 * target.size() <= 5 * query.size()) return *this;
  std::swap(query, target);
  return *swapped_;
}

// Within k rows and columns of a corner, tilted values lie from 2 * open below it to
// k * (highest + 2 * extend) + open above. A local zero lies at most 2 * (k * extend + open) below.
void Scoring::choose_tiles() {
  constexpr std::int64_t kLargestSide = 2048;
  constexpr std::int64_t kSmallestNarrowSide = 256;
  const std::int64_t growth = std::max(1, highest + 4 * weights.extend);
  const std::int64_t side = (kNarrowRange - 6 * std::int64_t{weights.open}) / growth;
  if (side >= kSmallestNarrowSide && lowest >= INT8_MIN) {
    fill_tile = local ? kernels.local_tile_16 : kernels.tile_16;
    score_bytes = 2;
    tile_side = std::min(kLargestSide, side / kRowUnit * kRowUnit);
  } else {
    static_assert((5 * kLargestSide + 7) * kLargestScore < INT32_MAX);
    fill_tile = local ? kernels.local_tile_32 : kernels.tile_32;
    score_bytes = 4;
    tile_side = kLargestSide;
  }
}

bool Scoring::fits_batch(std::int64_t rows, std::int64_t columns) const {
  return score_bytes == 2 && weights.open <= INT8_MAX &&
         std::min(rows, columns) * highest + (local ? 0 : tilt(rows, columns)) <= kNarrowRange;
}

}  // namespace bellmanite::sequences::alignment
