"""Times reachable tubes beside `hj-reachability`, which must be installed, and compares the values.

Both use the same grid, scheme, time steps and precision. The peer's compile time is left out; our
time includes calling the NumPy dynamics and keeping the snapshots.
"""

import argparse

import numpy as np

from bellmanite import control

from ..report import Row, print_table
from ..timing import fastest_call, in_child

# Long enough that each side gets at least two runs.
SECONDS = 0.6
ACCURACIES = {"upwind1": "low", "eno2": "medium", "weno3": "high", "weno5": "very_high"}


def car(horizon: float) -> control.ReachProblem:
    """A car that steers and accelerates to a disc, in a wind."""
    grid = control.Grid((-4, 4, 25), (-4, 4, 25), (0, 2, 17), (0, 2 * np.pi, 24), periodic=3)
    dynamics = control.AffineDynamics(
        lambda x: [x[2] * np.cos(x[3]), x[2] * np.sin(x[3]), 0, 0],
        control_matrix=np.eye(4)[:, 2:],
        controls=control.Box([-1, -1], [1, 1]),
        disturbance_matrix=np.eye(4)[:, :2],
        disturbances=control.Ball([0, 0], 0.2),
    )
    return control.ReachProblem(
        grid, dynamics, target=lambda x: np.hypot(x[0], x[1]) - 1, horizon=horizon
    )


def peer(problem: control.ReachProblem, scheme: str, single: bool) -> tuple[float, np.ndarray]:
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", not single)
    import hj_reachability as hj
    import jax.numpy as jnp

    class Car(hj.ControlAndDisturbanceAffineDynamics):
        def open_loop_dynamics(self, x, time):
            return jnp.array([x[2] * jnp.cos(x[3]), x[2] * jnp.sin(x[3]), 0, 0])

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
    settings = hj.SolverSettings.with_accuracy(
        ACCURACIES[scheme], hamiltonian_postprocessor=hj.solver.backwards_reachable_tube
    )
    first = jnp.asarray(problem.target(problem.grid.states))

    def run(horizon: float) -> np.ndarray:
        values = hj.step(settings, dynamics, grid, 0.0, first, -horizon, progress_bar=False)
        return np.asarray(values)

    run(1e-4)  # This compiles it.
    return fastest_call(lambda: run(problem.horizon), SECONDS)


def race(name: str, problem: control.ReachProblem, scheme: str, single: bool) -> Row:
    theirs, expected = in_child(lambda: peer(problem, scheme, single))

    def ours(threads: int) -> tuple[float, np.ndarray]:
        options = {"single_precision": single, "epsilon": 1e-6, "threads": threads}
        return fastest_call(
            lambda: control.reachable_set(problem, scheme=scheme, **options).values, SECONDS
        )

    (alone, _), (seconds, values) = ours(1), ours(0)
    difference = float(np.abs(values - expected).max())
    if not difference < 1e-2:
        raise AssertionError(f"{name}: the two answers differ by {difference}")
    return {
        "problem": name,
        "scheme": scheme,
        "precision": "single" if single else "double",
        "peer s": theirs,
        "ours s": seconds,
        "one thread s": alone,
        "ratio": theirs / seconds,
        "largest difference": difference,
    }


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheme", choices=ACCURACIES, default="weno5")
    scheme = parser.parse_args(argv).scheme
    cases = {"Air3D": control.problems.two_aircraft(), "car, 4-D": car(1.5)}
    print_table([race(*case, scheme, single) for case in cases.items() for single in (True, False)])
