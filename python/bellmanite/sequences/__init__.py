"""Hidden Markov models and sequence alignment."""

from .alignment import Aligner, Alignment, align
from .fasta import FastaRecord, read_fasta
from .hmm import Hmm
from .hmm_results import BestPath, HmmFit, HmmSample, ImpossibleSequenceError, StateProbabilities
from .matrices import SubstitutionMatrix, substitution_matrix
from .pair_hmm import PairHmm

__all__ = [
    "Aligner",
    "Alignment",
    "BestPath",
    "FastaRecord",
    "Hmm",
    "HmmFit",
    "HmmSample",
    "ImpossibleSequenceError",
    "PairHmm",
    "StateProbabilities",
    "SubstitutionMatrix",
    "align",
    "read_fasta",
    "substitution_matrix",
]
