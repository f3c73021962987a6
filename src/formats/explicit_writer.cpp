// PRISM's explicit files, and Storm's.

#include <algorithm>
#include <cmath>

#include "base/refuse.hpp"
#include "formats/export.hpp"

namespace bellmanite {
namespace detail {
namespace {

std::string identifier(std::string_view name) { return spelled(name, Spelling::kPrism); }

class ExplicitWriter {
 public:
  ExplicitWriter(const Mdp& mdp, const FileSink& sink, bool for_prism)
      : view(mdp, "an explicit file"), sets(view.model), sink_(sink), for_prism_(for_prism) {
    if (!view.has_plain_actions && !view.is_chain) actions_.emplace(view.model, Spelling::kPrism);
  }

  // Each of these writes a file: first what `head` holds, and then the lines.

  void write_transitions() {
    write(".tra", [&](Printer& out, StateIndex state) {
      std::optional<ChoiceNames::Cursor> names;
      if (actions_) names.emplace(*actions_);
      view.for_each_choice(state, [&](std::int64_t choice, PairIndex pair) {
        const std::string_view name =
            names && pair != Export::kLoop ? names->next(view.model.action_at(state, choice)) : "";
        view.for_each_branch(state, pair, [&](StateIndex next, double weight) {
          print_branch(out, state, choice, next) << weight;
          if (!name.empty()) out << ' ' << name;
          out << '\n';
        });
      });
    });
  }

  /// `words` has what stands for each set.
  void write_labels(const std::vector<std::string>& words) {
    write(".lab", [&](Printer& out, StateIndex state) {
      if (sets.of(state).empty()) return;
      out << state << (for_prism_ ? ":" : "");
      for (const std::int32_t set : sets.of(state)) out << ' ' << words[set];
      out << '\n';
    });
  }

  /// The names of the sets, and then those that stand for the discount and the direction.
  [[nodiscard]] std::vector<std::string> label_names(const FileExtras& extras) const {
    std::vector<std::string> names = sets.names(identifier);
    if (extras.minimize) names.emplace_back(kMinimize);
    if (extras.discount) {
      Printer name;
      name << kDiscount << Decimal{std::abs(*extras.discount)};
      std::ranges::replace(names.emplace_back(name.take()), '.', '_');
    }
    return names;
  }

  /// Only where the label init does not say it all.
  void write_start() {
    if (view.starts_evenly()) return;
    const std::vector<double>& start = view.model.start;
    if (for_prism_) {
      head << "# Reward structure \"" << kStartReward << "\"\n# State rewards\n"
           << start.size() << ' ' << std::ssize(start) - std::ranges::count(start, 0) << '\n';
    }
    write(".start", [&](Printer& out, StateIndex state) {
      if (start[state] != 0) out << state << ' ' << start[state] << '\n';
    });
  }

  void write_variables(const std::vector<StateVariable>& variables) {
    write(".sta", [&](Printer& out, StateIndex state) {
      out << state << ':';
      char before = '(';
      for (const StateVariable& variable : variables) {
        out << std::exchange(before, ',');
        if (variable.is_boolean) {
          out << (variable.values[state] != 0 ? "true" : "false");
        } else {
          out << variable.values[state];
        }
      }
      out << ")\n";
    });
  }

  void write_rewards(std::string_view ending, const Reward& reward) {
    write(ending, [&](Printer& out, StateIndex state) {
      for_each_reward(reward, state, [&](std::int64_t choice, StateIndex next, double value) {
        (view.continuous() ? out << state << ' ' : print_branch(out, state, choice, next))
            << value << '\n';
      });
    });
  }

  /// Calls visit(choice, next_state, reward) for each line of a state's rewards. In continuous time
  /// they are state rewards.
  template <typename Visit>
  void for_each_reward(const Reward& reward, StateIndex state, const Visit& visit) const {
    // PRISM lists only what is not 0, and in an MDP takes only one reward for each choice.
    const bool by_branch = !for_prism_ || view.is_chain;
    view.for_each_choice(state, [&](std::int64_t choice, PairIndex pair) {
      std::int64_t branch = 0;
      view.for_each_branch(state, pair, [&](StateIndex next, double) {
        const double value =
            by_branch ? view.reward(reward, pair, branch) : view.reward(reward, pair);
        const bool repeats = branch++ > 0 && view.continuous();
        if (!repeats && (value != 0 || !for_prism_)) visit(choice, next, value);
      });
    });
  }

  Export view;
  SetsByState sets;
  Printer head;

 private:
  Printer& print_branch(Printer& out, StateIndex state, std::int64_t choice,
                        StateIndex next) const {
    out << state << ' ';
    if (!view.is_chain) out << choice << ' ';
    return out << next << ' ';
  }

  void write(std::string_view ending, const std::function<void(Printer&, StateIndex)>& print) {
    sink_(ending, head.take());
    view.print_states([&](std::string_view piece) { sink_(ending, piece); }, print);
  }

  const FileSink& sink_;
  bool for_prism_;
  std::optional<ChoiceNames> actions_;
};

void print_counts(ExplicitWriter& writer, std::int64_t lines) {
  writer.head << writer.view.model.num_states() << ' ';
  if (!writer.view.is_chain) writer.head << writer.view.num_choices() << ' ';
  writer.head << lines << '\n';
}

void write_prism_reward(ExplicitWriter& writer, const Reward& reward, const std::string& number) {
  std::int64_t lines = 0;
  for (StateIndex state = 0; state < writer.view.model.num_states(); ++state) {
    writer.for_each_reward(reward, state, [&](std::int64_t, StateIndex, double) { ++lines; });
  }
  const bool on_states = writer.view.continuous();
  writer.head << "# Reward structure \"" << identifier(reward.name) << "\"\n# "
              << (on_states ? "State" : "Transition") << " rewards\n";
  print_counts(writer, lines);
  writer.write_rewards(number + (on_states ? ".srew" : ".trew"), reward);
}

void check_for_storm(const Model& model) {
  for (const Reward& reward : model.rewards) {
    const auto is_refused = [](double value) { return value < 0 || std::isinf(value); };
    if (std::ranges::any_of(reward.expected, is_refused) ||
        std::ranges::any_of(reward.by_branch, is_refused)) {
      refuse("Storm's explicit files cannot hold the negative or infinite values of {}; DRN can",
             reward.name);
    }
  }
}

void write_states(ExplicitWriter& writer, const FileExtras& extras, StateIndex num_states) {
  for (const StateVariable& variable : extras.variables) {
    if (std::ssize(variable.values) != num_states) {
      refuse("variable {} has {} values for {} states", variable.name, variable.values.size(),
             num_states);
    }
  }
  if (!extras.variables.empty()) {
    std::string_view before = "# States\n(";
    for (const StateVariable& variable : extras.variables) {
      writer.head << std::exchange(before, ",") << identifier(variable.name);
    }
    writer.head << ")\n";
    writer.write_variables(extras.variables);
  }
}

}  // namespace
}  // namespace detail

void write_prism_explicit(const Mdp& mdp, const FileSink& sink, const FileExtras& extras) {
  detail::ExplicitWriter writer(mdp, sink, true);
  writer.head << "# Transitions (" << writer.view.type() << ")\n";
  detail::print_counts(writer, writer.view.num_branches());
  writer.write_transitions();

  detail::write_states(writer, extras, mdp.num_states());

  std::vector<std::string> numbers;
  for (const std::string& name : writer.label_names(extras)) {
    writer.head << (numbers.empty() ? "# Labels\n" : " ") << numbers.size() << "=\"" << name << '"';
    numbers.push_back(std::to_string(numbers.size()));
  }
  writer.head << '\n';
  writer.write_labels(numbers);

  const std::vector<detail::Reward>& rewards = mdp.model().rewards;
  for (std::size_t index = 0; index < rewards.size(); ++index) {
    detail::write_prism_reward(writer, rewards[index],
                               rewards.size() == 1 ? "" : std::to_string(index + 1));
  }
  writer.write_start();
}

void write_storm_explicit(const Mdp& mdp, const FileSink& sink, const FileExtras& extras) {
  detail::check_for_storm(mdp.model());
  detail::ExplicitWriter writer(mdp, sink, false);
  for (const char c : writer.view.type()) writer.head << static_cast<char>(c - 'A' + 'a');
  writer.head << '\n';
  writer.write_transitions();
  detail::write_states(writer, extras, mdp.num_states());

  const std::vector<std::string> names = writer.label_names(extras);
  std::string_view before = "#DECLARATION\n";
  for (const std::string& name : names) writer.head << std::exchange(before, " ") << name;
  writer.head << "\n#END\n";
  writer.write_labels(names);

  // The files' names hold the rewards' order and names, as in model.2.fuel.trans.rew.
  const std::vector<detail::Reward>& rewards = mdp.model().rewards;
  for (std::size_t index = 0; index < rewards.size(); ++index) {
    detail::Printer ending;
    if (rewards.size() > 1) ending << '.' << index + 1;
    if (rewards[index].name != "reward") ending << '.' << detail::identifier(rewards[index].name);
    ending << (writer.view.continuous() ? ".state.rew" : ".trans.rew");
    writer.write_rewards(ending.take(), rewards[index]);
  }
  writer.write_start();
}

}  // namespace bellmanite
