// Storm's DRN. Comments hold the states' names, the start probabilities, discount and direction.

#include <algorithm>

#include "formats/export.hpp"

namespace bellmanite {
namespace detail {
namespace {

std::string label_word(std::string_view name) {
  std::string joined(name);
  std::ranges::replace(joined, ' ', '_');
  if (joined == name || spelled(joined, Spelling::kDrn) != joined) {
    return spelled(name, Spelling::kDrn);
  }
  return std::string("\"").append(name).append("\"");
}

Printer& drn_note(Printer& out) { return out << "// " << kNote << ' '; }

class DrnWriter {
 public:
  explicit DrnWriter(const Mdp& mdp)
      : view_(mdp, "DRN"),
        sets_(model_),
        set_words_(sets_.names(label_word)),
        actions_(model_, Spelling::kDrn),
        starts_evenly_(view_.starts_evenly()) {
    if (!model_.states.is_range()) state_words_ = spelled(model_.states, Spelling::kDrn, "state");
  }

  void write(const Sink& sink, const FileExtras& extras) const {
    Printer out;
    if (extras.discount) drn_note(out) << "discount " << *extras.discount << '\n';
    if (extras.minimize) drn_note(out) << "minimize\n";
    for (const auto& [name, states] : model_.state_sets) {
      if (states.empty()) drn_note(out) << "set " << spelled(name, Spelling::kDrn) << '\n';
    }
    // Versions of Storm before @value_type refuse it, and those after it take doubles without it.
    out << "@type: " << view_.type() << "\n@parameters\n\n@reward_models\n";
    for (const Reward& reward : model_.rewards) out << spelled(reward.name, Spelling::kDrn) << ' ';
    out << "\n@nr_states\n" << model_.num_states();
    out << "\n@nr_choices\n" << view_.num_choices() << "\n@model\n";
    sink(out.take());
    view_.print_states(sink, [&](Printer& piece, StateIndex state) {
      print_state(piece, state);
      print_choices(piece, state);
    });
  }

 private:
  void print_rewards(Printer& out, PairIndex pair) const {
    std::string_view before = " [";
    for (const Reward& reward : model_.rewards) {
      out << std::exchange(before, ", ") << view_.reward(reward, pair);
    }
    out << ']';
  }

  void print_state(Printer& out, StateIndex state) const {
    out << "state " << state;
    if (view_.continuous()) {
      view_.for_each_choice(state, [&](std::int64_t, PairIndex pair) {
        double exit_rate = 0;
        view_.for_each_branch(state, pair, [&](StateIndex, double rate) { exit_rate += rate; });
        print_rewards(out << " !" << exit_rate, pair);
      });
    } else {
      print_rewards(out, Export::kLoop);
    }
    for (const std::int32_t set : sets_.of(state)) out << ' ' << set_words_[set];
    out << '\n';
    if (!state_words_.empty()) drn_note(out) << "name " << state_words_[state] << '\n';
    if (!starts_evenly_ && model_.start[state] > 0) {
      drn_note(out) << "start " << model_.start[state] << '\n';
    }
  }

  void print_choices(Printer& out, StateIndex state) const {
    ChoiceNames::Cursor names(actions_);
    view_.for_each_choice(state, [&](std::int64_t choice, PairIndex pair) {
      const std::string_view name =
          pair == Export::kLoop ? "" : names.next(model_.action_at(state, choice));
      out << "\taction " << (name.empty() ? "__NOLABEL__" : name);
      print_rewards(out, view_.continuous() ? Export::kLoop : pair);
      out << '\n';
      view_.for_each_branch(state, pair, [&](StateIndex next, double weight) {
        out << "\t\t" << next << " : " << weight << '\n';
      });
    });
  }

  Export view_;
  const Model& model_ = view_.model;
  SetsByState sets_;
  std::vector<std::string> set_words_;
  std::vector<std::string> state_words_;
  ChoiceNames actions_;
  bool starts_evenly_;
};

}  // namespace
}  // namespace detail

void write_drn(const Mdp& mdp, const Sink& sink, const FileExtras& extras) {
  detail::DrnWriter(mdp).write(sink, extras);
}

}  // namespace bellmanite
