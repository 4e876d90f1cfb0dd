"""Encode a guarded model as CNF, with a selector literal for each group of constraints."""

from collections import defaultdict

from ...lowering import as_linear
from ...lowering.guards import GuardedModel
from ...nodes import Constraint, In
from .encoder import Formula


class GuardedFormula(Formula):
    def __init__(self, model: GuardedModel) -> None:
        self.selectors: defaultdict[int, int] = defaultdict(lambda: self.clauses.create_variable())
        """By group index. The clauses of a group are satisfied if its selector is false."""
        self._guards = iter(model.guards)
        super().__init__(model.instance, is_for_search=True)

    def _add_constraint(self, constraint: Constraint) -> None:
        start = len(self.clauses)
        if isinstance(constraint, In):
            (variable,) = as_linear(constraint.expression).scope
            self.clauses.restrict_values([], self.literals[variable], constraint.values)
        else:
            super()._add_constraint(constraint)
        if (guard := next(self._guards)) is not None:
            selector = self.selectors[guard]
            for clause in self.clauses[start:]:
                clause.append(-selector)
