"""The order of the simplifications, and their shares of a budget."""

from collections.abc import Callable, Sequence

from ..cnf import Cnf
from ..sat.interface import normalise_cnf
from .backbone import fix_backbone
from .definability import find_defined_variables
from .elimination import eliminate_variables
from .probing import probe_variables
from .quantification import quantify_existential_groups
from .vivification import vivify_clauses

type Simplification = Callable[[Cnf, int], Cnf]

PROPAGATION_STEPS = (
    eliminate_variables,
    probe_variables,
    eliminate_variables,
    vivify_clauses,
    eliminate_variables,
)
SEARCH_STEPS = (fix_backbone, find_defined_variables, quantify_existential_groups, *PROPAGATION_STEPS)


def simplify_cnf(cnf: Cnf, steps: Sequence[Simplification], step_cost: int) -> Cnf:
    """Apply `steps` to the normalised `cnf`, each with a budget of `step_cost`."""
    for step in steps:
        if cnf.variable_count:
            cnf = normalise_cnf(step(cnf, step_cost))
    return cnf
