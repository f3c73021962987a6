#pragma once

// What the writers of text formats share.

#include <array>
#include <bit>
#include <charconv>
#include <concepts>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "bellmanite/formats.hpp"
#include "formats/names.hpp"
#include "model/model.hpp"

namespace bellmanite::detail {

/// A number to be written with a point and without an exponent.
struct Decimal {
  double value;
};

/// Text that grows. A double gets the fewest digits that read back as the same.
class alignas(64) Printer {
 public:
  Printer& operator<<(std::string_view text) {
    size_ += text.copy(room(text.size()), text.size());
    return *this;
  }
  Printer& operator<<(char c) {
    *room(1) = c;
    ++size_;
    return *this;
  }
  template <std::integral Integer>
  Printer& operator<<(Integer number) {
    char* at = room(kShortNumber);
    size_ += std::to_chars(at, at + kShortNumber, number).ptr - at;
    return *this;
  }
  Printer& operator<<(double number) {
    // Most models use few numbers many times, and finding the digits takes longest.
    const auto bits = std::bit_cast<std::uint64_t>(number);
    Digits& known = recent_[bits * 0x9e3779b97f4a7c15 >> 56];
    if (known.bits != bits) {
      known.bits = bits;
      known.size = std::to_chars(known.text, known.text + kShortNumber, number).ptr - known.text;
    }
    std::memcpy(room(kShortNumber), known.text, kShortNumber);
    size_ += known.size;
    return *this;
  }
  Printer& operator<<(Decimal number);

  /// The text so far, which lasts until more is printed.
  std::string_view take() { return {text_.data(), std::exchange(size_, 0)}; }

 private:
  static constexpr std::size_t kShortNumber = 24;
  struct Digits {
    std::uint64_t bits = 0;
    std::size_t size = 1;
    char text[kShortNumber] = "0";
  };

  char* room(std::size_t bytes) {
    if (size_ + bytes > text_.size()) text_.resize(2 * (size_ + bytes));
    return text_.data() + size_;
  }

  std::string text_;
  std::size_t size_ = 0;
  std::array<Digits, 256> recent_{};
};

/// A model as other formats see it, in which a terminal state has one choice, a free loop.
class Export {
 public:
  /// Stands for the loop of a terminal state.
  static constexpr PairIndex kLoop = -1;

  /// Refuses continuous time with a choice of actions, for which `format` has no place.
  Export(const Mdp& mdp, std::string_view format);

  [[nodiscard]] bool continuous() const { return !model.durations.empty(); }
  /// "MDP", "DTMC" or "CTMC".
  [[nodiscard]] std::string_view type() const;
  [[nodiscard]] std::int64_t num_choices() const {
    return model.num_pairs() + model.terminal_states;
  }
  [[nodiscard]] std::int64_t num_branches() const {
    return model.transitions.num_entries + model.terminal_states;
  }

  /// Whether to mark the states where the model may start says all about its start.
  [[nodiscard]] bool starts_evenly() const;

  /// Calls visit(choice, pair), with the choices of a state numbered from 0.
  template <typename Visit>
  void for_each_choice(StateIndex state, const Visit& visit) const {
    if (model.num_pairs(state) == 0) return visit(std::int64_t{0}, kLoop);
    for (std::int64_t choice = 0; choice < model.num_pairs(state); ++choice) {
      visit(choice, model.first_pair[state] + choice);
    }
  }
  /// Calls visit(next_state, weight), with a probability or in continuous time a rate.
  template <typename Visit>
  void for_each_branch(StateIndex state, PairIndex pair, const Visit& visit) const {
    if (pair == kLoop) return visit(state, 1.0);
    model.transitions.for_each(pair, [&](StateIndex next, double probability) {
      visit(next, continuous() ? probability / model.durations[pair] : probability);
    });
  }
  /// In continuous time, for each unit of it.
  [[nodiscard]] double reward(const Reward& of, PairIndex pair) const {
    if (pair == kLoop) return 0;
    return continuous() ? of.expected[pair] / model.durations[pair] : of.expected[pair];
  }
  [[nodiscard]] bool varies(const Reward& of, PairIndex pair) const {
    return pair != kLoop && !of.by_branch.empty();
  }
  [[nodiscard]] double reward(const Reward& of, PairIndex pair, std::int64_t branch) const {
    return varies(of, pair) ? of.by_branch[model.branch_starts[pair] + branch] : reward(of, pair);
  }

  /// Has all cores print states, and hands the text on in order. `more_work` is the lines that a
  /// state takes beyond those of its branches.
  void print_states(const Sink& sink, const std::function<void(Printer&, StateIndex)>& print,
                    std::int64_t more_work = 0) const;

  const Model& model;
  /// Whether there is no choice, nor any action's name to lose by saying so.
  bool is_chain = true;
  /// Whether each state's actions are 0, 1, 2 and so on.
  bool has_plain_actions;
};

/// The model's state sets after kInitial, where it may start, and with kTerminal if it has any.
class SetsByState {
 public:
  explicit SetsByState(const Model& model);

  /// Positions among `names`.
  [[nodiscard]] std::span<const std::int32_t> of(StateIndex state) const {
    return {sets_.data() + first_[state], sets_.data() + first_[state + 1]};
  }
  /// As they are written, where the model's own are spelled by `spell`.
  [[nodiscard]] std::vector<std::string> names(
      const std::function<std::string(std::string_view)>& spell) const;

 private:
  std::vector<std::string_view> own_names_;
  bool has_terminal_;
  std::vector<std::int64_t> first_;
  std::vector<std::int32_t> sets_;
};

/// The word for each choice, such that reading them gives the same actions: go#2 after go is go.
class ChoiceNames {
 public:
  ChoiceNames(const Model& model, Spelling spelling);

  /// Follows a state's choices in their order.
  class Cursor {
   public:
    explicit Cursor(const ChoiceNames& names) : names_(&names) {}
    /// Empty for a choice without a name.
    std::string_view next(ActionIndex action);

   private:
    const ChoiceNames* names_;
    std::string_view stem_;
    std::int64_t times_ = 0;
  };

 private:
  struct Name {
    std::string word;
    std::string stem;
    /// Which of a state's choices with that stem it is, from 1.
    std::int64_t time = 1;
  };
  std::vector<Name> names_;
};

}  // namespace bellmanite::detail
