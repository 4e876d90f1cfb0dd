"""The built-in problems."""

from .registry import CATALOGUE, DEFAULT_PROBLEM

__all__ = ["CATALOGUE", "DEFAULT_PROBLEM"]
