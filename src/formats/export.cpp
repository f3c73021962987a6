#include "formats/export.hpp"

#include <algorithm>
#include <numeric>

#include "base/refuse.hpp"

namespace bellmanite::detail {

Printer& Printer::operator<<(Decimal number) {
  const std::size_t before = size_;
  *this << number.value;
  const auto written = [&] { return std::string_view(text_).substr(before, size_ - before); };
  if (written().find('e') != std::string_view::npos) {
    constexpr std::size_t kLongNumber = 400;
    size_ = before;
    char* at = room(kLongNumber);
    size_ += std::to_chars(at, at + kLongNumber, number.value, std::chars_format::fixed).ptr - at;
  }
  return written().find('.') == std::string_view::npos ? *this << ".0" : *this;
}

Export::Export(const Mdp& mdp, std::string_view format)
    : model(mdp.model()), has_plain_actions(model.actions.is_range()) {
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    const std::int64_t last = model.num_pairs(state) - 1;
    is_chain = is_chain && last < 1;
    has_plain_actions = has_plain_actions && (last < 0 || model.action_at(state, last) == last);
  }
  if (continuous() && !is_chain) {
    refuse("{} cannot hold a choice of actions in continuous time; UMB and CSV can", format);
  }
  is_chain = is_chain && (has_plain_actions || continuous());
}

std::string_view Export::type() const { return continuous() ? "CTMC" : is_chain ? "DTMC" : "MDP"; }

bool Export::starts_evenly() const {
  const auto first = std::ranges::find_if(model.start, [](double p) { return p > 0; });
  return std::all_of(first, model.start.end(), [&](double p) { return p == 0 || p == *first; });
}

void Export::print_states(const Sink& sink, const std::function<void(Printer&, StateIndex)>& print,
                          std::int64_t more_work) const {
  constexpr std::int64_t kLinesInTask = 1 << 15;
  constexpr std::int64_t kTasksForThread = 4;
  std::vector<StateIndex> cuts{0};
  std::int64_t lines = 0;
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    lines += 1 + more_work +
             model.transitions.entries_in(model.first_pair[state], model.first_pair[state + 1]);
    if (lines < kLinesInTask && state + 1 < model.num_states()) continue;
    cuts.push_back(state + 1);
    lines = 0;
  }
  Team team(0);
  const std::int64_t tasks = std::ssize(cuts) - 1;
  std::vector<Printer> printers(std::min(tasks, kTasksForThread * team.size()));
  for (std::int64_t first = 0; first < tasks; first += std::ssize(printers)) {
    const std::int64_t count = std::min(tasks - first, std::ssize(printers));
    team.run(count, [&](std::int64_t task, int) {
      for (StateIndex state = cuts[first + task]; state < cuts[first + task + 1]; ++state) {
        print(printers[task], state);
      }
    });
    for (std::int64_t task = 0; task < count; ++task) sink(printers[task].take());
  }
  model.transitions.confirm(team);
}

SetsByState::SetsByState(const Model& model)
    : has_terminal_(model.terminal_states > 0), first_(std::int64_t{model.num_states()} + 2) {
  std::vector<StateIndex> initial;
  std::vector<StateIndex> terminal;
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    if (!model.start.empty() && model.start[state] > 0) initial.push_back(state);
    if (model.num_pairs(state) == 0) terminal.push_back(state);
  }
  std::vector<const std::vector<StateIndex>*> members{&initial};
  for (const auto& [name, states] : model.state_sets) {
    if (name != kInitial) {
      own_names_.push_back(name);
      members.push_back(&states);
    } else if (initial.empty()) {
      initial = states;
    }
  }
  members.push_back(&terminal);
  if (initial.empty()) initial.push_back(0);

  for (const auto* states : members) {
    for (const StateIndex state : *states) ++first_[std::int64_t{state} + 2];
  }
  std::partial_sum(first_.begin(), first_.end(), first_.begin());
  sets_.resize(first_.back());
  for (std::int32_t set = 0; set < std::ssize(members); ++set) {
    for (const StateIndex state : *members[set]) sets_[first_[state + 1]++] = set;
  }
}

std::vector<std::string> SetsByState::names(
    const std::function<std::string(std::string_view)>& spell) const {
  std::vector<std::string> all{std::string(kInitial)};
  for (const std::string_view name : own_names_) all.push_back(spell(name));
  if (has_terminal_) all.emplace_back(kTerminal);
  return all;
}

ChoiceNames::ChoiceNames(const Model& model, Spelling spelling) {
  std::vector<std::string> words = spelled(model.actions, spelling, "action");
  for (ActionIndex action = 0; action < model.actions.size(); ++action) {
    Name& name = names_.emplace_back(Name{words[action], words[action]});
    const std::string text = model.actions[action].text();
    const std::size_t mark = text.rfind('#');
    if (mark == std::string::npos) continue;
    std::int64_t time = 0;
    std::from_chars(text.data() + mark + 1, text.data() + text.size(), time);
    if (text.substr(mark + 1) != std::to_string(time) || time < (mark == 0 ? 1 : 2)) continue;
    name.stem = mark == 0 ? "" : spelled(text.substr(0, mark), spelling);
    name.time = time;
  }
  // Choices that all lack a name would be read as numbered.
  if (std::ranges::all_of(names_, [](const Name& name) { return name.stem.empty(); })) {
    for (Name& name : names_) name = {name.word, name.word};
  }
}

std::string_view ChoiceNames::Cursor::next(ActionIndex action) {
  const Name& name = names_->names_[action];
  if (name.time > 1 && (name.stem != stem_ || name.time != times_ + 1)) return name.word;
  times_ = name.time;
  return stem_ = name.stem;
}

}  // namespace bellmanite::detail
