"""Unchanged Python scripts for OR-Tools, CPMpy or python-constraint, and files that define `model(n)`."""

from .reader import read

__all__ = ["read"]
