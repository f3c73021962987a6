#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/linear/elimination.hpp"
#include "backends/operator.hpp"

namespace bellmanite::detail {

/// Aggregation multigrid, for chains that diffuse: Gauss-Seidel settles what differs between
/// neighbours, and ever coarser chains the rest. One W-cycle costs about ten products.
///
/// On a grid the groups are blocks of points, and incomplete factors take the place of
/// Gauss-Seidel, since they also settle whole lines along which the chain diffuses.
class Multilevel {
 public:
  /// An empty order means that of the states.
  Multilevel(const Transitions& rows, double discount, std::vector<StateIndex> order,
             Context& context);
  /// On the context's grid.
  Multilevel(const Transitions& rows, double discount, Context& context);

  void apply(std::span<const double> in, std::span<double> out);
  /// Makes it a V-cycle, which a coarse chain that overshoots cannot lead as far astray.
  void visit_levels_once() { twice_.assign(twice_.size(), false); }

 private:
  /// A FlowMatrix in single precision, laid out for sweeps in both directions.
  class Level {
   public:
    explicit Level(const FlowMatrix& matrix);

    /// One sweep up, from x = 0 if `kFresh`. `change` gets what it added to x.
    template <bool kFresh>
    void sweep_up(const double* b, double* x, double* change) const;
    /// Adds the residual that such a change has left to each state's group.
    void restrict_residual(const double* change, double* coarse) const;
    void sweep_down(const double* b, double* x) const;

    /// Turns the diagonal into the pivots of incomplete factors, for the next two alone.
    void factor(const FlowMatrix& matrix);
    /// x += (the factors)^-1 (b - A x).
    void smooth(const double* b, double* x);
    /// Adds b - A x to each state's group.
    void restrict_whole_residual(const double* b, const double* x, double* coarse) const;

    /// Empty on the last level.
    Buffer<StateIndex> group;
    // One longer than the level, for the states that have no group.
    Buffer<double> rhs;
    Buffer<double> solution;
    Buffer<double> change;

   private:
    /// Links to adjacent states stand apart, so that a sweep can carry their values in a register.
    struct State {
      double inverse_diagonal;
      float to_previous;
      float to_next;
      std::int32_t links_down;
      std::int32_t links_up;
    };
    struct Link {
      StateIndex to;
      float flow;
    };
    static double product(const Link* links, std::int32_t count, const double* x);

    Buffer<State> states_;
    // Those to earlier states fill it from the front, and those to later ones follow.
    Buffer<Link> links_;
    std::int64_t links_down_ = 0;
    /// Once it is factored.
    Buffer<double> diagonal_;
  };

  /// `points` and `shape` are for a grid.
  void build(FlowMatrix matrix, std::vector<StateIndex> points, std::vector<StateIndex> shape);
  void cycle(std::size_t depth, bool fresh, const double* b, double* x);
  void cycle_on_grid(std::size_t depth, bool fresh, const double* b, double* x);

  Context& context_;
  bool on_grid_;
  std::vector<StateIndex> order_;
  std::vector<Level> levels_;
  /// Of the last level, if it is small.
  std::optional<Elimination> factors_;
  /// Whether the level below each is cheap enough to visit twice.
  std::vector<bool> twice_;
};

}  // namespace bellmanite::detail
