"""Select a variable order by running several, because a profile is an estimate that ignores merged states."""

from collections.abc import Iterator
from itertools import islice
from math import log2

from ..factor_graph import FactorGraph
from ..layers.dynamic_program import COST_PER_STEP, DynamicProgram
from .candidates import OrderGenerator, VariableOrder

FIRST_PROBE_COST, MAX_PROBE_COST = 1 << 16, 1 << 23
CANDIDATES_PER_ROUND, RETAINED_PER_ROUND = 5, 2
MIN_COST_RATIO = 8  # a round runs if the remaining cost is this many times the cost of the round
SEED_COUNT = 3
MAX_UNREFINED_VARIABLES = 100
MAX_LOG_STATE_RATIO = 1.4  # an order is probed only within this ratio of the best `log_state_count`
COST_PER_MOVE = 500  # the remaining cost that justifies one move of annealing
PROFILE_WEIGHT = 0.5  # relative to the cost estimate, which is imprecise after a short probe


class OrderSelector:
    """Tracks the best dynamic program. Each round adds candidates, and probes all of them with a higher cost limit."""

    def __init__(self, graph: FactorGraph) -> None:
        self._graph, self._generator, self._probe_cost = graph, OrderGenerator(graph), FIRST_PROBE_COST
        self._programs = [DynamicProgram(graph, self._generator.build_initial_order())]
        self._orders = self._iterate_distinct_orders(self.best_program.order)
        if (
            self.best_program.estimate_expansion_cost()
            > COST_PER_STEP * len(graph.domain_sizes) + FIRST_PROBE_COST
        ):
            self._programs = [DynamicProgram(graph, self._refine_order(next(self._orders)))]
            self.best_program.run_steps(4 * FIRST_PROBE_COST)
        self._step_cost = COST_PER_STEP * self.best_program.position

    @property
    def best_program(self) -> DynamicProgram:
        return self._programs[0]

    @property
    def is_round_due(self) -> bool:
        cost = CANDIDATES_PER_ROUND * (self._probe_cost + self._step_cost)
        return (
            self._probe_cost <= MAX_PROBE_COST
            and not self.best_program.is_split
            and self.best_program.estimate_expansion_cost() > MIN_COST_RATIO * cost
        )

    def run_round(self) -> None:
        move_count = min(self._probe_cost, int(self.best_program.estimate_expansion_cost() / COST_PER_MOVE))
        narrowest_order = min(
            (program.order for program in self._programs), key=lambda order: order.log_state_count
        )
        annealed = self._generator.anneal_order(narrowest_order, self._probe_cost, move_count)
        candidates = [annealed] if annealed.log_state_count < narrowest_order.log_state_count - 0.2 else []
        candidates += islice(self._orders, CANDIDATES_PER_ROUND - len(candidates))
        self._programs += [DynamicProgram(self._graph, order) for order in candidates]
        for program in self._programs:
            program.run_steps(self._probe_cost)
        self._programs = sorted(self._programs, key=_score_program)[:RETAINED_PER_ROUND]
        self._probe_cost *= 3

    def _refine_order(self, order: VariableOrder) -> VariableOrder:
        """Sift `order` once at zero temperature, which is cheap relative to the steps. Ignore a small gain as noise."""
        if len(order.variables) <= MAX_UNREFINED_VARIABLES:
            return order
        refined_order = self._generator.anneal_order(order, 0, 0)
        return refined_order if refined_order.log_state_count < order.log_state_count - 1 else order

    def _iterate_distinct_orders(self, initial_order: VariableOrder) -> Iterator[VariableOrder]:
        """Yield one order for each `log_state_count`, because orders that tie are nearly always symmetric."""
        seen = set()
        for seed in range(SEED_COUNT):
            for order in sorted(
                [initial_order, *self._generator.generate_candidates(seed)],
                key=lambda order: order.log_state_count,
            ):
                log_state_count = round(order.log_state_count, 1)
                limit = MAX_LOG_STATE_RATIO * min(seen, default=log_state_count)
                if log_state_count not in seen and log_state_count <= limit:
                    seen.add(log_state_count)
                    yield order


def _score_program(program: DynamicProgram) -> float:
    if program.is_finished:
        return 0
    return log2(1 + program.estimate_remaining_cost()) + PROFILE_WEIGHT * program.order.log_state_count
