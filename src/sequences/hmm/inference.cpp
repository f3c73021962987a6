#include <atomic>

#include "sequences/hmm/trellis.hpp"

namespace bellmanite::sequences {
namespace {

using hmm::Batch;
using hmm::Trellis;

/// The result of pass(trellis, sequence) for each sequence.
std::vector<double> pass_over_each(const Hmm& model, const Batch& batch, const HmmOptions& options,
                                   const std::function<double(Trellis&, std::int64_t)>& pass) {
  const std::vector<std::int64_t> firsts = batch.tasks(hmm::steps_worth_a_task(model.num_states()));
  std::vector<double> results(batch.num_sequences());
  std::atomic<std::int64_t> done = 0;
  detail::LongTasks tasks(options.threads, options.progress);
  tasks.monitor().progress.total_iterations = batch.num_sequences();
  tasks.run(std::ssize(firsts) - 1, [&](std::int64_t task, detail::LongTasks::Pulse pulse) {
    Trellis trellis(model.internals(), batch, pulse);
    for (std::int64_t sequence = firsts[task]; sequence < firsts[task + 1]; ++sequence) {
      results[sequence] = pass(trellis, sequence);
    }
    pulse.count_done(done += firsts[task + 1] - firsts[task]);
  });
  return results;
}

StateProbabilities state_probabilities(const Hmm& model, const Observations& observations,
                                       const HmmOptions& options,
                                       double (Trellis::*pass)(std::int64_t, double*)) {
  const Batch batch(observations, model.num_states(), model.emissions(), options.instruction_set);
  const std::int64_t size = batch.num_steps() * model.num_states();
  detail::require_memory(8 * static_cast<double>(size), "a probability for each step and state");
  StateProbabilities result{detail::result_vector<double>(size), {}};
  result.log_likelihoods =
      pass_over_each(model, batch, options, [&](Trellis& trellis, std::int64_t sequence) {
        return (trellis.*pass)(sequence, result.probabilities.data());
      });
  return result;
}

}  // namespace

std::vector<double> log_likelihoods(const Hmm& model, const Observations& observations,
                                    const HmmOptions& options, bool allow_impossible) {
  const Batch batch(observations, model.num_states(), model.emissions(), options.instruction_set);
  return pass_over_each(model, batch, options, [&](Trellis& trellis, std::int64_t sequence) {
    return trellis.likelihood(sequence, allow_impossible);
  });
}

BestPaths viterbi(const Hmm& model, const Observations& observations, const HmmOptions& options) {
  const Batch batch(observations, model.num_states(), model.emissions(), options.instruction_set);
  BestPaths paths{detail::result_vector<std::int32_t>(batch.num_steps()), {}};
  paths.log_probabilities =
      pass_over_each(model, batch, options, [&](Trellis& trellis, std::int64_t sequence) {
        return trellis.decode(sequence, paths.states.data());
      });
  return paths;
}

StateProbabilities forward_backward(const Hmm& model, const Observations& observations,
                                    const HmmOptions& options) {
  return state_probabilities(model, observations, options, &Trellis::smooth);
}

StateProbabilities filter(const Hmm& model, const Observations& observations,
                          const HmmOptions& options) {
  return state_probabilities(model, observations, options, &Trellis::filter);
}

}  // namespace bellmanite::sequences
