#include "structured/cpu_passes.hpp"

#include "base/refuse.hpp"
#include "structured/row_sums.hpp"
#include "structured/searched_choice.hpp"

namespace bellmanite::detail::structured {
namespace {

/// In products of one vector: some tens of microseconds.
constexpr double kWorkInTask = 32768;
constexpr std::int64_t kRowsAtOnce = 2048;
constexpr double kMostBytesForPolicy = 256e6;
constexpr std::int64_t kCacheLine = 8;

std::int64_t pieces(std::int64_t size, std::int64_t grain) { return (size + grain - 1) / grain; }
std::int64_t rounded_up(std::int64_t size, std::int64_t unit) { return pieces(size, unit) * unit; }

double* aligned(double* memory) {
  return memory + -reinterpret_cast<std::uintptr_t>(memory) % (8 * kCacheLine) / 8;
}

/// Lanes whose results go to evenly spaced places.
struct Stretch {
  std::int64_t lane;
  std::int64_t count;
  std::int64_t out;
};

}  // namespace

/// The rows that a policy takes in some states.
struct CpuPasses::Chosen {
  std::int64_t policy_number = -1;
  std::vector<StateIndex> states;
  std::vector<std::int64_t> rows;
  std::vector<const double*> inputs;
  /// Of those rows, if the stage is matrix-free.
  RuleTable table;
};

struct alignas(64) CpuPasses::Scratch {
  /// By stage, on first need.
  std::vector<std::unique_ptr<RuleCaller>> callers;
  std::vector<double> q;
  std::vector<Stretch> stretches;
  Chosen chosen;

  void ask(const CpuPasses& passes, std::size_t stage, Chosen& into) {
    const ChainStage& asked = passes.structure_.stages[stage];
    callers.resize(passes.structure_.stages.size());
    if (!callers[stage]) {
      callers[stage] = std::make_unique<RuleCaller>(passes.structure_, asked,
                                                    &passes.tables_.stages[stage].support_of_rows);
    }
    into.table.fill(asked, *callers[stage], into.rows);
  }
};

/// Some lanes of a pass, on one thread.
class CpuPasses::Block {
 public:
  Block(const CpuPasses& passes, std::size_t pass, LaneRange lanes, double sign, double* out,
        std::int32_t* choices, Scratch& scratch)
      : pass_(passes.plan_.passes[pass]),
        kernels_(passes.context_.kernels),
        lane_actions_(passes.lane_actions_.data()),
        in_(passes.inputs_[pass]),
        lanes_(lanes),
        sign_(sign),
        out_(out),
        choices_(choices),
        stretches_(scratch.stretches) {
    const std::size_t room = std::max(4 * kRowsAtOnce, lanes.end - lanes.begin) + kCacheLine;
    if (scratch.q.size() < room) scratch.q.resize(room);
    q_ = aligned(scratch.q.data());
    stretches_.clear();
    for (std::int64_t lane = lanes.begin; lane < lanes.end;) {
      const std::int64_t run =
          pass_.choice_lanes > 1 ? pass_.choice_lanes : pass_.lanes.inner().count;
      const std::int64_t count = std::min(lanes.end - lane, run - lane % run);
      stretches_.push_back({lane, count, pass_.lanes.at(lane).out});
      lane += count;
    }
  }

  /// `count` rows along the inner loop, which are `row_step` apart in the table.
  void run(const RuleTable& table, Offsets at, std::int64_t row_step, std::int64_t count) const {
    Offsets step = pass_.rows.inner().step;
    step.row = row_step;
    if (pass_.lanes.size() == 1) return run_without_lanes(table, at, step, count);
    constexpr std::int32_t kOnlyColumn = 0;
    constexpr double kCertain = 1;
    kernels::Mixture mixture{&kOnlyColumn, &kCertain, 1, 0, nullptr, pass_.pitch};
    for (; count > 0; --count, at.add(step, 1)) {
      if (!table.starts.empty()) {
        const std::int64_t first = table.starts[at.row];
        mixture.columns = table.columns.data() + first;
        mixture.probabilities = table.probabilities.data() + first;
        mixture.length = table.starts[at.row + 1] - first;
      }
      mixture.reward = sign_ * table.rewards[at.row];
      choices_ != nullptr ? choose(mixture, at) : store(mixture, at);
    }
  }

 private:
  void run_without_lanes(const RuleTable& table, const Offsets& at, const Offsets& step,
                         std::int64_t count) const {
    const double* in = in_ + at.in;
    double* const to = choices_ != nullptr ? q_ : out_ + at.out;
    const std::int64_t to_step = choices_ != nullptr ? 1 : step.out;
    sum_rows(
        table, sign_, 1, count, [=](std::int64_t i) { return at.row + i * step.row; },
        [=](std::int64_t i) { return in + i * step.in; },
        [=](std::int64_t i, double q) { to[i * to_step] = q; });
    if (choices_ == nullptr) return;
    if (step.action == 0) return offer_each(q_, count, at.out, step.out, at.action);
    const auto [q, position] = kernels_.first_largest(q_, static_cast<std::int32_t>(count));
    offer(q, at.out, at.action + position * step.action);
  }

  void mix(kernels::Mixture& mixture, const Offsets& at, LaneRange lanes, double* to) const {
    mixture.values = in_ + at.in + lanes.begin;
    kernels_.mix(mixture, lanes.end - lanes.begin, to);
  }

  void store(kernels::Mixture& mixture, const Offsets& at) const {
    constexpr std::int64_t kShortestDirectRun = 16;
    LaneRange wanted = lanes_;
    if (!pass_.ranges.empty()) {
      const LaneRange& reached = pass_.ranges[at.range];
      wanted = {std::max(wanted.begin, reached.begin), std::min(wanted.end, reached.end)};
      if (wanted.begin >= wanted.end) return;
    }
    const Loop& inner = pass_.lanes.inner();
    const bool direct =
        inner.step.out == 1 && (inner.count >= kShortestDirectRun || stretches_.size() == 1);
    if (!direct) mix(mixture, at, wanted, q_);
    for (const Stretch& stretch : stretches_) {
      if (stretch.lane >= wanted.end) return;
      const LaneRange part{std::max(wanted.begin, stretch.lane),
                           std::min(wanted.end, stretch.lane + stretch.count)};
      if (part.begin >= part.end) continue;
      double* to = out_ + at.out + stretch.out + (part.begin - stretch.lane) * inner.step.out;
      if (direct) {
        mix(mixture, at, part, to);
        continue;
      }
      const double* from = q_ + (part.begin - wanted.begin);
      for (std::int64_t i = 0; i < part.end - part.begin; ++i) to[i * inner.step.out] = from[i];
    }
  }

  void choose(kernels::Mixture& mixture, const Offsets& at) const {
    if (std::isnan(mixture.reward)) return;
    mix(mixture, at, lanes_, q_);
    for (const auto& [lane, count, out] : stretches_) {
      const double* q = q_ + (lane - lanes_.begin);
      if (pass_.choice_lanes == 1) {
        offer_each(q, count, at.out + out, pass_.lanes.inner().step.out, at.action);
      } else {
        const auto [largest, position] =
            kernels_.first_largest(q, static_cast<std::int32_t>(count));
        offer(largest, at.out + out, at.action + lane_actions_[position]);
      }
    }
  }

  void offer(double q, std::int64_t state, std::int64_t action) const {
    if (q > out_[state] || (q == out_[state] && action < choices_[state])) {
      out_[state] = q;
      choices_[state] = static_cast<std::int32_t>(action);
    }
  }

  /// One action in evenly spaced states.
  void offer_each(const double* q, std::int64_t count, std::int64_t state, std::int64_t step,
                  std::int64_t action) const {
    if (step == 1) {
      kernels_.improve(q, count, static_cast<std::int32_t>(action), out_ + state, choices_ + state);
    } else {
      for (std::int64_t i = 0; i < count; ++i) offer(q[i], state + i * step, action);
    }
  }

  const Pass& pass_;
  const kernels::Kernels& kernels_;
  const std::int32_t* lane_actions_;
  const double* in_;
  LaneRange lanes_;
  double sign_;
  double* out_;
  std::int32_t* choices_;
  double* q_;
  std::vector<Stretch>& stretches_;
};

CpuPasses::CpuPasses(const Structure& structure, const Tables& tables, const Plan& plan,
                     Context& context)
    : structure_(structure),
      tables_(tables),
      plan_(plan),
      context_(context),
      scratch_(context.team.size()) {
  std::int64_t size = kCacheLine;
  for (const Pass& pass : plan.passes) size += rounded_up(pass.input_size, kCacheLine);
  workspace_ = Buffer<double>(size);
  // What cannot be reached is never written, but may be read for other things that cannot be.
  context.team.split(size, 32 * kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    std::fill(&workspace_[begin], &workspace_[0] + end, 0);
  });
  double* next = aligned(workspace_.data());
  for (const Pass& pass : plan.passes) {
    inputs_.push_back(std::exchange(next, next + rounded_up(pass.input_size, kCacheLine)));
  }
  const Pass& first = plan.passes.front();
  for (std::int64_t lane = 0; lane < first.choice_lanes; ++lane) {
    lane_actions_.push_back(static_cast<std::int32_t>(first.lanes.at(lane).action));
  }
}

CpuPasses::~CpuPasses() = default;

void CpuPasses::copy(const Terms& terms, const Offsets& origin) {
  double* const input = inputs_.back();
  const Offsets step = plan_.copy.inner().step;
  const double discount = terms.discount;
  context_.team.split(
      plan_.copy.size(), 2 * kLightGrain, [&](std::int64_t begin, std::int64_t end) {
        plan_.copy.for_runs(origin, begin, end, [&](const Offsets& at, std::int64_t count) {
          const double* from = terms.values + at.in;
          double* to = input + at.out;
          for (std::int64_t i = 0; i < count; ++i) to[i * step.out] = discount * from[i * step.in];
        });
      });
}

void CpuPasses::run(std::size_t index, const Offsets& origin, double sign, double* out,
                    std::int32_t* choices) {
  const Pass& pass = plan_.passes[index];
  const StageTable& table = tables_.stages[pass.stage];
  const bool stored = table.is_stored();
  const std::int64_t lanes = pass.lanes.size();
  // Scattered results each take a cache line, which should last until the next row fills it in.
  const std::int64_t fitting = choices == nullptr && pass.lanes.inner().step.out != 1 ? 256 : 1024;
  const std::int64_t width =
      std::min(lanes, rounded_up(pieces(lanes, pieces(lanes, fitting)),
                                 pass.choice_lanes > 1 ? pass.choice_lanes : kCacheLine));
  const std::int64_t blocks = pieces(lanes, width);

  const double row_work = (2 + table.profile.entries) * static_cast<double>(pieces(width, 8)) +
                          (stored ? 0 : 16 * table.profile.draws);
  const auto rows_worth = static_cast<std::int64_t>(1 + kWorkInTask / row_work);
  const std::int64_t batch =
      stored ? kRowsAtOnce : std::min(kRowsAtOnce * 4, table.profile.batch());
  // All the actions of a state belong to one task.
  const std::int64_t rows = rounded_up(stored ? rows_worth : batch, pass.choice_rows);
  const std::int64_t row_tasks = pieces(pass.rows.size(), rows);
  const std::int64_t blocks_in_task = stored ? pieces(rows_worth, pass.rows.size()) : blocks;

  context_.team.count_work(pass.rows.size() * lanes);
  context_.team.run(row_tasks * pieces(blocks, blocks_in_task), [&](std::int64_t task, int thread) {
    Scratch& scratch = scratch_[thread];
    const std::int64_t first_block = task / row_tasks * blocks_in_task;
    const std::int64_t last_block = std::min(blocks, first_block + blocks_in_task);
    const std::int64_t first_row = task % row_tasks * rows;
    const std::int64_t last_row = std::min(pass.rows.size(), first_row + rows);
    const std::int64_t row_step = pass.rows.inner().step.row;
    for (std::int64_t begin = first_row; begin < last_row; begin += batch) {
      const std::int64_t end = std::min(last_row, begin + batch);
      if (!stored) {
        scratch.chosen.rows.clear();
        pass.rows.for_runs(origin, begin, end, [&](const Offsets& at, std::int64_t count) {
          for (std::int64_t i = 0; i < count; ++i)
            scratch.chosen.rows.push_back(at.row + i * row_step);
        });
        scratch.ask(*this, pass.stage, scratch.chosen);
      }
      for (std::int64_t number = first_block; number < last_block; ++number) {
        const LaneRange range{number * width, std::min(lanes, (number + 1) * width)};
        const Block block(*this, index, range, sign, out, choices, scratch);
        std::int64_t asked = 0;
        pass.rows.for_runs(origin, begin, end, [&](Offsets at, std::int64_t count) {
          if (stored) return block.run(table.rule, at, row_step, count);
          at.row = std::exchange(asked, asked + count);
          block.run(scratch.chosen.table, at, 1, count);
        });
      }
    }
  });
}

template <typename FirstPass>
void CpuPasses::for_slices(const Terms& terms, std::optional<std::int32_t> position,
                           const FirstPass& first_pass) {
  walk_slices(
      plan_, position, [&](const Offsets& origin) { copy(terms, origin); },
      [&](std::size_t pass, const Offsets& origin) {
        run(pass, origin, terms.sign, inputs_[pass - 1], nullptr);
      },
      first_pass);
}

void CpuPasses::maximize(const Terms& terms, double* best, std::int32_t* choices,
                         std::optional<std::int32_t> position) {
  for_slices(terms, position,
             [&](const Offsets& origin) { run(0, origin, terms.sign, best, choices); });
}

void CpuPasses::follow_in_slice(const Offsets& origin, std::int64_t slice, double sign,
                                const std::int32_t* policy, std::int64_t policy_number,
                                double* out) {
  const Pass& pass = plan_.passes.front();
  const StageTable& table = tables_.stages[pass.stage];
  const bool stored = table.is_stored();
  const std::int64_t grain =
      stored ? static_cast<std::int64_t>(1 + kWorkInTask / (3 + table.profile.entries))
             : table.profile.batch();
  const std::int64_t tasks = pieces(plan_.states.size(), grain);
  const double bytes_for_state = stored ? 20 : 36 + 12 * table.profile.entries;
  const bool kept = bytes_for_state * structure_.num_states() <= kMostBytesForPolicy;
  if (kept && std::ssize(chosen_) < (slice + 1) * tasks) chosen_.resize((slice + 1) * tasks);

  context_.team.count_work(plan_.states.size());
  context_.team.run(tasks, [&](std::int64_t task, int thread) {
    Chosen& chosen = kept ? chosen_[slice * tasks + task] : scratch_[thread].chosen;
    if (!kept || chosen.policy_number != policy_number) {
      const std::int64_t end = std::min(plan_.states.size(), (task + 1) * grain);
      chosen.states.clear();
      chosen.rows.clear();
      chosen.inputs.clear();
      plan_.states.for_runs(origin, task * grain, end, [&](Offsets at, std::int64_t count) {
        for (; count > 0; --count, at.add(plan_.states.inner().step, 1)) {
          const Offsets action = plan_.actions.at(policy[at.out]);
          if (action.action != origin.action) continue;
          chosen.states.push_back(static_cast<StateIndex>(at.out));
          chosen.rows.push_back(at.row + action.row);
          chosen.inputs.push_back(inputs_.front() + at.in + action.in);
        }
      });
      if (!stored) scratch_[thread].ask(*this, pass.stage, chosen);
      chosen.policy_number = policy_number;
    }
    const auto in = [inputs = chosen.inputs.data()](std::int64_t i) { return inputs[i]; };
    const auto store = [=, states = chosen.states.data()](std::int64_t i, double q) {
      out[states[i]] = q;
    };
    const auto row = [rows = chosen.rows.data()](std::int64_t i) { return rows[i]; };
    const std::int64_t count = std::ssize(chosen.states);
    stored ? sum_rows(table.rule, sign, pass.pitch, count, row, in, store)
           : sum_rows(chosen.table, sign, pass.pitch, count, std::identity(), in, store);
  });
}

void CpuPasses::follow(const Terms& terms, const std::int32_t* policy, std::int64_t policy_number,
                       double* out) {
  std::int64_t slice = 0;
  for_slices(terms, {}, [&](const Offsets& origin) {
    follow_in_slice(origin, slice++, terms.sign, policy, policy_number, out);
  });
}

void CpuPasses::search(const Terms& terms, const Search::Function& function,
                       std::span<std::int32_t> policy, std::int64_t policy_number, double* out) {
  for_slices(terms, {}, [&](const Offsets& origin) {
    function(SearchedChoice(structure_, plan_, inputs_.front(), terms.sign, context_.team), policy);
    structure_.check_policy(policy);
    follow_in_slice(origin, 0, terms.sign, policy.data(), policy_number, out);
  });
}

RuleFacts CpuPasses::facts(std::size_t stage) const {
  RuleFacts found = tables_.stages[stage].facts;
  for (const Scratch& scratch : scratch_) {
    if (!scratch.callers.empty() && scratch.callers[stage]) found += scratch.callers[stage]->facts;
  }
  return found;
}

void CpuPasses::trim() { chosen_ = std::vector<Chosen>(); }

}  // namespace bellmanite::detail::structured
