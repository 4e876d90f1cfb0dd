"""The solvers of one command, and the reference solvers that confirm their answers."""
