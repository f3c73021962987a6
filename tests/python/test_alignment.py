"""Alignment against enumeration, published values, Biopython and parasail."""

import itertools
import math
import pickle
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import parasail
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

import bellmanite as bm
from bellmanite.sequences import Aligner, FastaRecord, PairHmm, SubstitutionMatrix, align

PROTEIN = "ARNDCQEGHILKMFPSTWYV"
ENDS = ("query_start", "query_end", "target_start", "target_end")
MATRICES = Path(substitution_matrices.__file__).parent / "data"


def draw(rng, letters, length):
    return "".join(rng.choices(letters, k=length))


def relative_of(rng, letters, sequence, longest_gap=30):
    pieces = [c if rng.random() < 0.8 else rng.choice(letters) for c in sequence]
    for _ in range(len(sequence) // 100 + 1):
        at = rng.randrange(len(pieces) + 1)
        gap = rng.randrange(rng.choice([3, 3, 3, longest_gap])) + 1
        pieces[at : at + gap * rng.randrange(2)] = draw(rng, letters, gap * rng.randrange(2))
    return "".join(pieces) or sequence


def every_path(rows, columns):
    if rows == columns == 0:
        yield ""
    for move, down, across in ("M", 1, 1), ("I", 1, 0), ("D", 0, 1):
        if rows >= down and columns >= across:
            yield from (path + move for path in every_path(rows - down, columns - across))


def columns_of(path, query, target):
    upper, lower = iter(query), iter(target)
    return [("-" if m == "D" else next(upper), "-" if m == "I" else next(lower)) for m in path]


def worth(path, query, target, matrix, gap_open, gap_extend):
    paired = sum(matrix[pair] for pair in columns_of(path, query, target) if "-" not in pair)
    return paired - sum(gap_open + (len(g) - 1) * gap_extend for g in re.findall("I+|D+", path))


def path_of(found, query, target):
    """Checks that the fields agree with each other."""
    runs = re.findall(r"(\d+)(\D)", found.cigar)
    operations = "".join(int(count) * operation for count, operation in runs)
    path = re.sub("[=X]", "M", operations)
    parts = (
        query[found.query_start : found.query_end],
        target[found.target_start : found.target_end],
    )
    columns = columns_of(path, *parts)
    assert columns == list(zip(found.aligned_query, found.aligned_target, strict=True))
    assert (found.aligned_query.replace("-", ""), found.aligned_target.replace("-", "")) == parts
    assert [a == b for a, b in columns] == [operation == "=" for operation in operations]
    return path, *parts


def test_the_published_values():
    cheap = align(
        "TCTTTACTCGCGCGTTGGAGAAATACAATAGT",
        "TCTATACTGCGCGTTTGGAGAAATAAAATAGT",
        match=0,
        mismatch=-4,
        gap_open=8,
        gap_extend=2,
    )
    assert cheap.score == -24
    durbin = {"matrix": MATRICES / "BLOSUM50", "gap_open": 8, "gap_extend": 8}
    assert align("HEAGAWGHEE", "PAWHEAE", **durbin).score == 1
    local = align("HEAGAWGHEE", "PAWHEAE", "local", **durbin)
    assert (local.score, local.aligned_query, local.aligned_target) == (28, "AWGHE", "AW-HE")
    assert (local.cigar, local.query_start, local.target_start) == ("2=1I2=", 4, 1)
    assert local.identity == 0.8
    assert str(local) == "query   5 AWGHE 9\n          || ||\ntarget  2 AW-HE 5"


@pytest.mark.parametrize("name", sorted({p.name for p in MATRICES.iterdir()} - {"SCHNEIDER"}))
def test_matrices_are_read_as_biopython_reads_them(name):
    theirs = substitution_matrices.load(name)
    ours = bm.sequences.substitution_matrix(name if name == "BLOSUM62" else MATRICES / name)
    assert ours.letters == "".join(theirs.alphabet)
    assert np.array_equal(ours.scores, np.asarray(theirs))


def test_against_every_alignment_of_short_sequences():
    rng = random.Random(0)
    for _ in range(150):
        query, target = (draw(rng, "AC", rng.randrange(5)) for _ in range(2))
        matrix = SubstitutionMatrix("AC", np.reshape(rng.choices(range(-9, 9), k=4), (2, 2)) / 2)
        extend = rng.randrange(4) / 4
        costs = {"matrix": matrix, "gap_open": extend + rng.randrange(3), "gap_extend": extend}
        mode = rng.choice(["global", "local", "semi-global"])
        free = {"global": [], "local": ENDS}.get(mode, rng.sample(ENDS, rng.randrange(5)))

        best = {}
        spans = (
            itertools.combinations_with_replacement(range(len(s) + 1), 2) for s in (query, target)
        )
        for (a, b), (c, d) in itertools.product(*spans):
            cut = a > 0, b < len(query), c > 0, d < len(target)
            is_corner_cut = mode != "local" and ((cut[0] and cut[2]) or (cut[1] and cut[3]))
            if set(itertools.compress(ENDS, cut)) <= set(free) and not is_corner_cut:
                paths = every_path(b - a, d - c)
                best[a, b, c, d] = max(worth(p, query[a:b], target[c:d], **costs) for p in paths)

        aligner = Aligner(mode, free_ends=free if mode == "semi-global" else None, **costs)
        found = aligner.align(query, target)
        assert (found.query_start, found.query_end, found.target_start, found.target_end) in best
        assert found.score == aligner.score(query, target) == max(best.values())
        assert found.score == worth(*path_of(found, query, target), **costs)


@pytest.mark.parametrize("mode", ["global", "local", "semi-global"])
@pytest.mark.parametrize("name", ["BLOSUM62", "GONNET1992", "HOXD70"])
def test_against_biopython(mode, name):
    rng = random.Random(name + mode)
    matrix = substitution_matrices.load(name)
    letters, gap_open, extend = ("ACGT", 430, 30) if name == "HOXD70" else (PROTEIN, 10, 0.5)
    theirs = PairwiseAligner(mode=mode.removeprefix("semi-"), substitution_matrix=matrix)
    theirs.open_gap_score, theirs.extend_gap_score = -gap_open, -extend
    if mode == "semi-global":
        theirs.end_gap_score = 0
    query = draw(rng, letters, 120)
    targets = [relative_of(rng, letters, query) for _ in range(30)]
    targets += [draw(rng, letters, rng.randrange(1, 200)) for _ in range(50)]
    expected = [theirs.score(query, target) for target in targets]
    for instruction_set in bm.available_instruction_sets():
        ours = Aligner(
            mode,
            matrix=matrix,
            gap_open=gap_open,
            gap_extend=extend,
            instruction_set=instruction_set,
        )
        assert ours.scores(query, targets) == pytest.approx(expected, abs=1e-9)
        found = ours.alignments(query, targets)
        assert found == [ours.align(query, target) for target in targets]
        assert [each.score for each in found] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("mode", "free_ends", "kernel"),
    [
        ("global", None, "nw"),
        ("local", None, "sw"),
        ("semi-global", None, "sg"),
        ("semi-global", "target", "sg_dx"),
        ("semi-global", ["query_start", "target_end"], "sg_qb_de"),
    ],
)
def test_long_pairs_against_parasail(mode, free_ends, kernel):
    """Scores pass 16 bits, gaps span whole tiles, and the grid of the traceback has two levels."""
    rng = random.Random(kernel)
    core = draw(rng, PROTEIN, 13_000)
    query = draw(rng, PROTEIN, 700) + core[:4000] + core[6500:]
    target = relative_of(rng, PROTEIN, core, 100)
    query += draw(rng, PROTEIN, 2400) + target[-10:]
    expected = getattr(parasail, f"{kernel}_scan_32")(query, target, 11, 1, parasail.blosum62).score
    assert expected > 2**15
    ours = Aligner(mode, free_ends=free_ends, matrix="BLOSUM62", threads=3)
    found = ours.align(query, target)
    assert found.score == ours.score(query, target) == expected
    assert ours.scores(query, ["", target])[1] == expected
    assert worth(*path_of(found, query, target), substitution_matrices.load("BLOSUM62"), 11, 1) == (
        expected
    )
    alone = Aligner(mode, free_ends=free_ends, matrix="BLOSUM62", threads=1)
    assert alone.align(query, target) == found


@pytest.mark.parametrize("mode", ["global", "local", "semi-global"])
def test_lists_of_pairs(mode):
    """Many short pairs share a task, and the last is long enough to take all the threads."""
    rng = random.Random(mode)
    queries = [draw(rng, "ACGT", rng.randrange(200)) for _ in range(300)]
    queries.append(draw(rng, "ACGT", 8500))
    targets = [relative_of(rng, "ACGT", query) for query in queries]
    expected = list(map(Aligner(mode).align, queries, targets))
    aligner = Aligner(mode, threads=3)
    assert aligner.pair_alignments(queries, iter(targets)) == expected
    assert aligner.pair_scores(queries, targets).tolist() == [each.score for each in expected]
    assert aligner.pair_alignments([], []) == []


def test_a_column_of_a_data_frame():
    frame = pytest.importorskip("pandas").DataFrame({"seq": ["AC", "A"]}, index=["seq", "b"])
    assert Aligner().scores("AC", frame["seq"]).tolist() == [4, -3]
    with pytest.raises(bm.InputError, match="one column, not a DataFrame"):
        Aligner().scores("AC", frame)


def test_a_read_in_a_long_reference():
    rng = random.Random(1)
    reference = draw(rng, "ACGT", 300_000)
    read = reference[200_000:200_150]
    for aligner in Aligner("local"), Aligner("semi-global", free_ends="target"):
        found = aligner.align(read, reference)
        assert (found.score, found.target_start, found.cigar) == (300, 200_000, "150=")
    assert Aligner("semi-global", free_ends="query").align(reference, read).query_start == 200_000


def test_memory_is_linear():
    """A bit for each cell would take 200 MB."""
    program = """if True:
        import random, re, resource
        from pathlib import Path
        from bellmanite.sequences import Aligner
        query = "".join(random.Random(0).choices("ACGT", k=40_000))
        size = int(re.search(r"VmSize:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
        resource.setrlimit(resource.RLIMIT_AS, (1024 * size + (40 << 20),) * 2)
        aligner = Aligner(threads=1)
        print(aligner.align(query, query).cigar)
        try:
            aligner.align(query * 20, query * 20)
        except MemoryError:
            print(aligner.score("A", "A"))
    """
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["40000=", "2.0"]


def test_every_way_to_give_a_sequence():
    aligner = Aligner()
    forms = ["acgt", b"ACGT", bytearray(b"ACGT"), Seq("ACGT"), SeqRecord(Seq("ACGT"))]
    forms += [FastaRecord("a", "", "ACGT"), np.str_("ACGT")]
    assert [aligner.align(form, "ACGT").cigar for form in forms] == ["4="] * len(forms)
    assert aligner.scores("ACGT", iter(forms)).tolist() == [8] * len(forms)
    assert aligner.scores("ACGT", []).shape == (0,)
    assert aligner.scores("", ["", "AC"]).tolist() == [0, -7]
    assert str(aligner.align("", "")) == "(no letters are aligned)"


def test_rare_residues_score_as_x():
    aligner = Aligner(matrix="blosum62")
    assert aligner.score("AUOJ", "CCWu") == aligner.score("AXXX", "CCWX")
    assert aligner.align("U", "X").cigar == "1X"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: align("AC-T", "A"), "the query has '-' at position 2.*remove the gaps"),
        (lambda: align("A", "ACé"), "the target has the byte 195 at position 2"),
        (lambda: align("A", "AC\ud800"), "at position 2"),
        (lambda: align("A", "A\n"), "the byte 10 at position 1"),
        (lambda: align("U", "A", matrix=MATRICES / "NUC.4.4"), "'U' at position 0"),
        (lambda: align(5, "A"), "the query must be a str"),
        (lambda: align("A", ["A"]), "the target must be a str"),
        (lambda: Aligner().scores("A", ["A", "A1", "2"]), "target 1 has '1' at position 1"),
        (lambda: Aligner().alignments("A", ["A", None]), "target 1 must be a str"),
        (lambda: Aligner().scores("A", "ACGT"), "targets must be a list"),
        (lambda: Aligner().scores("A", {"name": "ACGT"}), "targets must be a list"),
        (lambda: Aligner().pair_scores(["A"], []), "as many queries as targets, not 1 and 0"),
        (lambda: Aligner().pair_scores(["A", "A1"], ["A"] * 2), "query 1 has '1' at position 1"),
        (lambda: Aligner().pair_alignments("AC", ["A", "C"]), "queries must be a list"),
        (lambda: Aligner("glocal"), "unknown mode 'glocal'"),
        (lambda: Aligner(free_ends="query"), "only for the mode semi-global"),
        (lambda: Aligner("semi-global", free_ends="left"), "unknown end 'left'"),
        (lambda: Aligner(gap_open=-11, gap_extend=-1), "gap_open >= gap_extend >= 0"),
        (lambda: Aligner(gap_open=1, gap_extend=2), "gap_open is 1 and gap_extend is 2"),
        (lambda: Aligner(match=0, mismatch=4), "a penalty is negative"),
        (lambda: Aligner(match=math.nan), "is nan"),
        (lambda: Aligner(gap_open=math.inf), "is inf"),
        (lambda: Aligner(match=1 / 3), "three decimals"),
        (lambda: Aligner(match=0.001, gap_open=500), "the limit is 100000 steps"),
        (lambda: Aligner(match="2"), "match cannot be '2'"),
        (lambda: Aligner(threads=-1), "threads is -1"),
        (lambda: Aligner(matrix="BLOSUM62", match=1), "not both"),
        (lambda: Aligner(matrix="BLOSUM63"), "only BLOSUM62 is built in"),
        (lambda: Aligner(matrix=np.eye(4)), "matrix must be"),
        (lambda: Aligner(matrix=SubstitutionMatrix("Aa", np.eye(2))), "'A' occurs twice"),
        (lambda: SubstitutionMatrix("AC", np.eye(3)), r"shape \(3, 3\)"),
        (lambda: PairHmm(emissions=np.eye(4)), "must sum to 1, not to 4"),
        (lambda: PairHmm(background=[0.5, 0.5]), "has 2 numbers, not 4"),
        (lambda: PairHmm("AC", background=[math.nan, 1]), "entry 0: nan"),
        (lambda: PairHmm(emissions=np.eye(4) / 4, identity=1), "not both"),
        (lambda: PairHmm(gap_open=0.5), r"2 \* gap_open \+ end <= 1"),
        (lambda: PairHmm(identity=2), "identity is 2"),
        (lambda: PairHmm(""), "0 letters"),
        (lambda: PairHmm().align("ACX", "A"), "'X' at position 2"),
        (lambda: PairHmm("AC").align("ACN", "A"), "'N' at position 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(bm.InputError, match=message):
        call()


def test_later_changes_and_pickles_leave_the_scores():
    scores = np.array([[3.0, -1], [-2, 1]])
    aligner = Aligner(
        "semi-global", free_ends=iter(["target"]), matrix=SubstitutionMatrix("AC", scores)
    )
    emissions = np.array([[0.4, 0.2], [0.1, 0.3]])
    model = PairHmm("AC", emissions=emissions, end=0.5)
    scores[:] = emissions[:] = 0
    for copy in aligner, pickle.loads(pickle.dumps(aligner)):
        assert copy.score("AC", "CAAA") == 1
    for copy in model, pickle.loads(pickle.dumps(model)):
        assert copy.log_likelihood("A", "C") == pytest.approx(math.log(0.46 * 0.2 * 0.5))
    found = aligner.align("AC", "CAAA")
    assert pickle.loads(pickle.dumps(found)) == found


def test_threads_share_an_aligner():
    rng = random.Random(2)
    aligner = Aligner("local")
    pairs = [(draw(rng, "ACGT", 900), draw(rng, "ACGT", 900)) for _ in range(40)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda pair: aligner.align(*pair), pairs))
    assert found == [aligner.align(*pair) for pair in pairs]


LONG = "ACGT" * 250_000
LONG_WORK = {
    "score": lambda **k: Aligner().score(LONG, LONG, **k),
    "align": lambda **k: Aligner().align(LONG[:300_000], LONG[:300_000], **k),
    "scores": lambda **k: Aligner().scores(LONG[:4000], [LONG[:1000]] * 100_000, **k),
    "alignments": lambda **k: Aligner().alignments(LONG, [LONG[:300_000]] * 9, **k),
    "pairs": lambda **k: Aligner().pair_scores([LONG[:150]] * 9999, [LONG] * 9999, **k),
    "pair HMM": lambda **k: PairHmm().log_likelihood(LONG, LONG[:10_000], **k),
}


@pytest.mark.parametrize("name", LONG_WORK)
def test_progress_can_cancel(name):
    def stop(progress):
        assert 0 <= progress.iterations < progress.total_iterations
        raise LookupError

    with pytest.raises(LookupError):
        LONG_WORK[name](progress=stop)


def chance_of(path, query, target, emissions, background, gap_open, gap_extend, end):
    stay, close = 1 - 2 * gap_open - end, 1 - gap_extend - end
    steps = {"MM": stay, "MI": gap_open, "MD": gap_open, "IM": close, "DM": close}
    steps |= {"II": gap_extend, "DD": gap_extend, "ID": 0, "DI": 0}
    chance = end * math.prod(steps[a + b] for a, b in itertools.pairwise("M" + path))
    for upper, lower in columns_of(path, query, target):
        row, column = "AC".find(upper), "AC".find(lower)
        if background is not None and "-" in (upper, lower):
            chance *= background[max(row, column)]
        elif "-" in (upper, lower):
            chance *= emissions[row].sum() if lower == "-" else emissions[:, column].sum()
        else:
            chance *= emissions[row, column]
    return chance


def test_the_pair_hmm_against_every_alignment():
    rng, numbers = random.Random(3), np.random.default_rng(3)
    for _ in range(80):
        query, target = (draw(rng, "AC", rng.randrange(5)) for _ in range(2))
        chances = {
            "emissions": numbers.dirichlet(np.ones(4)).reshape(2, 2),
            "background": rng.choice([None, numbers.dirichlet([1, 1])]),
            "gap_open": rng.uniform(0, 0.4),
            "gap_extend": rng.uniform(0, 0.8),
            "end": rng.uniform(0, 0.2),
        }
        model = PairHmm("AC", **chances)
        every = [
            chance_of(p, query, target, **chances) for p in every_path(len(query), len(target))
        ]
        assert model.log_likelihood(query, target) == pytest.approx(math.log(sum(every)), rel=1e-12)
        found = model.align(query, target)
        assert found.score == pytest.approx(math.log(max(every)), rel=1e-12)
        assert chance_of(*path_of(found, query, target), **chances) == pytest.approx(max(every))


@pytest.mark.parametrize(
    ("letters", "unread"), [("ACGT", "N"), ("ugca", "n"), ("ARNDCQEGHILKMFPSTWYV", "X")]
)
def test_an_unread_letter_has_the_chance_of_all_letters(letters, unread):
    size = len(letters)
    emissions = np.random.default_rng(5).dirichlet(np.ones(size * size)).reshape(size, size)
    model = PairHmm(letters, emissions=emissions, gap_open=0.2)
    every = [
        math.exp(model.log_likelihood(f"A{one}CG", f"C{other}G"))
        for one, other in itertools.product(letters, letters)
    ]
    query, target = f"A{unread}CG", f"C{unread}G"
    assert model.log_likelihood(query, target) == pytest.approx(math.log(sum(every)), rel=1e-12)
    assert model.align(query, target).aligned_query.replace("-", "") == query


def test_the_pair_hmm_does_not_underflow():
    """One letter against n is paired, and splits the n - 1 others into one gap or two."""
    n, opening, extend, end = 3000, Fraction(1, 10), Fraction(1, 100), Fraction(1, 1000)
    stay, close = 1 - 2 * opening - end, 1 - extend - end
    one_gap = opening * extend ** (n - 2) * (stay + close)
    two_gaps = (n - 2) * opening**2 * extend ** (n - 3) * close
    exact = (one_gap + two_gaps) * end * Fraction(9, 40) / 4 ** (n - 1)
    expected = math.log(exact.numerator) - math.log(exact.denominator)
    model = PairHmm(gap_open=0.1, gap_extend=0.01)
    for pair in ("A", "A" * n), ("A" * n, "A"):
        assert model.log_likelihood(*pair) == pytest.approx(expected, rel=1e-13)


def test_the_pair_hmm_traces_a_long_pair():
    rng = random.Random(4)
    query = draw(rng, "AC", 1500)
    target = relative_of(rng, "AC", query)
    emissions = np.array([[0.45, 0.05], [0.05, 0.45]])
    found = PairHmm("AC", emissions=emissions).align(query, target)
    path, *_ = path_of(found, query, target)
    pairs = [
        0.45 if a == b else 0.05 for a, b in columns_of(path, query, target) if "-" not in a + b
    ]
    steps = {"MM": 0.959, "MI": 0.02, "MD": 0.02, "IM": 0.599, "DM": 0.599, "II": 0.4, "DD": 0.4}
    chances = [*pairs, *(steps[a + b] for a, b in itertools.pairwise("M" + path)), 0.001]
    chances += [0.5] * (len(path) - len(pairs))
    assert found.score == pytest.approx(sum(map(math.log, chances)), rel=1e-12)


def test_an_impossible_pair():
    model = PairHmm(identity=1, gap_open=0)
    assert model.log_likelihood("AC", "AG") == -math.inf
    with pytest.raises(bm.InputError, match="probability 0"):
        model.align("AC", "AG")
