#include "backends/distributed/distributed_operator.hpp"

#include "backends/cpu/cpu_operator.hpp"
#include "backends/distributed/rim.hpp"
#include "backends/wrapping_operator.hpp"
#include "base/rounding.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

struct SummedFacts : EquationFacts {
  void operator+=(const SummedFacts& other) {
    states += other.states;
    terminal_states += other.terminal_states;
    pairs += other.pairs;
    rewards = {std::min(rewards.low, other.rewards.low), std::max(rewards.high, other.rewards.high),
               std::max(rewards.relative_error, other.rewards.relative_error),
               std::max(rewards.absolute_error, other.rewards.absolute_error)};
    rounding = std::max(rounding, other.rounding);
    smallest_probability = std::min(smallest_probability, other.smallest_probability);
  }
};

/// The local operator takes the ghosts for terminal states that keep whatever value they are given.
class DistributedOperator final : public WrappingOperator {
 public:
  DistributedOperator(const Equation& equation, std::unique_ptr<Coupling> coupling,
                      Context& context)
      : WrappingOperator(make_cpu_operator(coupled(equation, *coupling), context)),
        model_(equation.model),
        context_(context),
        halo_(*context.halo),
        ranks_(context.team.ranks()),
        coupling_(std::move(coupling)),
        exchange_(halo_, context.team),
        rim_(equation, halo_, context) {
    SummedFacts own{inner().facts()};
    own.states -= std::ssize(halo_.ghosts);
    own.terminal_states -= std::ssize(halo_.ghosts);
    coupling_->facts = static_cast<EquationFacts>(ranks_.sum(own));
    coupling_->mean_length = ranks_.most(equation.model.transitions.mean_length());
    coupling_->multiply = [this](const Transitions& rows, const double* in, double* out) {
      // The ghosts' places in the solver's vectors are this operator's to use.
      multiply(rows, const_cast<double*>(in), out);
    };
    context.note(ranks_.any(rim_.overlaps()) ? "overlapped halo exchange" : "halo exchange");
    may_be_single_ = !ranks_.any(!rim_.overlaps() || !SingleSweeps::suits(model_));
  }

  [[nodiscard]] const EquationFacts& facts() const override { return coupling_->facts; }

  std::span<double> values() override { return with_ghosts_at(0, inner().values()); }
  std::span<double> backed_up() override { return with_ghosts_at(0, inner().backed_up()); }

  std::span<const std::int32_t> choices() override {
    choices_.assign(inner().choices().begin(), inner().choices().end());
    rim_.write_choices(choices_);
    return choices_;
  }

  void set_choices(std::span<const std::int32_t> choices) override {
    rim_.read_choices(choices);
    inner().set_choices(choices);
  }

  void set_shift(double shift) override { inner().set_shift(shift_ = shift); }
  void add(double constant) override { inner().add(constant); }
  void anchor() override { add(-ranks_.gather(inner().values()[halo_.begin])[0]); }

  std::vector<double> sample_residuals(int count) override {
    std::vector<double> residuals;
    for (std::int64_t sample = 0; sample < count; ++sample) {
      const std::int64_t state = halo_.begin + sample * facts().states / count - halo_.first_own;
      const bool own = state >= halo_.begin && state < halo_.end && !terminals()(state);
      const double residual = ranks_.least(own ? residual_at(state) : kInfinity);
      if (residual < kInfinity) residuals.push_back(residual);
    }
    return residuals;
  }

  Change backup() override {
    const double* before = inner().values().data();
    double* after = inner().backed_up().data();
    std::int64_t changes = 0;
    with_ghosts(inner().values().data(), [&] { changes = inner().backup().policy_changes; });
    changes += rim_.back_up(shift_, before, after);
    Change change = context_.team.sum(
        halo_.own_states(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
          const std::int64_t first = halo_.begin + begin;
          return Change{context_.kernels.extremes(before + first, after + first, end - begin), 0};
        });
    change.policy_changes = changes;
    return ranks_.sum(change);
  }

  void policy_backup() override {
    with_ghosts(inner().values().data(), [&] { inner().policy_backup(); });
    rim_.back_up_policy(shift_, inner().values().data(), inner().backed_up().data());
  }

  void accept() override { inner().accept(); }

  void evaluate(const Evaluation& evaluation) override {
    rim_.set_stand_ins(inner().values().data());
    rim_.set_stand_ins(inner().backed_up().data());
    if (may_be_single_ && evaluation.rough && evaluation.sweeps > 0)
      return sweep_roughly(evaluation);
    single_.reset();
    inner().evaluate(evaluation);
  }

  void sweep() override {
    exchange_.run(inner().values().data());
    inner().sweep();
  }

  /// The ghosts start at a value that none is below. Each round takes the news across one more
  /// rank.
  void march() override {
    const double least =
        std::min(facts().sign * facts().rewards.low, facts().sign * facts().rewards.high);
    with_ghosts_at((least + shift_) / (1 - facts().safe_discount()), inner().values());
    std::vector<double> heard(halo_.ghosts.size());
    bool has_news = true;
    for (int round = 0; round < ranks_.communicator().size() && ranks_.any(has_news); ++round) {
      const auto ghost = [&](std::size_t i) { return inner().values()[halo_.ghost_at(i)]; };
      for (std::size_t i = 0; i < heard.size(); ++i) heard[i] = ghost(i);
      if (has_news) inner().march();
      exchange_.run(inner().values().data());
      has_news = false;
      for (std::size_t i = 0; i < heard.size(); ++i) {
        has_news |= strategy::is_news(ghost(i), heard[i]);
      }
    }
  }

  /// Value may cross between two ranks many times, so they trade after every sweep.
  double sweep_outward(const Sweeping& sweeping) override {
    const Sweeping once{1, sweeping.negligible, sweeping.inflation};
    double settled = 0;
    for (int sweep = 0; sweep < sweeping.sweeps && settled < 1; ++sweep) {
      exchange_.run(inner().values().data());
      settled = ranks_.sum(inner().sweep_outward(once) * halo_.own_states()) /
                static_cast<double>(facts().states);
    }
    return settled;
  }

  void trim() override {
    single_.reset();
    inner().trim();
  }

  void confirm_model() override {
    inner().confirm_model();
    rim_.confirm_rows();
  }

 private:
  static Equation coupled(Equation equation, const Coupling& coupling) {
    equation.coupling = &coupling;
    return equation;
  }

  std::span<double> with_ghosts_at(double value, std::span<double> vector) const {
    std::ranges::fill(vector.first(halo_.begin), value);
    std::ranges::fill(vector.subspan(halo_.end), value);
    return vector;
  }

  /// Fetches the ghosts of `in`, and does `work` on it. Only at the rim may that then be wrong.
  void with_ghosts(double* in, const std::function<void()>& work) {
    if (rim_.overlaps()) {
      rim_.set_stand_ins(in);
      return exchange_.run(in, work);
    }
    exchange_.run(in);
    work();
  }

  /// The few sweeps that each of the first policies gets, which are most of many solves.
  void sweep_roughly(const Evaluation& evaluation) {
    const std::span<double> residual = inner().backed_up();
    const std::optional<Scaling> scaling = scaled_residual(
        evaluation.up_to_constant, inner().values(), residual, correction_, context_);
    if (!scaling) return;
    if (!single_) single_.emplace(model_, context_, rim_.border(exchange_));
    single_->set_policy(choices());
    const std::function<const Transitions&()> no_rows;
    LinearSystem system{
        no_rows,      facts().safe_discount(), evaluation.up_to_constant, correction_, residual,
        scaling->size};
    const double goal =
        std::max(scaling->goal(evaluation.residual), strategy::kSingleReduction * system.size);
    single_->sweep(
        system, [&](int products) { return products == evaluation.sweeps || system.size <= goal; });
    apply_correction(scaling->scale, correction_, inner().values(), context_.team);
  }

  void multiply(const Transitions& rows, double* in, double* out) {
    with_ghosts(in, [&] {
      context_.team.split(halo_.own_states(), rows.grain(), [&](auto begin, auto end) {
        const std::int64_t first = halo_.begin + begin;
        context_.kernels.expect_range(rows.rows(), in, first, end - begin, out + first);
      });
    });
    rim_.expect(in, out);
    rim_.set_stand_ins(in);
    rim_.set_stand_ins(out);
  }

  const Model& model_;
  Context& context_;
  const Halo& halo_;
  Ranks& ranks_;
  std::unique_ptr<Coupling> coupling_;
  Exchange exchange_;
  Rim rim_;
  std::optional<SingleSweeps> single_;
  Buffer<double> correction_;
  std::vector<std::int32_t> choices_;
  double shift_ = 0;
  /// On every rank.
  bool may_be_single_ = false;
};

}  // namespace

std::unique_ptr<Operator> make_distributed_operator(const Equation& equation, Context& context) {
  return std::make_unique<DistributedOperator>(equation, std::make_unique<Coupling>(), context);
}

}  // namespace bellmanite::detail
