"""Build the commands that reproduce, reduce or explain a result, and add a drawing to a witness."""

from collections.abc import Sequence
from dataclasses import replace
lazy import shlex

from ...problems.solution_grid import build_witness_grid
from ...solvers.specs import SolverSpec
from ..budgets import RUN_TIMEOUT
from ..cases.case import Case, append_script_arguments
from ..results import Result, Run, Status, Witness
from ..settings import Settings
from .flakiness import select_round_count

MIN_REDUCIBLE_SIZE = 20  # variables and constraints


def add_reproduction(
    witness: Witness,
    case: Case,
    spec: SolverSpec,
    runs: Sequence[Run],
    settings: Settings,
    previous_sizes: Sequence[int],
) -> Witness:
    """Return `witness` against the solver `spec` with its command and its picture."""
    options = spec.to_cli_arguments()
    if options is None or (case.arguments is None and (case.instance.origin or not case.has_trusted_model)):
        command = settings.script_command
    else:
        if settings.jobs > 1:
            options = [*options, "-j", str(settings.jobs)]
        if runs[0].seed is not None:
            options = [*options, "--seeds", str(runs[0].seed)]
        if witness.is_intermittent:  # the solver's retained state may come from the previous sizes
            command = case.build_check_command(
                [*options, "--rounds", str(select_round_count(runs))], previous_sizes
            )
        else:
            command = case.build_check_command(options)
    picture = witness.picture
    if picture is None and witness.solution is not None:
        picture = build_witness_grid(case.problem, case.instance, witness.solution)
    return replace(witness, reproduce=command, picture=picture)


def build_reduce_commands(
    cases: Sequence[Case], results: Sequence[Result], specs: Sequence[SolverSpec], settings: Settings
) -> list[str]:
    """Return, for each of `specs` that is wrong or crashes on a large model file, the command that reduces it."""
    large_cases = {
        case.label: case
        for case in cases
        if case.source is not None
        and case.arguments is not None
        and len(case.instance.domains) + len(case.instance.constraints) >= MIN_REDUCIBLE_SIZE
    }
    options_by_solver = {spec.label: spec.to_cli_arguments() for spec in specs}
    commands = []
    for result in results:
        if result.status not in (Status.WRONG, Status.CRASHED) or result.case not in large_cases:
            continue
        if (options := options_by_solver.pop(result.solver, None)) is not None:
            if result.seed is not None:
                options += ["--seed", str(result.seed)]
            if settings.limits.seconds > RUN_TIMEOUT:
                options += ["--timeout", f"{settings.limits.seconds:g}"]
            commands.append(large_cases[result.case].build_check_command(options, command_name="reduce"))
    return commands


def build_explain_command(cases: Sequence[Case], results: Sequence[Result]) -> str:
    """Return the `explain` command for the first model file in `cases` that has no solution by `results`, or ""."""
    labels = {
        result.case
        for result in results
        if result.status in (Status.OK, Status.UNCONFIRMED) and (result.count == 0 or result.exists is False)
    }
    for case in cases:
        if case.label in labels and case.instance.origin is not None and case.arguments is not None:
            size_option = ["-n", str(case.n)] if case.in_series else []
            words = ["crosscount", "explain", *case.arguments, *size_option]
            return shlex.join(append_script_arguments(words, [case]))
    return ""
