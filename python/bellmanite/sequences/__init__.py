"""Hidden Markov models and sequence alignment."""

from .alignment import Aligner, Alignment, align
from .fasta import FastaRecord, read_fasta
from .matrices import SubstitutionMatrix, substitution_matrix
from .pair_hmm import PairHmm

__all__ = [
    "Aligner",
    "Alignment",
    "FastaRecord",
    "PairHmm",
    "SubstitutionMatrix",
    "align",
    "read_fasta",
    "substitution_matrix",
]
