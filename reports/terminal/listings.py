"""The output of `solvers`, `problems` and `new`."""

import inspect
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...problems import Problem
from ..content.formatting import format_size_ranges
from .console import print_line, print_table, style_text
lazy from ...harness.commands.list_solvers import SolverListing


def print_solvers(solvers: Sequence[SolverListing]) -> None:
    rows = (
        [
            solver.name,
            solver.family,
            style_text("unavailable", "warn") if solver.unavailable else solver.version,
            solver.summary,
        ]
        for solver in solvers
    )
    print_table(["solver", "family", "engine", "what it is"], rows, left_columns=range(4))
    for solver in solvers:
        if solver.unavailable:
            print_line(f"{solver.name} is unavailable: {solver.unavailable}", "warn")


def print_problems(problems: Iterable[tuple[str, Problem | str]]) -> None:
    rows = []
    for name, problem in problems:
        if isinstance(problem, str):
            rows.append([name, "", "", style_text(f"unavailable: {problem}", "warn")])
        else:
            known_sizes = f"{format_size_ranges(list(problem.known_counts))} {problem.source}".strip()
            summary = inspect.cleandoc(type(problem).__doc__ or "").partition("\n")[0]
            rows.append([name, format_size_ranges(list(problem.sizes)), known_sizes, summary])
    print_table(["problem", "default N", "known counts", "what it is"], rows, left_columns=range(4))


def print_new_plugin(solver_file: Path) -> None:
    directory = solver_file.parent
    print_line(f"Wrote {directory}/. Next:")
    print_line(f"  crosscount check -s {solver_file}")
    print_line(f"  pytest {directory}")
    print_line(f"  pip install -e ./{directory} && crosscount bench -s {directory.name} -s bitmask")
