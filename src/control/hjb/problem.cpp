#include "control/hjb/problem.hpp"

#include <cmath>

#include "base/refuse.hpp"

namespace bellmanite {

void control::check_components(std::int64_t given, std::int64_t wanted) {
  if (given != wanted) detail::refuse("a rule gives {} components, and needs {}", given, wanted);
}

namespace detail::hjb {
namespace {

void check_list(const ControlList& list) {
  if (list.empty()) refuse("the list of controls is empty");
  for (std::size_t k = 0; k < list.size(); ++k) {
    if (list[k].size() != list[0].size()) {
      refuse("control {} has {} components, and control 0 has {}", k, list[k].size(),
             list[0].size());
    }
    for (const double component : list[k]) {
      if (!std::isfinite(component)) refuse("control {} has the component {}", k, component);
    }
  }
}

void check_box(const ControlBox& box) {
  constexpr double kLargestLattice = 1e5;
  if (box.low.empty() || box.low.size() != box.high.size()) {
    refuse("the box of controls has {} low and {} high ends", box.low.size(), box.high.size());
  }
  for (std::size_t j = 0; j < box.low.size(); ++j) {
    if (box.low[j] < box.high[j] && std::isfinite(box.high[j] - box.low[j])) continue;
    refuse("the box of controls must have finite ends that rise, not {} and {} for component {}",
           box.low[j], box.high[j], j);
  }
  const int samples = samples_of(box);
  if (samples < 2) refuse("samples is {}; it must be at least 2", samples);
  if (std::pow(samples, box.low.size()) > kLargestLattice) {
    refuse("{} samples of each of {} components are more than {:.0f} controls", samples,
           box.low.size(), kLargestLattice);
  }
}

void check_switching(const HjbProblem& problem) {
  const std::size_t regimes = problem.switching.size();
  for (std::size_t from = 0; from < regimes; ++from) {
    const std::vector<double>& row = problem.switching[from];
    if (row.size() != regimes) {
      refuse("regime {} has {} switching rates for {} regimes", from, row.size(), regimes);
    }
    for (std::size_t to = 0; to < regimes; ++to) {
      if (to == from || (row[to] >= 0 && std::isfinite(row[to]))) continue;
      refuse("the switching rate from regime {} to {} is {}; it must be finite and 0 or more", from,
             to, row[to]);
    }
  }
  if (static_cast<double>(problem.grid.size()) * count_regimes(problem) >= 0x1p31 - 1) {
    refuse("the points of all regimes must be fewer than 2^31 - 1");
  }
}

void check_endings(const HjbProblem& problem) {
  const Grid& grid = problem.grid;
  if (!problem.boundaries.empty() && problem.boundaries.size() != grid.axes().size()) {
    refuse("there are boundaries for {} axes, and the grid has {}", problem.boundaries.size(),
           grid.dimensions());
  }
  bool exits = static_cast<bool>(problem.target);
  for (int end = 0; end < 2 * grid.dimensions(); ++end) {
    exits = exits || boundary_at(problem, end / 2, end % 2) == Boundary::kAbsorbing;
  }
  if (problem.exit_value && !exits) refuse("exit_value needs a target or an absorbing boundary");
  if (problem.terminal_value && !problem.horizon) refuse("terminal_value needs a horizon");
  if (problem.horizon && !(*problem.horizon > 0 && std::isnormal(*problem.horizon))) {
    refuse("the horizon is {}; it must be positive and finite", *problem.horizon);
  }
  if (!(problem.discount_rate >= 0 && std::isfinite(problem.discount_rate))) {
    refuse("the discount rate is {}; it must be a finite number, 0 or more", problem.discount_rate);
  }
}

void append_components(std::span<const double> table, const HjbBatch& batch, std::int64_t index,
                       std::vector<double>& out) {
  for (std::int64_t at = index; at < std::ssize(table); at += batch.size) out.push_back(table[at]);
}

}  // namespace

void check_problem(const HjbProblem& problem) {
  if (!problem.drift) refuse("the problem has no drift");
  if (static_cast<bool>(problem.cost) == static_cast<bool>(problem.reward)) {
    refuse("the problem needs either a cost or a reward");
  }
  if (problem.noises < 0 || problem.noises > control::kMaxNoises) {
    refuse("the diffusion has {} Brownian motions; the limit is {}", problem.noises,
           control::kMaxNoises);
  }
  if (const auto* list = std::get_if<ControlList>(&problem.controls)) check_list(*list);
  if (count_controls(problem) > control::kMaxControls) {
    refuse("a control has {} components; the limit is {}", count_controls(problem),
           control::kMaxControls);
  }
  if (const auto* box = std::get_if<ControlBox>(&problem.controls)) check_box(*box);
  check_switching(problem);
  check_endings(problem);
}

control::HjbScheme choose_scheme(const HjbProblem& problem,
                                 std::optional<control::HjbScheme> asked) {
  using enum control::HjbScheme;
  const bool is_flow = !problem.diffusion && !problem.horizon && count_regimes(problem) == 1;
  if (asked == kCharacteristics && !is_flow)
    refuse("the scheme of characteristics takes no diffusion, horizon or switching");
  const bool may_have_cusps = is_flow && problem.target && problem.grid.dimensions() > 1;
  return asked.value_or(may_have_cusps ? kCharacteristics : kUpwind);
}

int count_controls(const HjbProblem& problem) {
  const auto* box = std::get_if<ControlBox>(&problem.controls);
  return static_cast<int>(box != nullptr ? box->low.size()
                                         : std::get<ControlList>(problem.controls)[0].size());
}

int count_noise_rows(const HjbProblem& problem) {
  return problem.diffusion ? problem.grid.dimensions() * std::max(problem.noises, 1) : 0;
}

Boundary boundary_at(const HjbProblem& problem, int axis, int side) {
  const bool is_given = !problem.boundaries.empty() && !problem.grid.axes()[axis].periodic;
  return is_given ? problem.boundaries[axis][side] : Boundary::kReflecting;
}

int samples_of(const ControlBox& box) { return box.samples.value_or(box.low.size() <= 2 ? 5 : 3); }

ControlList sample_controls(const HjbProblem& problem) {
  const auto* box = std::get_if<ControlBox>(&problem.controls);
  if (box == nullptr) return std::get<ControlList>(problem.controls);
  const int samples = samples_of(*box);
  ControlList lattice(1);
  for (std::size_t j = 0; j < box->low.size(); ++j) {
    ControlList longer;
    for (const std::vector<double>& start : lattice) {
      for (int k = 0; k < samples; ++k) {
        longer.push_back(start);
        longer.back().push_back(std::lerp(box->low[j], box->high[j], k / (samples - 1.0)));
      }
    }
    lattice = std::move(longer);
  }
  return lattice;
}

std::string describe(const HjbProblem& problem, const HjbBatch& batch, std::int64_t index) {
  std::vector<double> state;
  std::vector<double> chosen;
  append_components(batch.states, batch, index, state);
  append_components(batch.controls, batch, index, chosen);
  std::string text = "state " + problem.grid.describe(state);
  if (count_regimes(problem) > 1) text += ", regime " + std::to_string(batch.regimes[index]);
  for (std::size_t j = 0; j < chosen.size(); ++j) {
    text += fmt::format("{}{:.6g}{}", j == 0 ? ", control (" : ", ", chosen[j],
                        j + 1 == chosen.size() ? ")" : "");
  }
  if (problem.horizon) text += fmt::format(", time {:.6g}", batch.time);
  return text;
}

}  // namespace detail::hjb
}  // namespace bellmanite
