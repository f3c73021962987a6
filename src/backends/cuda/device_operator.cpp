#include "backends/cuda/device_operator.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "backends/cuda/device_solver.hpp"
#include "backends/cuda/mirror.hpp"
#include "backends/wrapping_operator.hpp"
#include "strategy.hpp"

namespace bellmanite::cuda {
namespace {

using detail::Buffer;
using detail::Change;
using detail::Context;
using detail::Operator;

/// The twin's vectors are the host's copies.
class DeviceOperator final : public detail::WrappingOperator {
 public:
  DeviceOperator(std::unique_ptr<Operator> twin, std::unique_ptr<ResidentModel> model,
                 Context& context)
      : WrappingOperator(std::move(twin)),
        model_(std::move(model)),
        context_(context),
        device_(*context.device),
        values_(device_, size(), context.team),
        backed_up_(device_, size(), context.team),
        choices_(device_, size(), context.team),
        fetched_choices_(size()) {
    context.note(device_.name());
  }

  std::span<double> values() override { return values_.change_on_host(inner().values()); }
  std::span<double> backed_up() override { return backed_up_.change_on_host(inner().backed_up()); }

  std::span<const std::int32_t> choices() override {
    if (!choices_.is_on_host()) inner().set_choices(choices_.read_on_host(fetched_choices_));
    return inner().choices();
  }

  void set_choices(std::span<const std::int32_t> choices) override {
    inner().set_choices(choices);
    choices_.replace_on_host();
    follows_choices_ = false;
  }

  void set_shift(double shift) override { inner().set_shift(shift_ = shift); }

  void add(double constant) override {
    if (!values_.is_on_device()) return inner().add(constant);
    double* values = values_.replace_on_device();
    device_.run(Combine{.out = values, .a = {1, values}, .constant = constant}, size());
  }

  void anchor() override { add(-values_.at(inner().values(), 0)); }

  Change draft_backup() override {
    const double* values = values_.read_on_device(inner().values());
    std::int32_t* choices = choices_.change_on_device(inner().choices());
    const Moves moves = model_->back_up(values, shift_, backed_up_.replace_on_device(), choices);
    follows_choices_ = follows_choices_ && moves.count == 0;
    draft_changes_ = moves.count;
    // The CPU can say what has gone wrong.
    if (std::isnan(moves.extremes.poison)) return *confirm_draft();
    return {moves.extremes, moves.count};
  }

  std::optional<Change> confirm_draft() override {
    context_.note("confirmation on the cpu");
    values_.read_on_host(inner().values());
    drafted_.make_room(size());
    std::ranges::copy(backed_up_.read_on_host(inner().backed_up()), drafted_.begin());
    Change change = inner().backup();
    backed_up_.replace_on_host();
    choices_.replace_on_host();
    follows_choices_ = false;
    check_draft(change);
    change.policy_changes = draft_changes_;
    return change;
  }

  Change backup() override {
    draft_backup();
    return *confirm_draft();
  }

  void policy_backup() override {
    // Values that the solver has just written are a bound that it wants proven.
    if (!values_.is_on_device()) {
      choices();
      backed_up_.replace_on_host();
      return inner().policy_backup();
    }
    follow_choices();
    model_->back_up_policy(values_.read_on_device({}), shift_, backed_up_.replace_on_device());
  }

  void accept() override {
    inner().accept();
    std::swap(values_, backed_up_);
  }

  void accept_half() override {
    const double* backed_up = backed_up_.read_on_device(inner().backed_up());
    double* values = values_.change_on_device(inner().values());
    device_.run(Combine{.out = values, .a = {0.5, values}, .b = {0.5, backed_up}}, size());
  }

  [[nodiscard]] double residual_at(StateIndex state) override {
    return backed_up_.at(inner().backed_up(), state) - values_.at(inner().values(), state);
  }

  void evaluate(const detail::Evaluation& evaluation) override {
    if (!evaluation.direct && (!is_stiff_ || evaluation.sweeps > 0)) {
      if (!solver_) solver_.emplace(*model_, size(), facts().safe_discount(), context_);
      follow_choices();
      if (solver_->correct(evaluation, values_.change_on_device(inner().values()),
                           backed_up_.read_on_device(inner().backed_up()))) {
        return;
      }
      if (context_.monitor.out_of_time()) return;
      is_stiff_ = true;
    }
    context_.note("evaluation on the cpu");
    choices();
    backed_up();
    on_host().evaluate(evaluation);
  }

  void sweep() override { on_host().sweep(); }

  /// No value is below the worst state's best reward for ever. From there sweeps only rise, and a
  /// state is right soon after the news has reached it.
  void march() override {
    if (facts().discount == 1) return;
    double* zeros = values_.replace_on_device();
    double* best = backed_up_.replace_on_device();
    device_.run(Combine{.out = zeros}, size());
    std::int32_t* choices = choices_.change_on_device(inner().choices());
    follows_choices_ = false;
    const double least = model_->back_up(zeros, shift_, best, choices).extremes.after_low;
    device_.run(Combine{.out = zeros, .constant = least / (1 - facts().discount)}, size());
    relax();
  }

  double sweep_outward(const detail::Sweeping& sweeping) override {
    if (is_stiff_ || sweeping.inflation.relative != 0) return on_host().sweep_outward(sweeping);
    const bool to_the_end = sweeping.negligible > 0;
    const std::int64_t sweeps =
        sweeping.sweeps * strategy::device_sweeps_for_one_ordered(size(), to_the_end);
    for (std::int64_t done = 1; done <= sweeps; ++done) {
      relax();
      if (done % strategy::kDeviceSweepsBetweenLooks != 0) continue;
      const Compare last{backed_up_.read_on_device({}), values_.read_on_device({}),
                         sweeping.negligible};
      if (device_.run(last, size()).count == size()) return 1;
      if (context_.monitor.out_of_time()) return 0;
    }
    if (!to_the_end || ++unsettled_rounds_ < strategy::kDeviceRoundsOfSweeps) return 0;
    // The news has so far to go that only an order can carry it.
    is_stiff_ = true;
    on_host().march();
    return inner().sweep_outward(sweeping);
  }

  void trim() override {
    solver_.reset();
    inner().trim();
  }

 private:
  /// The twin, about to change the values.
  Operator& on_host() {
    values();
    return inner();
  }

  void follow_choices() {
    if (std::exchange(follows_choices_, true)) return;
    model_->follow(choices_.read_on_device(inner().choices()));
  }

  void relax() {
    model_->relax(values_.read_on_device(inner().values()), shift_, backed_up_.replace_on_device());
    accept();
  }

  /// The bounds rest on the CPU's backup either way, but a device that is wrong should not go
  /// unseen.
  void check_draft(const Change& change) {
    if (std::isnan(change.poison)) return;
    const double magnitude = std::max(-change.before_low, change.before_high) +
                             std::max(-change.after_low, change.after_high) + std::abs(shift_);
    const double allowed =
        4 * (facts().rounding + model_->summation_depth() * detail::kRoundoff) * magnitude +
        2 * facts().rewards.absolute_error + detail::kUnderflow;
    const std::span<const double> proven = inner().backed_up();
    const auto agree = [&](double a, double b) { return std::abs(a - b) <= allowed; };
    const auto state = std::ranges::mismatch(proven, drafted_, agree).in1 - proven.begin();
    if (state == size()) return;
    inner().confirm_model();
    throw std::runtime_error(fmt::format(
        "{}: a backup on {} gave {}, and on the CPU {}; that is a fault in Bellmanite or in the "
        "device, so solve on the CPU",
        place(state), device_.name(), drafted_[state], proven[state]));
  }

  std::unique_ptr<ResidentModel> model_;
  Context& context_;
  Device& device_;
  Mirror<double> values_;
  Mirror<double> backed_up_;
  Mirror<std::int32_t> choices_;
  Buffer<std::int32_t> fetched_choices_;
  Buffer<double> drafted_;
  std::optional<DeviceSolver> solver_;
  double shift_ = 0;
  std::int64_t draft_changes_ = 0;
  bool follows_choices_ = false;
  int unsettled_rounds_ = 0;
  /// Whether the device's plain steps have failed, so that the CPU's orders and factors take over.
  bool is_stiff_ = false;
};

}  // namespace

std::unique_ptr<Operator> make_device_operator(std::unique_ptr<Operator> twin,
                                               std::unique_ptr<ResidentModel> model,
                                               Context& context) {
  return std::make_unique<DeviceOperator>(std::move(twin), std::move(model), context);
}

}  // namespace bellmanite::cuda
