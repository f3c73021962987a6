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
    "synonyms": "From,Decision,To State,Prob.,Payoff ($)\n" + BODY,
    "symbols": "s,a,s',\"P(s'|s,a)\",r\n" + BODY,
    "a name before its synonym": each_row(lambda row: [*row, "source"]),
    "a name before one with a remark": each_row(lambda row: [*row, "Reward (last year)"]),
    "a header cell of two lines": 'state,action,"next\nstate",p,"Reward\n(unit: euro)"\n' + BODY,
    "fractions": CLEAN.replace("0.5", "1/2"),
    "percentages": CLEAN.replace(",", ";").replace("0.5", "50,0 %").replace(".", ","),
    "currency": CLEAN.replace("10.0", "€ 10"),
    "padding before quotes": each_row(lambda row: [f' "{cell}"' for cell in row]),
    "cells left off the end": HEADER.replace("\n", ",note\n") + BODY,
    "a separator after each row": HEADER + BODY.replace("\n", ",\n"),
    "inches in a note": HEADER.replace("\n", ",note\n") + BODY.replace("\n", ',5"\n', 1),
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


@pytest.mark.parametrize(
    ("probability", "reward", "value"),
    [
        ("1.0", "1,500", 1500),
        ("1,0", "1,500", 1.5),
        ("1,0", "1.500", 1500),
        ("1", "1.234.567,5", 1234567.5),
        ("1", "1,234,567", 1234567),
        ("1", "1\xa0234,5 €", 1234.5),
        ("1", "($1,200.50)", -1200.5),
        ("1", "\u22122/3", -2 / 3),
        ("100%", "7%", 0.07),
        ("3/3", "1,5E-3", 0.0015),
    ],
)
def test_numbers_as_people_type_them(path, probability, reward, value):
    text = f"{HEADER.replace(',', ';')}a;x;b;{probability};{reward}\n"
    assert load(path, text).rewards().tolist() == [value]


def test_a_cost_is_minimised(path):
    mdp = load(path, HEADER.replace("reward", "Cost") + "a,bus,b,1,3\na,taxi,b,1,20\n")
    assert bm.solve(mdp, bm.Total()).action("a") == "bus"
    assert bm.solve(mdp, bm.Total(), minimize=False).action("a") == "taxi"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_when_told(path, encoding):
    mdp = load(path, f"{HEADER}café,x,b,1,1\n".encode(encoding), encoding=encoding)
    assert mdp.states == ("café", "b")


@pytest.mark.parametrize("slip", ["Café bar", "cafe bar", "café  bar", "café_bar"])
def test_a_misspelt_next_state_is_no_terminal_state(path, slip):
    text = f"{HEADER}café bar,x,café bar,0.5,1\ncafé bar,x,{slip},0.5,1\n"
    with pytest.raises(
        bm.InputError, match=f"line 3: next state '{slip}' has no rows, while 'café"
    ):
        load(path, text)
    meant = load(path, text, terminal=[slip])
    meant.save(path)
    assert table_of(bm.load(path)) == table_of(meant)


def test_a_misspelt_state_takes_no_action_away(path):
    text = f"{HEADER}hall,x,lobby,1,0\nlobby,x,hall,1,0\nLobby,y,hall,1,9\n"
    with pytest.raises(bm.InputError, match="line 4: no row leads to the state 'Lobby', while"):
        load(path, text)
    meant = load(path, text, start="Lobby")
    meant.save(path)
    assert table_of(bm.load(path)) == table_of(meant)


def test_states_that_cannot_be_one_may_differ_only_in_case(path):
    text = f"{HEADER}Aa,mate,AA,0.5,1\nAa,mate,aa,0.5,1\nAA,mate,AA,1,0\naa,mate,aa,1,0\n"
    assert load(path, text).states == ("Aa", "AA", "aa")
    with pytest.raises(bm.InputError, match="line 2: no row leads to the state 'Aa'"):
        load(path, text, normalize=True)


def test_the_error_of_a_formula_is_no_terminal_state(path):
    text = f"{HEADER}a,x,a,0.5,1\na,x,#REF!,0.5,1\n"
    with pytest.raises(bm.InputError, match="line 3: next state '#REF!' is the error of a formula"):
        load(path, text)
    load(path, text, terminal=["#REF!"]).save(path)
    assert bm.load(path).states == ("a", "#REF!")


def test_nothing_is_earned_after_a_terminated_row(path):
    header = HEADER.replace("\n", ",Done\n")
    mdp = load(path, f"{header}0,x,1,1,1,\n1,x,0,1,2,TRUE\n")
    assert mdp.states == (0, 1, "end")
    assert bm.solve(mdp, bm.Total()).values.tolist() == [3, 2, 0]
    assert load(path, f"{header}0,x,1,1,1,1\n1,x,1,1,0,1\n").states == range(2)
    assert load(path, f"{header}0,x,0,1,1,\n").states == range(1)
    with pytest.raises(bm.InputError, match=r"line 2: .* 'end', which must have no rows"):
        load(path, f"{header}end,x,end,1,1,yes\n")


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
        (CLEAN + "b,x,a,0.5,1\n\nb,x,b,0.4,1\n", "line 6: .* sum to 0.9, not 1; see lines 6, 8"),
        (CLEAN + "b,x,a,0.5,1\nb,X,b,0.5,1\n", "line 6: .* other rows have the action 'X'"),
        (CLEAN + "b,x,a,1.5,1\nb,x,b,-0.5,1\n", "line 7: .*negative probability"),
        (HEADER + "0,0,0,1,1\n10,2,0,0.5,1\n10,2,1,0.5,nan\n", "line 4: .*reward is NaN"),
        (CLEAN + "b,x,a,3-Jan,1\n", "line 6: probability is '3-Jan', a date"),
        (CLEAN + "b,x,a,1,1$2\n", r"line 6: reward is '1\$2', not a number"),
        (CLEAN + "b,x,a,1/0,1\n", "line 6: probability is '1/0', not a number"),
        (HEADER.replace(",", ";") + "b;x;a;1;1.500\n", "line 2: .* point may separate thousands"),
        ("from,source" + CLEAN[5:], "two columns for state: from and source"),
        (each_row(lambda row: [*row, "cost"]), "reward would be maximised and cost minimised"),
        (HEADER[:-1] + ',note\na,x,b,1,1,"so\nb,x,a,1,1,\n', "line 2: a quote is left open"),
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
    with pytest.raises(bm.InputError, match=r"state '1\.0' would be read as the same as '1'"):
        bm.Mdp.from_rows([("1", "x", "1.0", 1, 0)]).save(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model\.csv"):
        small().save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
