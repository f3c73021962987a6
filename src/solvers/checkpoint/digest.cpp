#include "solvers/checkpoint/digest.hpp"

#include "base/random.hpp"
#include "kernels/kernels.hpp"
#include "model/model.hpp"

namespace bellmanite::detail {

void Digest::add_bytes(Bytes bytes) {
  const std::uint64_t print =
      kernels::kernels_for(InstructionSet::kPortable).fingerprint(bytes.data(), bytes.size());
  value = RandomStream(RandomStream(value + bytes.size()).bits() + print).bits();
}

Digest digest_of(const Mdp& mdp, std::string_view reward, Team& team) {
  const Model& model = mdp.model();
  const std::int64_t rows_in_task = 1 + kLightGrain / (1 + model.transitions.longest_row);
  const auto of_rows = [&](std::int64_t begin, std::int64_t end) {
    // Spelled out, so that it makes no difference how the rows are stored.
    std::vector<StateIndex> targets;
    std::vector<double> chances;
    for (PairIndex pair = begin; pair < end; ++pair) {
      targets.push_back(model.transitions.row(pair).length);
      model.transitions.for_each(pair, [&](StateIndex next, double probability) {
        targets.push_back(next);
        chances.push_back(probability);
      });
    }
    return Digest().add(targets, chances);
  };
  return team.sum(model.num_pairs(), rows_in_task, of_rows)
      .add(model.first_pair, model.action, model.reward(reward).expected, model.durations);
}

Digest digest_of(const Criterion& criterion, const Policy* policy, const SolveOptions& options,
                 Team& team) {
  Digest digest;
  digest.add(std::uint64_t{criterion.index()}, options.minimize);
  if (const auto* discounted = std::get_if<Discounted>(&criterion)) {
    digest.add(discounted->discount, discounted->pair_discounts, discounted->rate.value_or(-1));
  } else if (const auto* finite = std::get_if<FiniteHorizon>(&criterion)) {
    digest.add(finite->horizon, finite->discount, finite->terminal_values);
    for (const Mdp& step : finite->models) digest += digest_of(step, options.reward, team);
    for (const std::vector<double>& rewards : finite->rewards) digest.add(rewards);
  } else if (const auto* reach = std::get_if<Reach>(&criterion)) {
    digest.add(reach->within.value_or(-1));
  } else if (const auto* average = std::get_if<Average>(&criterion)) {
    digest.add(average->durations);
  }
  if (policy == nullptr) return digest;
  if (const auto* actions = std::get_if<DeterministicPolicy>(policy)) return digest.add(*actions);
  return digest.add(true, std::get<StochasticPolicy>(*policy).pair_probabilities);
}

}  // namespace bellmanite::detail
