// PRISM's explicit files, and Storm's, which have the same endings but no counts.

#include <algorithm>
#include <map>
#include <numeric>

#include "formats/choices.hpp"
#include "formats/explicit_lines.hpp"
#include "formats/names.hpp"
#include "model/model.hpp"

namespace bellmanite {
namespace detail {
namespace {

struct RewardText {
  Scanner text;
  bool on_states;
  /// As it is spelled.
  std::string name;
};

/// The stretches of text that make a model, whether they are files or sections of one.
struct Sections {
  Scanner transitions;
  std::optional<Scanner> labels{};
  std::optional<Scanner> states{};
  std::vector<RewardText> rewards{};
};

/// What follows `title` in the comments that open a text.
std::optional<Scanner> after_title(Scanner in, std::string_view title) {
  for (; !in.done() && (in.at_line_end() || in.take('#')); in.skip_line()) {
    if (in.take(title)) return in;
  }
  return std::nullopt;
}

std::vector<Scanner> cut_at_titles(const Scanner& whole) {
  const std::string_view text = whole.rest();
  const char* const end = text.data() + text.size();
  std::vector<Scanner> parts;
  const char* begin = text.data();
  for (auto at = text.find('#', 1); at != std::string_view::npos; at = text.find('#', at + 1)) {
    if (text[at - 1] != '\n') continue;
    Scanner line = whole.part(&text[at] + 1, end);
    if (line.take("Reward structure") ||
        ((line.take("States") || line.take("Labels") || line.take("Observations")) &&
         line.at_line_end())) {
      parts.push_back(whole.part(std::exchange(begin, &text[at]), &text[at]));
    }
  }
  parts.push_back(whole.part(begin, end));
  return parts;
}

Sections sections_of(const ExplicitFiles& files) {
  const std::vector<Scanner> parts = cut_at_titles(Scanner(files.transitions));
  Sections sections{parts[0]};
  int counts[2] = {};
  for (const Scanner& part : std::span(parts).subspan(1)) {
    if (after_title(part, "Reward structure")) {
      const bool on_states = after_title(part, "State rewards").has_value();
      const int number = ++counts[on_states ? 1 : 0];
      sections.rewards.push_back(
          {part, on_states, number == 1 ? "reward" : "reward" + std::to_string(number)});
    } else if (after_title(part, "Labels")) {
      sections.labels = part;
    } else if (after_title(part, "States")) {
      sections.states = part;
    }
  }
  if (files.labels) sections.labels = Scanner(*files.labels);
  if (files.states) sections.states = Scanner(*files.states);
  for (const ExplicitFiles::Reward& reward : files.rewards) {
    sections.rewards.push_back({Scanner(reward.file), reward.on_states, reward.name});
  }
  for (RewardText& reward : sections.rewards) {
    std::optional<Scanner> title = after_title(reward.text, "Reward structure");
    if (title && title->take('"')) reward.name = title->quoted();
  }
  return sections;
}

std::string in_capitals(std::string_view word) {
  std::string capitals(word);
  for (char& c : capitals) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return capitals;
}

std::vector<std::int64_t> read_counts(Scanner& in) {
  in.skip_comments();
  std::vector<std::int64_t> counts{in.count("the number of states")};
  do {
    counts.push_back(in.count("a count"));
  } while (!in.at_line_end() && counts.size() < 4);
  in.end_line();
  return counts;
}

void check_count(const Scanner& counts, std::int64_t declared, std::int64_t found, const char* of) {
  if (declared == found) return;
  counts.fail("the count of {} is {}, but there are {}{}", of, declared, found,
              found < declared ? "; is the file cut short?" : "");
}

class ExplicitReader {
 public:
  ExplicitReader(const ExplicitFiles& files, const ReadOptions& options)
      : sections_(sections_of(files)),
        options_(options),
        reading_(options),
        bytes_(files.transitions.content.size()) {}

  ModelFile read() {
    read_transitions(sections_.transitions);
    if (sections_.labels) read_labels(*sections_.labels);
    mark_initial_states_and_dead_ends();
    for (const RewardText& reward : sections_.rewards) read_reward(reward);
    if (sections_.states) extras_.variables = read_variables(*sections_.states);
    ModelFile model = model_of(std::move(out_));
    model.extras = std::move(extras_);
    return model;
  }

 private:
  void set_type(const Scanner& place, const std::string& type) {
    if (type == "MA") place.not_solved("a Markov automaton");
    if (type == "LTS") place.not_solved("a labelled transition system");
    if (type == "SMG" || type == "STPG" || type == "CSG") place.not_solved("a stochastic game");
    if (type == "IMDP" || type == "IDTMC" || type == "IPOMDP")
      place.not_solved("an interval model");
    if (type == "POMDP") {
      place.found_pomdp(options_);
    } else if (type != "MDP" && type != "DTMC" && type != "CTMC") {
      place.expected("DTMC, MDP or CTMC");
    }
    layout_.has_choice = type.ends_with("MDP");
    layout_.has_observation = type == "POMDP";
    out_.options.rates = type == "CTMC";
  }

  /// Returns the counts. Without a title they tell the type, but for a chain's kind of time.
  std::vector<std::int64_t> read_prism_head(Scanner& in, std::optional<Scanner> title) {
    const Scanner start = in;
    std::vector<std::int64_t> counts = read_counts(in);
    constexpr const char* kTypeByCounts[] = {"", "", "DTMC", "MDP", "POMDP"};
    const Scanner place = title.value_or(start);
    set_type(place, title ? in_capitals(title->word(')')) : kTypeByCounts[counts.size()]);
    if (layout_.has_choice == (counts.size() == 2)) start.fail("the counts do not fit the title");
    layout_.has_observation = counts.size() == 4;
    if (layout_.has_observation) start.found_pomdp(options_);
    check_states(start, counts[0]);
    layout_.num_states = counts[0];
    for (; in.skip_comments() && in.take('-'); in.skip_line()) {
      if (layout_.has_choice) in.require('-');
      initial_.push_back(in.index("an initial state", counts[0]));
    }
    if (!title && counts.size() == 3 && !in.done()) {
      Scanner first = in;
      for (int column = 0; column < 3; ++column) first.count("a state or a choice");
      if (const char c = first.peek(); c == '\n' ? !first.done() : c >= 'A' && c != '[') {
        first.not_solved("a labelled transition system, without probabilities");
      }
    }
    return counts;
  }

  void check_states(const Scanner& place, std::int64_t states) const {
    if (states < 1) place.fail("the model has no states");
    if (states > INT32_MAX || kNumbersInRow * static_cast<double>(states) > most_numbers(bytes_)) {
      place.fail("{} states are too many for a file of {} bytes", states, bytes_);
    }
  }

  void read_transitions(Scanner in) {
    const std::optional<Scanner> title = after_title(in, "Transitions (");
    if (!in.skip_comments()) in.expected("the model's counts or its type");
    const Scanner head = in;
    is_prism_ = Scanner::is_digit(in.peek());
    std::vector<std::int64_t> counts;
    if (is_prism_) {
      counts = read_prism_head(in, title);
    } else {
      set_type(head, in_capitals(in.word()));
      in.end_line();
    }
    layout_.has_action = true;
    layout_.value = "a probability";
    ExplicitLines lines(in, layout_, reading_.team);
    if (is_prism_) {
      // The count may or may not include the lines that name initial states.
      const std::int64_t declared = counts[layout_.has_choice ? 2 : 1];
      if (declared != lines.size() + std::ssize(initial_)) {
        check_count(head, declared, lines.size(), "transitions");
      }
      if (!title && !layout_.has_choice) {
        const auto is_rate = [](double value) { return value > 1 + kSumTolerance; };
        out_.options.rates = options_.rates || std::ranges::any_of(lines.values, is_rate);
      }
    } else {
      layout_.num_states = lines.size() == 0 ? 0
                                             : 1 + std::max(std::ranges::max(lines.sources),
                                                            std::ranges::max(lines.targets));
      check_states(head, layout_.num_states);
    }
    group(lines);
    if (is_prism_ && layout_.has_choice && counts[1] != out_.num_choices() + std::ssize(initial_)) {
      check_count(head, counts[1], out_.num_choices(), "choices");
    }
  }

  /// Finds where the states and the choices begin among the lines.
  void group(ExplicitLines& lines) {
    out_.first_choice = result_vector<std::int64_t>(layout_.num_states + 1);
    std::int64_t choices = 0;
    const auto key = [&](std::int64_t line) {
      return line < 0 ? -1 : (std::int64_t{lines.sources[line]} << 32) + lines.choice(line);
    };
    for (std::int64_t line = 0; line < lines.size(); ++line) {
      if (key(line) < key(line - 1)) lines.at(line).fail("the states and their choices must rise");
      choices += static_cast<int>(key(line) != key(line - 1));
    }
    out_.first_branch = result_vector<std::int64_t>(choices + 1);
    out_.first_branch.back() = lines.size();
    out_.actions = result_vector<std::int32_t>(layout_.has_choice ? choices : 0);
    choice_numbers_ = Buffer<std::int32_t>(choices);
    for (std::int64_t line = 0, choice = 0; line < lines.size(); ++line) {
      if (key(line) == key(line - 1)) continue;
      ++out_.first_choice[lines.sources[line] + 1];
      if (layout_.has_choice) out_.actions[choice] = lines.actions[line];
      choice_numbers_[choice] = lines.choice(line);
      out_.first_branch[choice++] = line;
    }
    std::partial_sum(out_.first_choice.begin(), out_.first_choice.end(), out_.first_choice.begin());
    out_.targets = std::move(lines.targets);
    out_.weights = std::move(lines.values);
    out_.action_names = std::move(lines.action_names);
    sort_branches();
  }

  /// So that a reward's line can find its branch.
  void sort_branches() {
    reading_.team.split(out_.num_choices(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
      std::vector<std::pair<StateIndex, double>> row;
      for (std::int64_t choice = begin; choice < end; ++choice) {
        const std::int64_t first = out_.first_branch[choice];
        const std::int64_t last = out_.first_branch[choice + 1];
        if (std::is_sorted(out_.targets.begin() + first, out_.targets.begin() + last)) continue;
        row.clear();
        for (auto at = first; at < last; ++at) row.emplace_back(out_.targets[at], out_.weights[at]);
        std::ranges::stable_sort(row, {}, &std::pair<StateIndex, double>::first);
        for (auto at = first; at < last; ++at) {
          std::tie(out_.targets[at], out_.weights[at]) = row[at - first];
        }
      }
    });
  }

  void read_discount(const Scanner& place, std::string digits) {
    std::ranges::replace(digits, '_', '.');
    double discount = -1;
    std::from_chars(digits.data(), digits.data() + digits.size(), discount);
    if (!(discount >= 0 && discount <= 1)) place.fail("the discount must be from 0 to 1");
    extras_.discount = discount;
  }

  void read_labels(Scanner in) {
    std::map<std::string_view, std::vector<StateIndex>*> sets;
    const auto declare = [&](std::string_view word, std::string_view name) {
      if (name == kMinimize) {
        extras_.minimize = true;
      } else if (name.starts_with(kDiscount)) {
        read_discount(in, std::string(name.substr(kDiscount.size())));
      } else {
        sets[word] = &out_.options.state_sets[name_of(name)];
      }
    };
    if (std::optional<Scanner> names = after_title(in, "DECLARATION")) {
      for (in = *names; !in.take("#END");) {
        if (in.done()) in.expected("#END");
        if (const std::string_view name = in.word(); !name.empty()) declare(name, name);
        if (in.at_line_end()) in.end_line();
      }
    } else {
      in.skip_comments();
      do {
        if (!Scanner::is_digit(in.peek())) in.expected("labels, as in 0=\"init\", or #DECLARATION");
        const std::string_view number = in.word('=');
        in.require('=');
        in.require('"');
        declare(number, in.quoted());
      } while (!in.at_line_end());
    }
    for (in.end_line(); in.skip_comments(); in.end_line()) {
      const StateIndex state = in.index("a state", layout_.num_states);
      for (in.take(':'); !in.at_line_end();) {
        const std::string_view word = in.word();
        const auto set = sets.find(word);
        if (set == sets.end()) in.fail("the label {} is not declared", shown(word));
        set->second->push_back(state);
      }
      reading_.team.count_work(1);
    }
  }

  void mark_initial_states_and_dead_ends() {
    std::vector<StateIndex>& initial = out_.options.state_sets[std::string(kInitial)];
    if (initial.empty()) initial = initial_.empty() ? std::vector<StateIndex>{0} : initial_;
    std::vector<StateIndex> dead_ends;
    for (StateIndex state = 0; state < out_.num_states(); ++state) {
      if (out_.first_choice[state] == out_.first_choice[state + 1]) dead_ends.push_back(state);
    }
    if (dead_ends.empty()) return;
    std::vector<StateIndex>& marked = out_.options.state_sets["deadlock"];
    marked.insert(marked.end(), dead_ends.begin(), dead_ends.end());
  }

  std::vector<double>& room_for(const RewardText& given) {
    if (given.name == kStartReward && given.on_states) {
      return out_.options.start = result_vector<double>(out_.num_states());
    }
    const auto [named, is_new] = reward_named_.emplace(given.name, out_.rewards.size());
    if (is_new) out_.rewards.push_back({name_of(given.name)});
    Choices::Reward& reward = out_.rewards[named->second];
    std::vector<double>& part = given.on_states ? reward.by_state : reward.by_branch;
    if (!part.empty()) given.text.fail("a second file has these rewards of {}", reward.name);
    bytes_ += given.text.rest().size();
    if (static_cast<double>(out_.rewards.size()) *
            static_cast<double>(out_.num_states() + std::ssize(out_.targets)) >
        most_numbers(bytes_)) {
      given.text.fail("{} rewards are too many for files of this size", out_.rewards.size());
    }
    return part = result_vector<double>(given.on_states ? out_.num_states() : out_.targets.size());
  }

  void read_reward(const RewardText& given) {
    std::vector<double>& values = room_for(given);
    Scanner in = given.text;
    in.skip_comments();
    const Scanner head = in;
    std::vector<std::int64_t> counts;
    if (is_prism_) {
      counts = read_counts(in);
      check_count(head, counts[0], layout_.num_states, "states");
    } else if (const std::string type = in_capitals(Scanner(in).word());
               type == "MDP" || type == "DTMC" || type == "CTMC") {
      in.skip_line();
    }
    const ExplicitLines lines(in,
                              {.has_choice = layout_.has_choice && !given.on_states,
                               .has_target = !given.on_states,
                               .has_action = !given.on_states,
                               .num_states = layout_.num_states,
                               .value = "a reward"},
                              reading_.team);
    if (is_prism_) check_count(head, counts.back(), lines.size(), "rewards");
    std::vector<bool> is_set(values.size());
    for (std::int64_t line = 0; line < lines.size(); ++line) {
      const std::int64_t first = given.on_states ? lines.sources[line] : branch_of(lines, line);
      if (is_set[first]) {
        if (values[first] != lines.values[line]) lines.at(line).fail("this has a reward already");
        continue;
      }
      is_set[first] = true;
      values[first] = lines.values[line];
      for (auto at = first + 1; !given.on_states && at < row_end_; ++at) {
        if (out_.targets[at] != out_.targets[first]) break;
        values[at] = values[first];
      }
      reading_.team.count_work(1);
    }
  }

  /// The first branch that a line speaks of. Sets `row_end_` to the end of its choice.
  std::int64_t branch_of(const ExplicitLines& lines, std::int64_t line) {
    const StateIndex state = lines.sources[line];
    const std::int32_t* numbers = choice_numbers_.data();
    const std::int64_t end = out_.first_choice[state + 1];
    std::int64_t choice = out_.first_choice[state] + lines.choice(line);
    if (choice >= end || numbers[choice] != lines.choice(line)) {
      choice =
          std::lower_bound(numbers + out_.first_choice[state], numbers + end, lines.choice(line)) -
          numbers;
    }
    if (choice < end && numbers[choice] == lines.choice(line)) {
      const StateIndex* targets = out_.targets.data();
      row_end_ = out_.first_branch[choice + 1];
      const std::int64_t branch = std::lower_bound(targets + out_.first_branch[choice],
                                                   targets + row_end_, lines.targets[line]) -
                                  targets;
      if (branch < row_end_ && targets[branch] == lines.targets[line]) return branch;
    }
    lines.at(line).fail("the model has no such transition");
  }

  std::vector<StateVariable> read_variables(Scanner in) {
    std::vector<StateVariable> variables;
    in.skip_comments();
    in.require('(');
    do {
      variables.push_back({name_of(in.word(',', ')')), false, {}});
    } while (in.take(','));
    in.require(')');
    in.end_line();
    for (StateIndex state = 0; state < out_.num_states(); ++state) {
      in.skip_comments();
      if (in.count("a state") != state) in.fail("expected state {}", state);
      in.require(':');
      char before = '(';
      for (StateVariable& variable : variables) {
        in.require(std::exchange(before, ','));
        if (state == 0) variable.is_boolean = in.peek() == 't' || in.peek() == 'f';
        variable.values.push_back(read_value(in, variable.is_boolean));
      }
      in.require(')');
      in.end_line();
      reading_.team.count_work(std::ssize(variables));
    }
    if (in.skip_comments()) in.fail("the model has only {} states", out_.num_states());
    return variables;
  }

  static std::int64_t read_value(Scanner& in, bool is_boolean) {
    const Scanner start = in;
    const std::string_view word = in.word(',', ')');
    if (is_boolean) {
      if (word != "true" && word != "false") start.expected("true or false");
      return word == "true" ? 1 : 0;
    }
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc() || end != word.data() + word.size()) start.expected("an integer");
    return value;
  }

  Sections sections_;
  const ReadOptions& options_;
  ReadingTeam reading_;
  std::size_t bytes_;
  bool is_prism_ = false;
  LineLayout layout_;
  std::vector<StateIndex> initial_;
  /// As the file numbers them within their state.
  Buffer<std::int32_t> choice_numbers_;
  std::int64_t row_end_ = 0;
  std::map<std::string, std::size_t> reward_named_;
  FileExtras extras_;
  Choices out_;
};

}  // namespace
}  // namespace detail

ModelFile read_explicit(const ExplicitFiles& files, const ReadOptions& options) {
  return detail::ExplicitReader(files, options).read();
}

}  // namespace bellmanite
