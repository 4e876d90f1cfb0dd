"""Short pure-Python queens solvers, to read and to compare with."""
