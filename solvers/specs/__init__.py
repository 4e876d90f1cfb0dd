"""A solver that the user named, in a form that another process or machine can load."""

from .base import SkippedFile, SolverLike, SolverSpec
from .parsing import parse_solver_spec
from .variants import ObjectSpec

__all__ = ["ObjectSpec", "SkippedFile", "SolverLike", "SolverSpec", "parse_solver_spec"]
