"""The reader of python-constraint problems."""

from .reader import read_object

__all__ = ["read_object"]
