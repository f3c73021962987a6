#include "bellmanite/sequences/alignment.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>
#include <string>
#include <vector>

#include "assertions.hpp"
#include "base/random.hpp"
#include "bellmanite/sequences/fasta.hpp"
#include "bellmanite/sequences/pair_hmm.hpp"

namespace bellmanite::sequences {
namespace {

using detail::RandomStream;
using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

constexpr std::string_view kBases = "ACGT";

std::string random_bases(RandomStream& random, int length) {
  std::string bases(length, 0);
  for (char& base : bases) base = kBases[random.below(4)];
  return bases;
}

/// With substitutions and short gaps, and now and then a gap of up to `longest_gap`.
std::string relative_of(const std::string& bases, RandomStream& random, int longest_gap) {
  std::string changed;
  for (std::size_t at = 0; at < bases.size(); ++at) {
    const int gap = 1 + random.below(random.below(30) == 0 ? longest_gap : 3);
    const int event = random.below(40);
    if (event == 0) changed += random_bases(random, gap);
    changed += event < 4 ? kBases[random.below(4)] : bases[at];
    if (event == 1) at += gap;
  }
  return changed;
}

/// Case 0 is global, 1 is local, and the other 16 are the choices of free ends.
constexpr int kModeCases = 18;

/// An asymmetric matrix, with all numbers in proportion to `unit`.
AlignmentOptions random_scoring(RandomStream& random, int mode_case, int unit) {
  AlignmentOptions options{.matrix = SubstitutionMatrix{std::string(kBases), {}}, .threads = 1};
  if (mode_case == 1) options.mode = AlignmentMode::kLocal;
  if (const int ends = mode_case - 2; ends >= 0) {
    options.mode = AlignmentMode::kSemiGlobal;
    options.free_ends = {(ends & 1) != 0, (ends & 2) != 0, (ends & 4) != 0, (ends & 8) != 0};
  }
  for (int at = 0; at < 16; ++at) {
    options.matrix->scores.push_back(at % 5 == 0 ? 1 + random.below(5 * unit)
                                                 : unit - random.below(7 * unit));
  }
  options.gap_extend = random.below(3 * unit);
  options.gap_open = *options.gap_extend + random.below(2) * random.below(12 * unit);
  return options;
}

FreeEnds ends_in(const AlignmentOptions& options) {
  const bool local = options.mode == AlignmentMode::kLocal;
  return options.free_ends.value_or(FreeEnds{local, local, local, local});
}

double score_of_letters(const AlignmentOptions& options, char upper, char lower) {
  return options.matrix->scores[4 * kBases.find(upper) + kBases.find(lower)];
}

/// Gotoh's recursion as the textbooks have it.
double plain_gotoh(const AlignmentOptions& options, std::string_view query,
                   std::string_view target) {
  const double open = *options.gap_open;
  const double extend = *options.gap_extend;
  const bool local = options.mode == AlignmentMode::kLocal;
  const FreeEnds ends = ends_in(options);
  const auto larger = [](double left, double right) { return left > right ? left : right; };
  const std::size_t rows = query.size();
  const std::size_t columns = target.size();
  std::vector<double> memory(2 * (columns + 1), -HUGE_VAL);
  double* const cells = memory.data();
  double* const vertical = cells + columns + 1;
  std::vector<std::size_t> codes(columns + 1);
  for (std::size_t at = 0; at < columns; ++at) codes[at + 1] = kBases.find(target[at]);
  const std::size_t* const code = codes.data();

  double best = -HUGE_VAL;
  for (std::size_t i = 0; i <= rows; ++i) {
    const double* const scores = &options.matrix->scores[i > 0 ? 4 * kBases.find(query[i - 1]) : 0];
    double diagonal = -HUGE_VAL;
    double horizontal = -HUGE_VAL;
    for (std::size_t j = 0; j <= columns; ++j) {
      vertical[j] = larger(vertical[j] - extend, cells[j] - open);
      double cell = larger(diagonal + scores[code[j]], larger(vertical[j], horizontal));
      if (local || ((i == 0 || ends.query_start) && j == 0) || (i == 0 && ends.target_start)) {
        cell = larger(cell, 0);
      }
      if (local || ((i == rows || ends.query_end) && j == columns) ||
          (i == rows && ends.target_end)) {
        best = larger(best, cell);
      }
      diagonal = cells[j];
      cells[j] = cell;
      horizontal = larger(horizontal - extend, cell - open);
    }
  }
  return best;
}

/// Whether it is an alignment that the mode allows, and all its fields tell of this score.
AssertionResult earns(const Alignment& found, double expected, const AlignmentOptions& options,
                      std::string_view query, std::string_view target) {
  std::int64_t row = found.query_start;
  std::int64_t column = found.target_start;
  std::string upper;
  std::string lower;
  double score = 0;
  std::istringstream cigar(found.cigar);
  int count = 0;
  for (char operation = 0; cigar >> count >> operation;) {
    const bool is_gap = operation == 'I' || operation == 'D';
    if (is_gap) score -= *options.gap_open + (count - 1) * *options.gap_extend;
    while (count-- > 0) {
      upper += operation == 'D' ? '-' : query.at(row++);
      lower += operation == 'I' ? '-' : target.at(column++);
      if (!is_gap) score += score_of_letters(options, upper.back(), lower.back());
      if ((upper.back() == lower.back()) != (operation == '=')) return AssertionFailure() << "=";
    }
  }
  const FreeEnds ends = ends_in(options);
  const bool leaves_query = row < std::ssize(query);
  const bool leaves_target = column < std::ssize(target);
  if ((found.query_start > 0 && !ends.query_start) || (leaves_query && !ends.query_end) ||
      (found.target_start > 0 && !ends.target_start) || (leaves_target && !ends.target_end) ||
      (options.mode != AlignmentMode::kLocal &&
       ((found.query_start > 0 && found.target_start > 0) || (leaves_query && leaves_target)))) {
    return AssertionFailure() << "it leaves out an end that is not free";
  }
  if (row == found.query_end && column == found.target_end && upper == found.aligned_query &&
      lower == found.aligned_target && score == expected && found.score == expected) {
    return AssertionSuccess();
  }
  return AssertionFailure() << found.cigar << " earns " << score << " and claims " << found.score
                            << ", where the best is " << expected;
}

void check_pair(AlignmentOptions options, std::string_view query, std::string_view target) {
  const double expected = plain_gotoh(options, query, target);
  const Alignment first = Aligner(options).align(query, target);
  ASSERT_TRUE(earns(first, expected, options, query, target));
  for (const InstructionSet set : available_instruction_sets()) {
    options.instruction_set = set;
    const Aligner aligner(options);
    ASSERT_EQ(aligner.score(query, target), expected) << name_of(set);
    ASSERT_TRUE(aligner.align(query, target) == first) << name_of(set);
  }
}

TEST(Alignment, ShortPairsInEveryModeAndWidth) {
  RandomStream random(1);
  for (int trial = 0; trial < 20 * kModeCases; ++trial) {
    SCOPED_TRACE(trial);
    const int unit = std::array{1, 1, 7, 6000}[random.below(4)];
    const std::string query = random_bases(random, random.below(trial % 5 == 0 ? 3 : 100));
    const std::string target = random.below(2) == 0 ? relative_of(query, random, 40)
                                                    : random_bases(random, random.below(70));
    const int mode_case = trial % 7 == 0 ? 1 : trial % kModeCases;
    ASSERT_NO_FATAL_FAILURE(check_pair(random_scoring(random, mode_case, unit), query, target));
  }
}

TEST(Alignment, PathsAndGapsThatCrossTiles) {
  RandomStream random(2);
  for (const int mode_case : {0, 1, 17, 14, 1, 0}) {
    SCOPED_TRACE(mode_case);
    AlignmentOptions options = random_scoring(random, mode_case, 7);
    options.matrix->scores[0] = 60;  // Tiles are then small.
    options.gap_extend = 3;
    options.gap_open = 90;
    const std::string query = random_bases(random, 600 + random.below(400));
    std::string target = random_bases(random, random.below(200)) + relative_of(query, random, 300);
    if (random.below(2) == 0) target.erase(250, 300);
    ASSERT_NO_FATAL_FAILURE(check_pair(options, query, target));
  }
}

TEST(Alignment, TheLargestGrowthInEachWidth) {
  const std::string same(2100, 'A');
  for (const double match : {11, 121, 122, 100'000}) {
    for (const AlignmentMode mode : {AlignmentMode::kGlobal, AlignmentMode::kLocal}) {
      const Aligner aligner({.mode = mode, .match = match, .gap_open = 1, .gap_extend = 1});
      EXPECT_EQ(aligner.score(same, same), 2100 * match);
    }
  }
  const Aligner costly({.mismatch = -1e5, .gap_open = 1e5, .gap_extend = 1e5});
  EXPECT_EQ(costly.align(std::string(30'000, 'A'), "C").score, -3e9);
}

TEST(Alignment, ManyTargetsAgreeWithThePlainRecursion) {
  RandomStream random(3);
  for (int trial = 0; trial < kModeCases + 6; ++trial) {
    SCOPED_TRACE(trial);
    const bool is_extra = trial >= kModeCases;
    AlignmentOptions options = random_scoring(random, is_extra ? 1 : trial, 1 + trial % 2);
    const std::string query = random_bases(random, 1 + random.below(is_extra ? 120 : 30));
    std::vector<std::string> owned{"", random_bases(random, 300)};
    while (owned.size() < 70) {
      owned.push_back(random.below(2) == 0 ? relative_of(query, random, 9)
                                           : random_bases(random, random.below(40)));
    }
    const std::vector<std::string_view> targets(owned.begin(), owned.end());
    std::vector<double> expected(targets.size());
    std::ranges::transform(targets, expected.begin(), [&](std::string_view target) {
      return plain_gotoh(options, query, target);
    });
    options.threads = 1 + trial % 3;
    for (const InstructionSet set : available_instruction_sets()) {
      options.instruction_set = set;
      ASSERT_EQ(Aligner(options).scores(query, targets), expected) << name_of(set);
    }
    const std::vector<Alignment> found = Aligner(options).alignments(query, targets);
    for (std::size_t at = 0; at < targets.size(); ++at) {
      ASSERT_TRUE(earns(found[at], expected[at], options, query, targets[at]));
    }
    const std::vector<std::string_view> queries(targets.size(), query);
    ASSERT_EQ(Aligner(options).pair_scores(queries, targets), expected);
    ASSERT_EQ(Aligner(options).pair_alignments(queries, targets), found);
  }
}

TEST(Alignment, ThreadsShareALongPairWhoseGridHasTwoLevels) {
  RandomStream random(4);
  const std::string query = random_bases(random, 2600);
  const std::string target = relative_of(query, random, 20);
  for (const int mode_case : {1, 17}) {
    AlignmentOptions options = random_scoring(random, mode_case, 1);
    options.matrix->scores[0] = 110;
    const Alignment alone = Aligner(options).align(query, target);
    options.threads = 3;
    EXPECT_TRUE(earns(alone, Aligner(options).score(query, target), options, query, target));
  }
}

TEST(Alignment, RefusesWhatHasNoScore) {
  using tests::refuses;
  EXPECT_TRUE(refuses([] { (void)Aligner().score("AC-T", "A"); }, "'-' at position 2"));
  EXPECT_TRUE(refuses([] { (void)Aligner().align("A", "A\xff"); }, "the byte 255 at position 1"));
  EXPECT_TRUE(refuses([] { Aligner({.matrix = SubstitutionMatrix{"AC", {1}}}); }, "1 scores"));
  EXPECT_TRUE(refuses([] { Aligner({.gap_open = NAN}); }, "gap_open is nan"));
}

TEST(PairHmm, OneLetterEachAndAPathThatIsFilledAgain) {
  const PairHmm model({.identity = 0.8, .gap_open = 0.1, .end = 0.05});
  EXPECT_NEAR(model.log_likelihood("A", "a"), std::log(0.75 * 0.2 * 0.05), 1e-14);
  const std::string query = std::string(200, 'A') + "CCC" + std::string(200, 'G');
  const std::string target = std::string(200, 'A') + std::string(200, 'G');
  const Alignment found = model.align(query, target);
  EXPECT_EQ(found.cigar, "200=3I200=");
  const double gap = 0.1 * 0.4 * 0.4 * 0.55 / 0.75 / 64;
  EXPECT_NEAR(found.score, 400 * std::log(0.75 * 0.2) + std::log(gap * 0.05), 1e-10);
  EXPECT_GT(model.log_likelihood(query, target), found.score);
}

TEST(SequenceFiles, EveryPrefixIsReadOrRefused) {
  const std::string fasta = "\xef\xbb\xbf;c\r\n> a b \r\nac gt\r\r\n*\n>\n>c\nN";
  const std::string matrix = "# c\n A  c\nC -1 +2.5 # d\na 1 -2";
  for (std::size_t size = 0; size < fasta.size(); ++size) {
    try {
      const std::string cut = fasta.substr(0, size);
      EXPECT_LE(parse_fasta(cut).size(), 3U);
      EXPECT_EQ(parse_substitution_matrix(matrix.substr(0, size)).scores.size(), 4U);
    } catch (const InputError& error) {
      EXPECT_STRNE(error.what(), "");
    }
  }
  EXPECT_EQ(parse_fasta(fasta).front().sequence, "ACGT*");
  EXPECT_EQ(parse_substitution_matrix(matrix).scores, (std::vector<double>{1, -2, -1, 2.5}));
}

}  // namespace
}  // namespace bellmanite::sequences
