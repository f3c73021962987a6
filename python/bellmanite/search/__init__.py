"""Planning by tree search, AlphaZero and MuZero."""
