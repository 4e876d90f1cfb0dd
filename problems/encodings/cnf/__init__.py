"""The CNF encoding of a lowered model, which preserves the solution count."""

from .clauses import TRUE
from .encoder import CAPACITY, VOCABULARY, Formula

__all__ = ["CAPACITY", "TRUE", "VOCABULARY", "Formula"]
