"""Shortest paths with weights of either sign."""
