"""Count with clause learning and a component cache. docs/algorithms.md explains the method."""

from .solver import Cdcl

__all__ = ["Cdcl"]
