"""The reader of CPMpy models."""

from .reader import read_object

__all__ = ["read_object"]
