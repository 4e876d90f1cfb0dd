"""Find the literals that are true in every model, with one SAT call for each that no model has refuted."""

import numpy as np

from ..cnf import Cnf
from ..sat.interface import add_unit, create_solver, export_cnf, solve_within, try_assume, undo_levels
from ..sat.search import SATISFIABLE, UNSATISFIABLE

CALL_BUDGET_DIVISOR = 8


def fix_backbone(cnf: Cnf, max_cost: int) -> Cnf:
    solver = create_solver(cnf)
    if solve_within(solver, max_cost) == SATISFIABLE:
        signs, is_candidate = solver.phases.copy(), np.ones(cnf.variable_count, bool)
        for variable in range(cnf.variable_count):
            if solver.cost >= max_cost:
                break
            if not is_candidate[variable] or solver.values[2 * variable]:
                continue
            literal = 2 * variable + int(signs[variable])
            solver.phases[is_candidate] = 1 - signs[is_candidate]  # so that one model refutes many
            status = UNSATISFIABLE
            if try_assume(solver, np.array([literal ^ 1], np.int32)):
                status = solve_within(solver, max_cost // CALL_BUDGET_DIVISOR)
            undo_levels(solver, 0)
            if status == UNSATISFIABLE:
                add_unit(solver, literal)
            elif status == SATISFIABLE:
                is_candidate &= solver.phases == signs
    return export_cnf(solver, cnf)
