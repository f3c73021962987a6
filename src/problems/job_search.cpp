#include <algorithm>

#include "base/refuse.hpp"
#include "bellmanite/economic_problems.hpp"
#include "problems/parameters.hpp"

namespace bellmanite::problems {
namespace {

std::vector<double> beta_binomial(int trials, double alpha, double beta) {
  std::vector<double> chances{1};
  for (int i = 0; i < trials; ++i) chances[0] *= (beta + i) / (alpha + beta + i);
  for (int i = 0; i < trials; ++i) {
    chances.push_back(chances.back() * (trials - i) / (i + 1) * (alpha + i) /
                      (beta + trials - i - 1));
  }
  return chances;
}

}  // namespace

StructuredModel job_search(const JobSearchOptions& options) {
  std::vector<double> wages = options.wages;
  std::vector<double> chances = options.probabilities;
  if (wages.empty()) {
    for (int wage = 10; wage <= 60; ++wage) wages.push_back(wage);
    if (chances.empty()) chances = beta_binomial(50, 200, 100);
  }
  if (chances.empty()) chances.assign(wages.size(), 1 / static_cast<double>(wages.size()));
  check_each("wages", wages, chances.size(), check_finite);
  if (std::ranges::adjacent_find(wages, std::greater_equal()) != wages.end()) {
    detail::refuse("wages must rise");
  }
  check_distribution("probabilities", chances);
  check_finite("benefit", options.benefit);
  check_probability("separation", options.separation);

  StructuredBuilder builder;
  const Variable employed = builder.state("employed", Domain::integers(0, 1));
  const Variable wage = builder.state("wage", Domain::listed(wages));
  const Variable accept = builder.choice("accept", Domain::integers(0, 1));
  const Variable searching = builder.temporary("searching", Domain::integers(0, 1));
  builder.stage({.name = "work", .reads = {employed, wage, accept}, .writes = {searching, wage}},
                [=](const Point& at, Outcomes& out) {
                  // Searchers share one wage, so that the offers are summed once for all of them.
                  if (at[accept] == 1) {
                    out.add(1 - options.separation, at[wage], {0, at[wage]});
                    out.add(options.separation, at[wage], {1, wages[0]});
                  } else if (at[employed] == 0) {
                    out.add(1, options.benefit, {1, wages[0]});
                  }
                });
  builder.stage({.name = "offer", .reads = {searching, wage}, .writes = {employed, wage}},
                [=](const Point& at, Outcomes& out) {
                  if (at[searching] == 0 || at[wage] != wages[0])
                    return out.add(1, 0, {1, at[wage]});
                  for (std::size_t i = 0; i < wages.size(); ++i)
                    out.add(chances[i], 0, {0, wages[i]});
                });
  return builder.build();
}

}  // namespace bellmanite::problems
