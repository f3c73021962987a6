#include "bellmanite/sequences/hmm.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "assertions.hpp"
#include "base/random.hpp"

namespace bellmanite::sequences {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using tests::refuses;

/// The textbook's recursions, on logarithms in extended precision.
struct LogTrellis {
  using Real = long double;
  static Real add(Real left, Real right) {
    const Real top = std::max(left, right);
    return std::isinf(top) ? top : top + std::log1p(std::exp(std::min(left, right) - top));
  }

  LogTrellis(const Hmm& model, const std::vector<double>& logs)
      : size(model.num_states()), steps(std::ssize(logs) / size), moves(size * size) {
    std::ranges::transform(model.transitions(), moves.begin(), [](Real p) { return std::log(p); });
    std::vector<Real> alpha(logs.size(), -HUGE_VALL);
    std::vector<Real> beta = alpha;
    std::vector<Real> delta = alpha;
    for (std::int64_t j = 0; j < size; ++j) {
      alpha[j] = delta[j] = std::log(Real{model.start()[j]}) + logs[j];
      beta[(steps - 1) * size + j] = 0;
    }
    for_each_move([&](std::int64_t from, std::int64_t to, Real move) {
      alpha[to] = add(alpha[to], alpha[from] + move + logs[to]);
      delta[to] = std::max(delta[to], delta[from] + move + logs[to]);
    });
    likelihood = std::accumulate(alpha.end() - size, alpha.end(), -HUGE_VALL, add);
    best = *std::max_element(delta.end() - size, delta.end());
    std::vector<Real> counts(size * size);
    for_each_move(
        [&](std::int64_t from, std::int64_t to, Real move) {
          beta[from] = add(beta[from], move + logs[to] + beta[to]);
          counts[from % size * size + to % size] +=
              std::exp(alpha[from] + move + logs[to] + beta[to] - likelihood);
        },
        true);
    for (std::int64_t at = 0; at < std::ssize(logs); ++at) {
      const auto row = alpha.begin() + at / size * size;
      posteriors.push_back(std::exp(alpha[at] + beta[at] - likelihood));
      filtered.push_back(std::exp(alpha[at] - std::accumulate(row, row + size, -HUGE_VALL, add)));
    }
    transition_counts.assign(counts.begin(), counts.end());
  }

  template <typename Visit>
  void for_each_move(const Visit& visit, bool backwards = false) const {
    for (std::int64_t count = 1; count < steps; ++count) {
      const std::int64_t step = backwards ? steps - count : count;
      for (std::int64_t at = 0; at < size * size; ++at) {
        if (std::isinf(moves[at])) continue;
        visit((step - 1) * size + at / size, step * size + at % size, moves[at]);
      }
    }
  }

  std::int64_t size;
  std::int64_t steps;
  std::vector<Real> moves;
  Real likelihood;
  Real best;
  std::vector<double> posteriors, filtered, transition_counts;
};

/// By `kind`: ordinary; many zeros; probabilities down to 1e-300; left to right.
std::vector<double> random_distributions(detail::RandomStream& random, int rows, int length,
                                         int kind) {
  std::vector<double> numbers;
  for (int row = 0; row < rows; ++row) {
    double sum = 0;
    for (int column = 0; column < length; ++column) {
      double entry = 0.01 + random.uniform();
      if (column != row && kind == 1 && random.below(3) > 0) entry = 0;
      if (column != row && kind == 2) entry = std::pow(1e-300, random.uniform());
      if (column != row && kind == 3 && column != row + 1) entry = 0;
      sum += numbers.emplace_back(entry);
    }
    for (double& entry : std::span(numbers).last(length)) entry /= sum;
  }
  return numbers;
}

void expect_log_trellis_answers(const Hmm& model, const Observations& seen,
                                const std::vector<double>& logs) {
  const LogTrellis truth(model, logs);
  const std::int64_t size = model.num_states();
  const double tolerance = 1e-13 * (10 + std::abs(truth.likelihood));
  for (const InstructionSet set : available_instruction_sets()) {
    SCOPED_TRACE(name_of(set));
    BaumWelchOptions options;
    options.instruction_set = set;
    options.max_iterations = 1;
    options.learn_emissions = false;
    ASSERT_NEAR(log_likelihoods(model, seen, options)[0], truth.likelihood, tolerance);

    const BestPaths best = viterbi(model, seen, options);
    long double score = std::log(model.start()[best.states[0]]) + logs[best.states[0]];
    for (std::int64_t step = 1; step < truth.steps; ++step) {
      const std::int32_t state = best.states[step];
      score += truth.moves[best.states[step - 1] * size + state] + logs[step * size + state];
    }
    ASSERT_NEAR(best.log_probabilities[0], truth.best, tolerance);
    ASSERT_NEAR(score, truth.best, tolerance);

    const auto smoothed = forward_backward(model, seen, options).probabilities;
    const auto filtered = filter(model, seen, options).probabilities;
    for (std::size_t at = 0; at < logs.size(); ++at) {
      ASSERT_NEAR(smoothed[at], truth.posteriors[at], 1e-9 * truth.posteriors[at] + 1e-150) << at;
      ASSERT_NEAR(filtered[at], truth.filtered[at], 1e-9 * truth.filtered[at] + 1e-150) << at;
    }

    const Hmm learned = baum_welch(model, seen, options).model;
    for (std::int64_t at = 0; at < size * size; ++at) {
      const auto row = truth.transition_counts.begin() + at / size * size;
      const double visits = std::reduce(row, row + size);
      if (visits < 1e-100) continue;
      ASSERT_NEAR(learned.transitions()[at], truth.transition_counts[at] / visits, 1e-9);
    }
  }
}

TEST(Hmm, AgreesWithLogarithmsHoweverSmallTheProbabilities) {
  detail::RandomStream random(1);
  for (const int states : {1, 2, 3, 4, 5, 8, 9, 19}) {
    for (int kind = 0; kind < 4; ++kind) {
      for (const double spread : {3.0, 150.0, 3000.0}) {
        SCOPED_TRACE(testing::Message() << states << " states, kind " << kind << ", " << spread);
        const Hmm model(random_distributions(random, 1, states, kind),
                        random_distributions(random, states, states, kind));
        std::vector<double> logs(states * (1 + random.below(1500 / states)));
        for (double& log : logs) log = 1 - spread * random.uniform();
        expect_log_trellis_answers(model, {logs}, logs);
      }
    }
  }
}

TEST(Hmm, SmoothsASequenceWhoseRowsAreNotAllKept) {
  detail::RandomStream random(5);
  for (const int kind : {0, 1, 2}) {
    for (const double spread : {3.0, 150.0, 3000.0}) {
      const std::vector<double> moves = random_distributions(random, 3, 3, kind);
      const Hmm model({moves.begin(), moves.begin() + 3}, moves);
      std::vector<double> part(3 * 301);
      for (double& log : part) log = 1 - spread * random.uniform();
      // Each part ends in state 0, and so says nothing of the next.
      std::ranges::fill(std::span(part).last(2), -HUGE_VAL);
      const std::vector<double> truth = LogTrellis(model, part).posteriors;
      std::vector<double> whole;
      while (whole.size() < 850'000) whole.insert(whole.end(), part.begin(), part.end());
      for (const InstructionSet set : available_instruction_sets()) {
        SCOPED_TRACE(testing::Message() << name_of(set) << ", kind " << kind << ", " << spread);
        HmmOptions options;
        options.instruction_set = set;
        const auto smoothed = forward_backward(model, {whole}, options).probabilities;
        double worst = 0;
        for (std::size_t at = 0; at < whole.size(); ++at) {
          const double expected = truth[at % truth.size()];
          const double error = std::abs(smoothed[at] - expected) / (expected + 1e-141);
          worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
        }
        ASSERT_LE(worst, 1e-9);
      }
    }
  }
}

TEST(Hmm, SymbolsAndGaussiansGiveTheirLogLikelihoods) {
  detail::RandomStream random(2);
  for (int trial = 0; trial < 12; ++trial) {
    SCOPED_TRACE(trial);
    const int states = 2 + trial;
    const auto start = random_distributions(random, 1, states, 0);
    const auto moves = random_distributions(random, states, states, trial % 4);
    const Categorical table{states + 1,
                            random_distributions(random, states, states + 1, trial % 3)};
    const Hmm categorical(start, moves, table);
    const std::vector<int> symbols = sample(categorical, 150, trial).symbols;
    std::vector<double> logs;
    for (const int symbol : symbols) {
      for (int state = 0; state < states; ++state) {
        logs.push_back(std::log(table.probabilities[state * (states + 1) + symbol]));
      }
    }
    expect_log_trellis_answers(categorical, {symbols}, logs);

    // The covariance is ((2, 1), (1, 1)), with determinant 1 and inverse ((1, -1), (-1, 2)).
    Gaussian normal{2, {}, {}, true};
    for (int state = 0; state < states; ++state) {
      normal.means.insert(normal.means.end(), {1.0 * state, -2.0 * state});
      normal.covariances.insert(normal.covariances.end(), {2, 1, 1, 1});
    }
    const Hmm gaussian(start, moves, normal);
    const std::vector<double> values = sample(gaussian, 150, trial).values;
    logs.clear();
    for (std::size_t at = 0; at < values.size(); at += 2) {
      for (int state = 0; state < states; ++state) {
        const double x = values[at] - state;
        const double y = values[at + 1] + 2 * state;
        logs.push_back(-std::log(2 * M_PI) - (x * x - 2 * x * y + 2 * y * y) / 2);
      }
    }
    expect_log_trellis_answers(gaussian, {values}, logs);
  }
}

TEST(Hmm, BaumWelchLearnsTheSameOnEveryInstructionSet) {
  const Hmm truth({1, 0}, {0.9, 0.1, 0.2, 0.8}, Gaussian{2, {0, 0, 3, 1}, {1, 2, 0.5, 1}});
  const HmmSample drawn = sample(truth, 600);
  for (const int states : {2, 3, 9}) {
    const Hmm first = guess_hmm(states, Gaussian{2, {}, {}, true}, {drawn.values});
    std::vector<double> expected;
    for (const InstructionSet set : available_instruction_sets()) {
      BaumWelchOptions options;
      options.instruction_set = set;
      options.max_iterations = 4;
      const std::vector<double> found = baum_welch(first, {drawn.values}, options).log_likelihoods;
      if (expected.empty()) expected = found;
      EXPECT_TRUE(std::ranges::is_sorted(found));
      EXPECT_THAT(found, Pointwise(DoubleNear(1e-8), expected));
    }
  }
}

TEST(Hmm, AnImpossibleSequenceNamesItsPosition) {
  const Hmm model({1, 0}, {0.5, 0.5, 0, 1}, Categorical{2, {1, 0, 0, 1}});
  std::vector<int> seen(2000, 1);
  seen[0] = seen[3] = seen[1500] = 0;
  const std::vector<std::int64_t> lengths = {3, 0, 1997};
  const auto expected = "sequence 2, position 1497: the sequence is impossible";
  EXPECT_TRUE(refuses([&] { viterbi(model, {seen, lengths}); }, expected));
  EXPECT_TRUE(refuses([&] { forward_backward(model, {seen, lengths}); }, expected));
  EXPECT_TRUE(refuses([&] { baum_welch(model, {seen, lengths}); }, expected));
  EXPECT_THAT(log_likelihoods(model, {seen, lengths}, {}, true),
              ElementsAre(DoubleNear(std::log(0.5), 1e-15), 0, -HUGE_VAL));
}

TEST(Hmm, BadInputIsRefused) {
  const Hmm model({1}, {1}, Categorical{2, {0.5, 0.5}});
  EXPECT_TRUE(refuses([] { Hmm({}, {}); }, "from 1 to"));
  EXPECT_TRUE(refuses([] { Hmm({1}, {1, 0}); }, "transitions must have 1 numbers"));
  EXPECT_TRUE(refuses([] { Hmm({1}, {1}, Categorical{}); }, "sum to 0"));
  EXPECT_TRUE(refuses([] { Hmm({1}, {1}, Gaussian{2, {0, 0}, {1, 2, 2, 1}, true}); }, "definite"));
  EXPECT_TRUE(refuses([&] { viterbi(model, {std::vector{0, 2}}); }, "position 1: the symbol is 2"));
  EXPECT_TRUE(refuses([&] { viterbi(model, {std::vector{0.5}}); }, "integer symbols"));
}

}  // namespace
}  // namespace bellmanite::sequences
