"""Runs mdpax on the CPU. It is a script, since mdpax brings JAX and CUDA, best kept apart.

Usage: python peer_mdpax.py SETTINGS.json RESULTS.npz
"""

import json
import os
import sys
import time
from pathlib import Path


def main(settings_file: str, results_file: str) -> None:
    settings = json.loads(Path(settings_file).read_text())
    os.environ["JAX_PLATFORMS"] = "cpu"
    # It uses the cores best as one device each.
    os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={os.cpu_count()}"

    import jax
    import numpy as np

    jax.config.update("jax_enable_x64", True)
    from mdpax import problems, solvers

    given = {k: tuple(v) if isinstance(v, list) else v for k, v in settings["parameters"].items()}
    started = time.perf_counter()
    problem = getattr(problems, settings["problem"])(**given)
    solver = getattr(solvers, settings["solver"])(problem, verbose=0, **settings["options"])
    # With several devices, recent versions of JAX refuse the placement that mdpax gives its values.
    update = solver._update_values
    solver._update_values = lambda *given: update(*given[:-1], np.asarray(given[-1]))
    state = solver.solve(max_iterations=settings["max_iterations"])
    values, policy = np.asarray(state.values), np.asarray(state.policy)
    seconds = time.perf_counter() - started
    np.savez(
        results_file, seconds=seconds, iterations=state.info.iteration, values=values, policy=policy
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
