"""Plots, the report, and the commands that show what a policy does."""

import base64
import html
import json
import re
import shutil
import subprocess
import zlib
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import bellmanite as bm
from bellmanite.cli import main
from bellmanite.plot import canvas

HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(2)>",
    r"$\x$ 東京\0",
    "_a",
]


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def hostile_page(tmp_path_factory):
    a, b, c, d = HOSTILE
    rows = [
        (a, b, b, 0.25, 1),
        (a, b, c, 0.75, 2),
        (a, d, d, 1, 2),
        (b, c, c, 1, 4),
        (c, a, d, 1, 1),
    ]
    path = tmp_path_factory.mktemp("report") / "page.html"
    bm.report(bm.solve(bm.Mdp.from_rows(rows, start=a), bm.Discounted(0.5)), path, title=a)
    return path


def test_a_grid_shows_each_value_and_arrow_in_its_cell():
    best = bm.solve(bm.problems.grid_world("S.#\n..G"), bm.Discounted(0.9))
    cells = bm.plot.values(best, ax=Figure().add_subplot()).images[0].get_array()
    assert cells.mask.tolist() == [[False, False, True], [False] * 3]
    assert all(cells[state] == best.value(state) for state in best.mdp.states)
    arrows = bm.plot.policy(best, ax=Figure().add_subplot()).collections[-2]
    for x, y, across, down in zip(arrows.X, arrows.Y, arrows.U, arrows.V, strict=True):
        assert best.action((y, x)) == {(1, 0): "right", (0, 1): "down"}[across > 0, down > 0]


def test_a_line_follows_the_labels(ax):
    rows = [(x, a, x, 1, -abs(a - x)) for x in (2.5, 0.5, 1.5) for a in (0.5, 1.5, 2.5)]
    best = bm.solve(bm.Mdp.from_rows(rows), bm.Discounted(0.5))
    points = bm.plot.policy(best, ax=ax).collections[0].get_offsets()
    assert points.tolist() == [[0.5, 0.5], [1.5, 1.5], [2.5, 2.5]]


def test_states_go_where_they_are_told(ax):
    best = bm.solve(bm.problems.garnet(num_states=6), bm.FiniteHorizon(3))
    for placing in ({"shape": (2, 3)}, {"coordinates": lambda state: divmod(state, 3)}):
        cells = bm.plot.values(best, step=1, ax=ax, **placing).images[-1].get_array()
        assert np.array_equal(cells, best.values_by_step[1].reshape(2, 3))
    with pytest.raises(bm.InputError, match="does not fit 6 states"):
        bm.plot.values(best, shape=(2, 2), ax=ax)
    with pytest.raises(bm.InputError, match="trace=True"):
        bm.plot.convergence(best, ax=ax)
    with pytest.raises(bm.InputError, match="a graph can show 30 states"):
        bm.plot.graph(bm.problems.garnet(), ax=ax)


def test_convergence_is_the_trace(ax):
    best = bm.value_iteration(bm.problems.garnet(), bm.Discounted(0.9), trace=True)
    drawn = bm.plot.convergence(best, ax=ax).lines[0].get_ydata()
    assert drawn.tolist() == [iterate.error_bound for iterate in best.trace]


def test_labels_stay_text_and_nothing_is_fetched(hostile_page):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(hostile_page.read_text("utf-8"))
    assert sum(tag == "script" and "type" not in given for tag, given in tags) == 1
    assert not any(name.startswith("on") for _, given in tags for name in given)
    assert all(given["href"].startswith("#") for _, given in tags if "href" in given)
    images = [
        given["src"].removeprefix("data:image/svg+xml;base64,")
        for _, given in tags
        if "src" in given
    ]
    texts = {
        text for svg in images for text in ElementTree.fromstring(base64.b64decode(svg)).itertext()
    }
    assert {"_a", r"$\x$ 東京\0"} <= texts


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs a browser")
def test_a_browser_opens_a_receipt(hostile_page):
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    flags += [f"--user-data-dir={hostile_page.parent / 'profile'}", "--virtual-time-budget=9000"]
    page = subprocess.check_output(["chromium", *flags, hostile_page.as_uri()], text=True)
    receipt = page[page.index('id="receipt"') : page.index("<noscript>")]
    texts = [html.unescape(text) for text in re.findall(r">([^<]+)<", receipt)]
    assert texts[0] == f"State {HOSTILE[0]} is worth 2.6875"
    assert texts[7:15] == [
        HOSTILE[1],
        "best",
        "Q = 2.6875",
        HOSTILE[2],
        "0.75",
        "2",
        "0.5",
        "1.875",
    ]


@pytest.mark.parametrize(
    "criterion",
    [bm.Total(), bm.Total(until=8), bm.Reach(8, within=3), bm.FiniteHorizon(0), bm.Average()],
    ids=repr,
)
def test_every_criterion_has_a_report_without_matplotlib(criterion, tmp_path, monkeypatch):
    monkeypatch.setattr(canvas, "can_plot", lambda: False)
    best = bm.solve(bm.problems.gambler(goal=8), criterion)
    bm.report(best, tmp_path / "page.html", episodes=20)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "bellmanite[plot]" in page
    table = zlib.decompress(base64.b64decode(re.search('id="table">([^<]*)', page)[1]))
    values = b"".join(bytes(3) + table[72 + 5 * i : 77 + 5 * i] for i in range(9))
    np.testing.assert_allclose(np.frombuffer(values, "<f8"), best.values, rtol=1e-8)
    with pytest.raises(ImportError, match=r"bellmanite\[plot\]"):
        bm.plot.values(best)


def test_a_report_that_fails_leaves_the_old_one(tmp_path):
    path = tmp_path / "page.html"
    path.write_text("old")
    with pytest.raises(bm.InputError, match="does not fit"):
        bm.report(bm.solve(bm.problems.forest(), bm.Discounted(0.9)), path, shape=(5, 5))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_receipt_finds_the_states_where_a_criterion_ends():
    mdp = bm.problems.garnet(num_states=9)
    best = bm.solve(mdp, bm.Reach([7, 2, 5], avoid=[8, 0]))
    assert [state for state in mdp.states if not best.explain(state).actions] == [0, 2, 5, 7, 8]


def run(capsys, line):
    assert main(line.split()) == 0
    return capsys.readouterr().out


def test_commands_give_what_python_does(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(canvas, "can_plot", lambda: False)
    best = bm.solve(bm.problems.forest(), bm.Discounted(0.9))
    found = json.loads(run(capsys, "simulate forest --discount 0.9 --seed 3 --start 1 --json"))
    assert found["returns"] == bm.simulate(best, seed=3, start=1).returns.tolist()
    found = json.loads(run(capsys, "occupancy forest --discount 0.9 --stationary --json"))
    assert found["probabilities"] == pytest.approx([0.1, 0.09, 0.81])
    assert "3 of 3" in run(capsys, "occupancy forest --policy uniform --stationary -o shares.csv")
    assert (tmp_path / "shares.csv").read_text().startswith("state,probability,visited\n0,0.55")
    found = json.loads(run(capsys, "sweep forest --json"))
    assert found["changes"] == [c._asdict() for c in bm.sweep_discounts(best.mdp).changes]
    assert "Episode 0" in run(capsys, "simulate delivery-robot --total --trajectories 1")
    assert "[plot]" in run(capsys, "report forest --horizon 4 --policy uniform")
    assert "The given policy over 4 steps" in (tmp_path / "report.html").read_text("utf-8")
    assert main(["report", "forest", "--total", "-o", "shares.csv"]) == 2
