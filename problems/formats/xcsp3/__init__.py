"""The XCSP3-core reader and writer."""

from .reader import read
from .writer import serialize_instance

__all__ = ["read", "serialize_instance"]
