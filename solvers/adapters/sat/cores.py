"""Find unsatisfiable cores with one incremental SAT solver, which keeps its learned clauses between calls."""

from collections.abc import Collection, Sequence
from heapq import nlargest
from typing import Any

from pysat import solvers

from ....problems import AllDifferent, Compare, Constraint, Define, Table
from ....problems.domains import Domain
from ....problems.encodings.cnf import VOCABULARY
from ....problems.encodings.cnf.guards import GuardedFormula
from ....problems.lowering import Capacity, TooLarge, as_linear
from ....problems.lowering.guards import GroupedModel, GuardedModel, lower_groups
from ...cores import Assignment, Core
from ...runtime.context import yield_or_cancel
from ...solver import LimitReached

ENGINE = "cadical195"
CONFLICTS_PER_SECOND = 20_000
# Beyond this limit, encoding takes longer than CP-SAT's search usually does.
MAX_CLAUSES_PER_CONSTRAINT, BASE_CLAUSE_LIMIT = 100, 100_000
PROBE_FRACTION = 0.02


class SatCoreEngine:
    def __init__(self, model: GroupedModel) -> None:
        """Encode `model`. Raise TooLarge if its CNF would be much larger than its constraints."""
        constraint_count = len(model.hard_constraints) + sum(map(len, model.groups.values()))
        limit = BASE_CLAUSE_LIMIT + MAX_CLAUSES_PER_CONSTRAINT * constraint_count
        # If the CNF is too large, its widest groups alone usually are, and they take little time to lower.
        _lower_within_limit(_select_widest_groups(model), limit)
        formula = GuardedFormula(_lower_within_limit(model, limit))
        self._selectors = {group: formula.selectors[group] for group in model.groups}
        self._encodings = [
            (variable, list(formula.literals[variable].items())) for variable in model.variables
        ]
        # The engine's model ends at the highest variable in a clause.
        padding_clause = [formula.clauses.create_variable()]
        self._engine: Any = solvers.Solver(name=ENGINE, bootstrap_with=[*formula.clauses, padding_clause])
        self._required: set[int] = set()

    def solve_groups(
        self, required: Collection[int], assumed: Sequence[int], budget: float
    ) -> Core | Assignment:
        engine, selectors = self._engine, self._selectors
        for group in sorted(set(required) - self._required):
            self._required.add(group)
            engine.add_clause([selectors[group]])
        engine.conf_budget(int(budget * CONFLICTS_PER_SECOND))
        is_satisfiable = engine.solve_limited([selectors[group] for group in assumed])
        if is_satisfiable is None:
            raise LimitReached(f"{ENGINE} reached its conflict budget")
        if not is_satisfiable:
            core = set(engine.get_core() or ())
            return Core([group for group in assumed if selectors[group] in core])
        true_literals = set(engine.get_model())
        return {
            variable: value
            for variable, encoding in self._encodings
            for value, literal in encoding
            if literal in true_literals
        }


def _select_widest_groups(model: GroupedModel) -> GroupedModel:
    """Return `model` with only the PROBE_FRACTION of its groups that have the most variables."""
    widths = {group: sum(len(item.scope) for item in items) for group, items in model.groups.items()}
    groups = nlargest(int(PROBE_FRACTION * len(widths)), widths, key=widths.__getitem__)
    return model._replace(hard_constraints=(), groups={group: model.groups[group] for group in groups})


def _lower_within_limit(model: GroupedModel, max_clause_count: int) -> GuardedModel:
    """Lower `model`. Raise TooLarge if the estimated size of its CNF exceeds `max_clause_count`."""
    guarded_model = lower_groups(model, VOCABULARY, Capacity(cells=max_clause_count), yield_or_cancel)
    domains, constraints = guarded_model.instance.domains, guarded_model.instance.constraints
    estimate = sum(map(len, domains)) + sum(_estimate_clause_count(item, domains) for item in constraints)
    if estimate > max_clause_count:
        raise TooLarge(f"the CNF needs about {estimate:,} clauses, and the limit is {max_clause_count:,}")
    return guarded_model


def _estimate_clause_count(constraint: Constraint, domains: Sequence[Domain]) -> int:
    """Estimate the number of clauses for the flat `constraint`. For a comparison, bound the edges of its MDD."""
    match constraint:
        case Define(_, node) if isinstance(node, Constraint):
            return _estimate_clause_count(node, domains)
        case Compare(expression, relation):
            linear, edge_count, node_count, span = as_linear(expression), 0, 1, 0
            low, high = linear.compute_bounds(domains)
            max_node_count = max(min(-low, high), 0) + 1  # the distance to the nearer bound
            for variable, coefficient in linear.terms:
                domain = domains[variable]
                edge_count += node_count * (1 if relation == "!=" and len(linear.terms) == 2 else len(domain))
                span += abs(coefficient) * (domain[-1] - domain[0])
                node_count = min(node_count * len(domain), span + 1, max_node_count)
            return edge_count
        case AllDifferent(expressions):
            bounds = [expression.compute_bounds(domains) for expression in expressions]
            return sum(high - low + 1 for low, high in bounds) * min(len(expressions) // 2, 20)
        case Table():
            return constraint.node_size
    return len(constraint.children)
