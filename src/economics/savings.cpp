// Savings problems, whose Euler equation is
//
//     u'(c) >= discount * E [ marginal_return(x', z') * u'(c') ],   with equality above the limit.

#include <cmath>

#include "base/refuse.hpp"
#include "base/team.hpp"
#include "base/utility.hpp"
#include "economics/domain.hpp"

namespace bellmanite::economics {
namespace {

using namespace detail;

std::vector<double> checked_resources(const SavingsProblem& problem, const CheckedDomain& domain) {
  std::vector<double> resources = domain.points.ask(problem.resources, "resources");
  domain.check_table(resources, "resources");
  for (std::int64_t point = 0; point < domain.points.size(); ++point) {
    if (resources[point] > domain.grid.front()) continue;
    refuse("{}: resources of {} leave nothing to consume, since the grid starts at {}",
           domain.points.place(point), resources[point], domain.grid.front());
  }
  return resources;
}

/// Refuses a marginal return that is not the slope of the resources. Where those are concave or
/// convex, the slope across a cell of the grid lies between the marginal returns at its ends.
/// `share_excused` of the cells may fail that, as those with a turning point can.
void check_slopes(const CheckedDomain& domain, std::span<const double> resources,
                  std::span<const double> returns, double share_excused) {
  const GridPoints& points = domain.points;
  auto excuses =
      static_cast<std::int64_t>(share_excused * static_cast<double>(points.size() - domain.shocks));
  for (std::int64_t left = 0, right = domain.shocks; right < points.size(); ++left, ++right) {
    const double width = points.state[right] - points.state[left];
    const double slope = (resources[right] - resources[left]) / width;
    const double slack = 1e-6 * std::abs(slope) +
                         1e-14 * (std::abs(resources[left]) + std::abs(resources[right])) / width;
    const auto [least, most] = std::minmax(returns[left], returns[right]);
    if ((slope >= least - slack && slope <= most + slack) || --excuses >= 0) continue;
    refuse(
        "{}: marginal_return is {:.6g}, but the resources have a slope of {:.6g} from there to the "
        "next grid point",
        points.place(left), returns[left], slope);
  }
}

struct LargestChange {
  double share = 0;
  void operator+=(const LargestChange& other) { share = std::max(share, other.share); }
};

class EndogenousGrid {
 public:
  EndogenousGrid(const SavingsProblem& problem, const GridOptions& options)
      : options_(options),
        settings_(checked_settings(problem.discount, options)),
        monitor_(settings_),
        team_(options.threads, &monitor_),
        domain_(problem.domain),
        utility_(problem.risk_aversion),
        discount_(problem.discount),
        resources_(checked_resources(problem, domain_)),
        returns_(domain_.points.ask(problem.marginal_return, "marginal_return")),
        consumption_(resources_),
        marginals_(resources_.size()),
        needed_(resources_.size()) {
    domain_.check_table(returns_, "marginal_return");
    for (std::int64_t point = 0; point < domain_.points.size(); ++point) {
      const std::int64_t before = std::max(point - domain_.shocks, point % domain_.shocks);
      if (returns_[point] <= 0 || resources_[point] < resources_[before] ||
          returns_[point] > returns_[before] * (1 + 1e-9)) {
        refuse(
            "{}: the endogenous grid method needs resources that rise with the state, at a "
            "marginal return that does not; solve_continuous needs neither",
            domain_.points.place(point));
      }
      consumption_[point] -= domain_.grid.front();
    }
    check_slopes(domain_, resources_, returns_, 0);
  }

  GridSolution run() && {
    const double most_iterations = 1000 + 200 / (1 - discount_);
    GridSolution solution;
    while (!solution.converged && !monitor_.at_limit()) {
      invert_euler_equation();
      solution.residual = interpolate().share;
      solution.converged = solution.residual <= options_.tolerance;
      solution.iterations = ++monitor_.progress.iterations;
      if (!options_.max_iterations && static_cast<double>(solution.iterations) > most_iterations) {
        refuse("consumption does not settle; the problem may have no solution");
      }
    }
    for (std::int64_t point = 0; point < domain_.points.size(); ++point) {
      const double limit = domain_.grid.front();
      const bool constrained = consumption_[point] >= resources_[point] - limit;
      solution.next.push_back(constrained ? limit : resources_[point] - consumption_[point]);
      solution.rewards.push_back(utility_(consumption_[point]));
    }
    solution.consumption = std::move(consumption_);
    solution.seconds = monitor_.seconds();
    return solution;
  }

 private:
  [[nodiscard]] std::int64_t rows_in_task() const {
    return std::max<std::int64_t>(1, kLightGrain / 8 / domain_.shocks);
  }

  /// Finds the consumption that goes with choosing each grid point.
  void invert_euler_equation() {
    const std::int64_t shocks = domain_.shocks;
    team_.split(std::ssize(domain_.grid), rows_in_task(),
                [&](std::int64_t begin, std::int64_t end) {
                  for (std::int64_t point = begin * shocks; point < end * shocks; ++point) {
                    marginals_[point] =
                        discount_ * returns_[point] * utility_.marginal(consumption_[point]);
                  }
                  domain_.expect(marginals_, begin, end, needed_);
                  for (std::int64_t point = begin * shocks; point < end * shocks; ++point) {
                    needed_[point] = utility_.consumption_at(needed_[point]);
                  }
                });
  }

  LargestChange interpolate() {
    const std::int64_t shocks = domain_.shocks;
    const std::span<const double> grid = domain_.grid;
    const auto piece = [&](std::int64_t begin, std::int64_t end) {
      LargestChange change;
      for (std::int64_t shock = 0; shock < shocks; ++shock) {
        const auto needed = [&](std::int64_t row) { return needed_[row * shocks + shock]; };
        const auto cash = [&](std::int64_t row) { return needed(row) + grid[row]; };
        std::int64_t left = 0;
        for (std::int64_t right = std::ssize(grid) - 1; right - left > 1;) {
          const std::int64_t middle = (left + right) / 2;
          (cash(middle) <= resources_[begin * shocks + shock] ? left : right) = middle;
        }
        for (std::int64_t point = begin * shocks + shock; point < end * shocks; point += shocks) {
          const double resources = resources_[point];
          while (left + 2 < std::ssize(grid) && cash(left + 1) <= resources) ++left;
          const double slope = (needed(left + 1) - needed(left)) / (cash(left + 1) - cash(left));
          const double found = resources <= cash(0)
                                   ? resources - grid.front()
                                   : needed(left) + slope * (resources - cash(left));
          if (!(found > 0 && std::isfinite(found))) {
            refuse("{}: consumption falls to {}; the problem may have no solution",
                   domain_.points.place(point), found);
          }
          change += {std::abs(std::exchange(consumption_[point], found) - found) / found};
        }
      }
      return change;
    };
    return team_.sum(std::ssize(grid), rows_in_task(), piece);
  }

  const GridOptions& options_;
  SolveOptions settings_;
  Monitor monitor_;
  Team team_;
  CheckedDomain domain_;
  Utility utility_;
  double discount_;
  std::vector<double> resources_;
  std::vector<double> returns_;
  std::vector<double> consumption_;
  std::vector<double> marginals_;
  std::vector<double> needed_;
};

}  // namespace

GridSolution endogenous_grid(const SavingsProblem& problem, const GridOptions& options) {
  return EndogenousGrid(problem, options).run();
}

GridSolution solve_continuous(const SavingsProblem& problem, const GridOptions& options) {
  const Utility utility(problem.risk_aversion);
  const std::vector<double> resources = checked_resources(problem, CheckedDomain(problem.domain));
  // A batch is always all the points, in their order.
  const auto reward = [&](auto, auto, std::span<const double> next, std::span<double> out) {
    std::ranges::transform(resources, next, out.begin(),
                           [&](double cash, double saved) { return utility(cash - saved); });
  };
  const auto highest = [&](auto, auto, std::span<double> out) {
    std::ranges::copy(resources, out.begin());
  };
  GridSolution solution = solve_continuous(ContinuousProblem{.domain = problem.domain,
                                                             .discount = problem.discount,
                                                             .reward = reward,
                                                             .highest = highest},
                                           options);
  std::ranges::transform(resources, solution.next, std::back_inserter(solution.consumption),
                         std::minus());
  return solution;
}

std::vector<double> euler_errors(const SavingsProblem& problem, std::span<const double> next,
                                 std::span<const double> points) {
  checked_settings(problem.discount, {});
  const CheckedDomain domain(problem.domain);
  const Utility utility(problem.risk_aversion);
  domain.check_table(next, "next");
  check_slopes(domain, checked_resources(problem, domain),
               domain.points.ask(problem.marginal_return, "marginal_return"), 0.5);
  for (const double x : points) {
    if (x >= domain.grid.front() && x <= domain.grid.back()) continue;
    refuse("the point {} is outside the grid, {} to {}", x, domain.grid.front(),
           domain.grid.back());
  }
  const std::int64_t shocks = domain.shocks;
  // What the policy saves, and what that leaves to consume.
  const auto follow = [&](const GridPoints& at) {
    std::vector<double> saved(at.size());
    std::vector<double> consumed = at.ask(problem.resources, "resources");
    for (std::int64_t point = 0; point < at.size(); ++point) {
      saved[point] = std::max(Cell(domain.grid, at.state[point]).of(next, shocks, point % shocks),
                              domain.grid.front());
      consumed[point] -= saved[point];
      if (!(consumed[point] > 0))
        refuse("{}: the policy consumes {}", at.place(point), consumed[point]);
    }
    return std::pair(std::move(saved), std::move(consumed));
  };
  const auto [saved, consumed] = follow(GridPoints(points, domain.shock_values));
  const GridPoints tomorrow(saved, domain.shock_values);
  const std::vector<double> consumed_next = follow(tomorrow).second;
  const std::vector<double> returns = tomorrow.ask(problem.marginal_return, "marginal_return");

  std::vector<double> errors(saved.size());
  for (std::int64_t point = 0; point < std::ssize(errors); ++point) {
    double expected = 0;
    for (std::int64_t shock = 0; shock < shocks; ++shock) {
      const std::int64_t later = point * shocks + shock;
      expected += domain.transitions[point % shocks * shocks + shock] * returns[later] *
                  utility.marginal(consumed_next[later]);
    }
    const double excess = 1 - utility.consumption_at(problem.discount * expected) / consumed[point];
    // A search ends within rounding of the limit, and need not hit it.
    const bool at_limit = saved[point] - domain.grid.front() <= 1e-9 * consumed[point];
    errors[point] = at_limit ? std::max(excess, 0.0) : std::abs(excess);
  }
  return errors;
}

}  // namespace bellmanite::economics
