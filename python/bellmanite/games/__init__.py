"""Matrix games and stochastic games."""
