"""Enumerate solutions with a SAT solver from python-sat, adding a blocking clause for each."""

from collections.abc import Iterator
from typing import Any

import pysat
from pysat import solvers

from ....problems import And, InputError, Instance, Or, Solution
from ....problems.encodings.cnf import CAPACITY, TRUE, Formula
from ...lowering_solver import LoweringSolver
from ...takes import Takes

ENGINES = ("cadical153", "cadical195", "glucose4", "maplechrono", "minisat22")


class Sat(LoweringSolver):
    # More native kinds would give fewer auxiliary variables, and so change the parts of stored checkpoints.
    takes = Takes([Or], [And, Or], projects=True, capacity=CAPACITY)

    def __init__(self, engine: str = "cadical153") -> None:
        if engine not in ENGINES:
            raise InputError(f"the sat option engine must be one of {', '.join(ENGINES)}, not {engine!r}")
        self.engine = engine
        self.family = "sat"
        self.version = f"python-sat {pysat.__version__}, {engine}"

    def enumerate_lowered(self, instance: Instance) -> Iterator[Solution]:
        if not all(instance.domains):
            return
        formula = Formula(instance, is_for_search=True)
        encodings = [list(literals.items()) for literals in formula.literals]
        # Blocking clauses slow the engine down, so each value of the widest variable gets a new engine.
        for _, split_literal in max(encodings[: instance.counted], key=len, default=[(0, TRUE)]):
            padding_clause = [formula.variable_count + 1]  # a model ends at the highest variable in a clause
            engine: Any = solvers.Solver(
                name=self.engine, bootstrap_with=[*formula.clauses, [split_literal], padding_clause]
            )
            with engine:
                while engine.solve():
                    model = engine.get_model()
                    assignment = [
                        next(
                            (value, literal)
                            for value, literal in encoding
                            if model[abs(literal) - 1] == literal
                        )
                        for encoding in encodings
                    ]
                    yield tuple([value for value, _ in assignment])
                    # Block only the counted variables, so that auxiliary variables cause no duplicates.
                    engine.add_clause([-TRUE, *(-literal for _, literal in assignment[: instance.counted])])
