"""FASTA and matrix files as people save them, and the `align` command."""

import bz2
import csv
import gzip
import json
import lzma
import math
import random

import pytest

import bellmanite as bm
from bellmanite.cli import main
from bellmanite.sequences import FastaRecord, read_fasta, substitution_matrix

CLEAN = b">one first gene\nACGTACGTTG\n>two\nMKV*\n>empty\n"
RECORDS = [
    FastaRecord("one", "first gene", "ACGTACGTTG"),
    FastaRecord("two", "", "MKV*"),
    FastaRecord("empty", "", ""),
]
WRAPPED = b">one first gene\nacgt\nACgt\ntg\n\n>two\nmk\nv*\n>empty"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "query.fa").write_text(">q\nGATTACA\n")
    (tmp_path / "targets.fa").write_text(">far\nCCCC\n>=near\nTTGATTCA\n>same\ngattaca\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.fa", CLEAN),
        ("a.fa", WRAPPED),
        ("a.fa", WRAPPED.replace(b"\n", b"\r\n")),
        ("a.fa", WRAPPED.replace(b"\n", b"\r")),
        ("a.fa", b"\xef\xbb\xbf\n; note\n" + CLEAN.replace(b"CG", b"C G").replace(b"\n", b" \t\n")),
        ("a.fa", CLEAN.replace(b">two", b"\xef\xbb\xbf> two")),
        ("a.fa.gz", gzip.compress(WRAPPED)),
        ("A.FA.GZ", gzip.compress(CLEAN[:20]) + gzip.compress(CLEAN[20:])),
        ("a.fa.xz", lzma.compress(CLEAN)),
        ("a.fa.bz2", bz2.compress(CLEAN)),
    ],
    ids=range(10),
)
def test_fasta_as_people_save_it(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_fasta(name) == RECORDS


def test_a_header_in_another_encoding(tmp_path):
    (tmp_path / "a.fa").write_bytes(">a Müller\nAC".encode("latin-1"))
    assert read_fasta("a.fa") == [FastaRecord("a", "M\ufffdller", "AC")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.fa", b"ACGT\n", "line 1: expected a FASTA header"),
        ("a.fa", b"@read\nACGT\n+\nIIII\n", "FASTQ"),
        ("a.fa", b">a\r\nAC\r\nG7\r\n", "line 3: '7' cannot be in a sequence"),
        ("a.fa", b">a\nAC>b\nGT\n", "line 2: .* a header must start its line"),
        ("a.fa", ">a\nAC".encode("utf-16"), "UTF-16"),
        ("a.fa", gzip.compress(CLEAN), "compressed"),
        ("a.fa.gz", gzip.compress(CLEAN)[:-9], "cut short"),
        ("matrix", b"# nothing\n", "no matrix"),
        ("matrix", b">a\nACGT\n", "line 1: expected the matrix's letters"),
        ("matrix", b"A C\nA 1 2\n", "no row for C"),
        ("matrix", b"A C\nA 1 2\nC 1\n", "line 3: expected 2 scores, not 1"),
        ("matrix", b"A C\nA 1 2 3\n", "line 2: there are more than 2 scores"),
        ("matrix", b"A C\nA 1 nan\n", "line 2: score 2 is not a finite number"),
        ("matrix", b"A C\nA 1 2\nA 1 2\n", "line 3: a second row for A"),
        ("matrix", b"A C\nG 1 2\n", "line 2: the row's name"),
        ("matrix", b"A C\n1 2\n3 4\n5 6\n", "line 4: there are more than 2 rows"),
    ],
    ids=range(16),
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(bm.InputError, match=f"^{name}: .*{message}"):
        (substitution_matrix if name == "matrix" else read_fasta)(name)


def test_rows_of_a_matrix_go_by_their_names(tmp_path):
    (tmp_path / "matrix").write_bytes(b"#\r\n\ta\tc\r\nC\t3\t4\r\nA\t1\t-2.5\r\n")
    assert substitution_matrix("matrix").scores.tolist() == [[1, -2.5], [3, 4]]
    assert bm.sequences.align("A", "C", matrix="matrix").score == -2.5
    (tmp_path / "matrix").write_bytes(b"A C\n1 7\n3 4")
    assert bm.sequences.align("A", "C", matrix="matrix").score == 7


def pairs_of(capsys, line):
    assert main(["align", *line.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)["pairs"]


def test_the_best_targets(capsys):
    pairs = pairs_of(capsys, "query.fa targets.fa --mode semi-global --free-ends target --top 2")
    found = [(p["target"], p["score"], p["target_start"], p["cigar"]) for p in pairs]
    assert found == [("same", 14, 0, "7="), ("=near", 7, 2, "4=1I2=")]
    assert pairs_of(capsys, "query.fa targets.fa --mode local --score-only")[0] == {
        "query": "q",
        "target": "far",
        "score": 2,
    }
    assert len(pairs_of(capsys, "targets.fa targets.fa --matrix BLOSUM62")) == 9


def test_the_pair_hmm(capsys):
    [pair] = pairs_of(capsys, "--literal A A --pair-hmm --identity 0.8 --end-probability 0.1")
    assert pair["score"] == pytest.approx(math.log(0.86 * 0.2 * 0.1))
    assert pair["log_likelihood"] == pytest.approx(pair["score"])
    pairs = pairs_of(capsys, "query.fa targets.fa --pair-hmm --open-probability 0")
    assert [(p["score"], p["cigar"]) for p in pairs[:2]] == [("-inf", "")] * 2


@pytest.mark.parametrize(("queries", "targets"), [(7001, 3), (5, 70)])
def test_many_records_give_what_each_pair_gives(capsys, tmp_path, queries, targets):
    rng = random.Random(0)
    letters = [["".join(rng.choices("ACGT", k=9)) for _ in range(n)] for n in (queries, targets)]
    for name, texts in zip("qt", letters, strict=True):
        (tmp_path / f"{name}.fa").write_text("".join(f">{i}\n{x}\n" for i, x in enumerate(texts)))
    aligner = bm.sequences.Aligner()
    expected = []
    for index, query in enumerate(letters[0]):
        found = [aligner.align(query, target) for target in letters[1]]
        best = sorted(range(targets), key=lambda at, found=found: -found[at].score)[:2]
        expected += [(str(index), str(at), found[at].score, found[at].cigar) for at in best]
    pairs = pairs_of(capsys, "q.fa t.fa --top 2")
    assert [(p["query"], p["target"], p["score"], p["cigar"]) for p in pairs] == expected


@pytest.mark.parametrize("name", ["hits.csv", "hits.parquet"])
@pytest.mark.parametrize("target", ["CCC", "CAC"])
def test_a_table_with_an_empty_alignment_and_no_name(tmp_path, name, target):
    (tmp_path / "q.fa").write_text(">\nAAA\n>b\nTTT\n")
    (tmp_path / "t.fa").write_text(f">t\n{target}\n")
    assert main(["align", "q.fa", "t.fa", "--mode", "local", "-o", name]) == 0
    pandas = pytest.importorskip("pandas")
    read = getattr(pandas, f"read_{name[5:]}")
    rows = read(tmp_path / name)[["query", "cigar"]].astype(object).fillna("").to_numpy().tolist()
    assert rows == [["", "1=" if "A" in target else ""], ["b", ""]]


def test_text_and_a_table(capsys, tmp_path):
    assert main(["align", "query.fa", "targets.fa", "--mode", "local", "-o", "hits.csv"]) == 0
    assert "q same 14 100.0% 0 7 0 7 7=" in " ".join(capsys.readouterr().out.split())
    rows = list(csv.DictReader((tmp_path / "hits.csv").read_text().splitlines()))
    assert [row["cigar"] for row in rows] == ["1=", "4=", "7="]
    assert not rows[1]["target"].startswith("=")
    assert main(["align", "query.fa", "targets.fa", "--show"]) == 0
    assert "q against same: score 14, identity 100.0%" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ACGT ACGT", "add --literal"),
        ("query.fa missing.fa", "missing.fa: No such file"),
        ("query.fa empty.fa", "no sequence"),
        ("query.fa gapped.fa", "gapped.fa, record b: the target has '-' at position 1"),
        ("query.fa targets.fa --top 0", "at least 1"),
        ("query.fa targets.fa --identity 0.5", "--identity needs --pair-hmm"),
        ("query.fa targets.fa --pair-hmm --gap-open 3", "--gap-open does not go with"),
        ("query.fa targets.fa -o hits.pdf", "the output must be"),
    ],
)
def test_bad_commands(capsys, tmp_path, line, message):
    (tmp_path / "empty.fa").write_text("")
    (tmp_path / "gapped.fa").write_text(">a\nAC\n>b\nA-C\n")
    assert main(["align", *line.split()]) == 2
    assert message in capsys.readouterr().err
