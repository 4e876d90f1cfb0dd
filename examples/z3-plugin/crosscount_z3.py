"""Solve any model with Z3: `-s z3`. crosscount lowers it to the three basic kinds of constraint."""

import z3

from crosscount.problems import AllDifferent, Compare, Table
from crosscount.solvers import Solver


class Z3(Solver):
    name = "z3"
    family = "z3"  # the same as `cpmpy:solver=z3`, so that neither confirms the other
    version = z3.get_full_version()

    def supports(self, instance):
        return True

    def solutions(self, instance):
        variables = [z3.Int(f"x{index}") for index in range(len(instance.domains))]
        solver = z3.SimpleSolver()
        for variable, domain in zip(variables, instance.domains, strict=True):
            solver.add(z3.Or([variable == value for value in domain]))
        solver.add([translate_constraint(constraint, variables) for constraint in instance.constraints])
        while (status := solver.check()) == z3.sat:
            model = solver.model()
            solution = tuple(model.eval(variable, model_completion=True).as_long() for variable in variables)
            yield solution
            solver.add(z3.Not(translate_row(variables, solution)))
        if status != z3.unsat:  # returning would claim that there are no more solutions
            raise RuntimeError(f"Z3 did not finish: {solver.reason_unknown()}")


def translate_constraint(constraint, variables):
    match constraint:
        case AllDifferent(expressions=expressions):
            terms = [translate_linear(expression, variables) for expression in expressions]
            return z3.Distinct(terms) if terms else True
        case Compare(expression=expression, relation=relation):
            total = translate_linear(expression, variables)
            return {"==": total == 0, "!=": total != 0, "<=": total <= 0}[relation]
        case Table(scope=scope, rows=rows, allowed=allowed):
            columns = [variables[index] for index in scope]
            is_listed = z3.Or([translate_row(columns, row) for row in rows])
            return is_listed if allowed else z3.Not(is_listed)
    raise TypeError(f"unexpected constraint {constraint}")


def translate_linear(linear, variables):
    products = [coefficient * variables[index] for index, coefficient in linear.terms]
    return z3.Sum([z3.IntVal(linear.constant), *products])


def translate_row(columns, row):
    return z3.And([column == value for column, value in zip(columns, row, strict=True)])
