"""The reduction of python-constraint problems."""

from .candidates import iterate_candidates

__all__ = ["iterate_candidates"]
