#include <algorithm>

#include "base/refuse.hpp"
#include "structured/structure.hpp"

namespace bellmanite {
namespace {

using detail::refuse;
using Role = VariableInfo::Role;

constexpr std::size_t kMostVariables = 64;
constexpr std::size_t kMostStages = 1000;

}  // namespace

Variable StructuredBuilder::declare(std::string name, Domain domain, Role role) {
  if (name.empty()) refuse("a variable needs a name");
  if (std::ranges::count(variables_, name, &VariableInfo::name) > 0) {
    refuse("there is already a variable named {}", name);
  }
  if (variables_.size() == kMostVariables) refuse("the limit is {} variables", kMostVariables);
  variables_.push_back({std::move(name), std::move(domain), role});
  return {static_cast<std::int32_t>(variables_.size() - 1)};
}

const VariableInfo& StructuredBuilder::info(Variable variable) const {
  if (variable.index < 0 || variable.index >= std::ssize(variables_)) {
    refuse("a variable is not one of this model's");
  }
  return variables_[variable.index];
}

Variable StructuredBuilder::state(std::string name, Domain domain) {
  return declare(std::move(name), std::move(domain), Role::kState);
}

Variable StructuredBuilder::choice(std::string name, Domain domain) {
  if (!links_.empty()) {
    refuse(
        "the choice {} comes after a stage; choices come first, so make what they may depend on "
        "part of the state",
        name);
  }
  return declare(std::move(name), std::move(domain), Role::kChoice);
}

Variable StructuredBuilder::temporary(std::string name, Domain domain) {
  return declare(std::move(name), std::move(domain), Role::kTemporary);
}

void StructuredBuilder::link(Stage stage, BatchRule rule) {
  if (links_.size() == kMostStages) refuse("the limit is {} stages", kMostStages);
  if (stage.name.empty()) stage.name = std::to_string(links_.size() + 1);
  for (const Variable read : stage.reads) static_cast<void>(info(read));
  for (const Variable written : stage.writes) {
    if (info(written).role == Role::kChoice) {
      refuse("stage {}: it cannot change the choice {}", stage.name, info(written).name);
    }
    if (std::ranges::count(stage.writes, written.index, &Variable::index) > 1) {
      refuse("stage {}: it writes {} twice", stage.name, info(written).name);
    }
  }
  links_.push_back({std::move(stage), std::move(rule)});
}

StructuredBuilder& StructuredBuilder::batch_stage(Stage stage, BatchRule rule) {
  if (!rule) refuse("a stage needs a rule");
  link(std::move(stage), std::move(rule));
  return *this;
}

StructuredBuilder& StructuredBuilder::stage(Stage stage, Rule rule) {
  if (!rule) refuse("a stage needs a rule");
  return batch_stage(std::move(stage),
                     [each = std::move(rule)](const Points& points, Outcomes& out) {
                       for (std::int64_t i = 0; i < points.size; ++i) {
                         each(Point(points, i), out);
                         out.end_point();
                       }
                     });
}

StructuredBuilder& StructuredBuilder::markov(Variable variable, std::vector<double> matrix) {
  const auto& [name, domain, role] = info(variable);
  const std::int64_t size = domain.size();
  if (std::ssize(matrix) != size * size) {
    refuse("{} has {} values, so its matrix needs {} probabilities, not {}", name, size,
           size * size, matrix.size());
  }
  return stage({.name = name, .reads = {variable}, .writes = {variable}},
               [=, values = domain, rows = std::move(matrix)](const Point& at, Outcomes& out) {
                 const double* row = &rows[at.position(variable) * size];
                 for (std::int32_t next = 0; next < size; ++next) {
                   out.add(row[next], 0, {values[next]});
                 }
               });
}

StructuredBuilder& StructuredBuilder::assign(
    const std::vector<std::pair<Variable, Variable>>& to_from) {
  Stage stage{.name = "assign"};
  for (const auto& [to, from] : to_from) {
    stage.writes.push_back(to);
    stage.reads.push_back(from);
  }
  link(std::move(stage), {});
  return *this;
}

StructuredBuilder& StructuredBuilder::start(std::vector<double> state) {
  start_ = std::move(state);
  return *this;
}

StructuredBuilder& StructuredBuilder::search(Search search) {
  search_ = std::move(search);
  return *this;
}

StructuredModel StructuredBuilder::build() const {
  return StructuredModel(std::make_shared<detail::structured::Structure>(*this));
}

}  // namespace bellmanite
