"""Detect N-queens instances, for the solvers that have a specialised algorithm."""

from .instance import Instance

MAX_RECURSIVE_ROWS = 800


def is_queens(instance: Instance) -> bool:
    """Return whether `instance` is a queens board, possibly with restricted domains."""
    return instance.problem == "queens"


def is_queens_for_recursion(instance: Instance) -> bool:
    """Return whether `instance` is a queens board small enough for one Python stack frame per row."""
    return is_queens(instance) and instance.n <= MAX_RECURSIVE_ROWS


def is_plain_queens(instance: Instance) -> bool:
    return is_queens(instance) and all(len(domain) == instance.n for domain in instance.domains)
