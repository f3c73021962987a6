"""Times reachable tubes beside `hj-reachability`, which must be installed, and compares the values.

Both use the same grid, scheme, time steps and precision. The peer's compile time is left out; our
time includes calling the NumPy dynamics and keeping the snapshots.
"""

import argparse
from functools import partial
from typing import Any

import numpy as np

from bellmanite import control

from ..report import Row, print_table
from ..timing import fastest_call, in_child

# Long enough that each side gets at least two runs.
SECONDS = 0.6
ACCURACIES = {"upwind1": "low", "eno2": "medium", "weno3": "high", "weno5": "very_high"}


def car_drift(module: Any, x: Any, current: Any) -> list[Any]:
    return [x[2] * module.cos(x[3]) + current / 4, x[2] * module.sin(x[3]), 0, 0]


def car(tube: bool) -> control.ReachProblem:
    """A car that steers and accelerates to a disc, in a wind. Unless `tube`, a current swings."""
    grid = control.Grid((-4, 4, 25), (-4, 4, 25), (0, 2, 17), (0, 2 * np.pi, 24), periodic=3)
    dynamics = control.AffineDynamics(
        (lambda x: car_drift(np, x, 0)) if tube else (lambda x, t: car_drift(np, x, np.sin(4 * t))),
        control_matrix=np.eye(4)[:, 2:],
        controls=control.Box([-1, -1], [1, 1]),
        disturbance_matrix=np.eye(4)[:, :2],
        disturbances=control.Ball([0, 0], 0.2),
    )
    return control.ReachProblem(
        grid, dynamics, target=lambda x: np.hypot(x[0], x[1]) - 1, horizon=1.5, tube=tube
    )


def peer(problem: control.ReachProblem, scheme: str, single: bool) -> tuple[float, np.ndarray]:
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", not single)
    import hj_reachability as hj
    import jax.numpy as jnp

    class Car(hj.ControlAndDisturbanceAffineDynamics):
        def open_loop_dynamics(self, x, time):
            return jnp.array(car_drift(jnp, x, 0 if problem.tube else jnp.sin(4 * time)))

        def control_jacobian(self, x, time):
            return jnp.eye(4)[:, 2:]

        def disturbance_jacobian(self, x, time):
            return jnp.eye(4)[:, :2]

    box, ball = hj.sets.Box(-jnp.ones(2), jnp.ones(2)), hj.sets.Ball(jnp.zeros(2), 0.2)
    dynamics = hj.systems.Air3d() if problem.grid.dimensions == 3 else Car("min", "max", box, ball)
    low, high, _ = np.transpose(problem.grid.ranges)
    grid = hj.Grid.from_lattice_parameters_and_boundary_conditions(
        hj.sets.Box(low, high), problem.grid.shape, periodic_dims=problem.grid.dimensions - 1
    )
    tube = {"hamiltonian_postprocessor": hj.solver.backwards_reachable_tube}
    settings = hj.SolverSettings.with_accuracy(ACCURACIES[scheme], **(tube if problem.tube else {}))
    first = jnp.asarray(problem.target(problem.grid.states))

    def run(horizon: float) -> np.ndarray:
        values = hj.step(settings, dynamics, grid, horizon, first, 0.0, progress_bar=False)
        return np.asarray(values)

    run(1e-4)  # This compiles it.
    return fastest_call(lambda: run(problem.horizon), SECONDS)


def race(name: str, problem: control.ReachProblem, scheme: str) -> list[Row]:
    """Both sides are held against our answer in double precision."""
    rows = []
    for single in False, True:
        theirs, their_values = in_child(partial(peer, problem, scheme, single))
        solve = partial(
            control.reachable_set, problem, scheme=scheme, single_precision=single, epsilon=1e-6
        )
        alone, _ = fastest_call(partial(solve, threads=1), SECONDS)
        seconds, found = fastest_call(solve, SECONDS)
        if not single:
            values = found.values
        their_gap, our_gap = (float(np.abs(v - values).max()) for v in (their_values, found.values))
        if not max(their_gap, our_gap) < (1e-2 if single else 1e-8):
            raise AssertionError(f"{name}: the peer is off by {their_gap}, and we are by {our_gap}")
        rows.append(
            {
                "problem": name,
                "precision": "single" if single else "double",
                "peer s": theirs,
                "ours s": seconds,
                "one thread s": alone,
                "ratio": theirs / seconds,
                "peer from our double": their_gap,
                "ours from our double": our_gap,
            }
        )
    return rows


def main(argv: list[str]) -> None:
    cases = {"air3d": control.problems.two_aircraft(), "car": car(True), "current": car(False)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheme", choices=ACCURACIES, default="weno5")
    parser.add_argument("--problems", nargs="+", choices=cases, default=list(cases))
    arguments = parser.parse_args(argv)
    print_table(
        [row for name in arguments.problems for row in race(name, cases[name], arguments.scheme)]
    )
