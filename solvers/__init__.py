"""The Solver interface and its implementations. Importing this package imports no engine."""

from ..problems.lowering import Capacity
from .runtime.context import get_seed, report_bound
from .solver import Count, Part, Solver, Unavailable
from .takes import Takes

__all__ = ["Capacity", "Count", "Part", "Solver", "Takes", "Unavailable", "get_seed", "report_bound"]
