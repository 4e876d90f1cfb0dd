"""Count unrestricted queens boards by meeting in the middle. docs/algorithms.md explains the method."""

from .solver import Halves

__all__ = ["Halves"]
