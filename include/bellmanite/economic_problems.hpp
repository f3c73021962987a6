#pragma once

// Ready-made structured models from economics. All of them have rewards, to be maximised. A
// parameter out of its range is an InputError that names it. Where a model puts a continuous
// variable on a grid, a solution's bounds cover that discretised model alone.

#include <cstdint>
#include <vector>

#include "bellmanite/markov_chain.hpp"
#include "bellmanite/structured.hpp"

namespace bellmanite::problems {

struct JobSearchOptions {
  /// The offers, rising, and their chances. With both empty, 51 wages from 10 to 60 that follow a
  /// beta-binomial(50, 200, 100). With wages alone, all are equally likely.
  std::vector<double> wages{};
  std::vector<double> probabilities{};
  double benefit = 25;
  /// The chance that a job ends after each period of work.
  double separation = 0;
};

/// McCall's job search. The states are "employed", 0 or 1, and the "wage" earned or on offer. The
/// choice "accept" is 1 to work, which the employed must, or 0 to draw the benefit and a new offer.
StructuredModel job_search(const JobSearchOptions& options = {});

struct GrowthOptions {
  double capital_share = 0.36;
  double depreciation = 0.1;
  double risk_aversion = 2;
  /// It sets the grid alone, which reaches `width` times the steady state to each side of it.
  double discount = 0.96;
  double width = 0.5;
  std::int64_t points = 1000;
  /// Of productivity. The default is 7 points of Rouwenhorst's chain for log z.
  economics::MarkovChain shocks = default_shocks();

  static economics::MarkovChain default_shocks();
};

/// Stochastic growth. The states are "productivity" z and "capital" k, and the choice is
/// "next_capital" on the same grid. What is left of z k^capital_share + (1 - depreciation) k is
/// consumed.
StructuredModel stochastic_growth(const GrowthOptions& options = {});

struct RbcOptions {
  /// Fewer or more make the same range coarser or finer.
  std::int64_t points = 17'820;
};

/// The growth model with which Aruoba and Fernandez-Villaverde compare programming languages: full
/// depreciation, a reward of 0.05 log c, and a discount of 0.95. One of their rows of probabilities
/// sums to 1.0001, and is rescaled here.
StructuredModel rbc(const RbcOptions& options = {});

struct AiyagariOptions {
  double interest = 0.03;
  /// The firm's, from which the wage follows.
  double capital_share = 0.33;
  double depreciation = 0.05;
  double risk_aversion = 1;
  /// The grid is even.
  double min_assets = 1e-10;
  double max_assets = 18;
  std::int64_t points = 200;
  economics::MarkovChain labour{{0.1, 1}, {0.9, 0.1, 0.1, 0.9}};
};

/// Aiyagari's household. The states are "labour" and "assets", and the choice is "next_assets" on
/// the same grid. What is left of wage * labour + (1 + interest) * assets is consumed.
StructuredModel aiyagari(const AiyagariOptions& options = {});

struct AiyagariMarket {
  double interest = 0;
  double wage = 0;
  /// What the firm demands, and what households hold. Choices on a grid make the supply jump, so
  /// the two need not be equal where their difference changes sign.
  double capital = 0;
  double supply = 0;
  /// The share of households in each state.
  std::vector<double> distribution;
};

/// Households at `options.interest`, and a firm that hires one unit of labour.
AiyagariMarket aiyagari_market(const AiyagariOptions& options, double discount,
                               const SolveOptions& solving = {});
/// The same at the interest that clears the market, found to 1e-7 by bisection.
AiyagariMarket aiyagari_equilibrium(AiyagariOptions options, double discount,
                                    const SolveOptions& solving = {});

struct BusEnginesOptions {
  std::int64_t bins = 90;
  double replacement_cost = 10.075;
  /// Keeping an engine costs a thousandth of this for each bin.
  double maintenance_cost = 2.293;
  /// The chances of going on by 0, 1, 2... bins.
  std::vector<double> jumps{1682.0 / 4292, 2555.0 / 4292, 55.0 / 4292};
};

/// Rust's bus engines, by default with the estimates for his group 4. The state is "mileage", which
/// piles up in the last bin. The choice "replace" is 1 to go on as from bin 0. Rust's choices are
/// logit ones: see `economics::solve_soft`, with a discount of 0.9999.
StructuredModel bus_engines(const BusEnginesOptions& options = {});

}  // namespace bellmanite::problems
