"""DRN, explicit files, Cassandra's format and PETSc matrices, and `bellmanite convert`."""

import gzip
import json
import struct
from pathlib import Path

import numpy as np
import pytest

import bellmanite as bm
from bellmanite.cli import main
from format_samples import everything, random_model
from samples import table_of

WRITERS = [
    *((f"model.{ending}", None) for ending in ("drn", "drn.gz", "tra", "tra.xz", "pexp", "mdp")),
    ("model.tra", "storm-explicit"),
]
MACHINE = "discount: 0.5\nvalues: cost\nstates: 1\nactions: cheap dear\nT: * identity\n" + (
    "R: cheap : * : * 1\nR: dear : * : * 3\n"
)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(**files):
    """A name's underscores stand for points. Returns the first."""
    paths = [Path(name.replace("_", ".")) for name in files]
    for path, text in zip(paths, files.values(), strict=True):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
    return paths[0]


@pytest.mark.parametrize(("name", "format"), WRITERS)
@pytest.mark.parametrize("kind", [{}, {"chain": True}, {"chain": True, "rates": True}])
def test_every_writer_round_trips(name, format, kind, tmp_path):
    for seed in range(4):
        mdp = random_model(seed, **kind).with_defaults(discount=seed / 3, minimize=seed > 1)
        path = tmp_path / f"{seed}-{name}"
        only = mdp.reward_names[0] if name.endswith("mdp") else None
        if only and "rates" in kind:
            with pytest.raises(bm.InputError, match="cannot hold continuous time"):
                mdp.save(path, reward=only)
            continue
        mdp.save(path, format=format, reward=only)
        copy = bm.load(path)
        assert copy.reward_names == mdp.reward_names[: 1 if name.endswith("mdp") else None]
        assert list(copy.actions) == list(mdp.actions)
        assert copy.pair_states.tolist() == mdp.pair_states.tolist()
        assert copy.pair_actions.tolist() == mdp.pair_actions.tolist()
        assert copy.state_sets["goal"] == mdp.state_sets["goal"]
        assert set(copy.state_sets) <= {"goal", "init"}
        assert (copy.discount, copy.minimize) == (mdp.discount, mdp.minimize)
        np.testing.assert_allclose(copy.start, mdp.start, rtol=1e-14)
        assert abs(copy.transitions() - mdp.transitions()).max() < 1e-15
        for reward in copy.reward_names:
            np.testing.assert_allclose(copy.rewards(reward), mdp.rewards(reward), rtol=1e-14)
        if "rates" in kind:
            np.testing.assert_allclose(copy.durations, mdp.durations, rtol=1e-14)


@pytest.mark.parametrize("name", ["model.drn", "model.mdp"])
def test_comments_keep_what_the_format_has_no_place_for(name):
    mdp = everything()
    mdp.save(name, reward="time" if name.endswith("mdp") else None)
    copy = bm.load(name)
    assert list(copy.states) == list(map(str, mdp.states))
    assert list(copy.actions) == ["go", "7"]
    assert (copy.discount, copy.minimize, copy.start.tolist()) == (0.9, True, mdp.start.tolist())
    assert (copy.state_sets["near by"], copy.state_sets["nowhere"]) == (["(1, 2)", "é"], [])
    np.testing.assert_allclose(bm.solve(copy).values, bm.solve(mdp).values)


@pytest.mark.parametrize("name", ["grid.drn", "grid.mdp"])
def test_tuples_come_back_as_tuples(name):
    grid = bm.problems.grid_world()
    grid.save(name)
    copy = bm.load(name)
    assert (copy.states, copy.actions, copy.discount) == (grid.states, grid.actions, None)


@pytest.mark.parametrize("name", ["model.drn", "model.mdp", "model.tra"])
def test_a_file_that_lacks_its_last_lines_is_refused(name):
    bm.problems.garnet(num_states=5, num_actions=2, branching=2).save(name)
    lines = Path(name).read_text().splitlines(keepends=True)
    for count in range(len(lines)):
        Path(name).write_text("".join(lines[:count]))
        with pytest.raises(bm.InputError, match=name):
            bm.load(name)


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("m.tra", None),
        ("m.pexp.gz", None),
        ("m.tra", "storm-explicit"),
        ("m.tra.zst", "prism-explicit"),
    ],
)
def test_explicit_files_keep_the_states_labels(name, format):
    everything().save(name, format=format)
    assert bm.load(name, format=format).states == everything().states
    bm.Mdp.from_rows([(7, 0, Path("end"), 1, 1)]).save(f"other-{name}", format=format)
    assert bm.load(f"other-{name}", format=format).states == (7, "end")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("2\n[]", "expected the first line"),
        ('1\n["a", "b', "damaged"),
        ('1\n["a"]', "1 state_labels for 4 states"),
    ],
)
def test_names_that_do_not_fit_are_refused(names, message):
    everything().save("m.tra")
    written(m_names=f"# Bellmanite's state names, version {names}")
    with pytest.raises(bm.InputError, match=message):
        bm.load("m.tra")


def test_a_chain_of_rates_that_is_cut_short_misses_its_exit_rate():
    bm.Mdp.from_rates([(0, 0, 1, 2, 0), (1, 0, 0, 12.5, 0)]).save("model.drn")
    written(cut_drn=Path("model.drn").read_bytes()[:-4])
    with pytest.raises(bm.InputError, match=r"state 1 sum to 1, not to its exit rate 12\.5"):
        bm.load("cut.drn")


def test_what_a_format_cannot_hold_is_refused_and_the_old_file_stays():
    written(model_tra="old")
    with pytest.raises(bm.InputError, match="negative"):
        bm.problems.delivery_robot().save("model.tra", format="storm-explicit")
    with pytest.raises(bm.InputError, match="a choice of actions in continuous time"):
        random_model(0, rates=True).save("model.tra")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("model.tra", "old")]


def test_companions_are_found_beside_the_model_unless_given():
    path = written(
        m_tra="2 1\n0 1 1\n",
        m_lab='0="init" 1="far"\n1: 0 1\n',
        m_sta="(x,on)\n0:(-4,true)\n1:(7,false)\n",
        m1_srew='# Reward structure "time"\n2 1\n0 3\n',
        m1_trew='# Reward structure "time"\n2 1\n0 1 1/2\n',
        m10_srew="2 0\n",
        m2_tra="1 1\n0 0 1\n",
        m2_srew="1 1\n0 9\n",
    )
    mdp = bm.load(path)
    assert (mdp.reward_names, mdp.rewards().tolist()) == (["time", "reward10"], [3.5])
    assert (mdp.start.tolist(), mdp.state_sets["far"]) == ([0, 1], [1])
    assert mdp.mask(lambda state: state.x < 0 and state.on).tolist() == [True, False]
    given = bm.load(path, "m1.trew")
    assert (given.rewards().tolist(), given.state_sets["far"]) == ([0.5], [1])
    mdp.save("copy.tra")
    assert bm.load("copy.tra").variables["x"].tolist() == [-4, 7]


def test_saving_neither_mixes_with_old_files_nor_replaces_another_models():
    random_model(1).save("m.tra")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(bm.InputError, match=r"m1\.trew, m2\.trew would be read as part of it"):
        random_model(0).save("m.tra")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    random_model(0).save("n1.tra")
    with pytest.raises(bm.InputError, match=r"n1\.trew belongs to n1\.tra"):
        random_model(1).save("n.tra")


def test_a_file_as_an_editor_saves_it_or_compressed_is_the_same():
    clean = table_of(bm.load(written(a_mdp=MACHINE)))
    assert table_of(bm.load(written(b_MDP="\ufeff" + MACHINE.replace("\n", " \r\n")))) == clean
    assert table_of(bm.load(written(c_mdp_gz=gzip.compress(MACHINE.encode())))) == clean
    with pytest.raises(bm.InputError, match="UTF-16"):
        bm.load(written(d_mdp=MACHINE.encode("utf-16")))


def test_options_apply_and_errors_name_the_file():
    path = written(m_tra="dtmc\n0 0 0.25\n0 1 0.25\n")
    with pytest.raises(
        bm.InputError, match=r"m\.tra: state 0, action 0: probabilities sum to 0\.5"
    ):
        bm.load(path)
    mdp = bm.load(path, normalize=True, state_labels="ab", action_labels=["toss"], start="b")
    assert (mdp.outcomes("a", "toss")[1], mdp.start.tolist()) == (("b", 0.5, 1), [0, 1])
    with pytest.raises(bm.InputError, match="so they are not rates"):
        bm.load(path, rates=True)
    assert bm.load(written(n_tra="2 1\n0 1 0.25\n"), rates=True).durations.tolist() == [4]


@pytest.mark.parametrize(("integer", "real"), ["id", "qd", "if"])
def test_petsc_matrices_of_any_width(integer, real):
    moves = [1211216, 4, 2, 5, 1, 2, 1, 1, 1, 0, 1, 0, 1, 1, 0.25, 0.75, 1, 1]
    path = written(
        P_bin=struct.pack(f">13{integer}5{real}", *moves),
        g_bin=struct.pack(f">4{integer}4{real}", 1211216, 2, 2, -1, 1, 2, 3, 4),
    )
    mdp = bm.load(path)
    assert mdp.transitions().toarray().tolist() == [[0, 1], [0.25, 0.75], [1, 0], [0, 1]]
    assert mdp.rewards().tolist() == [1, 2, 3, 4]
    with pytest.raises(bm.InputError, match="states by actions"):
        bm.load("g.bin", "P.bin")


@pytest.fixture
def run(capsys):
    def run(line, expect=0):
        assert main(line.split()) == expect
        return "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("options", "value"),
    [("", 2), ("--maximize", 6), ("--discount 0.9", 10), ("--horizon 2", 1.5)],
)
def test_the_files_discount_and_direction_are_the_commands_defaults(run, options, value):
    written(machine_mdp=MACHINE)
    run("convert machine.mdp machine.umb")
    for name in ("machine.mdp", "machine.umb"):
        assert json.loads(run(f"solve {name} {options} --json"))["values"] == pytest.approx([value])


def test_convert(run):
    run("convert delivery-robot robot.umb")
    assert bm.load("robot.umb").discount == 0.95
    run("convert robot.umb robot.csv")
    assert "From the start: 16.2727" in run("solve robot.csv")
    run("convert robot.umb robot.tra")
    run("convert robot.tra robot.lab robot.txt --discount 0.5 --minimize --to drn")
    assert "discount is 0.5" in run("check robot.txt --format drn")
    assert "would replace an input" in run("convert robot.umb robot.umb", expect=2)
    assert "is saved as" in run("convert robot.umb robot.prism", expect=2)


def test_the_command_opens_a_pomdp_only_when_asked(run):
    written(m_pomdp=MACHINE.replace("T:", "observations: 1\nO: * uniform\nT:"))
    assert "--underlying-mdp" in run("solve m.pomdp", expect=2)
    assert json.loads(run("solve m.pomdp --underlying-mdp --json"))["values"] == pytest.approx([2])
