"""Select the built-in solvers for a model when the user names none."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from ..problems import InputError, Instance
from ..problems.lowering import Capacity, TooLarge, has_only_basic_kinds
from ..problems.nodes.call import Call
from ..problems.queens_detection import is_plain_queens, is_queens
from .families import is_independent
from .registry import BUILT_INS, get_built_in
from .runtime.context import Cancelled, Deadline, supervise
from .solver import Enumerator, Unavailable, get_enumerator
lazy from ..problems.clauses import ClauseArray, has_only_clauses
lazy from .jit.disk_cache import KERNEL_SOURCES, has_cached_kernels

DEFAULT_SOLVERS = ("backtracking", "cpsat", "python-constraint")
SPARSE_SOLUTION_SOLVER = "cpsat:model=textbook"  # the engine's default search
DEFAULT_FILE_SOLVERS = ("backtracking", SPARSE_SOLUTION_SOLVER)
"""Used in addition to `native`."""
COUNTING_SOLVERS = ("sweep", "backtracking", "cdcl", "tididi", "ganak")
"""The solvers that count without enumerating, in order of preference as reference solvers."""
SEARCH_SOLVERS = ("cpsat", "backtracking", "python-constraint")
"""The reference solvers for `exists` and `optimum`."""
CLAUSE_SOLVER = "cdcl"
TINY_MODEL_SOLVER = "python-constraint"  # loads no kernel
SMALL_CAPACITY = Capacity(variables=1000, domain=1000, values=10_000, cells=20_000)
IN_PROCESS_TIMEOUT_SECONDS = 0.15
MAX_IN_PROCESS_FORMULA_SIZE = 200  # variables and clauses
ENCODING_CAPACITY = Capacity(domain=1000, values=100_000, cells=500_000, magnitude=2000)
"""The magnitude of a sum bounds the width of its decision diagram."""
COMPILATION_SECONDS = 20  # about, for the kernels of one solver
UNCOMPILED_MIN_REMAINING_SECONDS = 4.5
"""Of two solvers that would start together, the second compiles its kernels only if the first needs this long."""
MAX_BITMASK_SIZE = 12
MIN_PREFERRED_HALVES_SIZE, MAX_HALVES_SIZE = 15, 25


class JoinCondition(NamedTuple):
    """When a competitor joins a portfolio."""

    delay: float = 0
    """In seconds since the start."""
    min_remaining_seconds: float = 0
    """By the best estimate. A shorter count would not repay the competitor's start-up."""
    trial_weight: float = 0
    """Positive if there is a delay: its time for each second of the best solver, while that has no estimate."""

    def is_met(self, elapsed: float, remaining_seconds: float) -> bool:
        return elapsed >= self.delay and remaining_seconds >= self.min_remaining_seconds


COMPETITORS = {
    "sweep": JoinCondition(),
    CLAUSE_SOLVER: JoinCondition(1, 8, 1.25),
    **dict.fromkeys([SPARSE_SOLUTION_SOLVER, "tididi"], JoinCondition(1, 8, 0.3)),
}
BOOLEAN_COMPETITORS = {**COMPETITORS, CLAUSE_SOLVER: JoinCondition(0.5, 1.5, 1.25)}
"""For a model whose variables have two values: its encoding is small, and propagates as well as its constraints."""
CLAUSE_COMPETITORS = {
    CLAUSE_SOLVER: JoinCondition(),
    "sweep": JoinCondition(2, 8, 0.1),
    "backtracking": JoinCondition(5, 8, 0.1),
    **dict.fromkeys(["ganak", "tididi", SPARSE_SOLUTION_SOLVER], JoinCondition(2, 8, 0.2)),
}


def select_default_solver(
    instance: Instance,
    excluded_families: Collection[str] = (),
    list_checkpoint_solvers: Callable[[], Collection[str]] = tuple,
) -> str:
    """Return the built-in solver that should be fastest, start-up included, that is not in `excluded_families`.

    On a model of clauses, prefer one of `list_checkpoint_solvers()`, so that its checkpoint resumes.
    """
    if is_queens(instance):
        return _exclude_families(_rank_queens_solvers(instance), excluded_families, instance)[0]
    names = ["backtracking", "sweep", "cpsat"]
    if is_tiny(instance):
        names.insert(0, TINY_MODEL_SOLVER)
    elif has_only_clauses(instance):
        checkpoint_solvers = list_checkpoint_solvers()
        names = sorted([CLAUSE_SOLVER, *names], key=lambda name: name not in checkpoint_solvers)
    return _select_first_supporting(instance, _exclude_families(names, excluded_families, instance))


def try_count_in_process(instance: Instance) -> int | None:
    """Count a small `instance` with `TINY_MODEL_SOLVER`. Return None if a compiled solver could load sooner."""
    size = len(instance.domains) + len(instance.constraints)
    if size > MAX_IN_PROCESS_FORMULA_SIZE and has_only_clauses(instance):
        return None
    if is_queens(instance) or SMALL_CAPACITY.find_exceeded_limit(instance) or _has_python_call(instance):
        return None
    with suppress(Cancelled, TooLarge, InputError):
        solver = _create_built_in(TINY_MODEL_SOLVER)
        with supervise(lambda _: None, Deadline(IN_PROCESS_TIMEOUT_SECONDS)):
            # Lowering can add auxiliary variables with large domains, and a search step cannot be cancelled.
            if not SMALL_CAPACITY.find_exceeded_limit(solver.lower_model(instance).instance):
                return solver.count(instance)
    return None


def select_competitors(
    primary: str, instance: Instance, excluded_families: Collection[str] = ()
) -> dict[str, JoinCondition]:
    """Return the solvers outside `excluded_families` that may finish before `primary`, in starting order."""
    if primary not in COUNTING_SOLVERS or is_queens(instance):
        return {}
    if has_only_clauses(instance):
        conditions = CLAUSE_COMPETITORS
    else:
        conditions = BOOLEAN_COMPETITORS if max(map(len, instance.domains), default=0) <= 2 else COMPETITORS
    names = [name for name in conditions if name != primary and get_built_in(name).is_installed]
    return {
        name: _postpone_compilation(name, conditions[name], primary, instance)
        for name in _exclude_families(names, excluded_families, instance)
    }


def needs_compilation(name: str) -> bool:
    """Return whether the built-in `name` has kernels, and none of them is in the disk cache."""
    return name in KERNEL_SOURCES and not has_cached_kernels(name)


def _postpone_compilation(
    name: str, condition: JoinCondition, primary: str, instance: Instance
) -> JoinCondition:
    """Extend `condition` so that the competitor `name` compiles no kernels for a count that `primary` ends soon."""
    if not needs_compilation(name):
        return condition
    if condition.delay:
        return condition._replace(min_remaining_seconds=COMPILATION_SECONDS)
    if not needs_compilation(primary) or _has_wide_cut(instance):
        return condition._replace(min_remaining_seconds=UNCOMPILED_MIN_REMAINING_SECONDS)
    return condition


def _has_wide_cut(instance: Instance) -> bool:
    """Return whether `sweep` would merge few states after half of the counted variables of `instance`.

    A state has a field for each constraint that crosses the cut, or for each assigned variable of those constraints.
    """
    middle = instance.counted // 2
    first_half, second_half = set(range(middle)), set(range(middle, instance.counted))
    crossing_scopes = [
        constraint.scope
        for constraint in instance.constraints
        if not first_half.isdisjoint(constraint.scope) and not second_half.isdisjoint(constraint.scope)
    ]
    frontier = first_half.intersection(chain.from_iterable(crossing_scopes))
    return min(len(crossing_scopes), len(frontier)) > middle / 2


def is_competitor_affordable(name: str, instance: Instance) -> bool:
    """Return whether the competitor `name` can translate `instance` in steps that do not delay the others."""
    return (
        name != CLAUSE_SOLVER
        or has_only_clauses(instance)
        or not ENCODING_CAPACITY.find_exceeded_limit(instance)
    )


def rank_counting_solvers(instance: Instance) -> list[str]:
    """Return `COUNTING_SOLVERS` in order of preference as reference solvers for `instance`."""
    if has_only_clauses(instance):
        return sorted(COUNTING_SOLVERS, key=lambda name: name != CLAUSE_SOLVER)
    return list(COUNTING_SOLVERS)


def select_enumerator(instance: Instance, is_short_run: bool = True) -> Enumerator:
    """Return the `solutions` of a built-in solver, to call in this process. It is cancellable unless `is_short_run`."""
    if is_short_run and is_queens(instance) and instance.n <= MAX_BITMASK_SIZE:
        name = "bitmask"
    else:
        names = ["backtracking", "cpsat"]
        if is_short_run and is_tiny(instance):
            names.insert(0, TINY_MODEL_SOLVER)
        elif isinstance(instance.constraints, ClauseArray):
            names.insert(0, CLAUSE_SOLVER)
        name = _select_first_supporting(instance, names)
    enumerator = get_enumerator(_create_built_in(name))
    assert enumerator is not None
    return enumerator


def _rank_queens_solvers(instance: Instance) -> list[str]:
    names = ["backtracking", "cpsat"]
    if is_plain_queens(instance) and instance.n <= MAX_HALVES_SIZE:
        names.insert(0 if instance.n >= MIN_PREFERRED_HALVES_SIZE else 1, "halves")
    if instance.n <= MAX_BITMASK_SIZE:
        names.insert(0, "bitmask")
    return names


def _has_python_call(instance: Instance) -> bool:
    return any(type(constraint) is Call for constraint in instance.constraints)


def is_tiny(instance: Instance) -> bool:
    assignments = instance.assignments
    return assignments <= 2000 or (assignments <= 100_000 and has_only_basic_kinds(instance))


def _exclude_families(names: Iterable[str], families: Collection[str], instance: Instance) -> list[str]:
    return [name for name in names if is_independent(name, families, instance)]


def _select_first_supporting(instance: Instance, names: Iterable[str]) -> str:
    reasons = []
    for name in names:
        solver = _create_built_in(name)
        if not (reason := solver.get_unsupported_reason(instance)):
            return name
        solver.takes.clear_cache()
        reasons.append(f"for {name}, {reason}")
    raise InputError(f"the model is too large: {'; '.join(reasons)}")


def _create_built_in(name: str) -> Any:
    try:
        return BUILT_INS[name].load()()
    except Unavailable as reason:
        raise InputError(f"{name} is unavailable: {reason}") from None
