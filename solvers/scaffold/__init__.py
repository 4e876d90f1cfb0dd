"""The templates and the generator for `crosscount new`."""

from .generator import write_plugin

__all__ = ["write_plugin"]
