"""The adapter for the python-constraint library."""

from .solver import PythonConstraint

__all__ = ["PythonConstraint"]
