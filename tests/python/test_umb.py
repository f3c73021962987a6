"""UMB: our own way to store a model, other tools' files, and damaged archives."""

import datetime
import enum
import gzip
import io
import json
import lzma
import random
import tarfile
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import bellmanite as bm
from bellmanite.formats import compression
from format_samples import bits_of, everything, random_model

SAMPLE = Path(__file__).parent / "data" / "additions_1.umb"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reloaded(mdp, name="model.umb", **options):
    mdp.save(name)
    return bm.load(name, **options)


def unpack(path):
    with tarfile.open(path) as archive:
        members = {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
    return json.loads(members.pop("index.json")), members


def pack(index, members, name="model.umb"):
    with tarfile.open(name, "w") as archive:
        for member, content in {"index.json": json.dumps(index).encode(), **members}.items():
            info = tarfile.TarInfo(member)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return name


def integers(*values):
    return np.array(values, "<i8").tobytes()


def coin(**system):
    """By the specification alone: state 0 moves to 1 with probability 1/3, and 1 has no choice."""
    index = {
        "format-version": 1,
        "format-revision": 0,
        "transition-system": {
            **{"time": "discrete", "#players": 1, "#states": 2, "#choices": 1, "#branches": 2},
            **{"#initial-states": 1, "#choice-actions": 0, "#observations": 0},
            "branch-probability-type": {"type": "rational"},
            **system,
        },
    }
    return index, {
        "state-to-choices.bin": integers(0, 1, 1),
        "choice-to-branches.bin": integers(0, 2),
        "branch-to-target.bin": integers(1, 0),
        "branch-to-probability.bin": integers(1, 3, 2, 3),
        "state-is-initial.bin": integers(1),
    }


@pytest.mark.parametrize("name", ["model.umb", "model.umb.gz", "model.umb.xz"])
def test_everything_is_kept(name):
    assert bits_of(reloaded(everything(), name)) == bits_of(everything())


def test_a_file_of_the_first_version_still_opens():
    assert bits_of(bm.load(SAMPLE)) == bits_of(everything())


@pytest.mark.parametrize("kind", [{}, {"width": 300}, {"rates": True}, {"rates": True, "chain": 1}])
def test_random_models_and_their_answers_are_kept_bit_for_bit(kind):
    for seed in range(8):
        mdp = random_model(seed, **kind)
        copy = reloaded(mdp)
        assert bits_of(copy) == bits_of(mdp)
        ours, theirs = (bm.solve(model, bm.Discounted(0.9)) for model in (mdp, copy))
        assert (ours.lower.tobytes(), ours.error_bound) == (
            theirs.lower.tobytes(),
            theirs.error_bound,
        )


def test_labels_keep_their_types():
    labels = [
        *(None, True, -5, 2**70, 2.5, float("inf"), 1j, "1", "", "\ud800\n", b"\xff", ()),
        *((1, ("a", None)), frozenset({(1, 2)}), Fraction(1, 3), Decimal("0.10")),
        *(datetime.date(2020, 2, 29), datetime.datetime(2020, 1, 1, 3), datetime.timedelta(1, 2)),
    ]
    mdp = bm.Mdp.from_rows([(label, label, labels[0], 1, 1) for label in labels])
    assert bits_of(reloaded(mdp)) == bits_of(mdp)


def test_a_label_that_needs_code_is_refused_before_anything_is_written():
    mode = enum.Enum("Mode", "ON")
    with pytest.raises(bm.InputError, match="a Mode cannot be read back without running code"):
        bm.Mdp.from_rows([(mode.ON, 0, mode.ON, 1, 1)]).save("model.umb")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "mdp",
    [
        bm.Mdp.from_rows([(0, 0, 1, 1, 1)], terminal=[0]),
        bm.Mdp.from_rows([(0, 0, 0, 1, -0.0)], action_labels=range(3)),
        bm.Mdp.from_rows([(0, 0, 1, 1, 0)], state_sets={"init": [1], "__terminal__": [0], "": [1]}),
        bm.Mdp.from_rows([(0, 0, 0, 1, {"a": -np.inf, "b": 1}), (0, 1, 0, 1, {"a": 1, "b": 2})]),
    ],
)
def test_odd_models_are_kept(mdp):
    assert bits_of(reloaded(mdp)) == bits_of(mdp)


def test_an_unavailable_action_still_tells_the_direction():
    mdp = reloaded(bm.Mdp.from_rows([(0, 0, 0, 1, 1), (0, 1, 0, 1, -np.inf)]))
    with pytest.raises(bm.InputError, match="state 0, action 1: reward is -inf"):
        bm.solve(mdp, bm.Discounted(0.5), minimize=True)


def test_options_go_over_what_the_file_says():
    mdp = reloaded(everything(), start="é", terminal="near by", state_sets={"first": ["hall way"]})
    assert mdp.start.tolist() == [0, 0, 1, 0]
    assert mdp.terminal.tolist() == [False, True, True, True]
    assert set(mdp.state_sets) == {"goal", "near by", "nowhere", "first"}


def test_rationals_rewards_and_variables_by_the_specification():
    index, members = coin()
    wide = {"type": "rational", "size": 256}
    index["annotations"] = {"rewards": {"r": {"applies-to": ["states", "branches"], "type": wide}}}
    members["annotations/rewards/r/states/values.bin"] = integers(-1, -1, 2, 0, 0, 0, 1, 0)
    members["annotations/rewards/r/branches/values.bin"] = integers(0, 6, 0, 1, 0, 0, 1, 0)
    variables = [
        {"name": "skipped", "type": {"type": "uint", "size": 2}, "is-optional": True},
        {"name": "x", "type": {"type": "int", "size": 9}, "offset": 10},
        {"name": "b", "type": {"type": "bool"}},
        {"padding": 3},
    ]
    index["valuations"] = {"states": {"unique": True, "classes": [{"variables": variables}]}}
    members["valuations/states/valuations.bin"] = np.array([511 << 3, 4096 + 1600], "<u2").tobytes()
    mdp = bm.load(pack(index, members))
    assert mdp.outcomes(0, 0) == [(0, 2 / 3, -0.5), (1, 1 / 3, 5.5)]
    assert mdp.terminal.tolist() == [False, True]
    assert {n: v.tolist() for n, v in mdp.variables.items()} == {"x": [9, 210], "b": [False, True]}


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ({"time": "urgent-stochastic"}, "a Markov automaton"),
        ({"#players": 2}, "a game"),
        ({"#observations": 2}, "a POMDP"),
        ({"branch-probability-type": None}, "a labelled transition system"),
        ({"branch-probability-type": {"type": "double-interval"}}, "an interval model"),
        ({"#states": 2**40}, "state-to-choices.bin has 24 bytes"),
        ({"#choices": 2**40}, "choice-to-branches.bin has 16 bytes"),
        ({"#branches": 2**40}, "branch-to-probability.bin has 32 bytes"),
        ({"#initial-states": 2}, "#initial-states is wrong"),
        ({"#states": "2"}, "#states must be"),
    ],
)
def test_other_kinds_and_lying_counts_are_refused(system, message):
    with pytest.raises(bm.InputError, match=f"model.umb: .*{message}"):
        bm.load(pack(*coin(**system)))


def test_other_versions_are_refused():
    index, members = unpack(SAMPLE)
    with pytest.raises(bm.InputError, match="version 0 of UMB"):
        bm.load(pack(index | {"format-version": 0}, members))
    index["file-data"]["parameters"]["bellmanite"]["version"] = 2
    with pytest.raises(bm.InputError, match="version 2 of Bellmanite's additions"):
        bm.load(pack(index, members))


@pytest.mark.parametrize("name", ["model.umb", "model.umb.gz", "model.umb.xz"])
def test_an_archive_that_is_cut_short_is_refused(name):
    everything().save(name)
    whole = Path(name).read_bytes()
    end = len(whole.rstrip(b"\0"))
    for size in range(0, end, 512 if name == "model.umb" else 61):
        Path(name).write_bytes(whole[:size])
        with pytest.raises(bm.InputError, match=r"cut short|not a UMB file"):
            bm.load(name)


@pytest.mark.parametrize("name", ["bomb.umb", "bomb.drn.gz"])
@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress])
def test_an_archive_that_expands_without_end_is_refused(name, compress, monkeypatch):
    monkeypatch.setattr(compression, "_ANY_FILE_MAY_HOLD", 1 << 20)
    Path(name).write_bytes(compress(bytes(1 << 20)) * 2000)
    with pytest.raises(bm.InputError, match="unpacks to more than"):
        bm.load(name)


def test_a_link_is_refused_and_nothing_is_unpacked():
    with tarfile.open("model.umb", "w") as archive:
        link = tarfile.TarInfo("index.json")
        link.type, link.linkname = tarfile.SYMTYPE, "elsewhere"
        archive.addfile(link)
    with pytest.raises(bm.InputError, match="not a plain file"):
        bm.load("model.umb")
    assert [path.name for path in Path().iterdir()] == ["model.umb"]


def mutate(index, members, rng):
    if rng.random() < 0.5:
        name = rng.choice(sorted(members))
        content = bytearray(members.pop(name))
        if content and rng.random() < 0.8:
            content[rng.randrange(len(content))] = rng.choice([0, 1, 2, 127, 255, 34, 91])
            members[name] = bytes(content)
        return
    while True:
        key = rng.choice(list(index) if isinstance(index, dict) else range(len(index)))
        if not isinstance(index[key], dict | list) or not index[key] or rng.random() < 0.1:
            index[key] = rng.choice([None, 0, 1, 3, -1, 2**31, 2**64, 0.5, 7.0, "", "[1]", [], {}])
            return
        index = index[key]


def fuzz(runs):
    rng, opened = random.Random(0), 0
    models = [everything(), random_model(1, rates=True), random_model(2, rates=True, chain=True)]
    for number, mdp in enumerate(models):
        mdp.save(f"{number}.umb")
    originals = [*(unpack(f"{number}.umb") for number in range(3)), coin()]
    for _ in range(runs):
        index, members = rng.choice(originals)
        index, members = json.loads(json.dumps(index)), dict(members)
        mutate(index, members, rng)
        try:
            opened += bm.load(pack(index, members)).num_states > 0
        except bm.InputError:
            continue
    return opened


def test_a_mutated_archive_is_opened_or_refused():
    assert 0 < fuzz(300) < 300
