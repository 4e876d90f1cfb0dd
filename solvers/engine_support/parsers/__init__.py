"""Parsers for the output of external solvers, one for each convention. None imports a model reader or writer."""

from .base import OutputParser

__all__ = ["OutputParser"]
