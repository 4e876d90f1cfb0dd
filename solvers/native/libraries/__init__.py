"""OR-Tools, CPMpy and python-constraint, each run on the model object that the user built."""

from .solvers import CPMpy, OrTools, PythonConstraint

__all__ = ["CPMpy", "OrTools", "PythonConstraint"]
