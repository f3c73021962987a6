"""Models and policies as Parquet, xlsx, compressed text and data frames; and several files."""

import gzip
import json
import subprocess
import sys
import zipfile
from datetime import datetime
from fractions import Fraction
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmanite as bm
from bellmanite.cli import main
from bellmanite.formats.tables import csv_pieces
from bellmanite.formats.tables.experience import read_log
from samples import SMALL_ROWS, small, table_of

NAMES = ["state", "action", "next_state", "probability", "reward"]
HEADER = ",".join(NAMES) + "\n"
TEXT_ENDINGS = ["csv", "tsv", "csv.gz", "tsv.bz2", "csv.xz", "csv.zst", "csv.zip"]
ENDINGS = [*TEXT_ENDINGS, "parquet", "xlsx"]
AWKWARD = ["007", "NA", "=1+1", "'=y", "-x", "@x", "#N/A", "TRUE", "1/3", 'é, "a";', "1\n2", "-3"]
SHARED = Path(__file__).parents[3] / "shared" / "models"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, text):
    Path(name).write_text(text)
    return name


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("model.xlsx")
    return "model.xlsx"


@pytest.mark.parametrize("ending", ENDINGS)
def test_models_round_trip(ending):
    awkward = bm.Mdp.from_rows([(label, label, "na", 1, 0.1 + 0.2) for label in AWKWARD])
    costs = [(10**16 + 1, -1, 5, 1, {"cost": 1e-300, "fuel": 2}), (5, 0, 5, 1, {"cost": np.inf})]
    costs = bm.Mdp.from_rows([*costs, (5, 1, 5, 1, {})]).with_defaults(minimize=True)
    for mdp in (awkward, costs, bm.problems.grid_world(slip=0.25), bm.problems.gambler(goal=6)):
        mdp.save(f"model.{ending}")
        again = bm.load(f"model.{ending}")
        assert table_of(again) == table_of(mdp)
        assert (again.minimize, again.reward_names) == (mdp.minimize, mdp.reward_names)


@pytest.mark.parametrize("ending", ENDINGS)
def test_other_programs_read_what_we_write_and_we_theirs(ending):
    if ending.endswith("zst"):
        small().save("model.csv.zst")
        assert pl.read_csv("model.csv.zst").height == len(SMALL_ROWS)
        return
    name, frame = f"model.{ending}", pd.DataFrame(SMALL_ROWS, columns=NAMES)
    kind = {"parquet": "parquet", "xlsx": "excel"}.get(ending, "csv")
    options = {"sep": "\t"} if ending.startswith("tsv") else {}
    getattr(frame, f"to_{kind}")(name, **options)
    assert table_of(bm.load(name)) == table_of(small())
    small().save(name)
    theirs = getattr(pd, f"read_{kind}")(name, **options)
    assert sorted(theirs.itertuples(index=False, name=None)) == sorted(SMALL_ROWS)


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "parquet", "xlsx"])
@pytest.mark.parametrize("criterion", [bm.Discounted(0.9), bm.FiniteHorizon(3)], ids=str)
def test_solutions_are_policies(ending, criterion):
    rows = [
        (s, a, "end", 1, (i * j) % 5) for i, s in enumerate(AWKWARD) for j, a in enumerate(AWKWARD)
    ]
    for mdp in (bm.Mdp.from_rows(rows), bm.problems.gambler(goal=6), bm.problems.grid_world()):
        best = bm.solve(mdp, criterion)
        best.save(f"policy.{ending}")
        policy = bm.load_policy(f"policy.{ending}", mdp)
        assert np.array_equal(policy, best.policy)


def test_commands_take_every_table(capsys):
    small().save("model.parquet")
    assert main(["solve", "model.parquet", "--discount", "0.9", "-o", "policy.xlsx"]) == 0
    capsys.readouterr()
    assert main(["evaluate", "model.parquet", "policy.xlsx", "--discount", "0.9", "--json"]) == 0
    assert max(json.loads(capsys.readouterr().out)["loss"]) < 1e-9


def test_labels_are_text_in_a_sheet():
    bm.Mdp.from_rows([(label, "x", "end", 1, 1) for label in AWKWARD]).save("model.xlsx")
    cells = openpyxl.load_workbook("model.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(label, "s") for label in AWKWARD]
    with pytest.raises(bm.InputError, match="cannot hold"):
        bm.Mdp.from_rows([("bell\a", "x", "end", 1, 1)]).save("model.xlsx")
    assert [path.name for path in Path().iterdir()] == ["model.xlsx"]


def test_a_sheet_as_people_lay_it_out():
    rows = [
        ["Our model"],
        [],
        [None, "From", "Action", "To", "Prob.", "Cost ($)", "Notes"],
        [None, 1, " go ", "007", "1/4", 2],
        [None, None, None, None, None, None, "ask again"],
        [None, 1.0, "go", 1, 0.75, "$1,000.50"],
    ]
    mdp = bm.load(workbook(About=[["Read me"]], Data=rows))
    assert mdp.minimize
    assert mdp.outcomes("1", "go") == [("1", 0.75, 1000.5), ("007", 0.25, 2)]


def test_a_stored_number_has_no_decimal_mark():
    rows = [["a", "x", "b", "12,5%", 1.125], ["a", "x", "a", 0.875, "1,500"]]
    for mdp in (
        bm.load(workbook(Data=[NAMES, *rows])),
        bm.Mdp.from_table(pd.DataFrame(rows, columns=NAMES)),
    ):
        assert mdp.outcomes("a", "x") == [("a", 0.875, 1.5), ("b", 0.125, 1.125)]


def test_float_labels_keep_their_type():
    mdp = bm.Mdp.from_rows([(0.5, 0.1, 1.0, 1, 1)])
    mdp.save("model.parquet")
    assert bm.load("model.parquet").states == (0.5, 1.0)
    assert bm.solve(mdp, bm.Total()).to_frame("polars")["action"].to_list() == [0.1, None]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (None, "sheet Data, row 3: probability is empty"),
        ("=1/1", "row 3: probability is empty.* formulas"),
        (datetime(2025, 1, 3), "row 3: probability is '2025-01-03', a date"),
        (0.5, "row 3: state a, action x: probabilities sum to 0.5"),
    ],
)
def test_a_bad_cell_is_named(cell, message):
    with pytest.raises(bm.InputError, match=message):
        bm.load(workbook(Data=[NAMES, [], ["a", "x", "b", cell, 1]]))


def test_several_sheets_need_a_choice():
    name = workbook(Old=[NAMES, ["a", "x", "b", 1, 1]], New=[NAMES, ["a", "x", "b", 1, 2]])
    with pytest.raises(bm.InputError, match="the sheets Old, New each"):
        bm.load(name)
    with pytest.raises(bm.InputError, match="no sheet Newer"):
        bm.load(name, sheet="Newer")
    assert bm.load(name, sheet="New").rewards().tolist() == [2]


def edit_sheet(name, change):
    with zipfile.ZipFile(name) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, data in members.items():
            archive.writestr(member, change(data) if "sheets/sheet" in member else data)


def test_workbooks_that_expand_are_refused():
    small().save("model.xlsx")
    edit_sheet("model.xlsx", lambda xml: xml + b" " * (24 << 20))
    with pytest.raises(bm.InputError, match="unpacks to more than 16 MiB"):
        bm.load("model.xlsx")
    small().save("model.xlsx")
    edit_sheet("model.xlsx", lambda xml: xml.replace(b'<row r="5"', b'<row r="99999999999"'))
    with pytest.raises(bm.InputError, match="at most 1,048,576 rows"):
        bm.load("model.xlsx")


def test_text_that_expands_is_refused():
    Path("model.csv.gz").write_bytes(
        gzip.compress(HEADER.encode()) + gzip.compress(b"\n" * 2**22) * 99
    )
    with pytest.raises(bm.InputError, match="unpacks to more than 128 MiB"):
        bm.load("model.csv.gz")


@pytest.mark.parametrize("ending", ENDINGS[2:])
def test_damaged_files_are_refused(ending):
    path = Path(f"model.{ending}")
    bm.problems.garnet(num_states=10).save(path)
    whole = path.read_bytes()
    for data in (whole[: len(whole) // 2], whole[:-5], HEADER.encode(), b""):
        path.write_bytes(data)
        with pytest.raises(bm.InputError, match=path.name):
            bm.load(path)


FRAMES = {
    "pandas": pd.DataFrame,
    "pandas of objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas of categories": lambda columns: pd.DataFrame(columns, dtype="category"),
    "pandas with an index": lambda columns: pd.DataFrame(columns).set_index(NAMES[:2]),
    "pandas with a gap": lambda columns: pd.DataFrame(columns).reindex([0, 1, 9, 2, 3]),
    "Polars": pl.DataFrame,
    "lazy Polars": pl.LazyFrame,
    "Arrow": pa.table,
    "dict": dict,
}


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize(
    "labels",
    [("a", "b", "end"), ("2", "1", "0"), (7, -1, 10**12), (2, 0, 1), ((0, 1), (0, 0), (1, 0))],
    ids=str,
)
def test_a_frame_is_its_rows(kind, labels):
    new = dict(zip(small().states, labels, strict=True))
    rows = [(new[s], a, new[t], p, r) for s, a, t, p, r in SMALL_ROWS]
    frame = FRAMES[kind](dict(zip(NAMES, map(list, zip(*rows, strict=True)), strict=True)))
    expected = bm.Mdp.from_rows(rows)
    mdp = bm.Mdp.from_table(frame) if kind == "dict" else bm.Mdp.from_rows(frame)
    assert list(map(repr, mdp.states)) == list(map(repr, expected.states))
    assert table_of(mdp) == table_of(expected)


def test_a_frame_without_names_is_read_in_order():
    assert table_of(bm.Mdp.from_rows(pd.DataFrame(SMALL_ROWS))) == table_of(small())


def test_frames_of_mixed_objects():
    columns = {"S": [0, 0], "A": ["x", "x"], "S'": [0, "end"], "P": [Fraction(1, 4), "75%"]}
    mdp = bm.Mdp.from_table(pd.DataFrame(columns | {"R": [True, False]}), start=0)
    assert mdp.outcomes(0, "x") == [(0, 0.25, 1), ("end", 0.75, 0)]


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, dict])
@pytest.mark.parametrize("name", NAMES)
def test_a_gap_in_a_frame_is_named(library, name):
    columns = dict(zip(NAMES, map(list, zip(*SMALL_ROWS, strict=True)), strict=True))
    columns[name][2] = None
    with pytest.raises(bm.InputError, match=f"row 2: {name} is empty"):
        bm.Mdp.from_table(library(columns))


@pytest.mark.parametrize(
    "table",
    [
        [1, 2],
        {"state": [1]},
        dict.fromkeys(NAMES, 1),
        dict.fromkeys(NAMES, np.ones(1, complex)),
        pd.Series([1]),
        None,
    ],
    ids=type,
)
def test_what_is_no_table_is_refused(table):
    with pytest.raises(bm.InputError):
        bm.Mdp.from_table(table)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("name", ["delivery_robot", "grid_world", "gambler", "car_rental"])
def test_models_and_solutions_become_frames(library, name):
    mdp = getattr(bm.problems, name)(**{"car_rental": {"max_cars": 2}}.get(name, {}))
    again = bm.Mdp.from_table(mdp.to_frame(library), state_labels=mdp.states)
    best = bm.solve(mdp, bm.Discounted(0.9))
    assert bm.solve(again, bm.Discounted(0.9)).values == pytest.approx(best.values)
    frame = best.to_frame(library)
    assert list(frame.columns) == ["state", "action", "value", "lower", "upper"]
    assert frame["value"].to_list() == best.values.tolist()
    assert bm.evaluate(mdp, frame, bm.Discounted(0.9)).values == pytest.approx(best.values)


def test_transitions_rewards_and_start_in_three_files():
    written("transitions.csv", "stateFrom,action,stateTo,probability\n0,0,1,1\n0,1,0,1\n1,0,1,1\n")
    with pytest.raises(bm.InputError, match=r"no column reward or cost.* second file"):
        bm.load("transitions.csv")
    written("rewards.csv", "stateFrom,action,reward\n1,0,3\n0,1,2\n0,0,1\n")
    written("start.csv", "idstate,probability\n1,1\n")
    assert bm.load("transitions.csv").rewards().tolist() == [1, 2, 3]
    mdp = bm.load("rewards.csv", "start.csv", "transitions.csv")
    assert (mdp.rewards().tolist(), mdp.start.tolist()) == ([1, 2, 3], [0, 1])
    mdp = bm.load("transitions.csv", written("costs.csv", "state,cost\n0,5\n1,6\n"))
    assert (mdp.rewards().tolist(), mdp.minimize) == ([5, 5, 6], True)
    for rows, message in [
        ("0,0,1\n1,0,3\n", "transitions.csv, line 3: state 0, action 1: r.csv has no row"),
        ("0,0,1\n1,0,3\n0,0,2\n", "r.csv, line 4: line 2 has the same state and action"),
        ("0,0,1\n2,0,3\n", "r.csv, line 3: unknown state 2"),
    ]:
        with pytest.raises(bm.InputError, match=message):
            bm.load("transitions.csv", written("r.csv", "state,action,reward\n" + rows))


@pytest.mark.parametrize("rewards", ["state,reward\na,0\nb,{}", "s,a,r\na,x,0\nb,x,{}"])
def test_a_reward_that_no_transition_earns_is_refused(rewards):
    written("p.csv", "state,action,next_state,probability\na,x,b,1\n")
    assert bm.load("p.csv", written("r.csv", rewards.format(0))).num_pairs == 1
    with pytest.raises(bm.InputError, match=r"r\.csv, line 3: this reward would never count"):
        bm.load("p.csv", written("r.csv", rewards.format(10)))


def test_mdpsolver_goes_by_position():
    files = (
        written("p.csv", "any words\n0,0,1,1\n1,0,1,1\n"),
        written("r.csv", "i,j,k\n0,0,4\n1,0,5"),
    )
    assert bm.load(*files, format="mdpsolver").rewards().tolist() == [4, 5]


def test_versions_of_a_model_need_a_choice():
    header = "idoutcome,idstatefrom,idaction,idstateto,probability,reward\n"
    name = written("model.csv", header + "0,0,0,0,1,5\n1,0,0,0,1,6\n2,0,0,0,0.5,7\n")
    with pytest.raises(bm.InputError, match="line 3: idoutcome runs from 0 to 2"):
        bm.load(name, normalize=True)
    assert bm.load(name, outcome=1).rewards().tolist() == [6]
    with pytest.raises(bm.InputError, match="line 4: state 0, action 0: probabilities sum"):
        bm.load(name, outcome=2)


def published_cases():
    cases = json.loads((SHARED / "cases.json").read_text()) if SHARED.is_dir() else []
    return [case for case in cases if case["format"] in ("craam-csv", "mdpsolver-csv")]


@pytest.mark.parametrize("case", published_cases(), ids=lambda case: case["files"][0])
def test_published_files(case):
    question = case["question"]
    outcome = 0 if "idoutcome=0" in question else None
    mdp = bm.load(*(SHARED / name for name in case["files"]), outcome=outcome)
    discount = float(question.split("discount ")[1].split(",")[0])
    values = bm.solve(mdp, bm.Discounted(discount), rtol=1e-10).values
    expected = case.get("expected_if_rows_rescaled_to_1", case["expected"])
    found = values.mean() if "averaged" in question else values[0]
    assert found == pytest.approx(expected, rel=case["rel_tol"])


LABELS = st.sampled_from(["0", "1", "7", "10", "12345678", "123456789", "007", "-1", "1a", "a:"])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(LABELS | st.integers(0, 10**8).map(str), min_size=1, max_size=6, unique=True))
def test_labels_are_integers_only_if_all_print_the_same(labels):
    rows = "".join(f"{label},0,{label},1,1\n" for label in labels)
    are_integers = all(label.lstrip("-").isdigit() and str(int(label)) == label for label in labels)
    states = bm.load(written("model.csv", HEADER + rows)).states
    assert list(states) == (sorted(map(int, labels)) if are_integers else labels)


@pytest.mark.parametrize(
    "last_line", ["", "0,0,007,0,0", "0,0,é,0,0", '0,0,"1",0,0', ",,,,", "0,0,1,0%,0"]
)
def test_a_file_read_in_pieces_is_the_same(monkeypatch, last_line):
    bm.problems.garnet(num_states=60).save("model.csv")
    with Path("model.csv").open("a") as file:
        file.write(last_line)
    whole = bm.load("model.csv")
    monkeypatch.setattr(csv_pieces, "_PIECE", 1000)
    monkeypatch.setattr(csv_pieces, "_LONGEST_LINE", 100)
    pieces = bm.load("model.csv")
    assert (pieces.states, table_of(pieces)) == (whole.states, table_of(whole))


def test_text_labels_read_in_pieces_keep_their_order(monkeypatch):
    rng = np.random.default_rng(0)
    rows = [
        (f"é{state}", f"go {action}", f"é{rng.integers(900)}", 1, 0)
        for state in rng.permutation(700)
        for action in range(2)
    ]
    written("model.csv", HEADER + "".join(",".join(map(str, row)) + "\n" for row in rows))
    monkeypatch.setattr(csv_pieces, "_PIECE", 5000)
    mdp, expected = bm.load("model.csv"), bm.Mdp.from_rows(rows)
    assert (mdp.states, table_of(mdp)) == (expected.states, table_of(expected))
    with Path("model.csv").open("ab") as file:
        file.write(b"\xe9,go 0,a,1,0")
    with pytest.raises(bm.InputError, match="not UTF-8"):
        bm.load("model.csv")


def test_text_labels_of_any_length_stay_apart(monkeypatch):
    names = ["x" * length + end for length in range(34) for end in ("a", "b", "a\x01")]
    rows = [(name, "go", names[7 * i % len(names)], 1, i) for i, name in enumerate(names)]
    written("model.csv", HEADER + "".join(",".join(map(str, row)) + "\n" for row in rows))
    monkeypatch.setattr(csv_pieces, "_PIECE", 500)
    monkeypatch.setattr(csv_pieces, "_LONGEST_LINE", 100)
    mdp, expected = bm.load("model.csv"), bm.Mdp.from_rows(rows)
    assert (mdp.states, table_of(mdp)) == (expected.states, table_of(expected))


def test_unused_categories_are_no_states():
    frame = pd.DataFrame(SMALL_ROWS, columns=NAMES)
    frame["state"] = pd.Categorical(frame["state"], ["never", "b", "a"])
    assert bm.Mdp.from_table(frame).states == small().states


def test_a_log_of_steps():
    log = read_log(written("log.csv", "s,a,r,s',done\nx,0,1.5,y,False\ny,1,2,x,TRUE\n"))
    assert log.state_labels.items == ("x", "y")
    assert (log.next_states.tolist(), log.terminated.tolist()) == ([1, 0], [False, True])
    with pytest.raises(bm.InputError, match="line 2: terminated is 'maybe'"):
        read_log(written("log.csv", "s,a,r,s',done\nx,0,1.5,y,maybe\n"))


def test_a_command_imports_no_frame_library():
    written("model.csv", HEADER + "a,x,b,1/2,1\na,x,a,50%,1\n")
    code = (
        "import sys; from bellmanite.cli import main\n"
        "main('solve model.csv --discount 0.9 -o policy.csv'.split())\n"
        "assert not {'pandas', 'polars', 'openpyxl', 'gymnasium'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
