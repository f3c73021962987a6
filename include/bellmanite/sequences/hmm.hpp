#pragma once

// Hidden Markov models. With start probabilities s, transitions A and emission likelihoods b,
//
//     alpha_0(j) = s(j) b_0(j),    alpha_t(j) = b_t(j) * SUM over i of alpha_t-1(i) A(i, j),
//
// where SUM is a sum for the likelihood and a maximum for the best path.
//
//     const Hmm model({0.5, 0.5}, {0.7, 0.3, 0.3, 0.7}, Categorical{2, {0.9, 0.1, 0.2, 0.8}});
//     const std::vector<int> seen = {0, 0, 1, 0, 0};
//     const auto path = viterbi(model, {seen}).states;
//
// Nothing is lost to underflow, whatever the length and however far a state falls behind the
// others. Only a log-probability below -1e15 may count as impossible. A step costs O(N^2) for N
// states, or less where the transitions are banded or sparse. Beside the result, memory is O(N
// sqrt(T)) for a sequence of T steps. Matrices are flat, row after row.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "bellmanite/errors.hpp"
#include "bellmanite/options.hpp"

namespace bellmanite::sequences {

/// A step's observation is one of the symbols 0..num_symbols-1.
struct Categorical {
  std::int32_t num_symbols = 0;
  /// By state and symbol.
  std::vector<double> probabilities;
};

/// A step's observation is `dimensions` real numbers.
struct Gaussian {
  std::int32_t dimensions = 1;
  /// By state and dimension.
  std::vector<double> means;
  /// A matrix for each state if `full`, and otherwise only its diagonal.
  std::vector<double> covariances;
  bool full = false;
};

/// A step's "observation" is its log-likelihood in each state, which the caller has worked out.
struct GivenLikelihoods {};

using Emissions = std::variant<GivenLikelihoods, Categorical, Gaussian>;

namespace hmm {
class Model;
}

/// It cannot change, is cheap to copy, and may be used from several threads at once.
class Hmm {
 public:
  /// A distribution within 1e-5 of summing to 1 is rescaled. Any other is an InputError.
  Hmm(std::vector<double> start, std::vector<double> transitions, Emissions emissions = {});

  [[nodiscard]] std::int32_t num_states() const;
  [[nodiscard]] const std::vector<double>& start() const;
  [[nodiscard]] const std::vector<double>& transitions() const;
  [[nodiscard]] const Emissions& emissions() const;
  /// For the library's own use.
  [[nodiscard]] const hmm::Model& internals() const { return *model_; }

 private:
  std::shared_ptr<const hmm::Model> model_;
};

/// A view of one sequence, or of several end to end.
struct Observations {
  /// Symbols are integers, and everything else is doubles.
  std::variant<std::span<const std::int32_t>, std::span<const std::int64_t>,
               std::span<const double>>
      values;
  /// The steps of each sequence. Empty means one sequence.
  std::span<const std::int64_t> lengths{};
};

struct HmmOptions {
  /// Sequences share the threads. 0 means one for each core. The answer does not depend on it.
  int threads = 0;
  InstructionSet instruction_set = InstructionSet::kAuto;
  /// Called on the calling thread about ten times a second. Throw from it to cancel.
  std::function<void(const Progress&)> progress{};
};

/// The model cannot emit a sequence. Both numbers count from 0.
class ImpossibleSequenceError : public InputError {
 public:
  ImpossibleSequenceError(const std::string& message, std::int64_t which, std::int64_t step)
      : InputError(message), sequence(which), position(step) {}

  std::int64_t sequence;
  /// The first step that no path explains together with those before it.
  std::int64_t position;
};

/// log P(sequence), for each sequence. With `allow_impossible`, -inf takes the place of the error.
std::vector<double> log_likelihoods(const Hmm& model, const Observations& observations,
                                    const HmmOptions& options = {}, bool allow_impossible = false);

struct BestPaths {
  /// For each step.
  std::vector<std::int32_t> states;
  /// log P(path, sequence), for each sequence.
  std::vector<double> log_probabilities;
};

/// The most likely path of each sequence. Among equals it takes the lowest state, from the end
/// back.
BestPaths viterbi(const Hmm& model, const Observations& observations,
                  const HmmOptions& options = {});

struct StateProbabilities {
  /// By step and state.
  std::vector<double> probabilities;
  /// For each sequence.
  std::vector<double> log_likelihoods;
};

/// The probability of each state at each step, given the whole sequence.
StateProbabilities forward_backward(const Hmm& model, const Observations& observations,
                                    const HmmOptions& options = {});
/// The same, given the sequence only up to that step.
StateProbabilities filter(const Hmm& model, const Observations& observations,
                          const HmmOptions& options = {});

struct BaumWelchOptions : HmmOptions {
  /// It ends when an iteration gains at most atol + rtol * |log-likelihood|. Giving only one of
  /// them sets the other to 0. With neither, atol is 1e-7 for each step observed.
  std::optional<double> rtol{};
  std::optional<double> atol{};
  /// Reaching either limit returns quietly, with `converged` false.
  std::optional<std::int64_t> max_iterations{};
  std::optional<double> time_limit{};  ///< In seconds.
  bool learn_start = true;
  bool learn_transitions = true;
  bool learn_emissions = true;
  /// Keeps a Gaussian from collapsing onto a point. By default, 1e-12 of the data's own variance.
  std::optional<double> min_variance{};
};

struct HmmFit {
  Hmm model;
  /// Of all the sequences together: under the given model, and after each iteration.
  std::vector<double> log_likelihoods;
  std::int64_t iterations = 0;
  bool converged = false;
};

/// Climbs from `model` to a local maximum of the likelihood, by expectation maximisation. A
/// probability of 0 stays 0, and a state that is never visited keeps its parameters.
HmmFit baum_welch(const Hmm& model, const Observations& observations,
                  const BaumWelchOptions& options = {});

/// A model for `baum_welch` to start from. `shape` gives the kind of emissions and their sizes, and
/// its vectors are ignored. Symbols' frequencies are disturbed at random; means come from k-means.
Hmm guess_hmm(std::int32_t num_states, const Emissions& shape, const Observations& observations,
              std::uint64_t seed = 0);

struct HmmSample {
  std::vector<std::int32_t> states;
  /// One of these is filled, by the kind of emissions.
  std::vector<std::int32_t> symbols;
  std::vector<double> values;
};

/// Draws a path and what it emits.
HmmSample sample(const Hmm& model, std::int64_t length, std::uint64_t seed = 0,
                 const HmmOptions& options = {});

}  // namespace bellmanite::sequences
