#include "backends/cpu/greedy_backup.hpp"

#include <algorithm>
#include <ranges>

#include "strategy.hpp"

namespace bellmanite::detail {

GreedyBackup::GreedyBackup(const Equation& equation, Context& context)
    : equation_(equation), context_(context), task_starts_{0}, scratch_(context.team.size()) {
  const Model& model = equation.model;
  const std::int64_t grain = model.transitions.grain();
  while (task_starts_.back() < model.num_states()) {
    const std::int64_t begin = task_starts_.back();
    const std::int64_t limit = std::min<std::int64_t>(begin + grain, model.num_states());
    const PairIndex* first = model.first_pair.data();
    task_starts_.push_back(static_cast<StateIndex>(
        std::lower_bound(first + begin + 1, first + limit, first[begin] + grain) - first));
  }
  changes_.resize(task_starts_.size() - 1);
}

bool GreedyBackup::skips_actions() const {
  const Model& model = equation_.model;
  return !table_ && strategy::worth_skipping_actions(
                        model.num_states(), static_cast<double>(model.num_pairs()),
                        static_cast<double>(model.transitions.num_entries), backups_);
}

void GreedyBackup::plan_route() {
  if (table_ || ceilings_) return;
  const Model& model = equation_.model;
  if (backups_++ == 0 && ShapeTable::pays(model.transitions)) {
    context_.note("shape table");
    table_.emplace(model.transitions);
  } else if (skips_actions()) {
    context_.note("action skipping");
    ceilings_.emplace(equation_, context_);
  } else if (backups_ == strategy::kBackupsBeforeStencils && model.transitions.shaped()) {
    stencils_.emplace(model, context_);
    if (strategy::stencils_are_broken(stencils_->states_in_runs(), model.num_states())) {
      neighbourhoods_ = Neighbourhoods::find(model, context_);
    }
    if (neighbourhoods_ || stencils_->states_in_runs() > 0) {
      context_.note(neighbourhoods_ ? "neighbourhoods" : "stencils");
    }
  }
}

Change GreedyBackup::run(const kernels::Choices& terms, std::span<const double> values,
                         std::span<double> out, std::span<std::int32_t> choices,
                         const std::function<const Transitions&()>& policy_rows) {
  const kernels::Kernels& kernels = context_.kernels;
  const kernels::Rows rows = equation_.model.transitions.rows();
  // Every row has the same expectation of a constant, so a cold start reads none of them.
  const bool constant = std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
  if (constant) {
    forget_choices();
  } else {
    plan_route();
    if (table_) table_->fill(values, context_);
    if (ceilings_) ceilings_->move_to(values, policy_rows);
  }
  context_.team.run(std::ssize(changes_), [&](std::int64_t task, int thread) {
    const StateIndex begin = task_starts_[task];
    const StateIndex end = task_starts_[task + 1];
    Scratch& scratch = scratch_[thread];
    scratch.choices.make_room(end - begin);
    const kernels::Best best{out.data(), scratch.choices.data()};
    if (constant) {
      kernels.best_of_constant(terms, values[0], begin, end, best);
    } else if (table_) {
      kernels.best_of_table(terms, rows, table_->data(), begin, end, best);
    } else if (ceilings_) {
      ceilings_->maximise(terms, values, choices, begin, end, best, scratch.for_ceilings);
    } else {
      const std::int64_t pairs = terms.first_pair[end] - terms.first_pair[begin];
      scratch.expectations.make_room(pairs + Neighbourhoods::kAbreast);
      if (neighbourhoods_) {
        neighbourhoods_->expect(values, begin, end, scratch.expectations.data());
      } else if (stencils_) {
        stencils_->expect(values, begin, end, scratch.expectations.data());
      } else {
        kernels.expect_range(rows, values.data(), terms.first_pair[begin], pairs,
                             scratch.expectations.data());
      }
      kernels.best_of_list(terms, scratch.expectations.data(), begin, end, best);
    }
    std::int32_t changed = 0;
    for (StateIndex state = begin; state < end; ++state) {
      changed += static_cast<std::int32_t>(choices[state] != best.choice[state - begin]);
      choices[state] = best.choice[state - begin];
    }
    changes_[task] = {kernels.extremes(&values[begin], &out[begin], end - begin), changed};
  });
  Change change = changes_[0];
  for (std::size_t task = 1; task < changes_.size(); ++task) change += changes_[task];
  return change;
}

void GreedyBackup::forget_choices() {
  if (ceilings_) ceilings_->forget_incumbents();
}

void GreedyBackup::confirm_rows_read() {
  if (ceilings_) {
    ceilings_->confirm_rows_read();
  } else {
    equation_.model.transitions.confirm(context_.team);
  }
}

}  // namespace bellmanite::detail
