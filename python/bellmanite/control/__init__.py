"""Continuous state and time: LQR, Hamilton-Jacobi-Bellman equations and reachable sets."""
