"""Any back end of CPMpy, given a generated script."""

from .solver import CPMpy

__all__ = ["CPMpy"]
