"""Crosscount's own instance format."""

from .serializer import serialize_instance

__all__ = ["serialize_instance"]
