#pragma once

// Hidden Markov models and sequence alignment.

#include "bellmanite/sequences/alignment.hpp"
#include "bellmanite/sequences/fasta.hpp"
#include "bellmanite/sequences/hmm.hpp"
#include "bellmanite/sequences/pair_hmm.hpp"
#include "bellmanite/sequences/substitution_matrix.hpp"
