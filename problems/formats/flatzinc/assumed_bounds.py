"""Bound the variables that only removable constraints bound, so that every subset of those has finite domains."""

from collections.abc import Sequence

from ...domains import Domain, build_interval_domain
from ...nodes import Constraint, Linear
from ...nodes.expression import walk_nodes
from .bound_inference import UNBOUNDED, infer_domains

ASSUMED_BOUNDS = (2**31 - 2, 10**7, 10**4)
"""Gecode's range, then smaller ones for a model that multiplies unbounded variables."""
MAX_DERIVED_MAGNITUDE = 10**14


def assume_bounds(
    domains: list[Domain], constraints: Sequence[Constraint], removable_count: int, counted_count: int
) -> str:
    """Replace each UNBOUNDED in `domains`, without inference from the last `removable_count` of `constraints`.

    The first `counted_count` variables define the others. Return a note that states any assumed bound, or "".
    """
    declarations = constraints[:-removable_count]
    for variable, domain in infer_domains(domains, declarations).items():
        domains[variable] = UNBOUNDED if domain is None else domain
    if not any(domain is UNBOUNDED for domain in domains):
        return ""

    def derive_domains(bound: int) -> dict[int, Domain | None]:
        interval = build_interval_domain(-bound, bound)
        assumed = {variable: interval for variable in range(counted_count) if domains[variable] is UNBOUNDED}
        return assumed | infer_domains([assumed.get(*entry) for entry in enumerate(domains)], declarations)

    def is_within_limit(bound: int) -> bool:
        return all(
            variable in free_variables if domain is None else _get_magnitude(domain) <= MAX_DERIVED_MAGNITUDE
            for variable, domain in derive_domains(bound).items()
        )

    free_variables = {variable for variable, domain in derive_domains(1).items() if domain is None}
    nodes = (node for constraint in constraints for node in walk_nodes(constraint))
    largest_constant = max((abs(node.constant) for node in nodes if isinstance(node, Linear)), default=0)
    bound = max(next(filter(is_within_limit, ASSUMED_BOUNDS), ASSUMED_BOUNDS[-1]), 2 * largest_constant)
    for variable, domain in derive_domains(bound).items():
        domains[variable] = build_interval_domain(-bound, bound) if domain is None else domain
    return f"a variable that is declared without bounds is assumed to be in -{bound}..{bound}"


def _get_magnitude(domain: Domain) -> int:
    return max(-domain[0], domain[-1]) if domain else 0
