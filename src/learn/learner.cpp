#include "learn/learner.hpp"

#include <algorithm>

namespace bellmanite::learn::detail {

std::vector<double> Learner::initial(std::int64_t count, const char* what) const {
  std::vector<double> numbers = settings.initial;
  for (double& number : numbers) {
    if (!std::isfinite(number)) refuse("initial: {} is not finite", number);
    number *= problem.sign();
  }
  if (numbers.size() <= 1) {
    const double common = numbers.empty() ? 0 : numbers[0];
    numbers.assign(count, common);
  }
  if (std::ssize(numbers) != count) {
    refuse("initial has {} numbers for {} {}", numbers.size(), count, what);
  }
  return numbers;
}

Driver::Driver(Learner& learner)
    : learner_(learner),
      sign_(learner.problem.sign()),
      running_(learner.problem.environment->spaces().copies),
      actions_(running_.size()),
      episodes_(running_.size()) {
  const Environment* environment = learner.problem.environment.get();
  if (const auto* simulator = dynamic_cast<const Simulator*>(environment)) {
    simulation_ = std::make_unique<SimulatorRun>(*simulator, learner.settings.seed,
                                                 learner.settings.episodes);
  }
}

void Driver::open() {
  // A later call must not replay the episodes of the first.
  const std::uint64_t seed = learner_.settings.seed;
  const std::int64_t steps = learner_.tally.steps;
  run_ = learner_.problem.environment->open(Random(seed, 2 + steps).bits(),
                                            learner_.settings.episodes);
  std::ranges::fill(running_, 0);
}

void Driver::fetch() {
  const std::span<const Step> steps = run_->step(actions_);
  if (steps.size() != actions_.size()) {
    refuse("the environment gave {} steps for {} copies", steps.size(), actions_.size());
  }
  for (std::size_t copy = 0; copy < steps.size(); ++copy) {
    const Event event = steps[copy].event;
    if (event == Event::kWaiting) continue;
    if (event != Event::kStarted && running_[copy] == 0) {
      refuse("the environment moved copy {} without starting an episode", copy);
    }
    running_[copy] = event == Event::kStarted || event == Event::kMoved;
  }
  pending_ = steps;
}

bool Driver::transfer(Archive& archive) {
  if (!simulation_) return false;
  simulation_->transfer(archive);
  if (!simulation_->running()) return false;
  archive.integer(actions_[0], 0, learner_.problem.pairs.num_actions());
  archive.number(episodes_[0].earned);
  archive.count(episodes_[0].length);
  return true;
}

}  // namespace bellmanite::learn::detail
