#include "structured/device_stages.hpp"

#include "backends/cuda/device_operator.hpp"
#include "base/refuse.hpp"

namespace bellmanite::detail::structured {
namespace {

using cuda::Array;

cuda::Place place_of(const Offsets& at) { return {at.row, at.in, at.out, at.action, at.range}; }

class DeviceStages final : public cuda::ResidentModel {
 public:
  DeviceStages(const StructuredOperator& twin, const Structure& structure, const Tables& tables,
               Plan plan, Context& context)
      : twin_(twin),
        device_(*context.device),
        team_(context.team),
        states_(structure.num_states()),
        plan_(std::move(plan)) {
    double entries = 0;
    for (const Pass& pass : plan_.passes) {
      const StageTable& table = tables.stages[pass.stage];
      if (!table.is_stored()) {
        refuse(
            "the stage {} is matrix-free, and its rule can run only on the cpu; solve there, "
            "or if the stage is your own and small enough, store it as a table",
            structure.stages[pass.stage].declared.name);
      }
      entries +=
          static_cast<double>(std::max(table.rule.columns.size(), table.rule.rewards.size()));
    }
    device_.require_room(
        tables.bytes() + plan_.workspace_bytes() +
            static_cast<double>(states_) * (cuda::kOperatorBytesPerState + sizeof(std::int32_t)),
        static_cast<double>(states_), entries);
    for (const Pass& pass : plan_.passes)
      passes_.push_back(upload(pass, tables.stages[pass.stage]));
    copy_ = upload(plan_.copy);
    own_states_ = upload(plan_.states);
    all_actions_ = upload(plan_.actions);
    upload_actions_of_slice();
    best_action_ = {device_, std::vector<std::int32_t>(states_), team_};
  }

  cuda::Moves back_up(const double* values, double shift, double* out,
                      std::int32_t* choices) override {
    const bool chooses = twin_.choosing() != StructuredOperator::Choosing::kPolicy;
    if (chooses) {
      maximize(values, out);
    } else {
      follow(choices);
      expect({values, twin_.facts().discount, twin_.facts().sign}, out);
    }
    return device_.run(
        cuda::FinishBackup{values, shift, chooses ? best_action_.data() : choices, out, choices},
        states_);
  }

  void relax(const double* values, double shift, double* out) override {
    maximize(values, out);
    device_.run(cuda::Combine{.out = out, .a = {1, out}, .constant = shift}, states_);
  }

  void follow(const std::int32_t* choices) override { policy_ = choices; }

  void back_up_policy(const double* values, double shift, double* out) override {
    expect({values, twin_.facts().discount, twin_.facts().sign}, out);
    device_.run(cuda::Combine{.out = out, .a = {1, out}, .constant = shift}, states_);
  }

  cuda::Product policy_product(const double* in, double* scratch) override {
    expect({in, 1, 0}, scratch);
    return {.in = in, .computed = scratch};
  }

  /// The facts count every term of every stage, in whatever order.
  [[nodiscard]] double summation_depth() const override { return 0; }

 private:
  struct ResidentLoops {
    Array<cuda::Nest::Loop> loops;
    int depth = 0;

    [[nodiscard]] cuda::Nest nest() const { return {loops.data(), depth}; }
  };

  struct ResidentPass {
    Array<double> rewards;
    Array<std::int64_t> starts;
    Array<std::int32_t> columns;
    Array<double> probabilities;
    Array<double> input;
    Array<cuda::RunStage::Reached> reached;
    ResidentLoops rows;
    ResidentLoops lanes;
    int threads_for_row;
  };

  ResidentLoops upload(const Loops& loops) {
    std::vector<cuda::Nest::Loop> list;
    for (const Loop& loop : loops.list()) list.push_back({loop.count, place_of(loop.step)});
    return {{device_, list, team_}, static_cast<int>(list.size())};
  }

  ResidentPass upload(const Pass& pass, const StageTable& table) {
    std::vector<cuda::RunStage::Reached> reached;
    reached.reserve(pass.ranges.size());
    for (const auto [begin, end] : pass.ranges) reached.push_back({begin, end});
    ResidentPass resident{{device_, table.rule.rewards, team_},
                          {device_, table.rule.starts, team_},
                          {device_, table.rule.columns, team_},
                          {device_, table.rule.probabilities, team_},
                          {device_, pass.input_size},
                          {device_, reached, team_},
                          upload(pass.rows),
                          upload(pass.lanes),
                          pass.lanes.size() == 1 ? cuda::lanes_for(table.profile.entries / 2) : 1};
    // What cannot be reached is never written, but may be read for other things that cannot be.
    device_.run(cuda::Combine{.out = resident.input.data()}, pass.input_size);
    return resident;
  }

  /// The choices are innermost among the first pass's rows, and among its lanes.
  void upload_actions_of_slice() {
    const Pass& first = plan_.passes.front();
    std::vector<cuda::ChooseAction::Action> actions;
    for (std::int64_t row = 0; row < first.choice_rows; ++row) {
      const Offsets at = first.rows.at(row);
      for (std::int64_t lane = 0; lane < first.choice_lanes; ++lane) {
        actions.push_back({at.in + lane, at.row, at.action + first.lanes.at(lane).action});
      }
    }
    actions_of_slice_ = {device_, actions, team_};
  }

  [[nodiscard]] cuda::StageRows table_of(std::size_t pass, double sign) const {
    const ResidentPass& own = passes_[pass];
    return {own.rewards.data(),
            own.starts.data(),
            own.columns.data(),
            own.probabilities.data(),
            own.input.data(),
            plan_.passes[pass].pitch,
            sign};
  }

  void run_slices(const Terms& terms, const auto& first_pass) {
    walk_slices(
        plan_, {},
        [&](const Offsets& origin) {
          team_.count_work(plan_.copy.size());
          device_.run(cuda::CopyValues{copy_.nest(), place_of(origin), terms.discount, terms.values,
                                       passes_.back().input.data()},
                      plan_.copy.size());
        },
        [&](std::size_t index, const Offsets& origin) {
          const Pass& pass = plan_.passes[index];
          const ResidentPass& own = passes_[index];
          device_.run(cuda::RunStage{table_of(index, terms.sign), own.rows.nest(), own.lanes.nest(),
                                     pass.lanes.size(), place_of(origin), own.reached.data(),
                                     passes_[index - 1].input.data()},
                      pass.rows.size() * pass.lanes.size(), own.threads_for_row);
        },
        first_pass);
  }

  void maximize(const double* values, double* out) {
    // Below this many, a thread for each state would leave most of a GPU idle.
    constexpr std::int64_t kManyStates = 1 << 17;
    const Pass& first = plan_.passes.front();
    const std::int64_t actions = first.choice_rows * first.choice_lanes;
    const bool states_are_adjacent = first.choice_lanes == 1 && first.lanes.size() > 1;
    const int threads = states_are_adjacent && plan_.states.size() >= kManyStates
                            ? 1
                            : cuda::lanes_for(static_cast<double>(actions) / 2);
    const Terms terms{values, twin_.facts().discount, twin_.facts().sign};
    device_.run(cuda::Combine{.out = out, .constant = -kInfinity}, states_);
    run_slices(terms, [&](const Offsets& origin) {
      device_.run(cuda::ChooseAction{table_of(0, terms.sign), own_states_.nest(), place_of(origin),
                                     actions_of_slice_.data(), actions, out, best_action_.data()},
                  plan_.states.size(), threads);
    });
  }

  void expect(const Terms& terms, double* out) {
    run_slices(terms, [&](const Offsets& origin) {
      device_.run(cuda::FollowAction{table_of(0, terms.sign), own_states_.nest(),
                                     all_actions_.nest(), place_of(origin), policy_, out},
                  plan_.states.size());
    });
  }

  const StructuredOperator& twin_;
  cuda::Device& device_;
  Team& team_;
  std::int64_t states_;
  Plan plan_;
  std::vector<ResidentPass> passes_;
  ResidentLoops copy_;
  ResidentLoops own_states_;
  ResidentLoops all_actions_;
  Array<cuda::ChooseAction::Action> actions_of_slice_;
  Array<std::int32_t> best_action_;
  const std::int32_t* policy_ = nullptr;
};

}  // namespace

Plan plan_for_device(const Structure& structure, const Tables& tables, const Context& context) {
  constexpr double kAmpleWorkspace = 4e9;
  const double room =
      std::min(kAmpleWorkspace, static_cast<double>(context.device->free_bytes()) / 4);
  Schedule schedule = make_schedule(structure, tables);
  const std::vector<Version> all = schedule.slices;
  for (std::size_t kept = schedule.cycle ? 1 : 0;; ++kept) {
    Versions slices(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(kept));
    std::ranges::sort(slices);
    set_slices(structure, tables, slices, schedule);
    double bytes = 0;
    for (const Link& link : schedule.links) {
      bytes += sizeof(double) * structure.volume(schedule.unsliced(link.after));
    }
    if (bytes <= room || kept == all.size()) return make_plan(structure, schedule);
  }
}

std::unique_ptr<Operator> on_device(std::unique_ptr<StructuredOperator> twin,
                                    const Structure& structure, const Tables& tables, Plan plan,
                                    Context& context) {
  auto stages = std::make_unique<DeviceStages>(*twin, structure, tables, std::move(plan), context);
  return cuda::make_device_operator(std::move(twin), std::move(stages), context);
}

}  // namespace bellmanite::detail::structured
