"""Real MPI ranks on this machine. Waiting ranks spin, so every job is short."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest

import bellmanite as bm

HERE = Path(__file__).parent
MPIEXEC = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
COMMAND = ("-m", "bellmanite", "solve")


def start(ranks, *arguments, cwd):
    command = [MPIEXEC, "-n", str(ranks), sys.executable, *map(str, arguments)]
    return subprocess.Popen(
        command,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run(ranks, *arguments, cwd):
    """The exit code, the output and the errors."""
    with start(ranks, *arguments, cwd=cwd) as job:
        try:
            output, errors = job.communicate(timeout=300)
        finally:
            job.terminate()
    return job.returncode, output, errors


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mpi")
    write = (
        "import mpi_ranks as m; mdp = m.whole_model().with_defaults(discount=0.9); "
        "[mdp.save(f'queue.{e}') for e in ('umb', 'parquet')]"
    )
    environment = os.environ | {"PYTHONPATH": str(HERE)}
    subprocess.run([sys.executable, "-c", write], cwd=folder, env=environment, check=True)
    # In no order, and in many row groups.
    table = pyarrow.parquet.read_table(folder / "queue.parquet")
    order = np.argsort(table["state"].to_numpy() // 30 % 3, kind="stable")
    pyarrow.parquet.write_table(table.take(order), folder / "queue.parquet", row_group_size=100)

    bm.problems.gambler().save(folder / "other-terminal.umb")
    bm.problems.grid_world().with_defaults(minimize=True).save(folder / "other-grid.umb")
    for path in sorted((HERE.parents[2] / "shared/models/umb").glob("*.umb")):
        try:
            is_fit = bm.load(path).durations is None and bm.load(path).num_states >= 4
        except bm.InputError:
            continue
        if is_fit and path.read_bytes().startswith(b"\x1f\x8b"):
            (folder / f"other-{path.name}").write_bytes(gzip.decompress(path.read_bytes()))
    return folder


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_ranks_agree_with_one_process(ranks, folder):
    code, _, errors = run(ranks, "-m", "mpi4py", HERE / "mpi_ranks.py", folder, cwd=folder)
    assert code == 0, errors


def test_the_command_reads_and_writes_by_rank(folder):
    options = "queue.parquet", "--discount", 0.97, "--json", "--output", "best.parquet"
    code, output, errors = run(2, *COMMAND, *options, cwd=folder)
    assert (code, errors) == (0, "")
    answer = json.loads(output)
    alone = bm.solve(bm.load(folder / "queue.umb"), bm.Discounted(0.97))
    assert answer["values"] == pytest.approx(alone.values, rel=2e-6)
    assert answer["policy"] == alone.policy.tolist()
    assert answer["files"] == ["best.0-of-2.parquet", "best.1-of-2.parquet"]
    second = pyarrow.parquet.read_table(folder / answer["files"][1]).to_pydict()
    assert second["state"] == list(range(60, 120))
    assert second["value"] == answer["values"][60:]


def test_the_command_takes_any_model_whole(tmp_path):
    bm.problems.delivery_robot().save(tmp_path / "robot.csv")
    code, output, errors = run(2, *COMMAND, "robot.csv", "--horizon", 5, cwd=tmp_path)
    assert code == 0
    assert output.count("The best policy") == 1
    assert "lobby" in output
    assert errors.count("every rank reads all of robot.csv") == 1


def test_a_bad_row_on_one_rank_ends_all(folder):
    table = pyarrow.parquet.read_table(folder / "queue.parquet").to_pydict()
    table["probability"][table["state"].index(100)] += 0.125
    pyarrow.parquet.write_table(pyarrow.table(table), folder / "bad.parquet")
    code, output, errors = run(2, *COMMAND, "bad.parquet", "--average", cwd=folder)
    assert (code, output) == (2, "")
    assert errors == (
        "bellmanite: bad.parquet: rank 1: state 100, action wait: "
        "probabilities sum to 1.125, not 1\n"
    )


def test_a_killed_job_resumes(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import os, pathlib, bellmanite as bm\n"
        "from mpi4py import MPI\n"
        "pathlib.Path(f'pid{MPI.COMM_WORLD.rank}').write_text(str(os.getpid()))\n"
        "ring = lambda s, a: [((s + a) % 40, 1, s % 7)]\n"
        "mdp = bm.DistributedMdp.from_function(40, [1, 2], ring, comm=MPI.COMM_WORLD)\n"
    )
    options = "slow.py:mdp", "--discount", 0.99999, "--checkpoint", "saved", "--json"
    slowly = "--method", "value-iteration", "--checkpoint-seconds", 0
    files = [tmp_path / f"saved.{rank}-of-2" for rank in range(2)]
    with start(2, *COMMAND, *options, *slowly, cwd=tmp_path) as job:
        while not all(file.exists() and file.stat().st_size > 200 for file in files):
            assert job.poll() is None, job.stderr.read()
            time.sleep(0.01)
        os.kill(int((tmp_path / "pid1").read_text()), signal.SIGKILL)
        job.communicate()
    assert job.returncode != 0

    code, output, errors = run(2, *COMMAND, *options, cwd=tmp_path)
    assert code == 0, errors
    answer = json.loads(output)
    assert "resumed from a checkpoint" in answer["techniques"]
    whole = bm.Mdp.from_function(0, [1, 2], lambda s, a: [((s + a) % 40, 1, s % 7)])
    assert answer["values"] == pytest.approx(bm.solve(whole, bm.Discounted(0.99999)).values)
