"""The ways to give a model, one a file. Each turns what a user has into arrays for C++."""
