"""A solver's partition of an instance: factors whose counts multiply, each with subproblems whose counts add."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...problems import Instance
from ...solvers import Part, Solver
from ...solvers.lowering_solver import LoweringSolver
from ...solvers.runtime.context import Cancelled, Deadline, get_context, supervise
from ..isolation.errors import RunError
from ..results import Status


class Factor(NamedTuple):
    instance: Instance
    parts: Sequence[Part]


type Partition = Sequence[Factor]


def build_partition(solver: Solver, instance: Instance, stops_at_refutation: bool = False) -> Partition:
    """Partition `instance`. If `stops_at_refutation`, a factor that partitioning refutes is returned alone.

    That needs a cancellable `solver`, and gives other parts than those of a checkpoint.
    """
    require_support(solver, instance)
    factor_instances, partition = list(solver.independent_factors(instance)), []
    for factor_instance in factor_instances:
        factor = Factor(factor_instance, _to_json_data(solver.parts(factor_instance)))
        if stops_at_refutation and len(factor_instances) > 1 and _is_refuted(solver, factor):
            return [factor]
        partition.append(factor)
    return partition


def build_legacy_partition(solver: Solver, instance: Instance) -> Partition:
    """Return the partition that checkpoints of format version 1 follow. It has a single factor."""
    require_support(solver, instance)
    return [Factor(instance, _to_json_data(solver.detect_capabilities().build_legacy_partition(instance)))]


def require_support(solver: Solver, instance: Instance) -> None:
    if not solver.supports(instance):
        raise RunError(
            Status.UNSUPPORTED,
            solver.get_unsupported_reason(instance) if isinstance(solver, LoweringSolver) else "",
        )


def _is_refuted(solver: Solver, factor: Factor) -> bool:
    """Return whether `solver` already has the count 0 for `factor`. The expired deadline cancels any search."""
    with suppress(Cancelled), supervise(get_context().on_event, Deadline(0)):
        return not any(solver.count_part(factor.instance, part) for part in factor.parts)
    return False


def _to_json_data(parts: Iterable[Part]) -> list[Part]:
    parts = list(parts)
    try:
        return json.loads(json.dumps(parts))
    except TypeError as error:
        raise RunError(Status.CRASHED, f"parts() must return JSON data: {error}") from None
