"""tididi-cnf, which compiles the clauses to a tree decision diagram."""

import os

import tididi_cnf

from ....problems.encodings.cnf import Formula
from .counter import ModelCounter


class Tididi(ModelCounter):
    version = f"tididi-cnf {tididi_cnf.__version__}"

    def __init__(self) -> None:
        super().__init__()
        # Its full preprocessing has no time limit, and can take far longer than the count.
        os.environ.setdefault("VITRI_ARJUN_EFFORT", "lite")

    def count_models(self, formula: Formula, needs_projection: bool) -> int:
        if not needs_projection:
            return int(tididi_cnf.count(formula.clauses, mode="mc", num_vars=formula.variable_count).count)
        # When 0.1.2 splits a projected formula, it ignores projection variables that are in no clause.
        used_variables = {abs(literal) for clause in formula.clauses for literal in clause}
        projection = [variable for variable in formula.projection_variables if variable in used_variables]
        result = tididi_cnf.count(
            formula.clauses, mode="pmc", num_vars=formula.variable_count, show=projection
        )
        return int(result.count) << (len(formula.projection_variables) - len(projection))
