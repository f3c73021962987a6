#include "model/tidy_pairs.hpp"

#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "model/grouping.hpp"
#include "model/integers.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

/// The caller's arrays, read the same way whether they are sparse or dense.
class Input {
 public:
  Input(const PairArrays& arrays, const Model& model)
      : rewards(arrays.rewards),
        states(arrays.states),
        actions(arrays.actions),
        probability(arrays.probabilities),
        starts_(arrays.row_starts),
        next_(arrays.next_states),
        model_(model) {}

  [[nodiscard]] std::int64_t start(std::int64_t pair) const {
    return dense() ? pair * model_.num_states() : starts_[pair];
  }
  [[nodiscard]] std::int64_t next_state(std::int64_t entry, std::int64_t row_start) const {
    return dense() ? entry - row_start : next_[entry];
  }
  [[nodiscard]] std::string place(std::int64_t pair) const {
    return model_.place(states[pair], actions[pair]);
  }

  /// A pair's reward if it is the same for every next state, and otherwise 0 or an infinity in it.
  [[nodiscard]] double flat_reward(const RewardArray& reward, std::int64_t pair) const {
    if (reward.on == RewardOn::kState) return reward.values[states[pair]];
    if (reward.on == RewardOn::kPair) return reward.values[pair];
    double possible = 0;
    double any = 0;
    bool empty = true;
    for (std::int64_t entry = start(pair), end = start(pair + 1); entry < end; ++entry) {
      empty = empty && probability[entry] == 0;
      if (std::isfinite(reward.values[entry])) continue;
      (probability[entry] == 0 ? any : possible) += reward.values[entry];
    }
    return empty && std::isinf(any) ? any : possible;
  }

  const std::vector<RewardArray>& rewards;
  IntegerView states;
  IntegerView actions;
  std::span<const double> probability;

 private:
  [[nodiscard]] bool dense() const { return starts_.size() == 0; }

  IntegerView starts_;
  IntegerView next_;
  const Model& model_;
};

void check_row_starts(const Input& input) {
  for (std::int64_t pair = 0; pair < input.states.size(); ++pair) {
    if (input.start(pair) < 0 || input.start(pair + 1) < input.start(pair) ||
        input.start(pair + 1) > std::ssize(input.probability)) {
      refuse("{}: its row runs from entry {} to {}, in a matrix of {} entries", input.place(pair),
             input.start(pair), input.start(pair + 1), input.probability.size());
    }
  }
}

// Whether the pair has a finite reward of any name. Notes its infinite ones.
bool is_available(const Input& input, std::int64_t pair, std::vector<char>& has_finite,
                  Model& model) {
  bool available = false;
  for (std::size_t index = 0; index < input.rewards.size(); ++index) {
    const double value = input.flat_reward(input.rewards[index], pair);
    Reward& reward = model.rewards[index];
    if (std::isnan(value)) refuse("{}: {} is NaN", input.place(pair), reward.name);
    if (std::isfinite(value)) {
      available = true;
      has_finite[index] = 1;
      continue;
    }
    std::string& place = value < 0 ? reward.place_of_minus_infinity : reward.place_of_plus_infinity;
    if (place.empty()) place = input.place(pair);
  }
  return available;
}

/// Sets the model's pairs, and returns the position in the input of each.
std::vector<std::int64_t> choose_pairs(const Input& input, const ModelOptions& options, Team& team,
                                       Model& model) {
  std::vector<std::int64_t> order =
      order_by_state_and_action(input.states, input.actions, team, model);
  check_row_starts(input);
  std::vector<bool> terminal(model.num_states());
  for (const StateIndex state : options.terminal) terminal[state] = true;

  std::vector<char> has_finite(input.rewards.size());
  std::int64_t kept = 0;
  std::size_t at = 0;
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    model.first_pair[state] = kept;
    std::ranges::fill(has_finite, 0);
    std::int64_t last_action = -1;
    for (; at < order.size() && input.states[order[at]] == state; ++at) {
      const std::int64_t pair = order[at];
      team.count_work(1);
      if (terminal[state]) continue;
      if (input.actions[pair] == last_action) refuse("{}: it has two rows", input.place(pair));
      last_action = input.actions[pair];
      if (is_available(input, pair, has_finite, model)) order[kept++] = pair;
    }
    // Making it terminal would value the worst of states at 0.
    if (last_action >= 0 && std::ranges::count(has_finite, 0) > 0) {
      refuse(
          "{}: an infinite reward makes every action unavailable; give one a finite reward, or "
          "list the state as terminal",
          model.place(state));
    }
  }
  model.first_pair[model.num_states()] = kept;
  order.resize(kept);
  model.action = Buffer<ActionIndex>(kept);
  for (std::int64_t pair = 0; pair < kept; ++pair) {
    model.action[pair] = static_cast<ActionIndex>(input.actions[order[pair]]);
  }
  return order;
}

struct Findings {
  double largest_correction = 0;
  /// For each reward: whether it depends on the next state, and whether its mean underflowed.
  std::vector<char> varies;
  std::vector<char> underflowed;

  void operator+=(const Findings& other) {
    largest_correction = std::max(largest_correction, other.largest_correction);
    for (std::size_t index = 0; index < varies.size(); ++index) {
      varies[index] = std::max(varies[index], other.varies[index]);
      underflowed[index] = std::max(underflowed[index], other.underflowed[index]);
    }
  }
};

/// Where tidy rows go. Each has room for its nonzero entries, and may need less.
struct Output {
  Buffer<std::int64_t> starts;
  Buffer<std::int32_t> lengths;
  Buffer<StateIndex> next;
  Buffer<double> probability;
};

class RowTidier {
 public:
  RowTidier(const Input& input, const ModelOptions& options, Output& output, Model& model)
      : input_(input),
        rates_(options.rates),
        normalize_(options.normalize || options.rates),
        output_(output),
        model_(model) {
    findings.varies.resize(input.rewards.size());
    findings.underflowed.resize(input.rewards.size());
  }

  void tidy(std::int64_t source, PairIndex pair) {
    const double divisor = collect(source);
    const std::int64_t first = output_.starts[pair];
    std::int64_t out = first;
    for (auto group = entries_.begin(); group != entries_.end(); ++out) {
      const auto end = std::find_if(group, entries_.end(),
                                    [&](const Entry& entry) { return entry.next != group->next; });
      const std::span<const Entry> same_state(group, end);
      output_.next[out] = group->next;
      output_.probability[out] =
          std::max(mass(same_state) / divisor, std::numeric_limits<double>::denorm_min());
      for (std::size_t index = 0; index < input_.rewards.size(); ++index) {
        Buffer<double>& by_branch = model_.rewards[index].by_branch;
        if (!by_branch.empty()) by_branch[out] = mean_reward(index, same_state);
      }
      group = end;
    }
    output_.lengths[pair] = static_cast<std::int32_t>(out - first);
    const double duration = rates_ ? model_.durations[pair] = 1 / mass(entries_) : 1;
    for (std::size_t index = 0; index < input_.rewards.size(); ++index) {
      const RewardArray& given = input_.rewards[index];
      const double flat = input_.flat_reward(given, source);
      const bool weighted = given.on == RewardOn::kTransition && std::isfinite(flat);
      model_.rewards[index].expected[pair] =
          (weighted ? mean_reward(index, entries_) : flat) * duration;
      if (std::isfinite(flat) && !std::isfinite(model_.rewards[index].expected[pair])) {
        refuse("{}: the expected {} overflows", input_.place(source), given.name);
      }
    }
  }

  Findings findings;

 private:
  struct Entry {
    StateIndex next;
    std::int64_t position;
    auto operator<=>(const Entry&) const = default;
  };

  /// Gathers a row's nonzero entries in order, and returns what to divide them by.
  double collect(std::int64_t source) {
    entries_.clear();
    double sum = 0;
    const std::int64_t start = input_.start(source);
    for (std::int64_t entry = start, end = input_.start(source + 1); entry < end; ++entry) {
      const double probability = input_.probability[entry];
      const std::int64_t next = input_.next_state(entry, start);
      if (next < 0 || next >= model_.num_states()) {
        refuse("{}: next state {} is not among the {} states", input_.place(source), next,
               model_.num_states());
      }
      if (probability == 0 || (rates_ && probability < 0 && next == input_.states[source]))
        continue;
      if (!(probability > 0 && probability < kInfinity)) {
        const char* noun = rates_ ? "rate" : "probability";
        refuse("{}: {} (next {})", input_.place(source),
               probability < 0 ? fmt::format("negative {} {}", noun, probability)
                               : fmt::format("{} is {}", noun, probability > 0 ? "inf" : "NaN"),
               model_.place(next));
      }
      sum += probability;
      entries_.push_back({static_cast<StateIndex>(next), entry});
    }
    if (rates_ && !std::isnormal(sum)) {
      refuse("{}: rates sum to {}; to stay for ever, give it a rate to its own state",
             input_.place(source), sum);
    }
    const double correction = std::abs(sum - 1);
    const double noise = static_cast<double>(entries_.size() + 1) * kRoundoff;
    if (normalize_ ? !(sum > 0 && sum < kInfinity) : correction > kSumTolerance + noise) {
      refuse("{}: probabilities sum to {:.12g}, not 1", input_.place(source), sum);
    }
    if (!rates_) findings.largest_correction = std::max(findings.largest_correction, correction);
    if (!std::ranges::is_sorted(entries_)) std::ranges::sort(entries_);
    // Probabilities that are right but for rounding stay as they were typed.
    return correction <= std::min(noise, 8 * kRoundoff) ? 1 : sum;
  }

  double mass(std::span<const Entry> entries) {
    if (entries.size() == 1) return input_.probability[entries[0].position];
    sum_.clear();
    for (const Entry& entry : entries) sum_.add(input_.probability[entry.position]);
    return sum_.value();
  }

  // Summed exactly, so that rewards which cancel still leave a small relative error.
  double mean_reward(std::size_t index, std::span<const Entry> entries) {
    const std::span<const double> values = input_.rewards[index].values;
    const double first = values[entries[0].position];
    if (std::ranges::all_of(entries, [&](const Entry& e) { return values[e.position] == first; })) {
      return first;
    }
    findings.varies[index] = 1;
    for (const Entry& entry : entries) {
      if (std::isinf(values[entry.position])) return values[entry.position];
    }
    const double total = mass(entries);
    // A power of two changes no digit, and keeps weights of any size in range.
    const int exponent = normalize_ ? std::ilogb(total) : 0;
    sum_.clear();
    for (const Entry& entry : entries) {
      const double weight = input_.probability[entry.position];
      sum_.add_product(exponent == 0 ? weight : std::ldexp(weight, -exponent),
                       values[entry.position]);
    }
    if (sum_.underflowed()) findings.underflowed[index] = 1;
    return sum_.value() / std::ldexp(total, -exponent);
  }

  const Input& input_;
  bool rates_;
  bool normalize_;
  Output& output_;
  Model& model_;
  std::vector<Entry> entries_;
  ExactSum sum_;
};

/// Whether a reward by transition differs within some row.
bool varies_in_a_row(const Input& input, std::span<const double> values,
                     std::span<const std::int64_t> sources, std::int64_t grain, Team& team) {
  const auto varies = [&](std::int64_t source) {
    const double* end = values.data() + input.start(source + 1);
    return std::adjacent_find(values.data() + input.start(source), end, std::not_equal_to()) != end;
  };
  return team.sum(std::ssize(sources), grain, [&](std::int64_t begin, std::int64_t end) {
    return std::int64_t{std::ranges::any_of(sources.subspan(begin, end - begin), varies)};
  }) > 0;
}

Output make_room(const Input& input, std::span<const std::int64_t> sources, std::int64_t grain,
                 Team& team, Model& model) {
  const std::int64_t pairs = std::ssize(sources);
  Output output{Buffer<std::int64_t>(pairs + 1), Buffer<std::int32_t>(pairs), {}, {}};
  output.starts[0] = 0;
  team.split(pairs, grain, [&](std::int64_t begin, std::int64_t end) {
    for (PairIndex pair = begin; pair < end; ++pair) {
      const double* entries = input.probability.data();
      output.starts[pair + 1] =
          std::count_if(entries + input.start(sources[pair]),
                        entries + input.start(sources[pair] + 1), [](double p) { return p != 0; });
    }
  });
  std::partial_sum(output.starts.begin(), output.starts.end(), output.starts.begin());
  const std::int64_t entries = output.starts[pairs];
  require_memory(12.0 * static_cast<double>(entries), "the model");
  output.next = Buffer<StateIndex>(entries);
  output.probability = Buffer<double>(entries);
  for (std::size_t index = 0; index < input.rewards.size(); ++index) {
    model.rewards[index].expected = Buffer<double>(pairs);
    const RewardArray& reward = input.rewards[index];
    if (reward.on == RewardOn::kTransition &&
        varies_in_a_row(input, reward.values, sources, grain, team)) {
      model.rewards[index].by_branch = Buffer<double>(entries);
    }
  }
  return output;
}

/// Closes the gaps that merging repeated next states has left.
void close_gaps(Output& output, Model& model) {
  std::int64_t to = 0;
  for (PairIndex pair = 0; pair < output.lengths.size(); ++pair) {
    const std::int64_t from = std::exchange(output.starts[pair], to);
    const auto move = [&](auto& column) {
      if (from == to || column.empty()) return;
      std::copy(&column[from], &column[from] + output.lengths[pair], &column[to]);
    };
    move(output.next);
    move(output.probability);
    for (Reward& reward : model.rewards) move(reward.by_branch);
    to += output.lengths[pair];
  }
  output.starts[output.lengths.size()] = to;
}

}  // namespace

void tidy_pairs(const PairArrays& arrays, const ModelOptions& options, Team& team, Model& model) {
  const Input input(arrays, model);
  const std::vector<std::int64_t> sources = choose_pairs(input, options, team, model);
  const std::int64_t grain =
      1 + strategy::kEntriesInTask * input.states.size() / (std::ssize(input.probability) + 1) / 4;
  Output output = make_room(input, sources, grain, team, model);
  if (options.rates) model.durations = Buffer<double>(std::ssize(sources));
  const Findings findings =
      team.sum(std::ssize(sources), grain, [&](std::int64_t begin, std::int64_t end) {
        RowTidier tidier(input, options, output, model);
        for (PairIndex pair = begin; pair < end; ++pair) tidier.tidy(sources[pair], pair);
        return tidier.findings;
      });

  model.largest_correction = findings.largest_correction;
  bool any_varies = false;
  for (std::size_t index = 0; index < model.rewards.size(); ++index) {
    Reward& reward = model.rewards[index];
    reward.facts = {};
    measure(reward.expected, reward.facts);
    const bool varies = findings.varies[index] != 0;
    // Two sums, each within an ulp, and a division.
    reward.facts.relative_error = varies ? 5 * kRoundoff : 0;
    reward.facts.absolute_error = findings.underflowed[index] != 0 ? kUnderflow : 0;
    if (options.rates) reward.facts.relative_error += kDurationError + kRoundoff;
    if (!varies || options.rates) reward.by_branch = {};
    any_varies = any_varies || !reward.by_branch.empty();
  }
  close_gaps(output, model);
  if (any_varies)
    model.branch_starts = Buffer<std::int64_t>(std::span<const std::int64_t>(output.starts));
  model.transitions = own_rows(std::move(output.starts), std::move(output.next),
                               std::move(output.probability), model.num_states(), true, team);
  // Merging and dividing cost each entry 3 roundings, and their sum as many.
  model.transitions.relative_error += 6 * kRoundoff;
}

}  // namespace bellmanite::detail
