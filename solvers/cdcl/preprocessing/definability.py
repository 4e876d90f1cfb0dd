"""Shrink the support, and find the existential variables that it determines, by Padoa's method.

Some variables determine v if no two models agree on them and differ on v. So the SAT solver gets two copies of the
formula, and for each variable a selector that makes its copies equal.
"""

import numpy as np

from ...jit.decorators import Array
from ..cnf import DEFINED, EXISTENTIAL, SUPPORT, Cnf
from ..sat.interface import create_solver, solve_within, try_assume, undo_levels
from ..sat.search import UNSATISFIABLE

CALL_COST = 5000  # of the Python code around a test
CALL_BUDGET_DIVISOR = 50


def find_defined_variables(cnf: Cnf, max_cost: int) -> Cnf:
    """Return `cnf` with the role DEFINED for each variable that is proved to have it within `max_cost`."""
    tester = _DefinabilityTester(cnf, max_cost)
    # A variable in few clauses is cheap to eliminate, so it gets the first chance to leave the support.
    order = np.argsort(np.bincount(cnf.literals >> 1, minlength=cnf.variable_count), kind="stable")
    tester.shrink_support(order[cnf.roles[order] == SUPPORT])
    tester.extend_defined(np.flatnonzero(cnf.roles == EXISTENTIAL))
    return cnf._replace(roles=tester.roles)


class _DefinabilityTester:
    def __init__(self, cnf: Cnf, max_cost: int) -> None:
        self.roles, self._max_cost, self._variable_count = cnf.roles.copy(), max_cost, cnf.variable_count
        self._solver = create_solver(_build_two_copies(cnf))
        self._solver.scope_size = 2 * cnf.variable_count  # a selector that is not assumed can be false

    def shrink_support(self, candidates: Array) -> None:
        """Test each of `candidates` in turn against the rest of the support.

        Halving them lets the tests of one half share the assumptions about the other.
        """
        if len(candidates) == 1:
            self._test_variable(int(candidates[0]))
        elif len(candidates) and self._solver.cost < self._max_cost:
            first_half, second_half = np.array_split(candidates, 2)
            for tested, assumed in ((first_half, second_half), (second_half, first_half)):
                level = self._solver.level
                if self._try_assume_equal(assumed[self.roles[assumed] == SUPPORT]):
                    self.shrink_support(tested)
                undo_levels(self._solver, level)

    def extend_defined(self, candidates: Array) -> None:
        if self._try_assume_equal(np.flatnonzero(self.roles >= DEFINED)):
            for variable in candidates.tolist():
                if self._solver.cost >= self._max_cost:
                    break
                self._test_variable(variable)
                if self.roles[variable] == DEFINED and not self._try_assume_equal(np.array([variable])):
                    break

    def _try_assume_equal(self, variables: Array) -> bool:
        return try_assume(self._solver, (2 * (2 * self._variable_count + variables)).astype(np.int32))

    def _test_variable(self, variable: int) -> None:
        solver, level = self._solver, self._solver.level
        solver.cost += CALL_COST
        copies_differ = np.array([2 * variable, 2 * (self._variable_count + variable) + 1], np.int32)
        if (
            not try_assume(solver, copies_differ)
            or solve_within(solver, self._max_cost // CALL_BUDGET_DIVISOR) == UNSATISFIABLE
        ):
            self.roles[variable] = DEFINED
        undo_levels(solver, level)


def _build_two_copies(cnf: Cnf) -> Cnf:
    """Return a formula with the variables of `cnf`, then their copies, and then their selectors."""
    shift, first = 2 * cnf.variable_count, 2 * np.arange(cnf.variable_count, dtype=np.int32)
    second, not_selected = first + shift, first + 2 * shift + 1
    equalities = np.column_stack((first, second + 1, not_selected, first + 1, second, not_selected))
    copies = cnf._replace(roles=np.zeros(3 * cnf.variable_count, np.int8))
    copies = copies.append_clauses(cnf.literals + shift, cnf.clause_sizes)
    return copies.append_clauses(equalities.ravel(), np.full(shift, 3))
