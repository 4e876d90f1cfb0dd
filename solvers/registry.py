"""The registry of named solvers: the built-in ones, and those of installed packages."""

import os
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any
lazy import pkgutil
lazy from importlib import metadata

from .solver import Solver, Unavailable

ENTRY_POINT_GROUP = "crosscount.solvers"
SHARED_SOURCES = ("solver.py", "jit")
"""Part of the fingerprint of every built-in solver, as paths relative to this package."""


@dataclass(frozen=True)
class BuiltIn:
    target: str
    """Its class, as `module:Class` relative to this package."""
    family: str
    """The same as the class's, so that it is known without importing the engine."""
    source: str
    """The module or the package that implements it, as a path relative to this package."""
    summary: str
    install_command: str = "pip install --force-reinstall numba"
    runs_on_threads: bool = False
    """It releases the GIL and checks for cancellation, so `count` needs no worker process for it."""
    enumerates: bool = True
    """It counts by visiting every solution, so its time grows with their number."""
    optional_package: str = ""
    """If this cannot be imported, it is not used as a reference solver or in a portfolio."""
    python_variable: str = ""
    """The environment variable that may name another interpreter, which has that package."""
    parts_revision: int = 1
    """Increment it when the count of a part changes. That invalidates the solver's checkpoints."""
    subfamily: str = ""
    """Its engine, if it shares only the CNF encoding with the other built-ins of its family."""

    @property
    def source_paths(self) -> list[Path]:
        return [Path(__file__).parent / source for source in (self.source, *SHARED_SOURCES)]

    @property
    def python(self) -> str:
        return os.environ.get(self.python_variable) or sys.executable

    @property
    def is_installed(self) -> bool:
        package = self.optional_package
        return not package or self.python != sys.executable or find_spec(package) is not None

    def load(self) -> type[Solver]:
        try:
            return pkgutil.resolve_name(f"{__package__}.{self.target}")
        except ImportError as error:
            raise Unavailable(f"{error}: run {self.install_command}") from None


# fmt: off
BUILT_INS = {
    "backtracking": BuiltIn(
        "backtracking:Backtracking", "backtracking", "backtracking",
        "hand-written search, compiled and vectorised", runs_on_threads=True, enumerates=False,
    ),
    "sweep": BuiltIn(
        "sweep:Sweep", "sweep", "sweep",
        "dynamic programming, for huge counts", runs_on_threads=True, enumerates=False,
    ),
    "cdcl": BuiltIn(
        "cdcl:Cdcl", "sat", "cdcl",
        "clause learning with a component cache, compiled", runs_on_threads=True, enumerates=False,
        subfamily="cdcl",
    ),
    "halves": BuiltIn(
        "halves:Halves", "halves", "halves",
        "meet in the middle, for plain boards", runs_on_threads=True, enumerates=False,
    ),
    "cpsat": BuiltIn(
        "adapters.cpsat:CpSat", "cpsat", "adapters/cpsat",
        "OR-Tools CP-SAT", "pip install 'ortools>=10.0.0rc1'",
    ),
    "python-constraint": BuiltIn(
        "adapters.python_constraint:PythonConstraint", "python-constraint", "adapters/python_constraint",
        "the python-constraint library", "pip install python-constraint2",
    ),
    "sat": BuiltIn(
        "adapters.sat.blocking:Sat", "sat", "adapters/sat",
        "a SAT solver with blocking clauses", "pip install python-sat (the extra `sat`)",
        subfamily="python-sat",
    ),
    "ganak": BuiltIn(
        "adapters.sat.ganak:Ganak", "sat", "adapters/sat",
        "the Ganak model counter",
        "install it in Python 3.11 to 3.13, and set CROSSCOUNT_GANAK_PYTHON to that interpreter",
        enumerates=False, optional_package="pyganak", python_variable="CROSSCOUNT_GANAK_PYTHON",
        subfamily="ganak",
    ),
    "tididi": BuiltIn(
        "adapters.sat.tididi:Tididi", "sat", "adapters/sat",
        "the tididi-cnf model counter", "pip install tididi-cnf (the extra `tididi`)",
        enumerates=False, optional_package="tididi_cnf", subfamily="tididi",
    ),
    "clingo": BuiltIn(
        "adapters.clingo:Clingo", "clingo", "adapters/clingo.py",
        "answer set programming", "pip install clingo (the extra `clingo`)",
    ),
    "minizinc": BuiltIn(
        "adapters.minizinc:MiniZinc", "gecode", "adapters/minizinc.py",
        "Gecode or another MiniZinc solver", "pip install psutil",
    ),
    "ace": BuiltIn(
        "adapters.ace:Ace", "ace", "adapters/ace.py",
        "the XCSP3 solver ACE", "pip install pycsp3",
    ),
    "choco": BuiltIn(
        "adapters.choco:Choco", "choco", "adapters/choco.py",
        "the Choco solver, through XCSP3", "pip install pycsp3",
    ),
    "cpmpy": BuiltIn(
        "adapters.cpmpy:CPMpy", "cpsat", "adapters/cpmpy",
        "any back end of CPMpy, as solver=NAME", "pip install cpmpy", optional_package="cpmpy",
    ),
    "bitmask": BuiltIn(
        "reference.bitmask:Bitmask", "pure-python", "reference",
        "the short pure-Python recursion",
    ),
    "column-array": BuiltIn(
        "reference.column_array:ColumnArray", "pure-python", "reference",
        "textbook: a 1-D array of columns",
    ),
    "board-copy": BuiltIn(
        "reference.board_copy:BoardCopy", "pure-python", "reference",
        "textbook: a 2-D board, copied at each step",
    ),
    "brute-force": BuiltIn(
        "reference.brute_force:BruteForce", "pure-python", "reference",
        "textbook: no pruning",
    ),
}
# fmt: on

# By CPMpy's name, the module of each back end that needs no licence and that no other built-in imports.
CPMPY_BACKEND_MODULES = {
    "choco": "pychoco",
    "exact": "exact",
    "gcs": "gcspy",
    "highs": "highspy",
    "pumpkin": "pumpkin_solver",
    "scip": "pyscipopt",
    "z3": "z3",
}


def list_installed_cpmpy_backends() -> list[str]:
    """Return `cpmpy:solver=NAME` for each back end of `CPMPY_BACKEND_MODULES` that is installed."""
    if not BUILT_INS["cpmpy"].is_installed:
        return []
    return [f"cpmpy:solver={name}" for name, module in CPMPY_BACKEND_MODULES.items() if find_spec(module)]


def list_entry_points() -> list[Any]:
    return list(metadata.entry_points(group=ENTRY_POINT_GROUP))


def list_solver_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_INS, *sorted(entry.name for entry in list_entry_points())]))


def get_built_in(name: str) -> BuiltIn:
    """Return the entry of `name`, which may be followed by options."""
    return BUILT_INS[name.partition(":")[0]]
