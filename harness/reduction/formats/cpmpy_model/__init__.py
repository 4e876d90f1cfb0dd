"""The reduction of CPMpy models."""

from .candidates import iterate_candidates

__all__ = ["iterate_candidates"]
