"""Find unsatisfiable cores with CP-SAT, by enforcing each group of constraints with a selector literal."""

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from typing import Any, Self

from ortools.sat.python import cp_model

from ....problems import Constraint, Expression, In
from ....problems.lowering import TooLarge, as_linear
from ....problems.lowering.guards import GroupedModel, GuardedModel, lower_groups
from ...cores import Assignment, Core
from ...runtime.context import yield_or_cancel
from ...solver import LimitReached
from .parameters import build_parameters
from .search_model import SearchModel
from .solver import CpSat

DETERMINISTIC_TIME_PER_SECOND = 0.5
# With a free selector on each constraint, these steps simplify little, and use up the budget on a large model.
ASSUMPTION_TUNING = "cp_model_presolve: false cp_model_probing_level: 0 symmetry_level: 0"


class _SelectorModel(SearchModel):
    def __init__(self, model: GroupedModel, guarded_model: GuardedModel) -> None:
        self._grouped_model, self._guards = model, iter(guarded_model.guards)
        super().__init__(guarded_model.instance, len(model.domains))

    def declare_variables(self) -> None:
        """Declare the used variables first, so that they are the start of a solution."""
        for variable in self._grouped_model.variables:
            self.get_integer(variable)
        self.selectors = {group: self.model.new_bool_var("").index for group in self._grouped_model.groups}

    def add_constraint(self, constraint: Constraint) -> None:
        protos = self.model.proto.constraints
        start = len(protos)
        self._reification_indices: set[int] = set()
        super().add_constraint(constraint)
        if (guard := next(self._guards)) is not None:
            for index in range(start, len(protos)):
                if index not in self._reification_indices:
                    self._enforce_constraint(protos[index], self.selectors[guard])

    def _add_definition(self, result: Any, node: Expression) -> None:
        """Record the protos of a reification, which is added on its first use, but which other groups share."""
        protos = self.model.proto.constraints
        start = len(protos)
        super()._add_definition(result, node)
        if isinstance(node, Constraint):
            self._reification_indices.update(range(start, len(protos)))

    def _build_literals(self, operands: Iterable[Expression]) -> list[Any]:
        """Return a literal for each of `operands`, even if only its group restricts it to 0 and 1."""
        literals = []
        for operand in map(as_linear, operands):
            if {*operand.compute_bounds(self.instance.domains)} <= {0, 1}:
                literals += super()._build_literals([operand])
            else:
                literals.append(self.model.new_bool_var(""))
                self._define_membership(literals[-1], operand, (1,))
        return literals

    def _enforce_constraint(self, proto: Any, selector: int) -> None:
        if not (proto.has_interval() and proto.enforcement_literal):  # an interval has at most one literal
            proto.enforcement_literal.append(selector)

    def _add_basic_constraint(self, constraint: Constraint) -> None:
        if isinstance(constraint, In):
            self._add_membership(constraint.expression, constraint.values)
        else:
            super()._add_basic_constraint(constraint)


class CpSatCoreEngine:
    def __init__(self, model: GroupedModel) -> None:
        """Translate `model`, or raise TooLarge."""
        takes = CpSat.takes
        guarded_model = lower_groups(model, takes.vocabulary, takes.capacity, yield_or_cancel)
        if message := takes.capacity.find_exceeded_limit(guarded_model.instance):
            raise TooLarge(message)
        self._model = _SelectorModel(model, guarded_model)
        self._variables, self._uses_assumptions = model.variables, True
        self._parameters = build_parameters("", {"enumerate_all_solutions": False})

    def copy_without_assumptions(self) -> Self:
        """Return an engine that refines no core, but whose presolve and LP see each active constraint as it is."""
        engine = copy(self)
        engine._uses_assumptions = False
        return engine

    def solve_groups(
        self, required: Collection[int], assumed: Sequence[int], budget: float
    ) -> Core | Assignment:
        model, selectors, assumed_set = self._model.model, self._model.selectors, set(assumed)
        variables = model.proto.variables
        for group, index in selectors.items():
            domain, is_assumed = variables[index].domain, group in assumed_set
            domain[0] = int(group in required or (is_assumed and not self._uses_assumptions))
            domain[1] = int(group in required or is_assumed)
        model.clear_assumptions()
        if self._uses_assumptions:
            model.proto.assumptions.extend([selectors[group] for group in assumed])
        solver: Any = cp_model.CpSolver()
        solver.parameters.copy_from(self._parameters)
        if self._uses_assumptions:
            solver.parameters.merge_text_format(ASSUMPTION_TUNING)
        solver.parameters.max_deterministic_time = budget * DETERMINISTIC_TIME_PER_SECOND
        match status := solver.solve(model):
            case cp_model.OPTIMAL | cp_model.FEASIBLE:
                return dict(zip(self._variables, solver.response_proto.solution, strict=False))
            case cp_model.INFEASIBLE if self._uses_assumptions:
                core = set(solver.sufficient_assumptions_for_infeasibility())
                return Core([group for group in assumed if selectors[group] in core])
            case cp_model.INFEASIBLE:
                return Core(assumed, is_refined=False)
            case cp_model.UNKNOWN:
                raise LimitReached("CP-SAT reached its deterministic time limit")
        raise RuntimeError(f"CP-SAT did not finish: {solver.status_name(status)} {solver.solution_info()}")
