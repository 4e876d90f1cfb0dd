"""Balance preparation against counting: each stage does both, with larger budgets than the one before."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from .cnf import Cnf
from .counting.counter import CubeCounter
from .counting.state import SearchLimits
from .decomposition.forest import Decomposition
from .decomposition.ordering import OrderedCnf, order_variables
from .decomposition.tree import decompose_formula
from .enumeration import try_count_by_blocking
from .preprocessing.pipeline import PROPAGATION_STEPS, SEARCH_STEPS, Simplification, simplify_cnf
from .preprocessing.probing import probe_variables
from .sat.state import ACTIVITY_DECAY
from .tables.counter import TableCounter

MILLION = 10**6


class Stage(NamedTuple):
    """The simplifications of a stage, and its budgets. A method without a budget does not run."""

    steps: Sequence[Simplification]
    step_cost: int = 0
    annealing_cost: int = 0
    search_cost: int = 0
    table_cost: int = 0
    blocking_cost: int = 0
    blocking_activity_decay: float = ACTIVITY_DECAY


_COMMON_STAGES = (
    Stage(PROPAGATION_STEPS, 5 * MILLION, 8 * MILLION, 50 * MILLION, 500 * MILLION),
    Stage(SEARCH_STEPS, 30 * MILLION, 30 * MILLION, 200 * MILLION, 1500 * MILLION),
    Stage(SEARCH_STEPS, 150 * MILLION, 200 * MILLION, 0, 10_000 * MILLION),
)
BLOCKING_COST = 2000 * MILLION
CLAUSE_STAGES = (_COMMON_STAGES[0]._replace(blocking_cost=BLOCKING_COST), *_COMMON_STAGES[1:])
ENCODING_STAGES = (
    Stage([probe_variables] * 2, 50 * MILLION, blocking_cost=BLOCKING_COST, blocking_activity_decay=0.85),
    *_COMMON_STAGES,
)
"""The encoding of a model is large, so finding a puzzle's few solutions takes less time than a decomposition."""

MIN_COST_PER_LITERAL = 100
ELIMINATION_COST_FACTOR = 10
MAX_BLOCKED_SOLUTIONS = 1000
SEARCH_BEFORE_TABLES_DIVISOR = 8
"""The cost of the tables is known in advance. The search, whose cost is not, gets this fraction of it first."""


class PreparedFormula:
    """The normalised `cnf` after `stage`. It depends on nothing else, so every process arrives at the same one."""

    def __init__(self, cnf: Cnf, stage: Stage) -> None:
        self._stage, self._step_cost = stage, _scale_cost(cnf, stage.step_cost)
        self.cnf = simplify_cnf(cnf, stage.steps, self._step_cost)

    @cached_property
    def decomposition(self) -> Decomposition:
        return decompose_formula(
            self.cnf, ELIMINATION_COST_FACTOR * self._step_cost, self._stage.annealing_cost
        )

    @cached_property
    def ordered(self) -> OrderedCnf:
        return order_variables(self.cnf, self.decomposition)

    def try_count(self, limits: SearchLimits) -> int | None:
        """Return the count, or None if no method finds it within the budgets of the stage."""
        stage, count, may_have_few_solutions = self._stage, None, True
        if stage.table_cost:
            tables = TableCounter(self.cnf, self.decomposition)
            table_cost = tables.compute_cost()
            if table_cost <= stage.table_cost and tables.compute_memory() <= limits.cache_memory:
                count, _ = self._try_search(limits, table_cost // SEARCH_BEFORE_TABLES_DIVISOR)
                return tables.count_all() if count is None else count
        if stage.search_cost:
            count, may_have_few_solutions = self._try_search(limits, _scale_cost(self.cnf, stage.search_cost))
        if count is None and stage.blocking_cost and may_have_few_solutions:
            return try_count_by_blocking(
                self.cnf, MAX_BLOCKED_SOLUTIONS, stage.blocking_cost, stage.blocking_activity_decay
            )
        return count

    def _try_search(self, limits: SearchLimits, max_cost: float) -> tuple[int | None, bool]:
        """Return the count or None, and whether the search has met more conflicts than it has made decisions."""
        counter = CubeCounter(self.ordered, limits)
        counter.begin_count(())
        try:
            count = counter.continue_count(max_cost)
        except MemoryError:  # the stack or the clause arena is full, and another method may need less
            count = None
        return count, counter.search.solver.conflict_count > counter.search.decision_count


def _scale_cost(cnf: Cnf, cost: int) -> int:
    return max(cost, MIN_COST_PER_LITERAL * len(cnf.literals))
