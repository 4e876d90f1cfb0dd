"""The `cdcl` solver: encode the model as CNF, and count or enumerate the formula's models."""

from collections.abc import Callable, Iterator, Sequence

import numba
import numpy as np

from ...problems import Instance, Linear, Solution
from ...problems.clauses import ClauseArray, extract_literals, has_only_clauses
from ...problems.encodings.cnf import CAPACITY, VOCABULARY, Formula
from ...problems.lowering import are_auxiliaries_determined
from ...problems.objective import add_objective_variable
from ..jit.decorators import Array, warm_up_kernels
from ..lowering_solver import LoweringSolver
from ..optimisation import ObjectiveBound, optimise_by_galloping, optimise_by_restarting
from ..runtime.context import get_budget, yield_or_cancel
from ..solver import Part, get_target_part_count
from ..takes import Takes
from .cnf import DEFINED, EXISTENTIAL, SUPPORT, Cnf, build_cnf, compute_starts, to_literals
from .counting.state import SearchLimits
from .enumeration import enumerate_models, find_model
from .plan import CountPlan, Cube
from .sat.interface import create_solver
from .stages import ENCODING_STAGES

MAX_NEW_OBJECTIVE_VALUES = 1000


class Cdcl(LoweringSolver):
    family = "sat"
    version = f"numba {numba.__version__}"
    releases_gil = True
    takes = Takes(*VOCABULARY, projects=True, capacity=CAPACITY)
    _cached_plan: tuple[Instance, CountPlan] | None = None
    """Of the model whose parts are being counted, so that they share its preprocessing and its caches."""

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_cached_plan": None}

    def warm_up(self) -> None:
        warm_up_kernels("cdcl")

    def get_unsupported_reason(self, instance: Instance) -> str:
        if isinstance(instance.constraints, ClauseArray) and has_only_clauses(instance):
            return ""  # lowering would build a node for each clause
        return super().get_unsupported_reason(instance)

    def count(self, instance: Instance) -> int:
        return self._create_plan(instance).count_all()

    def parts(self, instance: Instance) -> Sequence[Part]:
        """Return cubes over the preprocessed formula, or one empty part if planning has finished the count."""
        plan = self._create_plan(instance)
        self._cached_plan = instance, plan
        return plan.build_cubes(get_target_part_count(instance)) or [[]]

    def count_part(self, instance: Instance, part: Part) -> int:
        cached = self._cached_plan
        if cached is None or (cached[0] is not instance and cached[0] != instance):
            cached = self._cached_plan = instance, self._create_plan(instance)
        if not part:
            return cached[1].count_all()
        budget = get_budget()
        return cached[1].count_cube(Cube(*part), SearchLimits.from_memory(budget.memory / budget.cores))

    def solutions(self, instance: Instance) -> Iterator[Solution]:
        if not has_only_clauses(instance):
            return super().solutions(instance)
        models = enumerate_models(_convert_clauses(instance))
        return (tuple((1 - signs[: len(instance.domains)]).tolist()) for signs in models)

    def enumerate_lowered(self, instance: Instance) -> Iterator[Solution]:
        if not all(instance.domains):
            return
        formula = Formula(instance, is_for_search=True)
        yield from map(_create_decoder(formula), enumerate_models(_convert_formula(formula, EXISTENTIAL)))

    def optimise(self, instance: Instance) -> Iterator[Solution]:
        """Keep one SAT solver for all bounds, unless a variable for the objective would enlarge the encoding much."""
        assert instance.objective is not None
        if not all(instance.domains):
            return iter(())
        expression = instance.objective.expression
        minimum, maximum = expression.compute_bounds(instance.domains)
        if isinstance(expression, Linear) and expression.variable is not None:
            extended_instance = instance
        elif maximum - minimum < MAX_NEW_OBJECTIVE_VALUES:
            extended_instance = add_objective_variable(instance)
        else:
            return optimise_by_restarting(self, instance)
        lowered_instance = self.lower_model(extended_instance).instance
        solutions = _optimise_incrementally(
            lowered_instance.replace_unvalidated(objective=extended_instance.objective)
        )
        return (solution[: len(instance.domains)] for solution in solutions)

    def _create_plan(self, instance: Instance) -> CountPlan:
        limits = SearchLimits.from_memory(get_budget().memory)
        if has_only_clauses(instance):
            return CountPlan(_convert_clauses(instance), limits)
        lowered_instance = self.lower_model(instance).instance
        if not all(lowered_instance.domains):
            return CountPlan(build_cnf([[]], 0, []), limits)
        auxiliary_role = DEFINED if are_auxiliaries_determined(instance) else EXISTENTIAL
        cnf = _convert_formula(Formula(lowered_instance, pause=yield_or_cancel), auxiliary_role)
        return CountPlan(cnf, limits, ENCODING_STAGES)


def _optimise_incrementally(instance: Instance) -> Iterator[Solution]:
    """Optimise the lowered `instance`, whose objective is a variable. A bound is a set of assumptions."""
    assert instance.objective is not None
    formula = Formula(instance, is_for_search=True)
    solver, decode_model = create_solver(_convert_formula(formula, EXISTENTIAL)), _create_decoder(formula)
    (variable,) = instance.objective.expression.scope
    values = np.array(list(formula.literals[variable]))
    literals = to_literals(np.array(list(formula.literals[variable].values())))

    def find_solution(bound: ObjectiveBound | None) -> list[Solution]:
        relation, limit = bound or ("<=", values.max())
        model = find_model(solver, literals[values > limit if relation == "<=" else values < limit] ^ 1)
        return [] if model is None else [decode_model(model)]

    return optimise_by_galloping(instance, find_solution)


def _create_decoder(formula: Formula) -> Callable[[Array], Solution]:
    """Return a function that converts the sign bits of a model of `formula` to the values of its instance."""
    values = [value for value_literals in formula.literals for value in value_literals]
    literals = [literal for value_literals in formula.literals for literal in value_literals.values()]
    literals = to_literals(np.array(literals, np.int32))
    variables, signs = literals >> 1, literals & 1
    return lambda model: tuple(map(values.__getitem__, np.flatnonzero(model[variables] == signs).tolist()))


def _convert_clauses(instance: Instance) -> Cnf:
    literals = np.asarray(extract_literals(instance), np.int32)
    sizes = np.diff(np.flatnonzero(literals == 0), prepend=-1) - 1
    roles = np.full(len(instance.domains), EXISTENTIAL, np.int8)
    roles[: instance.counted] = SUPPORT
    return Cnf(to_literals(literals[literals != 0]), compute_starts(sizes), roles)


def _convert_formula(formula: Formula, auxiliary_role: int) -> Cnf:
    return build_cnf(formula.clauses, formula.variable_count, formula.projection_variables, auxiliary_role)
