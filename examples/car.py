"""A car that cannot stop or turn on the spot plans the quickest path around two obstacles."""

import numpy as np

from bellmanite.control import problems, solve_hjb

OBSTACLES = [(-0.7, -0.5, 0.55), (0.6, 0.7, 0.55)]

best = solve_hjb(problems.car(obstacles=OBSTACLES, goal=(1.5, 1.5, 0.25)))
starts = [[-1.5, -1.5, 0.8], [1.2, -1.2, -np.pi], [-1.2, 1.2, -np.pi / 2]]
for start, run in zip(starts, best.simulate(starts, duration=10), strict=True):
    x, y, _ = run.states.T
    room = min(np.hypot(x - a, y - b).min() - radius for a, b, radius in OBSTACLES)
    print(
        f"from {start[:2]}: planned {best.value(start):.2f} s, drove {run.total:.2f} s, "
        f"with {room:.2f} to spare"
    )
