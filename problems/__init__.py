"""What is counted: problems, their instances, and the expressions that state them."""

from . import nodes
from .arrays import Array, array, variables
from .errors import InputError
from .instance import Instance, Solution, maximize, minimize
from .nodes import *  # noqa: F403
from .problem import Problem
from .registry import find_problem
lazy from .formats.board import read_board
lazy from .formats.json.serializer import load_instance, save_instance

__all__ = [
    "Array",
    "InputError",
    "Instance",
    "Problem",
    "Solution",
    "array",
    "find_problem",
    "load_instance",
    "maximize",
    "minimize",
    "read_board",
    "save_instance",
    "variables",
]
__all__ += nodes.__all__
