"""Hidden Markov models and sequence alignment."""
