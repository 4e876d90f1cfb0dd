"""Hand-written backtracking, compiled by Numba. docs/algorithms.md explains its searches."""

from .solver import Backtracking

__all__ = ["Backtracking"]
