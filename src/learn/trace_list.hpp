#pragma once

#include <vector>

#include "learn/learner.hpp"

namespace bellmanite::learn::detail {

/// The eligibility traces of a table that are not yet too faint, so that a step takes time for the
/// recent entries only.
template <typename Place>
class TraceList {
 public:
  void clear() { traces_.clear(); }

  /// Visits a place, calls nudge(place, its step size * its trace) for each, and lets them fade.
  template <typename Nudge>
  void spread(Place visited, double step_size, bool accumulating, double fade, const Nudge& nudge) {
    double own = 0;
    std::size_t kept = 0;
    for (Trace trace : traces_) {
      if (trace.place == visited) {
        own = trace.weight;
        continue;
      }
      nudge(trace.place, trace.step_size * trace.weight);
      trace.weight *= fade;
      traces_[kept] = trace;
      kept += static_cast<std::size_t>(trace.weight >= kFaintestTrace);
    }
    traces_.resize(kept);
    own = accumulating ? own + 1 : 1;
    nudge(visited, step_size * own);
    traces_.push_back({visited, own * fade, step_size});
  }

  template <typename TransferPlace>
  void transfer(Archive& archive, const TransferPlace& transfer_place) {
    archive.length(traces_);
    for (Trace& trace : traces_) {
      transfer_place(trace.place);
      archive.number(trace.weight);
      archive.number(trace.step_size);
    }
  }

 private:
  struct Trace {
    Place place;
    double weight;
    double step_size;
  };
  std::vector<Trace> traces_;
};

}  // namespace bellmanite::learn::detail
