"""Check the count of one solver against the known count, another solver's count, and a recount."""

import math
from collections import defaultdict
from contextlib import closing
from typing import NamedTuple
lazy import random

from ...problems import InputError
from ...solvers.families import count_families, resolve_family
from ...solvers.selection import COUNTING_SOLVERS
from ...solvers.specs import SolverSpec
from ..cases.case import Case
from ..events import Listener, Note, Progress
from ..results import format_answer
from ..workers.subproblem_counter import SubproblemCounter
from .checkpointed_count import CheckpointedCount
from .counters import CounterFactory, UnsupportedCase

MAX_ENUMERATED_COUNT = 10**14  # years of work for any built-in that enumerates


class SolverCount(NamedTuple):
    solver: str
    total: int


def find_contradiction(case: Case, counted: SolverCount, other: SolverCount | None = None) -> str | None:
    """Return an error message if `counted` is negative, or differs from the known count or from `other`."""

    def format_claim() -> str:
        return f"{counted.solver} counted {format_answer(counted.total)} at {case.label}"

    if case.expected_count not in (None, counted.total):
        advice = "" if case.has_trusted_model else ": run check to learn whether the model is wrong"
        return case.describe_count_mismatch(format_claim()) + advice
    if counted.total < 0:
        return f"{format_claim()}, which is negative"
    if other is not None and counted.total != other.total:
        other_claim = f"{other.solver} counted {format_answer(other.total)}"
        return f"{format_claim()}, but {other_claim}: run check to learn which is wrong"
    return None


def recount_sample(
    count: CheckpointedCount, fraction: float, factory: CounterFactory, on_event: Listener
) -> str | None:
    """Count a random `fraction` of each worker's subproblems again elsewhere. Describe the first difference."""
    indices_by_worker = defaultdict(list)
    for index, (_, worker) in count.finished.items():
        indices_by_worker[worker].append(index)
    samples = {
        worker: random.sample(indices, math.ceil(fraction * len(indices)))
        for worker, indices in indices_by_worker.items()
    }
    sample_size, done = sum(map(len, samples.values())), 0
    for worker, sample in samples.items():
        with closing(factory.create_recounter(count.counter.spec, worker)) as recounter:
            for difference in count.recount_subproblems(recounter, sample):
                if difference:
                    return difference
                done += 1
                on_event(Progress("recounting", done, sample_size))
    on_event(
        Note(f"Recounted {sample_size:,} of {count.subproblem_count:,} parts on other workers: all agree")
    )
    return None


def resolve_counter_family(counter: SubproblemCounter, case: Case) -> str:
    return resolve_family(counter.info.family, counter.spec.built_in, case.solver_instance)


def require_other_family(primary: SubproblemCounter, confirming: SubproblemCounter, case: Case) -> None:
    if count_families(resolve_counter_family(counter, case) for counter in (primary, confirming)) == 1:
        raise UnsupportedCase(
            f"{confirming.info.name} cannot confirm {primary.info.name}: both are of the family {primary.info.family}"
        )


def require_feasible_confirmation(spec: SolverSpec, total: int) -> None:
    if spec.built_in is not None and spec.built_in.enumerates and total > MAX_ENUMERATED_COUNT:
        raise InputError(
            f"{spec.label} enumerates solutions, and cannot confirm a count of {len(format_answer(total))} digits: "
            f"choose from {', '.join(COUNTING_SOLVERS)}"
        )
