"""The reduction of XCSP3."""

from .candidates import iterate_candidates

__all__ = ["iterate_candidates"]
