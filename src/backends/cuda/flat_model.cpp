#include "backends/cuda/resident_model.hpp"
#include "strategy.hpp"

namespace bellmanite::cuda {
namespace {

using detail::Equation;
using detail::Transitions;

class FlatModel final : public ResidentModel {
 public:
  FlatModel(const Equation& equation, detail::Context& context)
      : device_(*context.device),
        states_(equation.model.num_states()),
        pairs_(equation.model.num_pairs()),
        longest_row_(equation.model.transitions.longest_row) {
    const Transitions& from = equation.model.transitions;
    const double pairs_per_state = static_cast<double>(pairs_) / static_cast<double>(states_);
    row_lanes_ = lanes_for(strategy::lanes_for_row(from.mean_length(), longest_row_));
    state_lanes_ = row_lanes_ * lanes_for(pairs_per_state / 2, kWarp / row_lanes_);
    const bool in_two_passes = row_lanes_ == kWarp && pairs_ > states_;

    // The rows of a policy's chain may lie here and there in another model's arrays.
    const std::int64_t stored = from.ends.empty() ? from.starts.size() - 1 : from.ends.size();
    const std::span<const std::int64_t> ends(from.row_ends(), stored);
    const auto entries = static_cast<std::size_t>(ends.empty() ? 0 : std::ranges::max(ends));
    const std::span<const std::int32_t> next(from.next, entries);
    const std::span<const double> probability(from.probability, entries);
    const std::span<const double> rewards = equation.rewards.first(pairs_);
    const std::span<const PairIndex> first_pair(equation.model.first_pair.data(), states_ + 1);
    const auto bytes_of = [](const auto&... arrays) {
      return static_cast<double>((std::span(arrays).size_bytes() + ...));
    };
    device_.require_room(bytes_of(next, probability, rewards, first_pair, from.starts, from.ends,
                                  from.shape, from.base) +
                             (in_two_passes ? bytes_of(rewards) : 0) +
                             static_cast<double>(states_) *
                                 (kOperatorBytesPerState + sizeof(RowSpan) + sizeof(double)),
                         static_cast<double>(states_), static_cast<double>(from.num_entries));

    if (in_two_passes) expectations_ = {device_, pairs_};
    policy_spans_ = {device_, states_};
    policy_rewards_ = {device_, states_};
    detail::Team& team = context.team;
    first_pair_ = {device_, first_pair, team};
    rewards_ = {device_, rewards, team};
    starts_ = {device_, from.starts, team};
    ends_ = {device_, from.ends, team};
    shape_ = {device_, from.shape, team};
    base_ = {device_, from.base, team};
    next_ = {device_, next, team};
    probability_ = {device_, probability, team};

    terms_ = {first_pair_.data(), rewards_.data(), equation.sign, equation.discount, 0};
    rows_.starts = starts_.data();
    rows_.ends = from.ends.empty() ? starts_.data() + 1 : ends_.data();
    rows_.next = next_.data();
    rows_.probability = probability_.data();
    rows_.shape = shape_.data();
    rows_.base = base_.data();
    rows_.num_states = from.num_states;
  }

  Moves back_up(const double* values, double shift, double* out, std::int32_t* choices) override {
    terms_.shift = shift;
    double* listed = expectations_.data();
    if (listed == nullptr) {
      return device_.run(BackUp{terms_, rows_, row_lanes_, nullptr, values, out, choices}, states_,
                         state_lanes_);
    }
    // With long rows there may be too few states to fill the GPU, so each row gets its own warp.
    device_.run(ExpectPairs{rows_, values, listed}, pairs_, row_lanes_);
    return device_.run(BackUp{terms_, rows_, 1, listed, values, out, choices}, states_,
                       lanes_for(static_cast<double>(pairs_) / static_cast<double>(states_)));
  }

  void relax(const double* values, double shift, double* out) override {
    terms_.shift = shift;
    device_.run(BackUpPastLoops{terms_, rows_, row_lanes_, values, out}, states_, state_lanes_);
  }

  void follow(const std::int32_t* choices) override {
    device_.run(FollowChoices{terms_, rows_, choices, policy_spans_.data(), policy_rewards_.data()},
                states_);
  }

  void back_up_policy(const double* values, double shift, double* out) override {
    device_.run(BackUpPolicy{policy_product(values, out), policy_rewards_.data(), terms_.discount,
                             shift, out},
                states_, row_lanes_);
  }

  Product policy_product(const double* in, double* /*scratch*/) override {
    return {.in = in, .lanes = row_lanes_, .rows = rows_, .spans = policy_spans_.data()};
  }

  [[nodiscard]] double summation_depth() const override {
    return static_cast<double>(longest_row_);
  }

 private:
  Device& device_;
  std::int64_t states_;
  std::int64_t pairs_;
  std::int64_t longest_row_;
  int row_lanes_ = 1;
  int state_lanes_ = 1;

  Array<PairIndex> first_pair_;
  Array<double> rewards_;
  Array<std::int64_t> starts_;
  Array<std::int64_t> ends_;
  Array<std::uint16_t> shape_;
  Array<StateIndex> base_;
  Array<StateIndex> next_;
  Array<double> probability_;
  Array<double> expectations_;
  Array<RowSpan> policy_spans_;
  Array<double> policy_rewards_;
  kernels::Choices terms_{};
  kernels::Rows rows_{};
};

}  // namespace

std::unique_ptr<ResidentModel> upload_flat_model(const Equation& equation,
                                                 detail::Context& context) {
  return std::make_unique<FlatModel>(equation, context);
}

}  // namespace bellmanite::cuda
