"""Count by dynamic programming, without enumerating solutions. docs/algorithms.md explains the method."""

from .solver import Sweep

__all__ = ["Sweep"]
