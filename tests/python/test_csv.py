"""Models in CSV files."""

import csv
import os

import pytest

import bellmanite as bm
from samples import SMALL_ROWS, small, table_of

HEADER = "state,action,next_state,probability,reward\n"
BODY = "".join(",".join(map(str, row)) + "\n" for row in SMALL_ROWS)
CLEAN = HEADER + BODY


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.csv"


def load(path, text, **options):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return bm.load(path, **options)


def each_row(change):
    return "".join(",".join(change(line.split(","))) + "\n" for line in CLEAN.splitlines())


SAVED_FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_row(lambda row: [f'"{c.replace(".", ",")}"' for c in row]),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "capitals": "State,ACTION,Next State,Probability,Reward\n" + BODY,
    "column order": each_row(reversed),
    "other columns": each_row(lambda row: ["note", *row, "", ""]),
    "padding": CLEAN.replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "title": "\ufeffDéjà vu: states, actions,,,\n\n" + CLEAN,
    "signs and exponents": CLEAN.replace("0.5", "+5E-1"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_files_as_people_save_them(path, form):
    mdp = load(path, SAVED_FORMS[form])
    assert (mdp.states, mdp.actions) == (small().states, small().actions)
    assert table_of(mdp) == table_of(small())


@pytest.mark.parametrize(
    ("first", "second", "states"),
    [
        ("007", "7", ("007", "7")),
        ("NA", "null", ("NA", "null")),
        ("1.0", "1e3", ("1.0", "1e3")),
        ("'tis", "ünï", ("'tis", "ünï")),
        ("10", "-2", (-2, 10)),
        ("1", "0.0", range(2)),
        ("\xe9", "e\u0301", ("\xe9",)),
    ],
)
def test_labels_stay_as_typed(path, first, second, states):
    mdp = load(path, f"{HEADER}{first},x,{second},1,5\n")
    assert mdp.states == states
    assert [str(state) for state in mdp.states if mdp.actions_of(state)] == [first]


def test_order_of_first_appearance_is_that_of_from_rows(path):
    rows = [
        ("c", "x", "e", 1, 0),
        ("b", "x", "a", 1, 0),
        ("a", "x", "d", 1, 0),
        ("d", "x", "b", 1, 0),
    ]
    mdp = load(path, HEADER + "".join(",".join(map(str, row)) + "\n" for row in rows))
    assert mdp.states == bm.Mdp.from_rows(rows).states == ("c", "e", "b", "a", "d")


def test_named_rewards_and_options(path):
    text = "state,action,next_state,probability,reward,Reward: Fuel\na,x,b,2,1,3\n"
    mdp = load(path, text, normalize=True, start="a")
    assert bm.solve(mdp, bm.Discounted(0.5), reward="Fuel").initial_value == pytest.approx(3)
    mdp.save(path)
    assert bm.load(path).reward_names == ["reward", "Fuel"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "line 1: there are no rows"),
        (HEADER + ",,,,\n", "line 1: there are no rows"),
        (BODY, "no header with the columns state, action"),
        (CLEAN.replace("next_state", "then"), "line 1: the header has no column next_state"),
        (CLEAN.replace("reward", "pay"), "line 1: the header has no column reward"),
        ("state," + CLEAN, "line 1: there are two columns named state"),
        (CLEAN + "\nb,x,a,,1\n", "line 7: probability is empty"),
        ("Title\n" + CLEAN + "b,x,a,1,lots\n", "line 7: reward is 'lots'"),
        (CLEAN + "\n\nb, ,a,1,1\n", "line 8: action is empty"),
        (CLEAN + '"two\nlines",x,a,1,1\nb,x,,1,1\n', "line 8: next_state is empty"),
        (CLEAN + "b,x,a,1\n", "line 6: the row has 4 cells"),
        (CLEAN + "b,x,a,0,5,1\n", "line 6: the row has 6 cells"),
        (CLEAN + '"b,x,a,1,1\nb,y,a,1,1\n', "line 6: a quote is left open"),
        (CLEAN + 'b,x,a,1,"1,5"\n', "line 6: reward is '1,5', but the file has decimal points"),
        (HEADER + 'b,x,a,1,"1,500"\n', "line 2: reward is '1,500', but .* thousands"),
        (CLEAN + "b,x,a,0.5,1\n", "model.csv, line 6: state b, action x: probabilities sum to 0.5"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ((CLEAN + BODY * 500 + "é,x,a,1,1\n").encode("latin-1"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_bad_file_names_the_line_and_the_cause(path, text, message):
    with pytest.raises(bm.InputError, match=message):
        load(path, text)


def test_other_formats_are_refused(tmp_path):
    with pytest.raises(bm.InputError, match=r"\.csv"):
        bm.load(tmp_path / "model.ods")
    with pytest.raises(bm.InputError, match=r"\.csv"):
        small().save(tmp_path / "model.ods")


@pytest.mark.parametrize("name", ["delivery_robot", "grid_world", "gambler", "forest", "garnet"])
def test_problems_round_trip(path, name):
    mdp = getattr(bm.problems, name)()
    mdp.save(path)
    assert table_of(bm.load(path)) == table_of(mdp)


def test_a_file_of_many_blocks_round_trips(path):
    mdp = bm.problems.garnet(num_states=15_000)
    mdp.save(path)
    again = bm.load(path)
    assert again.states == mdp.states
    assert abs(again.transitions() - mdp.transitions()).max() < 1e-15
    assert (again.rewards() == mdp.rewards()).all()


def test_a_state_without_transitions_is_kept(path):
    mdp = bm.Mdp.from_rows([(0, 0, 2, 1, 1)], state_labels=range(4))
    mdp.save(path)
    assert bm.load(path).states == range(4)
    assert table_of(bm.load(path)) == table_of(mdp)


def test_awkward_labels_round_trip_and_are_no_formulas(path):
    labels = [
        "=1+1",
        "+x",
        "-x",
        "@x",
        "'=y",
        "''=y",
        "'z",
        "a,b",
        'say "hi"',
        "x;=1",
        "1\n2",
        "-3",
    ]
    mdp = bm.Mdp.from_rows([(label, label, "end", 1, 1) for label in labels])
    mdp.save(path)
    assert table_of(bm.load(path)) == table_of(mdp)
    with path.open(newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {cell for cell in cells if cell[0] in "=+-@"} == {"-3"}


def test_labels_that_would_merge_are_refused(path):
    with pytest.raises(bm.InputError, match="state '1' would be written the same as 1"):
        bm.Mdp.from_rows([(1, "x", "1", 1, 0)]).save(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model\.csv"):
        small().save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
