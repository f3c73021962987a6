"""Living in a Python process: shared arrays, signals, forks, threads and pickles."""

import gc
import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import bellmanite as bm
from samples import METHODS, SLOW_DISCOUNT, SMALL_ROWS, random_pairs, slow_ring, small, table_of

CRITERION = bm.Discounted(0.9)
LARGE = 100_000


def double_the_probabilities(states, actions, rewards, matrix):
    matrix.data *= 2


def swap_two_probabilities(states, actions, rewards, matrix):
    matrix.data[[0, 1]] = matrix.data[[1, 0]]


def point_outside_the_model(states, actions, rewards, matrix):
    matrix.indices[::2] = 2**31 - 1
    matrix.indices[1::2] = -(2**31)


def wreck_the_small_arrays(states, actions, rewards, matrix):
    states[:] = actions[:] = matrix.indptr[:] = 2**31 - 1
    rewards[:] = np.nan


@pytest.mark.parametrize(
    "change",
    [
        double_the_probabilities,
        swap_two_probabilities,
        point_outside_the_model,
        wreck_the_small_arrays,
    ],
)
@pytest.mark.parametrize("copy", [False, True])
def test_changed_arrays_give_an_error_or_the_old_answer(change, copy):
    arrays = random_pairs(LARGE)
    mdp = bm.Mdp.from_pairs(*arrays, copy=copy)
    assert mdp.summary().shares_arrays != copy
    best = bm.solve(mdp, bm.Discounted(0.5))
    uses = [
        lambda: bm.solve(mdp, bm.Discounted(0.5)).values,
        lambda: bm.solve(mdp, bm.FiniteHorizon(2)).values,
        lambda: bm.evaluate(mdp, best.policy, bm.Discounted(0.5)).values,
        lambda: bm.optimality_backup(mdp, best.values, 0.5),
        lambda: best.q_at(0),
        lambda: [action.q for action in best.explain(0).actions],
        lambda: mdp.outcomes(0, 0),
        lambda: pickle.loads(pickle.dumps(mdp)).outcomes(0, 0),
    ]
    before = [use() for use in uses]
    change(*arrays)
    for use, old in zip(uses, before, strict=True):
        try:
            new = use()
        except bm.InputError:
            if copy:
                raise
        else:
            assert np.array_equal(new, old)


def test_shared_arrays_live_as_long_as_the_model():
    arrays = random_pairs(LARGE)
    probabilities = weakref.ref(arrays[3].data)
    models = [bm.Mdp.from_pairs(*arrays)]
    del arrays
    gc.collect()
    assert probabilities() is not None
    assert bm.solve(models[0], bm.Discounted(0.5)).converged
    with ThreadPoolExecutor() as pool:
        pool.submit(models.clear).result()
    assert probabilities() is None


@pytest.mark.parametrize(
    ("criterion", "method"),
    [(bm.Discounted(SLOW_DISCOUNT), "value_iteration"), (bm.Discounted(0.99), "direct")],
)
def test_ctrl_c_stops_a_solve_within_a_second(criterion, method):
    mdp = slow_ring() if method == "value_iteration" else bm.problems.garnet(num_states=8000)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer needs the GIL to fire, so this also shows that the solve has released it.
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    began = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            bm.solve(mdp, criterion, method=method, time_limit=10)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - began < 1.2
    assert bm.solve(small(), CRITERION).converged


def load_and_solve(path):
    return bm.solve(bm.load(path), CRITERION, threads=2)


def test_a_solve_works_after_fork(tmp_path):
    path = tmp_path / "model.csv"
    bm.problems.garnet(num_states=10_000).save(path)
    in_parent = load_and_solve(path)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        in_children = pool.map_async(load_and_solve, [path, path]).get(timeout=60)
    for in_child in in_children:
        assert np.array_equal(in_child.values, in_parent.values)


def test_one_model_serves_many_threads():
    mdp = bm.problems.garnet(num_states=300)

    def values(method):
        return bm.solve(mdp, CRITERION, method=method).values

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(values, METHODS)), list(map(values, METHODS)))


def test_model_pickles():
    rows = [*SMALL_ROWS, (frozenset("k"), (1, 2), "a", 1, {"fuel": 3})]
    mdp = bm.Mdp.from_rows(rows, start="b", state_sets={"goal": ["end"]})
    again = pickle.loads(pickle.dumps(mdp))
    assert (again.states, again.actions) == (mdp.states, mdp.actions)
    assert (again.start.tolist(), again.state_sets) == (mdp.start.tolist(), mdp.state_sets)
    for reward in mdp.reward_names:
        assert table_of(again, reward) == table_of(mdp, reward)


@pytest.mark.parametrize(
    "criterion", [CRITERION, bm.FiniteHorizon(2, terminal_values={"a": 3}, models=[small()] * 2)]
)
def test_solution_pickles(criterion):
    best = bm.solve(small(), criterion, minimize=True, trace=True)
    again = pickle.loads(pickle.dumps(best))
    for name in dir(best._core):
        if name[0] != "_" and name != "trace" and not callable(getattr(best._core, name)):
            assert np.array_equal(getattr(again._core, name), getattr(best._core, name)), name
    assert again.explain("a") == best.explain("a")
    assert [it.values.tolist() for it in again.trace] == [it.values.tolist() for it in best.trace]


def test_evaluation_and_errors_pickle():
    result = bm.evaluate(
        small(), lambda state: "go", CRITERION, minimize=True, progress=lambda p: 0
    )
    assert pickle.loads(pickle.dumps(result)).loss[0] == pytest.approx(5, rel=1e-5)
    error = pickle.loads(pickle.dumps(bm.AccuracyError("missed", result)))
    assert (str(error), error.solution.action("a")) == ("missed", "go")
    assert isinstance(pickle.loads(pickle.dumps(bm.InputError("bad"))), bm.InputError)


def test_pickles_of_format_2_open():
    stored = pickle.loads((Path(__file__).parent / "data" / "format_2.pickle").read_bytes())
    assert bm.solve(stored["model"], CRITERION).initial_value == pytest.approx(18)
    assert stored["best"].explain("a").value == pytest.approx(18)
    assert stored["finite"].values == pytest.approx([4, 6])
    assert bm.solve(stored["model"], stored["finite"].criterion).values == pytest.approx([4, 6])
    assert stored["reach"].action("a") == "go"
    assert not stored["fixed"].is_stochastic
    assert bm.simulate(stored["fixed"], seed=0).mean == pytest.approx(2, rel=1e-3)
    assert stored["mixed"].is_stochastic
    assert stored["mixed"].values == pytest.approx([2, 4])
    with pytest.raises(bm.InputError, match="stored without its policy"):
        bm.simulate(stored["mixed"], seed=0)


def test_a_pickle_of_another_format_is_refused(monkeypatch):
    pickled = pickle.dumps(small())
    monkeypatch.setattr(bm.pickling, "FORMAT", 0)
    with pytest.raises(bm.InputError, match="this pickle has format"):
        pickle.loads(pickled)


def test_solving_imports_nothing_heavy():
    program = (
        "import sys, bellmanite as bm\n"
        "bm.solve(bm.Mdp.from_pairs([0], [0], [1.0], [[1.0]]), bm.Discounted(0.5)).policy\n"
        "print(*{'scipy', 'rich', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_optional_parts_are_imported_on_first_use():
    parts = "analysis distributed.model economics learn plot reporting structured cli.analysis"
    program = (
        "import sys, bellmanite as bm, bellmanite.cli\n"
        "assert bellmanite.cli.main(['solve', 'gambler']) == 0\n"
        f"assert not [p for p in {parts.split()} if f'bellmanite.{{p}}' in sys.modules]\n"
        "for module in (bm, bm.problems):\n"
        "    assert set(module.__all__) <= set(dir(module)) and not hasattr(module, 'absent')\n"
        "    assert all(hasattr(module, name) for name in dir(module))"
    )
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL)
