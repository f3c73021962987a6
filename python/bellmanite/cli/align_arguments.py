"""The options of the `align` command."""

from argparse import ArgumentParser
from collections.abc import Callable

from .shared_arguments import (
    add_instruction_set,
    add_output,
    add_threads,
)


def add_align(command: Callable[..., ArgumentParser]) -> None:
    parser = command(
        "align",
        "align:run_align",
        "QUERIES TARGETS",
        "align each sequence of one FASTA file with each of another",
        "gene.fa ortholog.fa",
        "protein.fa database.fa.gz --mode local --matrix BLOSUM62 --top 10",
        "reads.fa genome.fa --mode semi-global --free-ends target --output hits.csv",
        "--literal GATTACA GATCA --pair-hmm",
    )
    add = parser.add_argument
    add("queries", metavar="QUERIES", help="a FASTA file, which may be compressed")
    add("targets", metavar="TARGETS", help="another, or the same")
    add("--literal", action="store_true", help="these two are the letters themselves")

    add = parser.add_argument_group(
        "scoring", "A gap of L letters costs gap-open + (L - 1) * gap-extend."
    ).add_argument
    add("--mode", metavar="NAME", help="global (the default), local or semi-global")
    add(
        "--free-ends",
        type=lambda names: names.split(","),
        metavar="END,END",
        help="for semi-global: query, target, query-start, query-end, target-start or target-end; "
        "by default all",
    )
    add("--matrix", metavar="NAME", help="BLOSUM62, or a file in NCBI's format")
    add("--match", type=float, metavar="S", help="without a matrix; by default 2")
    add("--mismatch", type=float, metavar="S", help="without a matrix; by default -3")
    add("--gap-open", type=float, metavar="C", help="by default 5, or 11 with a matrix")
    add("--gap-extend", type=float, metavar="C", help="by default 2, or 1 with a matrix")
    add_threads(add)
    add_instruction_set(add)

    add = parser.add_argument_group(
        "pair HMM", "In place of the scoring. Scores are then logarithms of probabilities."
    ).add_argument
    add("--pair-hmm", action="store_true", help="the most likely alignment, and the likelihood")
    add("--letters", metavar="TEXT", help="by default ACGT")
    add("--identity", type=float, metavar="P", help="of paired letters; by default 0.9")
    add("--open-probability", type=float, metavar="P", help="of each kind of gap; by default 0.02")
    add("--extend-probability", type=float, metavar="P", help="by default 0.4")
    add("--end-probability", type=float, metavar="P", help="by default 0.001")

    add = add_output(parser, "pair").add_argument
    add("--score-only", action="store_true", help="find no alignments, which is faster")
    add("--top", type=int, metavar="N", help="only each query's N best targets, best first")
    add("--show", action="store_true", help="draw each alignment, as for a single pair")
