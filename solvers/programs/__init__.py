"""A program in any language: one that reads N, as on an online judge, or one that reads the model from a file."""

lazy from .batch import Programs
lazy from .count_solver import ProgramSolver, TimedCount
lazy from .errors import NoCount, ProgramFailed, UnclearCount, UnreadableOutput
lazy from .spec import Program
lazy from .toolchain.compiler import CompileError

__all__ = [
    "CompileError",
    "NoCount",
    "Program",
    "ProgramFailed",
    "ProgramSolver",
    "Programs",
    "TimedCount",
    "UnclearCount",
    "UnreadableOutput",
]
