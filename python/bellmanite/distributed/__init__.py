"""Models that are spread over MPI ranks. mpi4py is imported only by whoever makes the `comm`."""
