"""Merton's portfolio: how much of one's wealth to risk, and how much to consume."""

import numpy as np

from bellmanite.control import problems, solve_hjb

best = solve_hjb(problems.merton(), scheme="central")
for wealth in (0.5, 1, 4):
    share, consumed = best.control(np.log(wealth))
    print(
        f"wealth {wealth}: risk {share:.3f} (exactly 0.5), consume {consumed:.4f} (0.04), "
        f"value {best.value(np.log(wealth)):.1f} ({-625 / wealth:.1f})"
    )
