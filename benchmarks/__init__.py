"""Measurements of speed and memory, run by `./dev bench`."""
