"""Shortest paths: reference values, peers, exactness, and every form of input."""

import gzip
import json
import math
import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.sparse import csgraph

from bellmanite import InputError
from bellmanite.cli import main
from bellmanite.graphs import Graph, NegativeCycleError, negative_cycle, shortest_paths

MODELS = Path(__file__).parents[3] / "shared" / "models"
CLRS = [
    *[("s", "t", 6), ("s", "y", 7), ("t", "x", 5), ("t", "y", 8), ("t", "z", -4)],
    *[("x", "t", -2), ("y", "x", -3), ("y", "z", 9), ("z", "s", 2), ("z", "x", 7)],
]
CLRS_DISTANCES = {"s": 0, "t": 2, "x": 4, "y": 7, "z": -2}
CLRS_FRAME = pd.DataFrame(CLRS, columns=["source", "target", "weight"])


def by_node(paths):
    return dict(zip(paths.nodes, paths.distances.tolist(), strict=True))


def ring(weights, dtype=None):
    nodes = np.arange(len(weights))
    return sparse.csr_array((np.array(weights, dtype), (nodes, np.roll(nodes, -1))))


def test_the_textbook_case():
    paths = shortest_paths(CLRS, "s")
    assert by_node(paths) == CLRS_DISTANCES
    assert paths.path("z") == ["s", "y", "x", "t", "z"]
    assert paths.predecessors.tolist() == [None, "x", "s", "y", "t"]
    assert [CLRS[arc][:2] for arc in paths.arcs[1:]] == [tuple(a) for a in ("xt", "sy", "yx", "tz")]
    assert repr(paths) == "<ShortestPaths from 's' to 5 of 5 nodes>"


@pytest.mark.skipif(not MODELS.is_dir(), reason="needs the shared models")
def test_the_streets_of_rome():
    paths = shortest_paths(MODELS / "dimacs/rome99.gr", source=1)
    assert (paths.distance(3353), paths.distances.sum()) == (30305, 116006476)
    assert paths.predecessors[3352] == paths.path(3353)[-2]


@pytest.mark.parametrize("seed", range(12))
def test_agreement_with_scipy(seed):
    random, size = np.random.default_rng(seed), 120
    matrix = sparse.random(size, size, 0.01 * (2 + seed % 4), "coo", random_state=seed)
    if seed % 3 == 1:
        matrix = sparse.triu(matrix, 1)
    if seed % 3:
        potential = 9 * random.random(size)
        matrix.data += potential[matrix.row] - potential[matrix.col]
    expected = csgraph.floyd_warshall(matrix.tocsr())
    assert shortest_paths(matrix).distances == pytest.approx(expected)
    assert shortest_paths(matrix, [3, 9], nearest=True).distances == pytest.approx(
        expected[[3, 9]].min(axis=0)
    )
    paths = shortest_paths(matrix.tocsr(), source=0)
    for node in np.flatnonzero(paths.predecessors >= 0):
        before = paths.predecessors[node]
        assert paths.distances[node] == paths.distances[before] + matrix.tocsr()[before, node]


def test_many_sources_on_a_graph_that_takes_many_passes():
    size, random = 600, np.random.default_rng(0)
    tails = np.repeat(np.arange(size), 6)
    heads = np.clip(tails + random.integers(-9, 10, len(tails)), 0, size - 1)
    potential = random.integers(10**6, size=size)
    weights = (heads - tails) ** 2 + potential[tails] - potential[heads]
    matrix = sparse.coo_array((weights, (tails, heads)))
    plain = np.full((size, size), np.inf)
    plain[tails, heads] = (heads - tails) ** 2
    expected = csgraph.dijkstra(plain) + potential[:, None] - potential
    alone, shared = (shortest_paths(matrix, threads=threads) for threads in (1, 3))
    assert np.array_equal(alone.distances, expected)
    assert np.array_equal(alone.arcs, shared.arcs)
    assert alone.path(5, source=5) == [5]
    with pytest.raises(InputError, match="say from which"):
        alone.path(5)


@pytest.mark.parametrize("unit", [1, 0.1])
def test_a_large_graph_whose_best_paths_have_many_arcs(unit):
    """A queue needs so many passes that the nodes are swept in another order too."""
    size, random = 20_000, np.random.default_rng(0)
    far = random.integers(size - 40, size=size)
    tails = np.concatenate([np.arange(size), far])
    heads = np.concatenate([np.roll(np.arange(size), -1), far + random.integers(2, 40, size)])
    weights = np.full(2 * size, -1)
    weights[size - 1] = size - 1
    matrix = sparse.coo_array((unit * weights, (tails, heads)))
    assert shortest_paths(matrix, 0).predecessors.tolist() == list(range(-1, size - 1))
    matrix.data[size - 1] -= unit
    assert negative_cycle(matrix).nodes == list(range(size))


def test_a_descent_with_dear_ways_back():
    size, random = 3000, np.random.default_rng(0)
    low, high = np.sort(random.integers(size, size=(2, 4 * size)), axis=0)
    low, high = np.r_[low[low < high], : size - 1], np.r_[high[low < high], 1:size]
    weights = np.r_[np.full(len(low), -1), np.full(100, size)]
    ends = np.r_[low, high[:100]], np.r_[high, low[:100]]
    matrix = sparse.coo_array((weights, ends), (size, size))
    assert shortest_paths(matrix, 0).distances.tolist() == list(range(0, -size, -1))


def test_a_negative_cycle_matters_only_to_sources_that_reach_it():
    rows = [("a", "b", 1), ("c", "d", 5), ("c", "d", 1), ("d", "c", -2), ("d", "a", 0)]
    assert by_node(shortest_paths(rows, "a")) == {"a": 0, "b": 1, "c": math.inf, "d": math.inf}
    assert shortest_paths(rows, "a").path("c") == []
    with pytest.raises(NegativeCycleError, match="c -> d -> c, of weight -1") as raised:
        shortest_paths(rows, ["a", "d"])
    cycle = pickle.loads(pickle.dumps(raised.value)).cycle
    assert (cycle.nodes, cycle.arcs, cycle.weight) == (["c", "d"], [2, 3], -1)
    assert negative_cycle(rows) == cycle
    assert negative_cycle(CLRS) is None
    assert negative_cycle([(0, 0, -1e-300)]).nodes == [0]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_zero_cycle_is_not_negative(dtype, sign):
    for weights in ([0.1, 0.2, -0.3], [0.1] * 1000 + [-100], [1e9 + 0.1, -1e9, -0.1]):
        matrix = ring(sign * np.array(weights), dtype)
        assert negative_cycle(matrix) is None
        assert np.isfinite(shortest_paths(matrix, [0, 1, 2]).distances).all()


@pytest.mark.parametrize("far", [0, 0.7, 1e9 + 0.3, -1e12])
def test_the_way_to_a_cycle_does_not_change_its_sign(far):
    rows = [(0, 1, far), (1, 2, 0.1), (2, 3, 0.2)]
    assert shortest_paths([*rows, (3, 1, -0.3)], 0).distance(1) == far
    with pytest.raises(NegativeCycleError):
        shortest_paths([*rows, (3, 1, -0.3 - 1e-10)], 0)


def test_the_doubt_in_a_weight_can_be_set():
    assert negative_cycle(ring([-0.1, -0.2, 0.3]), rtol=0) is not None
    assert negative_cycle(ring([1e15, -1e15 - 1])).weight == -1
    assert negative_cycle(ring([1, -1.001]), atol=1e-3) is None


def test_integers_stay_exact(tmp_path):
    rows = [(0, 1, 2**60), (1, 2, 1), (0, 2, 2**60 + 2), (3, 0, 0)]
    pd.DataFrame(rows, columns=list("uvw")).to_csv(path := tmp_path / "large.csv")
    matrix = sparse.coo_array((np.array(rows)[:, 2], np.array(rows)[:, :2].T), (4, 4))
    frame = pl.DataFrame(rows, ["from", "to", "cost"], orient="row")
    network = nx.DiGraph([(u, v, {"weight": w}) for u, v, w in rows])
    for given in (rows, path, matrix, frame, network):
        assert shortest_paths(given, 0).distances.tolist() == [0, 2**60, 2**60 + 1, math.inf]
    assert negative_cycle(ring([2**62, -(2**62) - 1])).weight == -1
    assert negative_cycle(ring([-(2**63), -(2**63) + 1])).weight == 1 - 2**64


@pytest.mark.parametrize("form", ["coo", "csr", "csc"])
def test_zeros_and_duplicates_of_a_matrix_are_arcs(form):
    weights, tails, heads = [5.0, 3.0, 0.0], [0, 0, 1], [1, 1, 2]
    matrix = {
        "coo": lambda: sparse.coo_matrix((weights, (tails, heads)), (3, 3)),
        "csr": lambda: sparse.csr_array((weights, heads, [0, 2, 3, 3]), (3, 3)),
        "csc": lambda: sparse.csc_array((weights, tails, [0, 0, 2, 3]), (3, 3)),
    }[form]()
    graph = Graph(matrix)
    assert matrix.nnz == 3
    matrix.data[:] = 9
    paths = shortest_paths(pickle.loads(pickle.dumps(graph)), 0)
    assert paths.distances.tolist() == [0, 3, 3]
    assert paths.arcs.tolist() == [-1, 1, 2]
    assert pickle.loads(pickle.dumps(shortest_paths(CLRS))).path("x", "s") == ["s", "y", "x"]


def test_other_matrices():
    dense = np.array([[0, 0, 4, 0], [0, 0, 0, 1], [0, -1, 0, 0], [0, 0, 0, 0]])
    held = sparse.csr_array(dense)
    forms = [held.tolil(), held.todok(), held.todia(), held.tobsr((2, 2))]
    for given in (*forms, np.ma.masked_equal(dense, 0), np.where(dense == 0, np.inf, dense)):
        assert shortest_paths(given, 0).distances.tolist() == [0, 3, 4, 4]


def test_networkx_graphs():
    multi = nx.MultiDiGraph([((0, 0), "b", {"t": 5}), ((0, 0), "b", {"t": 0}), ("b", "c", {})])
    multi.add_node("alone")
    expected = {(0, 0): 0, "b": 0, "c": 1, "alone": math.inf}
    assert by_node(shortest_paths(multi, (0, 0), weight="t")) == expected
    both_ways = shortest_paths(nx.path_graph(3), 1)
    assert (both_ways.distances.tolist(), both_ways.arcs.tolist()) == ([1, 0, 1], [0, -1, 1])
    assert negative_cycle(nx.Graph([(0, 1, {"weight": -1})])).arcs == [0, 0]


def test_tables_as_people_save_them(tmp_path):
    lines = [f" {u} ;{v};{w},0;x".replace("-", "\u2212") for u, v, w in CLRS]
    text = "\ufeffRoads\r\n\r\nFrom Node;HEAD;Length (km);note\r\n" + "\r\n".join([*lines, ";;;"])
    (tmp_path / "a.csv").write_text(text, newline="")
    CLRS_FRAME.to_csv(tmp_path / "b.tsv.gz", sep="\t")
    CLRS_FRAME.to_excel(tmp_path / "c.xlsx")
    CLRS_FRAME.to_parquet(tmp_path / "d.parquet")
    for given in (*tmp_path.iterdir(), CLRS_FRAME, CLRS_FRAME.to_dict("list")):
        assert by_node(shortest_paths(given, "s")) == CLRS_DISTANCES
    assert shortest_paths(CLRS_FRAME[["source", "target"]], "s").distance("z") == 2
    assert shortest_paths(CLRS_FRAME.assign(Toll=0.5), "s", weight="toll").distance("z") == 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.gr", "p tw 2 1\n1 2\n", "line 1: expected the line 'p sp"),
        ("g.gr", "p sp 2 2\na 1 2 3\n", "line 1: this line promises 2 arcs, and the file has 1"),
        ("g.gr", "p sp 2 1\na 0 1 3\n", "line 2: there is no node 0"),
        ("g.gr", "p sp 2 1\na 1 2 3.5\n", "line 2: expected a whole number"),
        ("g.gr", f"p sp 2 1\na 1 2 {2**63}\n", "line 2: the weight does not fit"),
        ("g.gr", "p sp 2000000000 0\n", "too many for a file"),
        ("g.csv", "source,target,weight\na,b,1\nb,c,nan\n", "line 3: weight is"),
        ("g.csv", "source,target,weight\na,,1\n", "line 2: target is empty"),
        ("g.csv", f"source,target,weight\na,b,{2**63}\n", "line 2: .* overflows 64 bits"),
        ("g.csv", "from,to,time,cost\na,b,1,2\n", "which is the weight: time, cost"),
        ("g.csv", "1,2,3,4\n", "found no header"),
        ("g.csv", "# nothing\n", "found no header"),
        ("g.csv", "city,other,km\na,b,1\n", "found no header"),
        ("g.csv", "parent,child\na,b\n", "may be an arc, or a header"),
        ("g.csv", "0,1,2\n5,6,7\n", "may be an arc, or the header that pandas writes"),
        ("g.txt", "3 2\n1 2\n2 3\n", "may be an arc, or the numbers of nodes and arcs"),
        ("g.txt", "0 1 5\n1 0 3\n2 7 0\n", "may be an arc, or a row of a matrix"),
        ("g.txt", "# c\n1 2 3\n2 3 4\n# c\n3 4 x\n", "line 5: weight is"),
        ("g.txt", "1 2 3\n2 3 4\n\n3 4\n", "line 4: the row has 2 cells"),
        ("g.mtx", "%%MatrixMarket matrix\n2 2 1\n1 2 3\n", "scipy.io.mmread"),
    ],
)
def test_bad_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        Graph(tmp_path / name)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (ring([1, math.nan]), "the arc from 1 to 0 has weight nan"),
        (ring([-math.inf, 1]), "the arc from 0 to 1 has weight -inf"),
        (ring([2**62, 2**62, 0]), "9223372036854775808, which overflows 64 bits"),
        (ring([2**63, 1], np.uint64), "overflows 64 bits"),
        (ring([1j, 1]), "real numbers"),
        (sparse.eye(2, 3), "must be square"),
        (np.eye(2), "a 0 in this matrix may be a free arc or no arc"),
        ([(0, 1, "3")], "from 0 to 1 has weight '3', which is not a number"),
        ([(0, 1, 1), (1, 2, 2**70)], "from 1 to 2 has weight .*, which overflows"),
        ([(0, 1, np.complex128(1j))], "is not a number"),
        ([(0, 1), (1, 2, 3)], "row 1 is"),
        ([np.array(1)], "row 0 is"),
        ([[0, 1, 5], [1, 0, 3], [2, 7, 0]], "may be arcs or the rows of a matrix"),
        (np.ones((4, 3)), "for a row of each arc"),
        (CLRS_FRAME.to_dict(), "pass the frame itself"),
        ([(1, 2, 1)], "source: unknown node 0"),
    ],
)
def test_bad_graphs(given, message):
    with pytest.raises(InputError, match=message):
        shortest_paths(given, 0)


def test_the_command(tmp_path, capsys):
    CLRS_FRAME.to_csv(edges := tmp_path / "edges.csv", index=False)
    assert main(["paths", str(edges), "--source", "s", "--target", "z"]) == 0
    assert "From s to z is -2: s -> y -> x -> t -> z" in capsys.readouterr().out
    assert main(["paths", str(edges), "--all-sources", "-o", str(tmp_path / "all.csv")]) == 0
    table = pd.read_csv(tmp_path / "all.csv").set_index(["source", "node"])
    assert table.loc["s", "distance"].to_dict() == CLRS_DISTANCES

    packed = tmp_path / "g.gr.gz"
    packed.write_bytes(gzip.compress(f"p sp 3 2\na 1 2 {2**53 + 1}\na 3 3 -1\n".encode()))
    capsys.readouterr()
    assert main(["paths", str(packed), "--source", "1", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["distances"], found["predecessors"]) == ([0, 2**53 + 1, "inf"], [None, 1, None])
    for question, code in ((["--source", "3"], 2), (["--negative-cycle"], 0)):
        assert main(["paths", str(packed), *question, "--json"]) == code
        cycle = json.loads(capsys.readouterr().out)["negative_cycle"]
        assert cycle == {"nodes": [3], "arcs": [1], "weight": -1}
    assert main(["paths", str(packed), "--source", "0"]) == 2
    assert "the nodes are 1 to 3" in capsys.readouterr().err


def test_consistent_rates_near_one_give_no_arbitrage():
    random = np.random.default_rng(0)
    tails, heads = np.nonzero(~np.eye(6, dtype=bool))
    for spread in (1e-1, 1e-2, 1e-3, 1e-4):
        prices = np.exp(spread * random.normal(size=6))
        rates = prices[tails] / prices[heads]
        assert negative_cycle(sparse.coo_array((-np.log(rates), (tails, heads)))) is None
        rates[0] *= 1 + 1e-13
        assert 0 in negative_cycle(sparse.coo_array((-np.log(rates), (tails, heads)))).arcs
    assert negative_cycle(ring([1e-20, -1.000001e-20])) is not None


def test_python_containers():
    nested = {node: {v: w for u, v, w in CLRS if u == node} for node in "stxyz"}
    network = nx.DiGraph([(u, v, {"weight": w}) for u, v, w in CLRS])
    pairs = {(u, v): w for u, v, w in CLRS}
    for given in (nested, pairs, network.edges(data=True), nx.to_dict_of_dicts(network)):
        assert by_node(shortest_paths(given, "s")) == CLRS_DISTANCES
    assert shortest_paths(list(pairs), "s").distance("z") == 2
    assert shortest_paths({2: {0: 5}, 1: {}}, 2).distances.tolist() == [5, math.inf, 0]
    assert shortest_paths([[0, 1, 5], [1, 2, 3], [2, 0, 4]], 0).distances.tolist() == [0, 5, 8]


def test_the_ends_are_a_pair_of_columns(tmp_path):
    CLRS_FRAME.rename(columns={"weight": 2024}).to_csv(tmp_path / "g.csv", index=False)
    assert by_node(shortest_paths(tmp_path / "g.csv", "s", weight="2024")) == CLRS_DISTANCES
    frame = CLRS_FRAME.set_axis(["origin", "destination", "cost"], axis=1).assign(source="survey")
    assert by_node(shortest_paths(frame, "s")) == CLRS_DISTANCES


@pytest.mark.parametrize(
    ("top", "line"),
    [
        ("", "{} {} {}\n"),
        ("\ufeff", "{},{},{}\r\n"),
        ("", '"{}", "{}", {}.0\n'),
        ("", "{};{};{},0\n"),
        ("# Directed graph\n# FromNodeId\tToNodeId\n", "{}\t{}\t{}\n"),
        ("% roads\n\n", "  {}   {}\t{} \r\n#s z -9\n"),
        ("", "{} {} {}  # a remark\n"),
        ("from to cost\n", "{} {} {}\n"),
    ],
)
def test_edge_lists(tmp_path, top, line):
    text = (top + "".join(line.format(*arc) for arc in CLRS)).encode()
    (tmp_path / "g.edges").write_bytes(text)
    (tmp_path / "g.txt.gz").write_bytes(gzip.compress(text))
    for path in tmp_path.iterdir():
        assert by_node(shortest_paths(path, "s")) == CLRS_DISTANCES


@pytest.mark.parametrize(
    ("text", "distances"),
    [
        ("s,u,10\nu,v,1\nv,y,2\n", {"s": 0, "u": 10, "v": 11, "y": 13}),
        ("s,u\nu,v\nv,y\n", {"s": 0, "u": 1, "v": 2, "y": 3}),
        ("# pairs\n7\t3\n5\t7\n", {3: 1, 5: math.inf, 7: 0}),
        ("New York,Boston,4\nBoston,Bar Harbor,5", {"New York": 0, "Boston": 4, "Bar Harbor": 9}),
        ("a,b\nb,c\nc,Apt # 4\n", {"a": 0, "b": 1, "c": 2, "Apt # 4": 3}),
        (f"{12:.18e} {0:.18e} {0.5:.18e}\n", {0: 0.5, 12: 0}),
        (f"1 2 {2**60 + 1}\n", {1: 0, 2: 2**60 + 1}),
    ],
)
def test_each_line_of_an_edge_list_is_an_arc(tmp_path, text, distances):
    (tmp_path / "g.txt").write_text(text)
    assert (
        by_node(shortest_paths(tmp_path / "g.txt", min(distances, key=distances.get))) == distances
    )
