// Building a model that has been read, and giving a stored one its last bits back.

#include <algorithm>
#include <cmath>

#include "base/refuse.hpp"
#include "bellmanite/formats.hpp"
#include "model/model.hpp"

namespace bellmanite {
namespace {

using detail::Buffer;
using detail::Model;

void require_fit(bool fits, const char* what) {
  if (!fits) detail::refuse("the stored {} do not fit the model", what);
}

/// Whether only rounding can lie between the two, among terms as large as `scale`.
bool is_close(double stored, double rebuilt, double scale = 0) {
  constexpr double kRounding = 1e-9;
  constexpr double kTiny = 1e-300;
  return stored == rebuilt ||
         (std::isfinite(rebuilt) &&
          std::abs(stored - rebuilt) <= kRounding * std::max(std::abs(rebuilt), scale) + kTiny);
}

void restore_numbers(std::span<const double> stored, std::span<double> rebuilt, const char* what,
                     double scale = 0) {
  require_fit(std::ranges::equal(stored, rebuilt,
                                 [&](double a, double b) { return is_close(a, b, scale); }),
              what);
  std::ranges::copy(stored, rebuilt.begin());
}

void restore_error(double stored, double& rebuilt) {
  require_fit(stored >= 0 && stored < detail::kSumTolerance, "rounding errors");
  rebuilt = std::max(rebuilt, stored);
}

void restore_probabilities(std::span<const double> stored, const ModelArrays& arrays,
                           Model& model) {
  detail::Transitions& rows = model.transitions;
  require_fit(rows.num_entries == std::ssize(arrays.next_states) &&
                  rows.num_entries == std::ssize(stored) &&
                  model.num_pairs() == std::ssize(arrays.states),
              "probabilities");
  if (stored.empty()) return;
  detail::Team team(arrays.options.threads);
  const std::int64_t changed =
      team.sum(model.num_pairs(), rows.grain(), [&](std::int64_t begin, std::int64_t end) {
        std::int64_t count = 0;
        for (PairIndex pair = begin; pair < end; ++pair) {
          std::int64_t at = arrays.row_starts[pair];
          require_fit(rows.row(pair).length == arrays.row_starts[pair + 1] - at, "probabilities");
          rows.for_each(pair, [&](StateIndex next, double probability) {
            if (stored[at] != probability || next != arrays.next_states[at]) {
              require_fit(next == arrays.next_states[at] && stored[at] > 0 &&
                              is_close(stored[at], probability),
                          "probabilities");
              ++count;
            }
            ++at;
          });
        }
        return count;
      });
  if (changed == 0) return;
  rows = detail::own_rows(Buffer<std::int64_t>(std::span(arrays.row_starts)),
                          Buffer<StateIndex>(std::span(arrays.next_states)), Buffer<double>(stored),
                          model.num_states(), true, team);
}

void restore_reward(const Residue::Reward& stored, detail::Reward& reward) {
  if (!stored.expected.empty()) {
    detail::RewardFacts terms;
    detail::measure(reward.by_branch, terms);
    restore_numbers(stored.expected, reward.expected, "rewards", std::max(-terms.low, terms.high));
    reward.facts.low = reward.facts.high = 0;
    detail::measure(reward.expected, reward.facts);
  }
  restore_error(stored.relative_error, reward.facts.relative_error);
  restore_error(stored.absolute_error, reward.facts.absolute_error);
  if (!stored.place_of_minus_infinity.empty()) {
    reward.place_of_minus_infinity = stored.place_of_minus_infinity;
  }
  if (!stored.place_of_plus_infinity.empty()) {
    reward.place_of_plus_infinity = stored.place_of_plus_infinity;
  }
}

}  // namespace

Residue Residue::of(const Mdp& mdp) {
  const Model& model = mdp.model();
  Residue residue;
  residue.probability_error = model.transitions.relative_error;
  residue.largest_correction = model.largest_correction;
  residue.durations.assign(model.durations.begin(), model.durations.end());
  for (PairIndex pair = 0; pair < model.durations.size(); ++pair) {
    model.transitions.for_each(pair, [&](StateIndex, double probability) {
      residue.probabilities.push_back(probability);
    });
  }
  for (const detail::Reward& reward : model.rewards) {
    const bool is_derived = !reward.by_branch.empty() || !model.durations.empty();
    residue.rewards.push_back(
        {{reward.expected.begin(), is_derived ? reward.expected.end() : reward.expected.begin()},
         reward.facts.relative_error,
         reward.facts.absolute_error,
         reward.place_of_minus_infinity,
         reward.place_of_plus_infinity});
  }
  return residue;
}

Mdp ModelFile::build() const {
  PairArrays pairs{.num_states = num_states,
                   .states = std::span(arrays.states),
                   .actions = std::span(arrays.actions),
                   .row_starts = std::span(arrays.row_starts),
                   .next_states = std::span(arrays.next_states),
                   .probabilities = arrays.probabilities};
  for (const ModelArrays::Reward& reward : arrays.rewards) {
    pairs.rewards.push_back({reward.values, reward.on, reward.name});
  }
  return Mdp::from_pairs(pairs, arrays.options);
}

Mdp ModelFile::restore(const Residue& residue) const {
  Mdp mdp = build();
  // Nobody else has seen the model yet.
  auto& model = const_cast<Model&>(mdp.model());
  restore_probabilities(arrays.options.rates ? residue.probabilities : arrays.probabilities, arrays,
                        model);
  restore_error(residue.probability_error, model.transitions.relative_error);
  restore_numbers(residue.durations, model.durations, "durations");
  restore_numbers(arrays.options.start, model.start, "start probabilities");
  require_fit(residue.rewards.size() == model.rewards.size(), "rewards");
  for (std::size_t index = 0; index < model.rewards.size(); ++index) {
    restore_reward(residue.rewards[index], model.rewards[index]);
  }
  model.largest_correction = residue.largest_correction;
  return mdp;
}

}  // namespace bellmanite
