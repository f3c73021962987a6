#include "structured/plan.hpp"

#include "structured/support.hpp"

namespace bellmanite::detail::structured {
namespace {

/// A pass's input: what the stage carries along, then what it writes, then its lanes.
struct Input {
  Input(const Structure& structure, const Schedule& schedule, const Link& link) {
    const Versions& writes = structure.stages[link.stage].writes;
    const Versions along = schedule.lanes(structure, link);
    // Those that the support limits come first, so that a row reaches one stretch of lanes.
    limited = both(along, link.support->versions);
    std::vector<Version> order = limited;
    for (const Version version : without(along, limited)) order.push_back(version);
    lanes = structure.axes(order);
    order = without(without(schedule.unsliced(link.after), along), writes);
    order.insert(order.end(), writes.begin(), writes.end());
    columns = structure.axes(order);

    // Long rows start on a cache line, and on different sets of the cache.
    pitch = lanes.size() < 24 ? lanes.size() : (lanes.size() + 7) / 8 * 8;
    if (pitch % 256 == 0) pitch += 8;
  }

  [[nodiscard]] std::int64_t stride(Version version) const {
    return columns.stride(version) * pitch + lanes.stride(version);
  }

  Versions limited;
  Axes lanes;
  Axes columns;
  std::int64_t pitch;
};

std::vector<LaneRange> reached_lanes(const Structure& structure, const Support& support,
                                     const Axes& keys, const Input& input) {
  std::vector<LaneRange> ranges(keys.size(), {input.lanes.size(), 0});
  const Projection to_key(support.axes, keys);
  const Projection to_lane(support.axes, input.lanes);
  const std::int64_t width = input.lanes.size() / structure.axes(input.limited).size();
  for_each_reached(support, [&](std::int64_t index) {
    LaneRange& range = ranges[to_key(index)];
    const std::int64_t lane = to_lane(index);
    range = {std::min(range.begin, lane), std::max(range.end, lane + width)};
  });
  return ranges;
}

/// `output` is null for the first pass.
void add_pass(const Structure& structure, const Schedule& schedule, const Link& link,
              const Input& input, const Input* output, Plan& plan) {
  const ChainStage& stage = structure.stages[link.stage];
  const Versions along = schedule.lanes(structure, link);
  const bool ranged = link.support->density() < 1 && !along.empty();
  const Axes keys = structure.axes(without(both(link.support->versions, link.before), along));
  const auto step_of = [&](Version version) {
    return Offsets{
        .row = stage.rows.stride(version),
        .in = input.stride(version),
        .out = output != nullptr ? output->stride(version) : structure.states.stride(version),
        .action = output != nullptr ? 0 : structure.actions.stride(version),
        .range = ranged ? keys.stride(version) : 0};
  };
  const auto loop_of = [&](Version version) {
    return Loop{structure.sizes[version], step_of(version)};
  };

  Pass& pass = plan.passes.emplace_back();
  pass.stage = link.stage;
  pass.pitch = input.pitch;
  pass.input_size = input.columns.size() * input.pitch;
  const Versions rows = without(schedule.unsliced(link.before), along);
  for (const Version version : rows) pass.rows.add(loop_of(version));
  for (const Axes::Axis& axis : input.lanes.list()) pass.lanes.add(loop_of(axis.version));
  for (std::size_t slice = 0; slice < schedule.depth(link.before); ++slice) {
    pass.slice_steps.push_back(step_of(schedule.slices[slice]));
  }
  if (ranged) pass.ranges = reached_lanes(structure, *link.support, keys, input);
  if (output != nullptr) return;

  const Versions& choices = structure.choice_versions;
  pass.choice_rows = structure.axes(both(rows, choices)).size();
  pass.choice_lanes = structure.axes(both(along, choices)).size();
  for (const Versions* versions : {&rows, &along}) {
    for (const Version version : without(*versions, choices)) plan.states.add(loop_of(version));
  }
  const Versions free_choices = schedule.unsliced(choices);
  for (const Version version : choices) {
    Loop loop = loop_of(version);
    // A slice's own offsets are added with the slice.
    loop.step = has(free_choices, version) ? Offsets{.row = loop.step.row, .in = loop.step.in}
                                           : Offsets{.action = loop.step.action};
    plan.actions.add(loop);
  }
}

void add_copy(const Structure& structure, const Schedule& schedule, const Input& input,
              Plan& plan) {
  for (const Axes* axes : {&input.columns, &input.lanes}) {
    for (const Axes::Axis& axis : axes->list()) {
      plan.copy.add(
          {axis.size,
           {.in = structure.next_states.stride(axis.version), .out = input.stride(axis.version)}});
    }
  }
  for (std::size_t slice = 0; slice < schedule.depth(schedule.links.back().after); ++slice) {
    plan.copy_steps.push_back({.in = structure.next_states.stride(schedule.slices[slice])});
  }
}

}  // namespace

void Loops::add(const Loop& loop) {
  if (loop.count == 1) return;
  size_ *= loop.count;
  Loop& last = loops_.back();
  Offsets whole;
  whole.add(loop.step, loop.count);
  if (last.count == 1 || last.step == whole) {
    last = {last.count * loop.count, loop.step};
  } else {
    loops_.push_back(loop);
  }
}

Offsets Loops::at(std::int64_t index) const {
  Offsets found;
  for (std::size_t i = loops_.size() - 1; i > 0; --i) {
    found.add(loops_[i].step, index % loops_[i].count);
    index /= loops_[i].count;
  }
  found.add(loops_[0].step, index);
  return found;
}

double Plan::workspace_bytes() const {
  double sum = 0;
  for (const Pass& pass : passes) sum += 8 * static_cast<double>(pass.input_size);
  return sum;
}

Plan make_plan(const Structure& structure, const Schedule& schedule) {
  Plan plan;
  for (const Version version : schedule.slices) plan.slices.push_back(structure.sizes[version]);
  if (schedule.cycle) {
    plan.cycle = schedule.cycle->next;
    plan.cycle_stride = structure.states.stride(schedule.cycle->from);
  }
  plan.cost = schedule.cost;
  plan.policy_cost = schedule.policy_cost;
  std::optional<Input> output;
  for (const Link& link : schedule.links) {
    Input input(structure, schedule, link);
    add_pass(structure, schedule, link, input, output ? &*output : nullptr, plan);
    output = std::move(input);
  }
  add_copy(structure, schedule, *output, plan);
  return plan;
}

}  // namespace bellmanite::detail::structured
