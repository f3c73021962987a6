"""The least time to bring a mass to rest at 0, which from (1, 0) is exactly 2.

The time has a cusp along the switching curve, so grids converge slowly and the estimate is rough.
"""

from bellmanite.control import problems, solve_hjb

for points in (31, 61, 121):
    best = solve_hjb(problems.double_integrator(points=points), scheme="semi_lagrangian")
    estimate = best.grid.interpolate(best.grid_errors, [1, 0])
    print(f"{points:3} points: {best.value([1, 0]):.2f}, with a grid error of about {estimate:.2f}")
print("The push at (1, 0) and at (0.3, -1):", best.control([[1, 0], [0.3, -1]]).ravel())
