"""The MiniZinc format."""

from .reader import read
from .writer import serialize_instance

__all__ = ["read", "serialize_instance"]
