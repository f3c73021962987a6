// Cassandra's .mdp. Comments hold what is missing from it: the actions that a state lacks, the
// state sets, the reward's name and a start distribution.

#include <algorithm>
#include <cmath>

#include "base/refuse.hpp"
#include "formats/export.hpp"

namespace bellmanite {
namespace detail {
namespace {

Printer& cassandra_note(Printer& out) { return out << "# " << kNote << ' '; }

/// The states or the actions: names, or numbers where the labels are.
struct Words {
  Words(const Labels& labels, std::string_view noun) : size(std::max(labels.size(), 1)) {
    if (!labels.is_range()) names = spelled(labels, Spelling::kCassandra, noun);
  }
  Printer& print(Printer& out, std::int32_t at) const {
    return names.empty() ? out << ' ' << at : out << ' ' << names[at];
  }
  void declare(Printer& out) const {
    if (names.empty()) out << ' ' << size;
    for (const std::string& name : names) out << ' ' << name;
  }

  std::int32_t size;
  std::vector<std::string> names;
};

class CassandraWriter {
 public:
  explicit CassandraWriter(const Mdp& mdp)
      : view_(mdp, "Cassandra's format"),
        states_(model_.states, "state"),
        actions_(model_.actions, "action") {
    if (view_.continuous()) refuse("Cassandra's format cannot hold continuous time; UMB can");
    constexpr double kFewPairs = 1e7;
    constexpr double kMostGrowth = 100;
    const double pairs = static_cast<double>(states_.size) * actions_.size;
    if (pairs > kFewPairs + kMostGrowth * static_cast<double>(view_.num_choices())) {
      refuse("Cassandra's format gives every state every action, which makes {:.0f} pairs of {}",
             pairs, model_.num_pairs());
    }
  }

  void write(const Sink& sink, const FileExtras& extras) const {
    Printer out;
    out << "discount: " << Decimal{extras.discount.value_or(1)};
    out << "\nvalues: " << (extras.minimize ? "cost" : "reward");
    states_.declare(out << "\nstates:");
    actions_.declare(out << "\nactions:");
    out << '\n';
    print_start(out);
    if (!extras.discount) cassandra_note(out) << "undiscounted\n";
    if (reward_.name != "reward") {
      cassandra_note(out) << "reward " << spelled(reward_.name, Spelling::kDrn) << '\n';
    }
    for (const auto& [name, members] : model_.state_sets) {
      cassandra_note(out) << "set " << spelled(name, Spelling::kDrn);
      for (const StateIndex state : members) states_.print(out, state);
      out << '\n';
    }
    sink(out.take());
    view_.print_states(
        sink, [&](Printer& piece, StateIndex state) { print_state(piece, state); }, actions_.size);
  }

 private:
  void print_start(Printer& out) const {
    if (model_.start.empty()) return;
    const auto is_possible = [](double probability) { return probability > 0; };
    if (std::ranges::count_if(model_.start, is_possible) == 1) {
      const auto state = std::ranges::find_if(model_.start, is_possible) - model_.start.begin();
      states_.print(out << "start:", static_cast<StateIndex>(state));
    } else {
      // An MDP of this format can start in only one state.
      cassandra_note(out) << "start:";
      for (const double probability : model_.start) out << ' ' << Decimal{probability};
    }
    out << '\n';
  }

  [[nodiscard]] std::optional<PairIndex> available(StateIndex state, ActionIndex action) const {
    const std::optional<PairIndex> pair = model_.find_pair(state, action);
    return pair && std::isfinite(reward_.expected[*pair]) ? pair : std::nullopt;
  }

  Printer& open(Printer& out, char table, ActionIndex action, StateIndex state) const {
    actions_.print(out << table << ':', action) << " :";
    return states_.print(out, state) << " :";
  }

  void print_state(Printer& out, StateIndex state) const {
    out << '\n';
    if (model_.num_pairs(state) == 0) {
      states_.print(cassandra_note(out) << "lacks", state) << " *\nT: * :";
      states_.print(states_.print(out, state) << " :", state) << " 1.0\n";
      return;
    }
    PairIndex stand_in = model_.first_pair[state];
    while (!std::isfinite(reward_.expected[stand_in])) ++stand_in;
    for (ActionIndex action = 0; action < actions_.size; ++action) {
      const std::optional<PairIndex> own = available(state, action);
      if (!own)
        actions_.print(states_.print(cassandra_note(out) << "lacks", state), action) << '\n';
      print_pair(out, state, action, own.value_or(stand_in));
    }
  }

  /// The probabilities come last, so that a file that is cut short has a row that is not whole.
  void print_pair(Printer& out, StateIndex state, ActionIndex action, PairIndex pair) const {
    if (!view_.varies(reward_, pair) && reward_.expected[pair] != 0) {
      open(out, 'R', action, state) << " * " << Decimal{reward_.expected[pair]} << '\n';
    }
    std::int64_t branch = 0;
    view_.for_each_branch(state, pair, [&](StateIndex next, double probability) {
      const double reward = view_.reward(reward_, pair, branch++);
      if (view_.varies(reward_, pair) && reward != 0) {
        states_.print(open(out, 'R', action, state), next) << ' ' << Decimal{reward} << '\n';
      }
      states_.print(open(out, 'T', action, state), next) << ' ' << Decimal{probability} << '\n';
    });
  }

  Export view_;
  const Model& model_ = view_.model;
  const Reward& reward_ = model_.rewards.front();
  Words states_;
  Words actions_;
};

}  // namespace
}  // namespace detail

void write_cassandra(const Mdp& mdp, const Sink& sink, const FileExtras& extras) {
  detail::CassandraWriter(mdp).write(sink, extras);
}

}  // namespace bellmanite
