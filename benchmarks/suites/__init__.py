"""Benchmarks with inputs and peers of their own. Each module has a `main(argv)`."""
