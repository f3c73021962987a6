"""The least time to bring a mass to rest at 0, which from (1, 0) is exactly 2.

The time has a cusp along the switching curve, which steps between neighbouring points smear.
"""

from bellmanite.control import problems, solve_hjb

for scheme in ("upwind", "semi_lagrangian", "characteristics"):
    for points in (61, 121):
        best = solve_hjb(problems.double_integrator(points=points), scheme=scheme)
        time, error = best.value([1, 0]), best.grid.interpolate(best.grid_errors, [1, 0])
        print(f"{scheme}, {points} points: {time:.2f}, with a grid error of about {error:.2f}")
print("The push at (1, 0) and at (0.3, -1):", best.control([[1, 0], [0.3, -1]]).ravel())
