"""How far from the exact optimum a solver that optimises in floats may stop."""

from ...problems import Instance
from ...solvers.specs import SolverSpec

# CP-SAT's default `absolute_gap_limit`, plus its scaling error of twice `mip_wanted_precision`.
CPSAT_TOLERANCE = 1e-4 + 2e-6


def get_optimum_tolerance(spec: SolverSpec, instance: Instance) -> float:
    """Return the absolute gap that the solver `spec` may leave on the objective of `instance`, or 0 if it is exact.

    Only `native` sees the floats. It is exact too if any two objective values differ by more than the tolerance.
    """
    if spec.is_native and instance.objective is not None and instance.objective.scale <= CPSAT_TOLERANCE:
        return CPSAT_TOLERANCE
    return 0
