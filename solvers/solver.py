"""The interface that every solver implements. Stored fingerprints depend on the path of this module."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple, Self

from ..problems import Instance, Solution
from ..problems.queens_detection import is_plain_queens
from .takes import Takes

type Part = Any
"""A subproblem of an instance, as JSON data."""

type Enumerator = Callable[[Instance], Iterable[Solution]]

type OptionChoices = Mapping[str, Sequence[Any]]
"""By the name of an option, some of its values."""

UNDECLARED = "undeclared"
SHORT_SEARCH_PART_COUNT, LONG_SEARCH_PART_COUNT = 48, 1000
LONG_SEARCH_ASSIGNMENTS = 10**21  # about those of 17 queens


class NoAnswer(RuntimeError):
    """A program or a library ended normally without answering the question. This is not a solver failure."""


class LimitReached(RuntimeError):
    """The engine stopped at a limit that one of its parameters sets. Solutions yielded before it remain valid."""

    def __init__(self, message: str, is_memory_limit: bool = False) -> None:
        super().__init__(message)
        self.is_memory_limit = is_memory_limit


class Unavailable(Exception):
    """Raised while a solver is created, when its engine is missing. The message says how to install it."""


class Count(int):
    """A count that carries search statistics: `Count(92, nodes=2057)`."""

    statistics: dict[str, int | float]

    def __new__(cls, value: int, **statistics: int | float) -> Self:
        count = super().__new__(cls, value)
        count.statistics = statistics
        return count


class SolverCapabilities(NamedTuple):
    """The optional methods of a solver, bound to it or None if absent, and its traits."""

    solutions: Enumerator | None
    satisfy: Enumerator | None
    optimise: Enumerator | None
    build_legacy_partition: Callable[[Instance], Sequence[Part]]
    """Returns the parts that a checkpoint of format version 1 refers to. It defaults to `parts`."""
    counts_by_enumeration: bool
    """The solver has no `count` of its own."""
    is_size_only: bool = False
    """The solver reads only `instance.n`, so it cannot count a restricted instance."""


class Solver:
    """Define `count`, or `solutions(instance)` to yield every solution once, or both.

    Options are the keyword arguments of the constructor.
    """

    name: str = ""
    version: str = ""
    family: str = UNDECLARED
    """The engine that performs the search. Only solvers of different families can confirm each other."""
    releases_gil: bool = False
    """If true, threads count parts in parallel. Otherwise each job is a process."""
    is_seeded: bool = False
    """If true, it reads `get_seed()` in each search, and `--seeds` runs it once for each seed."""
    hazard: str = ""
    """The reason why the options may miscount, if any. `count` refuses such a solver, and `check` tests it."""
    takes: Takes = Takes()
    """The constraints and the sizes that the solver supports. Any other model is lowered first."""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()

    def detect_capabilities(self) -> SolverCapabilities:
        """Find the optional methods. To disable one, override this and `_replace` its field with None."""
        return SolverCapabilities(
            solutions=getattr(self, "solutions", None),
            satisfy=getattr(self, "satisfy", None),
            optimise=getattr(self, "optimise", None),
            build_legacy_partition=getattr(self, "build_legacy_partition", self.parts),
            counts_by_enumeration=type(self).count is Solver.count,
        )

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        """Return the options that `fuzz` may combine: they preserve the count if `is_counting`, or else the optimum."""
        return {}

    def warm_up(self) -> None:
        """Import, compile or load whatever should not be timed as solving."""

    def supports(self, instance: Instance) -> bool:
        return is_plain_queens(instance)

    def count(self, instance: Instance) -> int:
        """Return the exact number of solutions, or raise. Never return a partial count."""
        enumerator = get_enumerator(self)
        if enumerator is None:
            raise NotImplementedError(f"{type(self).__name__} defines neither count nor solutions")
        return sum(1 for _ in enumerator(instance))

    def independent_factors(self, instance: Instance) -> Sequence[Instance]:
        """Return instances whose counts multiply to that of `instance`. Each is then split into parts."""
        return [instance]

    def parts(self, instance: Instance) -> Sequence[Part]:
        """Return a deterministic partition of `instance` into subproblems. By default, split its domains."""
        parts = split_domains(instance)
        return parts if all(self.supports(restrict_to_part(instance, part)) for part in parts) else [[]]

    def count_part(self, instance: Instance, part: Part) -> int:
        return self.count(restrict_to_part(instance, part))


def get_enumerator(solver: Solver) -> Enumerator | None:
    return solver.detect_capabilities().solutions


def get_target_part_count(instance: Instance) -> int:
    return (
        LONG_SEARCH_PART_COUNT if instance.assignments > LONG_SEARCH_ASSIGNMENTS else SHORT_SEARCH_PART_COUNT
    )


def restrict_to_part(instance: Instance, part: Part) -> Instance:
    """Restrict `instance` to a default `part`, which is a list of domain slices [variable, start, stop]."""
    return instance.restrict_domains(
        {variable: instance.domains[variable][start:stop] for variable, start, stop in part}
    )


def split_domains(instance: Instance) -> list[Part]:
    """Split the domains of the first counted variables until the target number of parts is reached."""
    slices_by_variable, part_count, target_count = [], 1, get_target_part_count(instance)
    for variable, domain in enumerate(instance.domains[: instance.counted]):
        if len(domain) > 1 and part_count < target_count:
            width = max(len(domain) * part_count // target_count, 1)
            domain_slices = [[variable, start, start + width] for start in range(0, len(domain), width)]
            slices_by_variable.append(domain_slices)
            part_count *= len(domain_slices)
    return [list(part) for part in product(*slices_by_variable)]
