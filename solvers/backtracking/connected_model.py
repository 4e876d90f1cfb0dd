"""Count, enumerate or partition a connected model, which is encoded once."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from ...problems import Instance, Solution, Table
from ..solver import Part
from .presolve.aliases import UnsatisfiableError
from .presolve.bitsets import MAX_BITSET_VALUES, WORD_BITS
from .presolve.tabulation import tabulate_constraints
from .strategy.candidates import SearchCandidates
from .strategy.partition import partition_tree
from .strategy.portfolio import ProbeResult, SearchPortfolio
from .strategy.resumable_search import SearchRoot
from .strategy.selection import select_strategy

SOLUTIONS_PER_CALL = 256
MAX_RESTARTS = 16
MIN_ASSIGNMENTS_TO_TABULATE = 10**5  # assignments
MIN_PARTITION_COST, MAX_PARTITION_COST = 5 * 10**7, 15 * 10**8  # for a short and for a long count
PARTITION_COST_FRACTION = 0.03
MAX_TABLE_VALUES = 2_000_000
MAX_STATE_WORDS = 600_000_000  # a search copies the whole state at each decision


def find_exceeded_size_limit(instance: Instance) -> str:
    domains, constraints = instance.domains, instance.constraints
    table_variables = {
        variable for constraint in constraints if type(constraint) is Table for variable in constraint.scope
    }
    if (value_count := sum(len(domains[variable]) for variable in table_variables)) > MAX_TABLE_VALUES:
        return (
            f"backtracking supports at most {MAX_TABLE_VALUES:,} values in the domains of connected tables, "
            f"but the model has {value_count:,}"
        )
    value_count += sum(min(len(domain), MAX_BITSET_VALUES) for domain in domains)
    state_size = value_count // WORD_BITS + 3 * len(domains) + 2 * len(constraints)
    if (state_words := instance.counted * state_size) > MAX_STATE_WORDS:
        return (
            f"backtracking would need more than 4 GB for {len(domains):,} connected variables: "
            f"{state_words:,} state words exceed the limit of {MAX_STATE_WORDS:,}"
        )
    return ""


class ConnectedModel:
    """A thread-safe connected model. A part is a list of [variable, start, stop], as in `Solver.parts`."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance

    def count(self, part: Part = ()) -> int:
        with suppress(UnsatisfiableError):
            return self._portfolio.count(part)
        return 0

    def run_initial_probe(self) -> ProbeResult:
        with suppress(UnsatisfiableError):
            return self._portfolio.initial_probe
        return ProbeResult(0, is_complete=True)

    def enumerate_solutions(self) -> Iterator[Solution]:
        with suppress(UnsatisfiableError):
            for root, is_last in _iterate_restarts(SearchCandidates(self.instance)):
                search = root.start_search()
                solution_buffer = np.empty((SOLUTIONS_PER_CALL, len(root.model.domains)), np.int64)
                solution_count = search.advance(solution_buffer)
                if solution_count or search.is_finished or is_last:
                    yield from root.model.decode_solutions(solution_buffer[:solution_count])
                    while not search.is_finished:
                        yield from root.model.decode_solutions(
                            solution_buffer[: search.advance(solution_buffer)]
                        )
                    return

    def build_parts(self, target_count: int) -> list[Part]:
        with suppress(UnsatisfiableError):
            if self._portfolio.should_skip_partition():
                return [[]]
            estimate = self._portfolio.selection.estimate
            return partition_tree(
                estimate.root,
                target_count,
                min(max(PARTITION_COST_FRACTION * estimate.cost, MIN_PARTITION_COST), MAX_PARTITION_COST),
            )
        return []

    @cached_property
    def _portfolio(self) -> SearchPortfolio:
        instance = self.instance
        if instance.assignments > MIN_ASSIGNMENTS_TO_TABULATE:
            instance = tabulate_constraints(
                instance, lambda subproblem: ConnectedModel(subproblem).enumerate_solutions()
            )
        return SearchPortfolio(SearchCandidates(instance))


def _iterate_restarts(candidates: SearchCandidates) -> Iterator[tuple[SearchRoot, bool]]:
    """Yield each root to try, and whether it is the last.

    A bad early decision can delay the first solution indefinitely. Restarts are safe until a solution is yielded.
    """
    yield candidates.initial_root, False
    roots = candidates.roots
    for seed in range(MAX_RESTARTS):
        yield roots[seed % len(roots)].randomize_ties(seed), False
    if (selection := select_strategy(candidates)).solution_count != 0:
        yield selection.estimate.root, True
