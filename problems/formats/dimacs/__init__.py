"""DIMACS CNF, with XOR clauses, variable names and the projections of the model counting competition."""

lazy from .reader import read
lazy from .writer import serialize_instance

__all__ = ["read", "serialize_instance"]
