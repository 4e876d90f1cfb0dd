"""The reduction of CP-SAT protos."""

from .candidates import iterate_candidates

__all__ = ["iterate_candidates"]
