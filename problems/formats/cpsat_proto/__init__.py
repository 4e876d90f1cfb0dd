"""The reader of OR-Tools' CP-SAT models."""

from .reader import read, read_object, translate_submodel

__all__ = ["read", "read_object", "translate_submodel"]
