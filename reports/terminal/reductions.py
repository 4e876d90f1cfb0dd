"""The terminal output of `reduce`."""

import shlex

from ...harness.reduction.report import format_portable_command
from ...harness.reduction.session import Reduction
from .console import print_line, print_lines
from .paragraphs import INDENT, format_quantity


def print_reduction(reduction: Reduction | None) -> None:
    if reduction is None:
        print_line("not reduced: no run of the solver showed a fault", "warn")
        return
    heading, *lines = describe_reduction(reduction)
    print_line(heading)
    print_lines(lines, INDENT)
    print_line(f"reduced: {reduction.symptom}; the report is in {reduction.directory}", "good")


def describe_reduction(reduction: Reduction) -> list[str]:
    """Return a line with the file and the size of `reduction`, and then those that state the fault."""
    constraints = format_quantity(reduction.constraint_count, "constraint")
    variables = format_quantity(reduction.variable_count, "variable")
    runs = format_quantity(reduction.solver_run_count, "run")
    lines = [
        f"{reduction.file}: {constraints} and {variables}, after {runs} of the solver",
        f"Expected:  {reduction.expected}",
        f"Actual:    {reduction.actual}",
        f"Command:   {format_portable_command(shlex.split(reduction.command))}",
        f"Reproduce: {reduction.shell_command}",
    ]
    if reduction.is_intermittent:
        lines.append("The fault is intermittent, so a single run may not show it.")
    return lines
