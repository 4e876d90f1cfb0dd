"""Find units and equivalent literals by propagating both values of each variable."""

from functools import partial

import numpy as np

from ...jit.decorators import Array, kernel
from ...jit.structs import Int32s, Struct
from ..cnf import EXISTENTIAL, Cnf
from ..sat.interface import create_solver, export_cnf
from ..sat.propagation import assert_unit, backtrack, try_decide
from ..sat.state import SatSolver
from ..slicing import run_in_slices


class Probing(Struct):
    solver: SatSolver
    next_variable: int = 0
    representatives: Int32s
    """By literal, an equivalent one of a variable that is not higher."""
    implying_literals: Int32s
    """By literal, the last probe that implied it."""


def probe_variables(cnf: Cnf, max_cost: int) -> Cnf:
    solver, literal_count = create_solver(cnf, 0), 2 * cnf.variable_count
    probing = Probing(
        solver=solver,
        representatives=np.arange(literal_count, dtype=np.int32),
        implying_literals=np.full(literal_count, -1, np.int32),
    )
    run_in_slices(solver, max_cost, partial(_continue_probing, probing))
    return _substitute_literals(export_cnf(solver, cnf), probing.representatives)


def _substitute_literals(cnf: Cnf, representatives: Array) -> Cnf:
    roles = np.full_like(cnf.roles, EXISTENTIAL)
    np.maximum.at(roles, representatives[::2] >> 1, cnf.roles)
    return cnf._replace(literals=representatives[cnf.literals], roles=roles)


@kernel
def _continue_probing(probing: Probing, cost_limit: int) -> bool:
    solver, representatives, implying_literals = (
        probing.solver,
        probing.representatives,
        probing.implying_literals,
    )
    while probing.next_variable < solver.variable_count and not solver.is_unsatisfiable:
        if solver.cost >= cost_limit:
            return False
        positive, unit_count = 2 * probing.next_variable, 0
        probing.next_variable += 1
        if solver.values[positive] or representatives[positive] != positive:
            continue
        for probe in range(positive, positive + 2):
            start = solver.trail_size
            if not try_decide(solver, probe):
                solver.buffer[0], unit_count = probe ^ 1, 1
                backtrack(solver, 0)
                break
            for index in range(start + 1, solver.trail_size):
                literal = solver.trail[index]
                if implying_literals[literal] == probe ^ 1:
                    solver.buffer[unit_count] = literal
                    unit_count += 1
                elif (
                    implying_literals[literal ^ 1] == probe ^ 1
                    and representatives[literal] == literal > probe
                ):
                    representatives[literal], representatives[literal ^ 1] = probe, probe ^ 1
                implying_literals[literal] = probe
            backtrack(solver, 0)
        for index in range(unit_count):
            assert_unit(solver, solver.buffer[index])
    return True
