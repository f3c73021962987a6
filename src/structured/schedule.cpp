#include "structured/schedule.hpp"

#include <cmath>

namespace bellmanite::detail::structured {
namespace {

const Support kEverything;

/// A search looks at whole arrays, and at one pair at a time.
bool is_searched(const Structure& structure) {
  return structure.search.guess || structure.search.maximize;
}

/// The position after each, if the table moves its one variable round all its values for nothing.
std::vector<std::int32_t> cycle_of(const RuleTable& rule) {
  const auto size = std::ssize(rule.rewards);
  const auto is_free = [](double reward) { return reward == 0; };
  if (std::ssize(rule.columns) != size || !std::ranges::all_of(rule.rewards, is_free)) return {};
  std::int64_t length = 1;
  for (std::int32_t at = rule.columns[0]; at != 0 && length <= size; at = rule.columns[at])
    ++length;
  return length == size && size > 1 ? rule.columns : std::vector<std::int32_t>();
}

std::optional<Cycle> find_cycle(const Structure& structure, const Tables& tables) {
  std::optional<Cycle> longest;
  if (is_searched(structure) || structure.stages.size() == 1) return longest;
  for (std::size_t index = 0; index < structure.stages.size(); ++index) {
    const ChainStage& stage = structure.stages[index];
    if (stage.reads.size() != 1 || stage.writes.size() != 1) continue;
    const Version from = stage.reads[0];
    const Version to = stage.writes[0];
    const std::int64_t stride = structure.states.stride(from);
    const auto reads_it = [&](const ChainStage& other) { return has(other.reads, to); };
    if (!tables.stages[index].is_stored() ||
        structure.variable_of[from] != structure.variable_of[to] || stride == 0 ||
        stride != structure.next_states.stride(to) ||
        std::ranges::any_of(structure.stages, reads_it)) {
      continue;
    }
    std::vector<std::int32_t> next = cycle_of(tables.stages[index].rule);
    if (next.size() > (longest ? longest->next.size() : 0)) {
      longest = Cycle{index, from, to, std::move(next)};
    }
  }
  return longest;
}

/// With `pay_last`, the stages that only pay, for variables that last to the end, go there. An
/// order's cost is then added once for each next state, and not for each state and action.
std::vector<Link> links_of(const Structure& structure, const Tables& tables,
                           const std::optional<Cycle>& cycle, bool pay_last) {
  const Versions& end = structure.stages.back().after;
  std::vector<Link> links;
  std::vector<Link> payments;
  for (std::size_t index = 0; index < structure.stages.size(); ++index) {
    const ChainStage& stage = structure.stages[index];
    const StageTable& table = tables.stages[index];
    if (cycle && index == cycle->stage) continue;
    const bool whole =
        table.is_stored() && !table.facts.forbids && table.support_of_rows.density() == 1;
    if (pay_last && whole && stage.writes.empty() && without(stage.reads, end).empty()) {
      payments.push_back({index, end, end, &kEverything});
    } else {
      links.push_back({index, stage.before, stage.after, &table.support});
    }
  }
  links.insert(links.end(), payments.begin(), payments.end());
  links.front().before = structure.stages.front().before;
  for (Link& link : links) {
    for (Versions* versions : {&link.before, &link.after}) {
      if (cycle) *versions = either(without(*versions, {cycle->to}), {cycle->from});
    }
  }
  return links;
}

/// How much slower than from the cache an array of this many doubles is read.
double distance(double size) { return 1 + 0.35 * std::log2(std::max(1.0, size / 65536)); }

/// The constants are nanoseconds on one core. They need only rank the schedules.
void estimate_cost(const Structure& structure, const Tables& tables, Schedule& schedule) {
  constexpr double kLargestInput = 1 << 25;
  schedule.cost = schedule.policy_cost = 0;
  for (std::size_t index = 0; index < schedule.links.size(); ++index) {
    const Link& link = schedule.links[index];
    const StageProfile& profile = tables.stages[link.stage].profile;
    const Versions along = schedule.lanes(structure, link);
    const double lanes = structure.volume(along);
    const double output = structure.volume(schedule.unsliced(link.before));
    const double input = structure.volume(schedule.unsliced(link.after));
    const double runs = structure.volume(link.before) / output;
    const double reached = link.support->density();
    const double needed =
        index + 1 < schedule.links.size() ? schedule.links[index + 1].support->density() : 1;
    const double asked = tables.stages[link.stage].support_of_rows.density();
    const double length = asked > 0 ? std::max(1.0, profile.entries / asked) : 1;

    const double asking = profile.matrix_free ? 10 + 15 * profile.draws : 0;
    const double term = lanes == 1 ? 0.7 : 0.3 + 0.25 * std::ceil(lanes / 8);
    double row = asking + (lanes == 1 ? 0.5 : 6) + length * term * distance(input * needed);
    if (index > 0) {
      row += 0.3 * lanes * distance(output * reached);
    } else {
      const double choices = structure.volume(both(along, structure.choice_versions));
      row += choices > 1 ? lanes * (0.06 + 8 / choices) : 0.3 * lanes * distance(output);
    }
    const double overhead = 2000 * runs + (input > kLargestInput ? 1000 * input : 0);
    const double cost = overhead + runs * output / lanes * reached * row;
    schedule.cost += cost;
    schedule.policy_cost +=
        index > 0 ? cost : overhead + structure.num_states() * (2 + 0.7 * length);
  }
  const double copying = structure.volume(schedule.links.back().after);
  schedule.cost += copying;
  schedule.policy_cost += copying;
}

/// Adds, drops or swaps one variable at a time, while that helps.
void choose_slices(const Structure& structure, const Tables& tables, Schedule& schedule) {
  const Versions forced = schedule.cycle ? Versions{schedule.cycle->from} : Versions{};
  Versions best = forced;
  set_slices(structure, tables, best, schedule);
  // Below this there is less to gain than the search takes.
  constexpr double kCheap = 2e5;
  if (is_searched(structure) || schedule.cost < kCheap) return;
  Versions candidates = without(structure.stages.front().before, forced);
  std::erase_if(candidates, [&](Version version) { return structure.sizes[version] == 1; });
  double least = schedule.cost;
  for (Versions last{-1}; last != best;) {
    last = best;
    const auto consider = [&](const Versions& slices) {
      set_slices(structure, tables, slices, schedule);
      if (!(schedule.cost < 0.98 * least)) return;
      least = schedule.cost;
      best = slices;
    };
    for (const Version added : without(candidates, last)) consider(either(last, {added}));
    if (best != last) continue;
    for (const Version dropped : both(candidates, last)) {
      const Versions rest = without(last, {dropped});
      consider(rest);
      for (const Version added : without(candidates, last)) consider(either(rest, {added}));
    }
  }
  set_slices(structure, tables, best, schedule);
}

}  // namespace

std::size_t Schedule::depth(const Versions& versions) const {
  std::size_t found = slices.size();
  while (found > 0 && !has(versions, slices[found - 1])) --found;
  return found;
}

Versions Schedule::unsliced(const Versions& versions) const {
  Versions found = versions;
  std::erase_if(found, [&](Version version) { return std::ranges::count(slices, version) > 0; });
  return found;
}

Versions Schedule::lanes(const Structure& structure, const Link& link) const {
  constexpr double kFewestLanes = 4;
  const Versions found =
      unsliced(without(both(link.before, link.after), structure.stages[link.stage].reads));
  const bool by_pair = &link == links.data() && is_searched(structure);
  return by_pair || structure.volume(found) < kFewestLanes ? Versions() : found;
}

void set_slices(const Structure& structure, const Tables& tables, const Versions& slices,
                Schedule& schedule) {
  schedule.slices = slices;
  std::ranges::stable_sort(schedule.slices, std::greater(), [&](Version version) {
    const auto needs_it = [&](const Link& link) { return has(link.after, version); };
    return std::pair(schedule.cycle && version == schedule.cycle->from,
                     std::ranges::count_if(schedule.links, needs_it));
  });
  estimate_cost(structure, tables, schedule);
}

Schedule make_schedule(const Structure& structure, const Tables& tables) {
  const std::optional<Cycle> cycle = find_cycle(structure, tables);
  Schedule best;
  for (const bool pay_last : {false, true}) {
    Schedule schedule;
    schedule.links = links_of(structure, tables, cycle, pay_last);
    schedule.cycle = cycle;
    choose_slices(structure, tables, schedule);
    if (!pay_last || schedule.cost < best.cost) best = std::move(schedule);
  }
  return best;
}

}  // namespace bellmanite::detail::structured
