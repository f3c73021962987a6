"""Solves one saved game with sgamesolver. It is run by the Python that has that package.

Usage: python peer_sgamesolver.py GAME.npz HOMOTOPY RESULT.npz
"""

import sys
import time

import numpy as np
import sgamesolver


def main(game_path: str, homotopy_name: str, result_path: str) -> None:
    saved = np.load(game_path)
    payoffs, transitions = list(saved["R"].swapaxes(0, 1)), list(saved["P"])
    game = sgamesolver.SGame(payoffs, transitions, float(saved["discount"]))
    started = time.process_time()
    homotopy = getattr(sgamesolver.homotopy, homotopy_name)(game)
    homotopy.solver_setup()
    homotopy.solver.verbose = 0
    homotopy.solve()
    seconds = time.process_time() - started
    np.savez(result_path, seconds=seconds, strategies=homotopy.equilibrium.strategies)


if __name__ == "__main__":
    main(*sys.argv[1:])
