#include "structured/structure.hpp"

#include <fmt/ranges.h>

#include <limits>
#include <numeric>

#include "base/refuse.hpp"

namespace bellmanite::detail::structured {
namespace {

using Role = VariableInfo::Role;

constexpr Version kUnset = -1;
constexpr double kMostIndices = std::numeric_limits<std::int32_t>::max();

Versions sorted(std::vector<Version> versions) {
  std::ranges::sort(versions);
  versions.erase(std::unique(versions.begin(), versions.end()), versions.end());
  return versions;
}

/// An assignment between different domains, which has to look its values up.
BatchRule copying(const std::vector<Variable>& sources) {
  return [sources](const Points& points, Outcomes& out) {
    std::vector<double> next(sources.size());
    for (std::int64_t i = 0; i < points.size; ++i) {
      for (std::size_t k = 0; k < sources.size(); ++k) next[k] = Point(points, i)[sources[k]];
      out.add(1, 0, next);
      out.end_point();
    }
  };
}

}  // namespace

Structure::Structure(const StructuredBuilder& builder)
    : variables(builder.variables_), search(builder.search_) {
  std::vector<Version> ends = follow_links(builder);
  if (state_versions.empty()) refuse("a structured model needs a state variable");
  if (stages.empty()) stages.emplace_back().rule = copying({});
  sort_versions(ends);
  for (const auto& [versions, noun] :
       {std::pair(&state_versions, "states"), std::pair(&choice_versions, "actions")}) {
    if (volume(*versions) <= kMostIndices) continue;
    refuse("the model has {:.3g} {}, and the limit is 2^31 - 1", volume(*versions), noun);
  }
  states = axes(state_versions);
  actions = axes(choice_versions);
  std::vector<Version> next;
  for (const Version version : state_versions) next.push_back(ends[variable_of[version]]);
  next_states = axes(next);
  find_what_is_needed(sorted(next));
  if (builder.start_) start = static_cast<StateIndex>(index_of(states, *builder.start_, "start"));
}

Version Structure::new_version(std::int32_t variable) {
  variable_of.push_back(variable);
  return static_cast<Version>(variable_of.size() - 1);
}

std::vector<Version> Structure::follow_links(const StructuredBuilder& builder) {
  std::vector<Version> current;
  for (std::int32_t variable = 0; variable < std::ssize(variables); ++variable) {
    const Role role = variables[variable].role;
    current.push_back(role == Role::kTemporary ? kUnset : new_version(variable));
    if (role == Role::kState) state_versions.push_back(current.back());
    if (role == Role::kChoice) choice_versions.push_back(current.back());
  }
  for (const auto& [declared, rule] : builder.links_) {
    const auto version_of = [&, &name = declared.name](Variable variable) {
      if (current[variable.index] != kUnset) return current[variable.index];
      refuse("stage {}: it reads {} before any stage has set it", name,
             variables[variable.index].name);
    };
    ChainStage stage;
    stage.declared = declared;
    stage.rule = rule;
    std::vector<std::pair<Variable, Version>> renamed;
    if (!rule) {
      stage.declared = {.name = declared.name};
      for (std::size_t i = 0; i < declared.reads.size(); ++i) {
        const Variable from = declared.reads[i];
        const Variable to = declared.writes[i];
        if (variables[from.index].domain == variables[to.index].domain) {
          renamed.emplace_back(to, version_of(from));
        } else {
          stage.declared.reads.push_back(from);
          stage.declared.writes.push_back(to);
        }
      }
      if (!stage.declared.reads.empty()) stage.rule = copying(stage.declared.reads);
    }
    for (const Variable read : stage.declared.reads) stage.read_as.push_back(version_of(read));
    for (const Variable written : stage.declared.writes) {
      stage.written_as.push_back(current[written.index] = new_version(written.index));
    }
    for (const auto& [variable, version] : renamed) current[variable.index] = version;
    if (stage.rule) stages.push_back(std::move(stage));
  }
  return current;
}

void Structure::sort_versions(std::vector<Version>& ends) {
  std::vector<Version> order(variable_of.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Version version) {
    return std::pair(info(version).role == Role::kChoice, variable_of[version]);
  });
  std::vector<Version> rank(order.size());
  const std::vector<std::int32_t> unsorted = variable_of;
  for (Version version = 0; version < std::ssize(order); ++version) {
    rank[order[version]] = version;
    variable_of[version] = unsorted[order[version]];
    sizes.push_back(info(version).domain.size());
  }
  const auto renumber = [&](std::vector<Version>& versions) {
    for (Version& version : versions) version = version == kUnset ? kUnset : rank[version];
  };
  for (auto* versions : {&ends, &state_versions, &choice_versions}) renumber(*versions);
  for (ChainStage& stage : stages) {
    renumber(stage.read_as);
    renumber(stage.written_as);
  }
}

void Structure::find_what_is_needed(Versions needed) {
  for (std::size_t index = stages.size(); index-- > 0;) {
    ChainStage& stage = stages[index];
    stage.after = needed;
    stage.reads = sorted(stage.read_as);
    stage.writes = both(sorted(stage.written_as), needed);
    needed = either(without(needed, stage.writes), stage.reads);
    stage.before = index > 0 ? needed : either(state_versions, choice_versions);
    if (volume(stage.before) > 0x1p62 || volume(stage.writes) > kMostIndices) {
      refuse("stage {}: its variables have too many combinations to number", stage.declared.name);
    }
    stage.rows = axes(stage.reads);
    stage.columns = axes(stage.writes);
  }
}

double Structure::volume(const Versions& versions) const {
  double product = 1;
  for (const Version version : versions) product *= sizes[version];
  return product;
}

std::vector<double> Structure::values_at(const Axes& of, std::int64_t index) const {
  if (index < 0 || index >= of.size()) refuse("there is no position {}, of {}", index, of.size());
  std::vector<double> values;
  for (const Axes::Axis& axis : of.list()) {
    values.push_back(info(axis.version).domain[index / axis.stride % axis.size]);
  }
  return values;
}

std::int64_t Structure::index_of(const Axes& of, const std::vector<double>& values,
                                 const char* noun) const {
  if (values.size() != of.list().size()) {
    refuse("{}: there are {} values for {} variables", noun, values.size(), of.list().size());
  }
  std::int64_t index = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto& [name, domain, role] = info(of.list()[i].version);
    const std::optional<std::int32_t> position = domain.find(values[i]);
    if (!position) {
      refuse("{}: {} is not one of the {} values of {}, from {} to {}", noun, values[i],
             domain.size(), name, domain[0], domain.values().back());
    }
    index += *position * of.list()[i].stride;
  }
  return index;
}

std::string Structure::text(const Axes& of, std::int64_t index) const {
  const std::vector<double> values = values_at(of, index);
  std::vector<std::string> parts;
  parts.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    parts.push_back(fmt::format("{}={}", info(of.list()[i].version).name, values[i]));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string Structure::place(std::int64_t state) const {
  return fmt::format("state ({})", text(states, state));
}

std::string Structure::place(std::int64_t state, std::int64_t action) const {
  return fmt::format("{}, action ({})", place(state), text(actions, action));
}

std::string Structure::place(const ChainStage& stage, std::int64_t row) const {
  std::string found = "stage " + stage.declared.name;
  for (std::size_t i = 0; i < stage.read_as.size(); ++i) {
    const VariableInfo& variable = variables[stage.declared.reads[i].index];
    const std::int64_t position =
        row / stage.rows.stride(stage.read_as[i]) % variable.domain.size();
    found +=
        fmt::format(", {}{}={}", i == 0 ? "at " : "", variable.name, variable.domain[position]);
  }
  return found;
}

void Structure::refuse_state(StateIndex state) const {
  refuse("{}: every action is forbidden, or may lead to something that is", place(state));
}

void Structure::refuse_action(StateIndex state, ActionIndex action) const {
  refuse("{}: the policy takes an action that is forbidden", place(state, action));
}

void Structure::check_policy(std::span<const ActionIndex> policy, std::int64_t blocks) const {
  if (std::ssize(policy) % num_states() != 0 || std::ssize(policy) / num_states() != blocks) {
    refuse("the policy has {} actions for {} states", policy.size(), num_states());
  }
  for (std::int64_t i = 0; i < std::ssize(policy); ++i) {
    if (policy[i] >= 0 && policy[i] < num_actions()) continue;
    refuse("{}: the policy takes action {}, and the actions are 0 to {}", place(i % num_states()),
           policy[i], num_actions() - 1);
  }
}

}  // namespace bellmanite::detail::structured
