#include "control/hjb/control_search.hpp"

#include <cmath>
#include <numeric>

namespace bellmanite::detail::hjb {
namespace {

/// Calls work(trials) on those at `positions`, side by side.
void on_subset(std::span<Trial> all, std::span<const std::size_t> positions,
               const std::function<void(std::span<Trial>)>& work) {
  if (positions.empty()) return;
  if (positions.size() == all.size()) return work(all);
  std::vector<Trial> some;
  some.reserve(positions.size());
  for (const std::size_t at : positions) some.push_back(all[at]);
  work(some);
  for (std::size_t k = 0; k < some.size(); ++k) all[positions[k]] = some[k];
}

/// The lowest point of the parabola through three trials, and how far it is below the middle one.
struct Vertex {
  Vertex(const Trial& left, const Trial& middle, const Trial& right, int j)
      : at(middle.control[j]) {
    const double to_left = left.control[j] - at;
    const double to_right = right.control[j] - at;
    const double left_slope = (left.score - middle.score) / to_left;
    const double bend =
        ((right.score - middle.score) / to_right - left_slope) / (to_right - to_left);
    if (!(bend > 0)) return;
    const double move = (to_left - left_slope / bend) / 2;
    at += move;
    gain = bend * move * move;
  }

  double at;
  double gain = 0;
};

/// The slope to give the formula, from the rates of descent that each side's own control has there.
double upwind_slope(std::array<double, 2> slopes, std::array<double, 2> drifts, bool forward_wins) {
  const bool backward_holds = drifts[0] < 0;
  const bool forward_holds = drifts[1] > 0;
  if (backward_holds != forward_holds) return slopes[forward_holds ? 1 : 0];
  if (backward_holds || drifts[0] == drifts[1]) return slopes[forward_wins ? 1 : 0];
  // Each points to the other, so the state is best kept still along this axis.
  return slopes[0] + (slopes[1] - slopes[0]) * drifts[0] / (drifts[0] - drifts[1]);
}

}  // namespace

ControlSearch::ControlSearch(Hamiltonian& hamiltonian, double tolerance, bool use_formula)
    : hamiltonian_(hamiltonian),
      box_(std::get_if<ControlBox>(&hamiltonian.problem().controls)),
      samples_(sample_controls(hamiltonian.problem())),
      tolerance_(tolerance),
      use_formula_(use_formula && box_ != nullptr && box_->formula) {}

void ControlSearch::improve(const Sites& sites, std::span<Trial> best) {
  if (best.empty()) return;
  if (!use_formula_) return search(sites, best);
  on_subset(best, apply_formula(sites, best), [&](std::span<Trial> some) { search(sites, some); });
}

std::vector<std::size_t> ControlSearch::apply_formula(const Sites& sites, std::span<Trial> best) {
  // The formula is for the equation and not the scheme, so it may fall a little short.
  constexpr double kShortfall = 1e-3;
  const std::int64_t size = sites.size();
  const std::size_t count = best.size();
  const std::size_t components = box_->low.size();
  const std::array<std::vector<double>, 2> slopes = hamiltonian_.slopes(sites);
  std::vector<double> curvatures;
  if (box_->formula_uses_hessian) curvatures = hamiltonian_.curvatures(sites);

  std::vector<double> proposed(components * size);
  std::vector<std::uint8_t> failed(count);
  std::vector<std::uint8_t> matched(count);
  trials_.resize(count);
  const auto propose = [&](std::span<const double> gradients) {
    HjbBatch batch = sites.queries.batch();
    batch.gradients = gradients;
    batch.hessians = curvatures;
    box_->formula(batch, proposed);
    for (std::size_t i = 0; i < count; ++i) {
      Trial& trial = trials_[i];
      trial.site = best[i].site;
      for (std::size_t j = 0; j < components; ++j) {
        const double given = proposed[j * size + trial.site];
        trial.control[j] =
            std::isnan(given) ? best[i].control[j] : std::clamp(given, box_->low[j], box_->high[j]);
        // Cutting one component off may change what is best for the others.
        if (std::isnan(given) || (components > 1 && trial.control[j] != given)) failed[i] = 1;
      }
    }
    hamiltonian_.score(sites, trials_);
    for (std::size_t i = 0; i < count; ++i) {
      if (trials_[i].violation > 0) failed[i] = 1;
      if (!best[i].clearly_beats(trials_[i], kShortfall)) matched[i] = 1;
      if (trials_[i].beats(best[i])) best[i] = trials_[i];
    }
  };

  propose(slopes[0]);
  const std::vector<double> backward_drifts = hamiltonian_.dynamics().drift;
  propose(slopes[1]);
  const std::vector<double>& forward_drifts = hamiltonian_.dynamics().drift;
  std::vector<double> mixed = slopes[0];
  for (std::size_t d = 0; d < mixed.size() / size; ++d) {
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t at = d * size + best[i].site;
      mixed[at] = upwind_slope({slopes[0][at], slopes[1][at]},
                               {backward_drifts[d * count + i], forward_drifts[d * count + i]},
                               !best[i].beats(trials_[i]));
    }
  }
  propose(mixed);
  if (hamiltonian_.stencil().scheme() == control::HjbScheme::kCentral) {
    std::ranges::transform(slopes[0], slopes[1], mixed.begin(),
                           [](double back, double forth) { return (back + forth) / 2; });
    propose(mixed);
  }
  std::vector<std::size_t> left;
  for (std::size_t i = 0; i < count; ++i) {
    if (failed[i] != 0 || matched[i] == 0) left.push_back(i);
  }
  return left;
}

void ControlSearch::try_samples(const Sites& sites, std::span<Trial> best) {
  const std::size_t at_once = std::max<std::size_t>(1, kBatchSize / best.size());
  for (std::size_t first = 0; first < samples_.size(); first += at_once) {
    const std::size_t count = std::min(at_once, samples_.size() - first);
    trials_.resize(count * best.size());
    auto trial = trials_.begin();
    for (std::size_t k = first; k < first + count; ++k) {
      for (const Trial& own : best) {
        trial->site = own.site;
        std::ranges::copy(samples_[k], (trial++)->control.begin());
      }
    }
    hamiltonian_.score(sites, trials_);
    trial = trials_.begin();
    for (std::size_t k = 0; k < count; ++k) {
      for (Trial& own : best) {
        if (trial->beats(own)) own = *trial;
        ++trial;
      }
    }
  }
}

void ControlSearch::search(const Sites& sites, std::span<Trial> best) {
  constexpr int kMostSweeps = 12;
  try_samples(sites, best);
  if (box_ == nullptr) return;
  const int components = static_cast<int>(box_->low.size());
  const Probe score = [&](std::span<Trial> trials) { hamiltonian_.score(sites, trials); };
  std::vector<std::uint8_t> held(best.size());
  if (components == 1) return search_line(0, score, best, held);

  // One component at a time, until all but the one that last moved have had a turn.
  std::vector<std::size_t> open(best.size());
  std::iota(open.begin(), open.end(), 0);
  std::vector<int> turns_left(best.size(), components);
  for (int turn = 0; turn < kMostSweeps * components && !open.empty(); ++turn) {
    on_subset(best, open, [&](std::span<Trial> some) {
      const std::vector<Trial> before(some.begin(), some.end());
      std::vector<std::uint8_t> held_now(some.size());
      search_line(turn % components, score, some, held_now);
      for (std::size_t k = 0; k < some.size(); ++k) {
        held[open[k]] |= held_now[k];
        int& left = turns_left[open[k]];
        left = (some[k].clearly_beats(before[k], tolerance_) ? components : left) - 1;
      }
    });
    std::erase_if(open, [&](std::size_t at) { return turns_left[at] == 0; });
  }

  // Along a constraint on two components neither can move alone, so one follows the other.
  open.clear();
  for (std::size_t i = 0; i < best.size(); ++i) {
    if (held[i] != 0) open.push_back(i);
  }
  on_subset(best, open, [&](std::span<Trial> some) {
    for (int leader = 0; leader < components; ++leader) {
      for (int follower = leader + 1; follower < components; ++follower) {
        const Probe follow = [&](std::span<Trial> trials) {
          std::vector<std::uint8_t> unused(trials.size());
          score(trials);
          search_line(follower, score, trials, unused);
        };
        search_line(leader, follow, some, held);
      }
    }
  });
}

// Each round looks a step to either side, and then at the vertex of the parabola. The step shrinks
// unless a side was better, so this also closes in on a kink or a constraint.
void ControlSearch::search_line(int component, const Probe& probe, std::span<Trial> best,
                                std::span<std::uint8_t> held) const {
  constexpr int kMostRounds = 100;
  const int j = component;
  const double low = box_->low[j];
  const double high = box_->high[j];
  const double widest = (high - low) / (samples_of(*box_) - 1) / 2;
  const double finest = 1e-13 * (high - low);
  struct Line {
    std::size_t at;
    double step;
    bool walked = false;
    bool agreed = false;
  };
  std::vector<Line> lines(best.size());
  for (std::size_t i = 0; i < best.size(); ++i) lines[i] = {i, widest};
  std::vector<Trial> sides;
  std::vector<Trial> vertices;
  std::vector<std::size_t> owners;
  sides.reserve(2 * best.size());
  vertices.reserve(best.size());

  for (int round = 0; round < kMostRounds && !lines.empty(); ++round) {
    sides.clear();
    for (const Line& line : lines) {
      const double centre = best[line.at].control[j];
      // From an end it looks just inside both ends, which for an angle are each other's neighbours.
      const bool at_end = centre == low || centre == high;
      const double inset = std::min(line.step, 1e-4 * (high - low));
      sides.push_back(best[line.at]);
      sides.back().control[j] = at_end ? low + inset : std::max(centre - line.step, low);
      sides.push_back(best[line.at]);
      sides.back().control[j] = at_end ? high - inset : std::min(centre + line.step, high);
    }
    probe(sides);

    vertices.clear();
    owners.clear();
    std::size_t kept = 0;
    for (std::size_t k = 0; k < lines.size(); ++k) {
      Line line = lines[k];
      Trial& centre = best[line.at];
      const Trial& left = sides[2 * k];
      const Trial& right = sides[2 * k + 1];
      const Trial& better = right.beats(left) ? right : left;
      const Trial& worse = right.beats(left) ? left : right;
      const bool at_end = centre.control[j] == low || centre.control[j] == high;
      const bool is_free = centre.violation == 0 && worse.violation == 0;
      const double allowance = tolerance_ * centre.magnitude;
      bool is_done = line.step < finest;
      if (is_free && !at_end) {
        const Vertex vertex(left, centre, right, j);
        const double move = std::abs(vertex.at - centre.control[j]);
        if (vertex.gain > allowance) {
          vertices.push_back(centre);
          vertices.back().control[j] = std::clamp(vertex.at, low, high);
          owners.push_back(kept);
        }
        // One wide parabola may agree by chance, and a narrow one is off by about its rise squared.
        const bool agrees = vertex.gain <= allowance && move <= line.step;
        const bool is_narrow =
            worse.score - centre.score <= std::sqrt(tolerance_) * centre.magnitude;
        is_done = is_done || (agrees && (is_narrow || line.agreed));
        line.agreed = agrees;
      }
      if (better.beats(centre) && (at_end || better.clearly_beats(centre, tolerance_))) {
        centre = better;
        if (std::exchange(line.walked, true)) line.step = std::min(2 * line.step, widest);
        is_done = false;
      } else {
        const bool is_flat =
            better.violation == centre.violation && !(better.score - centre.score > allowance);
        is_done = is_done || at_end || (is_flat && !is_free) ||
                  (better.violation > 0 && line.step < 1e-6 * widest);
        if (is_done && worse.violation > 0 && !at_end) held[line.at] = 1;
        if (better.beats(centre)) centre = better;
        line.walked = false;
        line.step /= is_free ? 8 : 4;
      }
      if (!is_done || (!owners.empty() && owners.back() == kept)) lines[kept++] = line;
    }
    lines.resize(kept);

    probe(vertices);
    for (std::size_t k = 0; k < vertices.size(); ++k) {
      Line& line = lines[owners[k]];
      if (!vertices[k].beats(best[line.at])) continue;
      best[line.at] = vertices[k];
      if (std::exchange(line.walked, false)) line.step /= 4;
    }
  }
}

}  // namespace bellmanite::detail::hjb
