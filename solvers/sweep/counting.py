"""Count the solutions of a factor graph, one connected component at a time."""

from math import prod

from ..runtime.context import SearchProgress, get_budget, report_progress
from .constraints import UnsatisfiableError
from .factor_graph import FactorGraph
from .layers.dynamic_program import COST_PER_STEP, DynamicProgram
from .layers.projection import count_projected
from .ordering.selection import OrderSelector
from .presolve.variable_elimination import try_eliminate_branches

SECONDS_PER_COST = 8e-9
COST_BETWEEN_REPORTS = 1 << 22
# Up to this size, dense tables are faster than finding an order.
MAX_DENSE_VARIABLES, MAX_DENSE_CELLS = 6, 1 << 12


class GraphCounter:
    """Counts the solutions of `graph`, and reports progress in variables."""

    def __init__(self, graph: FactorGraph) -> None:
        self._pending_graphs = [graph]
        self._variable_count = len(graph.domain_sizes)
        self._finished_variable_count = 0

    def count(self) -> int:
        factors = []
        while self._pending_graphs and all(factors[-1:]):
            graph = self._pending_graphs.pop()
            factors.append(graph.factor)
            components = sorted(
                graph.iterate_components(), key=lambda component: -len(component.domain_sizes)
            )
            if len(components) == 1:
                factors[-1] *= self._count_component(components[0])
            else:
                self._pending_graphs += components  # smallest next, because one may be unsatisfiable
        while len(factors) > 1:  # pairwise, because a running product takes quadratic time
            factors = [prod(factors[index : index + 2]) for index in range(0, len(factors), 2)]
        return factors[0]

    def _count_component(self, graph: FactorGraph) -> int:
        """Return the count of the connected `graph`, or 1 if it was only reduced and queued again."""
        variable_count = len(graph.domain_sizes)
        try:
            solution_count = self._count_or_reduce(graph)
        except UnsatisfiableError:
            return 0
        if solution_count is None:
            self._pending_graphs.append(graph)
            variable_count -= len(graph.domain_sizes)
        self._finished_variable_count += variable_count
        return 1 if solution_count is None else solution_count

    def _count_or_reduce(self, graph: FactorGraph) -> int | None:
        """Return the count of `graph`, or None if variables were eliminated from it instead."""
        if not graph.constraints:
            (variable,) = graph.domain_sizes
            return 1 if graph.hidden_variables else sum(graph.get_weights(variable))
        is_small = (
            len(graph.domain_sizes) <= MAX_DENSE_VARIABLES
            and graph.count_assignments(graph.domain_sizes) <= MAX_DENSE_CELLS
        )
        if is_small and not graph.hidden_variables and try_eliminate_branches(graph, COST_BETWEEN_REPORTS):
            return None
        selector = OrderSelector(graph)
        step_cost = COST_PER_STEP * len(graph.domain_sizes)
        is_wide = selector.best_program.estimate_expansion_cost() > 2 * step_cost
        if (
            is_wide
            and not graph.hidden_variables
            and try_eliminate_branches(graph, selector.best_program.estimate_remaining_cost())
        ):
            return None
        while not (program := selector.best_program).is_finished:
            if selector.is_round_due:
                selector.run_round()
            elif graph.hidden_variables:
                break
            else:
                program.run_steps(program.cost + COST_BETWEEN_REPORTS, COST_BETWEEN_REPORTS // COST_PER_STEP)
            self._report_progress(selector.best_program)
        if graph.hidden_variables:
            return count_projected(graph, program.order.variables)
        return program.solution_count

    def _report_progress(self, program: DynamicProgram) -> None:
        is_last = not self._pending_graphs and not program.is_split
        seconds = program.estimate_remaining_cost() * SECONDS_PER_COST / get_budget().cores
        report_progress(
            SearchProgress(
                self._finished_variable_count + program.position,
                self._variable_count,
                seconds if is_last else None,
            )
        )
