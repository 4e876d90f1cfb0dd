"""The FlatZinc format, as text and as JSON."""

from .reader import read

__all__ = ["read"]
