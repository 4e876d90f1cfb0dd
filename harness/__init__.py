"""Isolated runs, verdicts, timing and long counts. It returns results and emits events; it prints nothing."""

lazy from ..problems import InputError
lazy from ..solvers.programs import Program, Programs
lazy from .benchmarking.store import load_run
lazy from .commands.bench import bench
lazy from .commands.check import check
lazy from .commands.compare import compare
lazy from .commands.count import count
lazy from .commands.diff import diff
lazy from .commands.explain import explain
lazy from .commands.fuzz import fuzz
lazy from .commands.list_solvers import solvers
lazy from .commands.reduce import reduce
lazy from .commands.solutions import solutions
lazy from .events import Note, Progress
lazy from .results import CountError, ReductionError, Status, Verdict

__all__ = [
    "CountError",
    "InputError",
    "Note",
    "Program",
    "Programs",
    "Progress",
    "ReductionError",
    "Status",
    "Verdict",
    "bench",
    "check",
    "compare",
    "count",
    "diff",
    "explain",
    "fuzz",
    "load_run",
    "reduce",
    "solutions",
    "solvers",
]
