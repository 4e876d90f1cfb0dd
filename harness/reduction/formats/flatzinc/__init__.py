"""FlatZinc as a reducible model, with every annotation and every predicate of the engine's own."""

from .candidates import iterate_candidates

__all__ = ["iterate_candidates"]
