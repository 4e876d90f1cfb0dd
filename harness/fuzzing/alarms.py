"""Reduce a failure on a variant to a report."""

from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ...problems import InputError
from ...problems.nodes.call import OnlyCallable
from ...solvers.specs import SolverSpec
from ..budgets import VARIANT_REDUCTION
from ..cases.case import create_case
from ..events import Note
from ..reduction.reduction_input import ReductionInput
from ..reduction.session import Reduction, reduce_fault
from ..results import ReductionError, Result, WitnessKind
from ..settings import Settings
from .random_campaign import save_failure
from .variants import Variant


class Alarm(NamedTuple):
    spec: SolverSpec
    """The solver, with the options of the run that failed."""
    variant: Variant
    result: Result


class AlarmReport(NamedTuple):
    result: Result
    """Its witness is of the variant, and has the command that reproduces the failure."""
    reduction: Reduction | None
    file: Path | None
    """The reduced model or, without a `reduction`, the variant if JSON can hold it."""


def report_alarm(alarm: Alarm, label: str, settings: Settings, output_directory: Path) -> AlarmReport:
    """Reduce `alarm`, which is on a variant of the model `label`. If that fails, save the variant itself."""
    spec, variant, result = alarm
    settings.on_event(Note(f"{label}: reducing a failure of {spec.label}"))
    case = replace(create_case(variant.instance, label=label), question=result.question)
    witness, reduction, path = result.witness, None, None
    is_refuted = witness is not None and witness.kind in (WitnessKind.MISSING, WitnessKind.BETTER)
    solution = witness.solution if witness is not None and is_refuted else None
    try:
        reduction = reduce_fault(
            ReductionInput.from_case(case, spec, solution, result.seed),
            settings,
            _select_new_directory(output_directory),
            VARIANT_REDUCTION,
        )
    except (InputError, ReductionError) as error:  # the alarm stands, and the other models are still to run
        settings.on_event(Note(f"{label}: cannot reduce the failure of {spec.label}: {error}"))
    command = settings.script_command
    if reduction is not None:
        path, command = reduction.file, reduction.shell_command
    elif not spec.is_native:  # it would refuse a saved instance
        options = [] if result.seed is None else ["--seeds", str(result.seed)]
        with suppress(InputError, OnlyCallable):
            path, saved_result = save_failure(case, result, spec, options, output_directory)
            command = saved_result.witness.reproduce if saved_result.witness else command
    witness = witness and replace(witness, picture=None, reproduce=command)
    return AlarmReport(replace(result, case=label, witness=witness), reduction, path)


def _select_new_directory(output_directory: Path) -> Path:
    paths = (output_directory / f"report-{index}" for index in count(1))
    return next(path for path in paths if not path.exists())
