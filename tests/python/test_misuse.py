"""Every entry point of entry_points.py, misused: a clear error, no crash, nothing half written."""

import contextlib
import io
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import bellmanite as bm
from bellmanite import cli
from entry_points import CALLBACKS, CALLS, COMMANDS, LONG, MDP, ON_A_MODEL, TAKE_NAN, WRITERS

BAD = [None, "x", np.nan, np.inf, -1, 0, 1.5, 10**30, object(), [], {"x": "y"}, [np.nan] * 2]
BAD += [np.zeros((2, 2, 2)), [[1], [1, 2]], lambda *arguments, **keywords: None]
CLEAR = (ValueError, TypeError, FileNotFoundError, bm.AccuracyError, bm.learn.DivergenceError)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def spoiled(call):
    for bad in BAD:
        for at in range(len(call.args)):
            arguments = (*call.args[:at], bad, *call.args[at + 1 :])
            yield at, bad, partial(call.func, *arguments, **call.keywords)
        for name in call.keywords:
            yield name, bad, partial(call, **{name: bad})


@pytest.mark.parametrize("name", CALLS)
def test_bad_arguments(name):
    CALLS[name]()
    faults = []
    for argument, bad, call in spoiled(CALLS[name]):
        try:
            call()
            if bad is np.nan and (name, argument) not in TAKE_NAN:
                faults.append((argument, "takes NaN"))
        except Exception as error:
            # That phrase is the bindings', and lists signatures that no user has seen.
            if not isinstance(error, CLEAR) or "incompatible function arguments" in str(error):
                faults.append((argument, bad, repr(error)[:80]))
    assert faults == []


@pytest.mark.parametrize("name", CALLBACKS)
def test_a_callback_that_throws_is_heard_from(name):
    with pytest.raises(ZeroDivisionError):
        CALLBACKS[name](lambda *arguments, **keywords: 1 / 0)


@pytest.mark.parametrize("name", ON_A_MODEL)
@pytest.mark.parametrize("rows", [[], [(0, 0, 0, 1, 0)], [(0, 0, 0, 1, 1)]], ids=len)
def test_the_least_models(name, rows):
    mdp = bm.Mdp.from_rows(rows, state_labels=[0])
    try:
        answer = ON_A_MODEL[name](mdp)
    except bm.InputError:
        assert not rows or not rows[0][-1], "only one where nothing happens may be refused"
    else:
        assert isinstance(answer, str) or not np.isnan(answer).any()


@pytest.mark.parametrize("name", ON_A_MODEL)
def test_threads_on_one_model(name):
    models = [bm.problems.garnet(num_states=30, num_actions=2) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(ON_A_MODEL[name], models[:1] * 4))
    np.testing.assert_array_equal(answers, [ON_A_MODEL[name](models[1])] * 4)


def test_threads_on_a_structured_model_that_is_not_yet_used():
    model = bm.StructuredModel(x=range(3000))
    model.stage(lambda x: {"x": (x + 1) % 3000, "reward": x})
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: bm.solve(model, bm.FiniteHorizon(2)).value(x=1), range(4)))
    assert found == [3] * 4


def write(name):
    if isinstance(writer := WRITERS[name], str):
        if cli.main([*writer.split(), name]) == cli.Exit.BAD_INPUT:
            raise OSError(name)
    else:
        writer(name)


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_old_file(name):
    write(name)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
            with pytest.raises(OSError, match=name):
                write(name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("name", WRITERS)
def test_a_pipe_or_a_device_is_never_replaced(name):
    os.mkfifo(name)
    with pytest.raises((OSError, bm.InputError), match=name):
        write(name)
    assert [path.is_fifo() for path in Path().iterdir()] == [True]


def test_a_full_standard_output():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "bellmanite", "solve", "forest"]
        ran = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ran.returncode, ran.stderr) == (1, "bellmanite: No space left on device\n")


def test_a_memory_cap():
    program = """
import resource
from entry_points import HUGE, MDP, bm
from bellmanite.cli import main
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 100_000_000,) * 2)
for name, ask in HUGE.items():
    try:
        assert (main(ask.split()) if isinstance(ask, str) else ask()) in (1, 2), name
    except (MemoryError, bm.InputError) as error:
        assert "bad_alloc" not in str(error), name
assert bm.solve(MDP).converged
"""
    here = Path(__file__).parent
    ran = subprocess.run([sys.executable, "-c", program], cwd=here, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "unexpected" not in ran.stderr


@pytest.mark.parametrize("name", LONG)
def test_ctrl_c(name):
    call = LONG[name]()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer needs the GIL to fire, so this also shows that the work has released it.
    timer = threading.Timer(0.02, signal.raise_signal, [signal.SIGINT])
    began = time.thread_time()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert time.thread_time() - began < 1


@pytest.mark.parametrize("line", COMMANDS)
def test_bad_options_of_a_command(line, capsys, monkeypatch):
    MDP.save("m.csv")
    parser, words = cli.build_parser(), line.split()
    monkeypatch.setattr(cli, "build_parser", lambda: parser)
    assert cli.main(words) == 0
    command = parser._subparsers._group_actions[0].choices[words[0]]
    for option in (
        action for action in command._actions if action.option_strings and action.nargs != 0
    ):
        for bad in ("nan", "-1", "", "9" * 30):
            with contextlib.suppress(SystemExit):
                code = cli.main([*words, f"{option.option_strings[-1]}={bad}"])
                assert code in (0, 2), (option.dest, bad, capsys.readouterr().err[-200:])
