#include "backends/cpu/marching.hpp"

#include <bit>
#include <numeric>
#include <queue>

#include "base/rounding.hpp"
#include "kernels/q_value.hpp"

namespace bellmanite::detail {
namespace {

/// For each state, the others that can move to it.
struct Sources {
  Sources(const Model& model, Context& context) : first(model.num_states() + std::int64_t{2}, 0) {
    // Read once and kept, so that counting and placing cannot disagree.
    std::vector<StateIndex> targets;
    Buffer<std::int64_t> ends(model.num_states());
    Buffer<StateIndex> last_source(model.num_states(), -1);
    for (StateIndex state = 0; state < model.num_states(); ++state) {
      last_source[state] = state;
      for (PairIndex pair = model.first_pair[state]; pair < model.first_pair[state + 1]; ++pair) {
        model.transitions.for_each(pair, [&](StateIndex next, double /*probability*/) {
          if (std::exchange(last_source[next], state) == state) return;
          targets.push_back(next);
          ++first[next + std::int64_t{2}];
        });
      }
      ends[state] = std::ssize(targets);
      context.monitor.count_work(model.work(state));
    }
    std::partial_sum(first.begin(), first.end(), first.begin());
    states = Buffer<StateIndex>(std::ssize(targets));
    std::int64_t edge = 0;
    for (StateIndex state = 0; state < model.num_states(); ++state) {
      context.monitor.count_work(ends[state] - edge);
      for (; edge < ends[state]; ++edge) states[first[targets[edge] + 1]++] = state;
    }
  }

  Buffer<std::int64_t> first;
  Buffer<StateIndex> states;
};

struct Candidate {
  double estimate;
  StateIndex state;
  bool operator<(const Candidate& other) const { return estimate < other.estimate; }
};

class Marcher {
 public:
  Marcher(const Model& model, const kernels::Choices& terms, Context& context)
      : model_(model),
        terms_(terms),
        context_(context),
        sources_(model, context),
        settled_(model.num_states(), {0, 1}),
        news_(model.num_states(), 0),
        result_{{}, Buffer<double>(model.num_states())} {}

  March run(std::span<const double> values) {
    Buffer<std::int32_t> choices(model_.num_states());
    context_.kernels.best_of_constant(terms_, 0, 0, model_.num_states(),
                                      {result_.estimates.data(), choices.data()});
    // Those that have had no news wait in a sorted list, which keeps the heap to the front itself.
    std::vector<Candidate> waiting;
    waiting.reserve(model_.num_states());
    for (StateIndex state = 0; state < model_.num_states(); ++state) {
      double& estimate = result_.estimates[state];
      estimate = model_.num_pairs(state) == 0 ? values[state] : estimate / (1 - terms_.discount);
      waiting.push_back({estimate, state});
    }
    std::sort(waiting.begin(), waiting.end());
    result_.order.reserve(waiting.size());
    while (!waiting.empty() || !front_.empty()) {
      const bool from_front =
          waiting.empty() || (!front_.empty() && !(front_.top() < waiting.back()));
      const Candidate next = from_front ? front_.top() : waiting.back();
      from_front ? front_.pop() : waiting.pop_back();
      if (settled_[next.state].open > 0 && !(result_.estimates[next.state] < next.estimate)) {
        settle(next.state);
      }
    }
    return std::move(result_);
  }

 private:
  /// The value of a settled state and 0, or else 0 and 1.
  struct Settled {
    double value;
    double open;
  };

  void settle(StateIndex state) {
    if (!is_heeded(news_[state])) result_.estimates[state] = estimate(state);
    settled_[state] = {result_.estimates[state], 0};
    result_.order.push_back(state);
    for (std::int64_t i = sources_.first[state]; i < sources_.first[state + 1]; ++i) {
      const StateIndex source = sources_.states[i];
      if (settled_[source].open == 0 || !is_heeded(++news_[source])) continue;
      result_.estimates[source] = estimate(source);
      front_.push({result_.estimates[source], source});
    }
  }

  /// A state with many successors is valued again only each time that twice as many have settled.
  static bool is_heeded(std::uint32_t news) { return news < 4 || std::has_single_bit(news); }

  double estimate(StateIndex state) {
    context_.monitor.count_work(model_.work(state));
    double top = -kInfinity;
    for (PairIndex pair = terms_.first_pair[state]; pair < terms_.first_pair[state + 1]; ++pair) {
      Settled mean{0, 0};
      model_.transitions.for_each(pair, [&](StateIndex next, double probability) {
        mean.value += probability * settled_[next].value;
        mean.open += probability * settled_[next].open;
      });
      top = std::max(top, (q_value(terms_, terms_.reward[pair], mean.value) + terms_.shift) /
                              (1 - terms_.discount * std::min(mean.open, 1.0)));
    }
    return top;
  }

  const Model& model_;
  kernels::Choices terms_;
  Context& context_;
  Sources sources_;
  Buffer<Settled> settled_;
  /// How many of a state's successors have settled.
  Buffer<std::uint32_t> news_;
  std::priority_queue<Candidate> front_;
  March result_;
};

}  // namespace

March march(const Model& model, const kernels::Choices& terms, std::span<const double> values,
            Context& context) {
  context.note("marching");
  return Marcher(model, terms, context).run(values);
}

}  // namespace bellmanite::detail
