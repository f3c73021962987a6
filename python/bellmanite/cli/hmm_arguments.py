"""The options of the `hmm` command."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

from .shared_arguments import (
    add_output,
    add_table_options,
    add_threads,
)


def add_hmm(command: Callable[..., ArgumentParser]) -> None:
    parser = command(
        "hmm",
        "hmm:run_hmm",
        "TASK OBSERVATIONS --model FILE",
        "decode, score, smooth or fit sequences with a hidden Markov model",
        "viterbi days.txt --model weather.json",
        "posteriors genes.fasta --model islands.json --output posteriors.csv",
        "fit prices.csv --column return --states 2 --output regimes.json",
    )
    add = parser.add_argument
    add(
        "task",
        choices=("viterbi", "likelihood", "posteriors", "filter", "fit"),
        metavar="TASK",
        help="viterbi, likelihood, posteriors, filter or fit",
    )
    add(
        "observations",
        type=Path,
        metavar="OBSERVATIONS",
        help="a table with a row for each step, a FASTA file, or a .txt file with a step or a "
        "sequence on each line",
    )
    add("--model", type=Path, metavar="FILE", help="JSON, with start, transitions and so on")
    add(
        "--column",
        action="append",
        metavar="NAME",
        help="of a table, by default observation; repeat it for each dimension",
    )
    add("--by", metavar="NAME", help="the column that tells sequences apart, by default sequence")
    add_table_options(parser)
    add_threads(add)

    add = parser.add_argument_group("fit, which writes the model to --output").add_argument
    add("--states", type=int, metavar="N", help="start from a guess, and not from --model")
    add(
        "--kind",
        choices=("categorical", "gaussian", "gaussian-full"),
        help="of the guess; by default gaussian if there are numbers that are not whole",
    )
    add("--seed", type=int, metavar="N", help="of the guess")
    add(
        "--fixed",
        action="append",
        choices=("start", "transitions", "emissions"),
        help="a part to keep; may be repeated",
    )
    add("--min-variance", type=float, metavar="V", help="by default 1e-12 of the data's")
    add("--rtol", type=float, metavar="R", help="end at a gain of this share of the log-likelihood")
    add("--atol", type=float, metavar="A", help="end at this gain; by default 1e-7 for each step")
    add("--max-iterations", type=int, metavar="N", help="stop after so many")
    add("--time-limit", type=float, metavar="SECONDS", help="stop after so long")

    add_output(parser, "row")
