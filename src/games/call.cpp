#include "games/call.hpp"

#include "solvers/checks.hpp"
#include "solvers/solve.hpp"

namespace bellmanite::games {

Call::Call(const Options& options)
    : settings_{.rtol = options.rtol,
                .atol = options.atol,
                .threads = options.threads,
                .max_iterations = options.max_iterations,
                .time_limit = options.time_limit,
                .progress = options.progress} {
  detail::check_options(settings_);
}

Solution Call::solve(const Mdp& mdp, double discount, SolveOptions options) {
  options.threads = settings_.threads;
  if (settings_.time_limit) {
    options.time_limit = std::max(0.0, *settings_.time_limit - monitor.seconds());
  }
  options.progress = [this](const Progress& /*of_the_mdp*/) { monitor.poll(); };
  if (discount == 1) options.initial_values.clear();
  detail::Context own(options);
  Solution solution(mdp, Discounted(discount));
  complaint = detail::solve_in(own, nullptr, options, solution);
  return solution;
}

}  // namespace bellmanite::games
