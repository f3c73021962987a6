// Storm's DRN. One pass counts each piece's lines, so that a second can parse them all in place.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "base/buffer.hpp"
#include "formats/choices.hpp"
#include "formats/names.hpp"
#include "formats/scanner.hpp"

namespace bellmanite {
namespace detail {
namespace {

struct Header {
  std::optional<bool> is_chain;
  bool rates = false;
  std::optional<std::int64_t> states;
  std::optional<std::int64_t> choices;
  std::vector<std::string> reward_names;
  std::unordered_map<std::string_view, double> placeholders;
  std::vector<std::string> empty_sets;
  FileExtras extras;
};

void read_type(Scanner& in, const ReadOptions& options, Header& header) {
  const Scanner start = in;
  const std::string_view type = in.word();
  if (type == "Markov") in.not_solved("a Markov automaton");
  if (type == "SMG" || type == "S2PG") in.not_solved("a stochastic game");
  if (type == "POMDP") {
    in.found_pomdp(options);
  } else if (type != "MDP" && type != "DTMC" && type != "CTMC") {
    start.expected("DTMC, MDP or CTMC");
  }
  header.is_chain = !type.ends_with("MDP");
  header.rates = type == "CTMC";
}

void check_value_type(Scanner& in) {
  const Scanner start = in;
  const std::string_view type = in.word();
  if (type.ends_with("interval")) in.not_solved("an interval model");
  if (type == "parametric") in.not_solved("a parametric model");
  if (type != "double" && type != "rational") start.expected("double or rational");
}

void read_header_note(Scanner& in, Header& header) {
  if (in.take("discount")) {
    header.extras.discount = in.number("a discount");
    if (!(*header.extras.discount >= 0 && *header.extras.discount <= 1)) {
      in.fail("the discount must be from 0 to 1");
    }
  } else if (in.take("minimize")) {
    header.extras.minimize = true;
  } else if (in.take("set")) {
    header.empty_sets.push_back(name_of(in.word()));
  }
}

/// One blank ends each name, which may be empty.
std::vector<std::string> reward_names_in(std::string_view line) {
  std::vector<std::string> names;
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  while (!line.empty()) {
    const std::size_t length = std::min(line.find_first_of(" \t"), line.size());
    names.push_back(name_of(line.substr(0, length)));
    line.remove_prefix(std::min(length + 1, line.size()));
  }
  return names;
}

/// Goes to the line after a heading, and says whether that is the heading's own.
bool has_list(Scanner& in) {
  in.end_line();
  return Scanner(in).peek() != '@';
}

Header read_header(Scanner& in, const ReadOptions& options) {
  Header header;
  while (!in.take("@model")) {
    if (in.take("//")) {
      if (in.take(kNote)) read_header_note(in, header);
      in.skip_line();
      continue;
    }
    if (in.take("@type:")) {
      read_type(in, options, header);
    } else if (in.take("@value_type:")) {
      check_value_type(in);
    } else if (in.take("@parameters")) {
      if (has_list(in) && !in.at_line_end()) in.not_solved("a parametric model");
      continue;
    } else if (in.take("@reward_models")) {
      if (has_list(in)) header.reward_names = reward_names_in(in.line());
      continue;
    } else if (in.take("@nr_states")) {
      in.end_line();
      header.states = in.count("the number of states");
    } else if (in.take("@nr_choices")) {
      in.end_line();
      header.choices = in.count("the number of choices");
    } else if (in.take('$')) {
      const std::string_view name = in.word(':');
      in.require(':');
      header.placeholders[name] = in.number("a number");
    } else if (!in.take("@placeholders") && (!in.at_line_end() || in.done())) {
      in.expected("a heading such as @type or @model");
    }
    in.end_line();
  }
  if (!header.is_chain) in.fail("@type is missing before @model");
  if (!header.states) in.fail("@nr_states is missing before @model");
  if (*header.states < 1 || *header.states > INT32_MAX) {
    in.fail("@nr_states must be from 1 to 2^31 - 1");
  }
  in.end_line();
  return header;
}

/// Rewards without a name show only in the brackets, so the first state and action may add some.
void name_further_rewards(Scanner in, std::vector<std::string>& names) {
  for (int lines = 0; lines < 2 && !in.done(); in.skip_line()) {
    if (!in.take("state") && !in.take("action")) continue;
    ++lines;
    in.word();
    while (in.peek() == '!' || in.peek() == '{') in.word('[');
    if (!in.take('[')) continue;
    const std::string_view bracket = in.rest().substr(0, in.rest().find_first_of("]\n"));
    const auto width = static_cast<std::size_t>(1 + std::ranges::count(bracket, ','));
    if (names.size() < width && std::ranges::count(names, "") == 0) names.emplace_back();
    while (names.size() < width) names.push_back("rew" + std::to_string(names.size()));
  }
}

struct Counts {
  std::int64_t states = 0;
  std::int64_t choices = 0;
  std::int64_t branches = 0;
};

Counts count_lines(Scanner in) {
  Counts counts;
  for (; !in.done(); in.skip_line()) {
    const char first = in.peek();
    counts.states += static_cast<int>(first == 's');
    counts.choices += static_cast<int>(first == 'a');
    counts.branches += static_cast<int>(Scanner::is_digit(first));
  }
  return counts;
}

/// Parses whole states into their places among the choices.
class alignas(64) Piece {
 public:
  Piece(const Scanner& text, const Counts& first, const Header& header, Choices& out)
      : in_(text), first_(first), next_(first), header_(&header), out_(&out) {}

  void read() {
    while (!in_.done()) {
      const char first = in_.peek();
      if (Scanner::is_digit(first) && has_action_) {
        read_branches();
      } else if (first == 'a' && next_.states > first_.states && in_.take("action")) {
        read_action();
      } else if (first == 's' && in_.take("state")) {
        read_state();
      } else if (in_.take("//")) {
        if (in_.take(kNote) && next_.states > first_.states) read_note();
        in_.skip_line();
      } else if (first == '\n') {
        in_.end_line();
      } else {
        in_.expected(has_action_ ? "a state, an action or a next state" : "a state or its action");
      }
    }
    end_state();
  }

  void recode_actions(const std::vector<std::int32_t>& codes) const {
    for (std::int64_t choice = first_.choices; choice < next_.choices; ++choice) {
      out_->actions[choice] = codes[out_->actions[choice]];
    }
  }

  Dictionary actions;
  std::unordered_map<std::string_view, std::vector<StateIndex>> sets;
  std::vector<std::pair<StateIndex, std::string_view>> state_names;
  std::vector<std::pair<StateIndex, double>> start;

 private:
  [[nodiscard]] StateIndex state() const { return static_cast<StateIndex>(next_.states - 1); }

  double value(Scanner& in, std::string_view what) const {
    if (!in.take('$')) return in.number(what);
    const std::string_view name = in.word(',', ']');
    const auto found = header_->placeholders.find(name);
    if (found == header_->placeholders.end()) in.fail("${} is not defined", shown(name));
    return found->second;
  }

  void read_rewards(std::vector<double> Choices::Reward::* part, std::int64_t at) {
    if (!in_.take('[')) return;
    std::size_t column = 0;
    do {
      const double reward = value(in_, "a reward");
      if (column == out_->rewards.size()) in_.fail("there are only {} reward models", column);
      (out_->rewards[column++].*part)[at] = reward;
    } while (in_.take(','));
    in_.require(']');
  }

  void end_state() const {
    if (next_.states == first_.states) return;
    if (!has_action_) in_.fail("state {} has no action", state());
    if (!header_->rates || !exit_rate_) return;
    // Rates need not sum to 1, so only this shows that some are missing. Old files have 6 digits.
    constexpr double kTolerance = 1e-4;
    const double sum = std::reduce(out_->weights.begin() + out_->first_branch[next_.choices - 1],
                                   out_->weights.begin() + next_.branches);
    if (std::abs(sum - *exit_rate_) > kTolerance * *exit_rate_) {
      in_.fail("the rates of state {} sum to {}, not to its exit rate {}", state(), sum,
               *exit_rate_);
    }
  }

  void read_state() {
    end_state();
    has_action_ = false;
    if (const std::int64_t number = in_.count("a state"); number != next_.states) {
      in_.fail("expected state {}, not {}", next_.states, number);
    }
    out_->first_choice[next_.states++] = next_.choices;
    exit_rate_ = in_.take('!') ? std::optional(value(in_, "an exit rate")) : std::nullopt;
    skip_observation();
    read_rewards(&Choices::Reward::by_state, state());
    skip_observation();
    while (!in_.at_line_end()) {
      if (in_.peek() == '[') in_.fail("a state's rewards must come before its labels");
      sets[in_.take('"') ? in_.quoted() : in_.word()].push_back(state());
    }
    in_.end_line();
  }

  void skip_observation() {
    if (!in_.take('{')) return;
    in_.count("an observation");
    in_.require('}');
  }

  void read_action() {
    if (has_action_ && *header_->is_chain) in_.fail("a state of a chain has only one action");
    has_action_ = true;
    const std::string_view name = in_.peek() == '[' ? "" : in_.word();
    out_->actions[next_.choices] = actions.code(name == "__NOLABEL__" ? "" : name);
    out_->first_branch[next_.choices] = next_.branches;
    read_rewards(&Choices::Reward::by_choice, next_.choices++);
    in_.end_line();
  }

  void read_branches() {
    // Local copies stay in registers.
    Scanner in = in_;
    std::int64_t branch = next_.branches;
    do {
      out_->targets[branch] = in.index("a next state", *header_->states);
      in.require(':');
      out_->weights[branch++] = value(in, "a probability");
      in.end_line();
    } while (Scanner::is_digit(in.peek()));
    in_ = in;
    next_.branches = branch;
  }

  void read_note() {
    if (in_.take("name")) {
      state_names.emplace_back(state(), in_.word());
    } else if (in_.take("start")) {
      start.emplace_back(state(), in_.number("a probability"));
    }
  }

  Scanner in_;
  Counts first_;
  Counts next_;
  bool has_action_ = false;
  std::optional<double> exit_rate_;
  const Header* header_;
  Choices* out_;
};

Choices room_for(const Counts& all, const Header& header, const File& file, Team& team) {
  const auto check = [&](std::int64_t found, std::int64_t declared, const char* noun) {
    if (found == declared) return;
    refuse("{0}: @nr_{1} is {2}, but the file has {3} {1}{4}", file.name, noun, declared, found,
           found < declared ? "; is it cut short?" : "");
  };
  check(all.states, *header.states, "states");
  check(all.choices, header.choices.value_or(all.choices), "choices");
  const double rewards = static_cast<double>(header.reward_names.size());
  if (rewards * static_cast<double>(all.states + all.choices) > most_numbers(file.content.size())) {
    refuse("{}: {} reward models are too many for a file of its size", file.name, rewards);
  }
  Choices choices;
  choices.first_choice = result_vector<std::int64_t>(all.states + 1, &team);
  choices.first_branch = result_vector<std::int64_t>(all.choices + 1, &team);
  choices.first_choice.back() = all.choices;
  choices.first_branch.back() = all.branches;
  choices.actions = result_vector<std::int32_t>(all.choices, &team);
  choices.targets = result_vector<StateIndex>(all.branches, &team);
  choices.weights = result_vector<double>(all.branches, &team);
  for (const std::string& name : header.reward_names) {
    choices.rewards.push_back({name, result_vector<double>(all.states, &team),
                               result_vector<double>(all.choices, &team)});
  }
  choices.options.rates = header.rates;
  for (const std::string& name : header.empty_sets) choices.options.state_sets[name];
  return choices;
}

void gather_states(const std::vector<Piece>& pieces, const File& file, Choices& choices) {
  ModelOptions& options = choices.options;
  std::vector<std::string> names;
  for (const Piece& piece : pieces) {
    for (const auto& [name, members] : piece.sets) {
      std::vector<StateIndex>& set = options.state_sets[name_of(name)];
      set.insert(set.end(), members.begin(), members.end());
    }
    for (const auto& [state, probability] : piece.start) {
      options.start.resize(choices.num_states());
      options.start[state] = probability;
    }
    for (const auto& [state, name] : piece.state_names) {
      while (std::ssize(names) <= state) names.push_back(std::to_string(names.size()));
      names[state] = name_of(name);
    }
  }
  if (names.empty()) return;
  while (std::ssize(names) < choices.num_states()) names.push_back(std::to_string(names.size()));
  options.state_labels = distinct_labels(std::move(names), "state", file);
}

ModelFile read(const File& file, const ReadOptions& options) {
  Scanner in(file);
  Header header = read_header(in, options);
  name_further_rewards(in, header.reward_names);

  ReadingTeam reading(options);
  Team& team = reading.team;
  const std::vector<Scanner> texts = in.pieces("state");
  std::vector<Counts> before(texts.size() + 1);
  team.run(std::ssize(texts), [&](std::int64_t i, int) { before[i + 1] = count_lines(texts[i]); });
  Choices choices;
  std::vector<Piece> pieces;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    pieces.emplace_back(texts[i], before[i], header, choices);
    before[i + 1].states += before[i].states;
    before[i + 1].choices += before[i].choices;
    before[i + 1].branches += before[i].branches;
  }
  choices = room_for(before.back(), header, file, team);
  team.run(std::ssize(pieces), [&](std::int64_t i, int) { pieces[i].read(); });

  Dictionary actions;
  std::vector<std::vector<std::int32_t>> codes;
  codes.reserve(pieces.size());
  for (const Piece& piece : pieces) codes.push_back(actions.absorb(piece.actions));
  team.run(std::ssize(pieces), [&](std::int64_t i, int) { pieces[i].recode_actions(codes[i]); });
  choices.action_names = actions.names();
  gather_states(pieces, file, choices);

  ModelFile model = model_of(std::move(choices));
  model.extras = std::move(header.extras);
  return model;
}

}  // namespace
}  // namespace detail

ModelFile read_drn(const File& file, const ReadOptions& options) {
  return detail::read(file, options);
}

}  // namespace bellmanite
