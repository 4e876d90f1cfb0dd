"""The base class of the native tools."""

from collections.abc import Iterator

from ...problems import Instance, Solution
from ...problems.domains import Domain
from ...problems.provenance import Origin, Rewrite
from ..solver import Part, Solver


class NativeSolver(Solver):
    """A solver that reads an instance's origin, names and domains, and never its constraints.

    Its options are the constructor's keywords. The constructor sets `family` and `version`, or raises Unavailable.
    """

    tool: str
    """Its key in TOOLS."""
    rewrites: tuple[Rewrite, ...] = ()
    """Those that it applies if `Origin.rewrites` has them."""

    def supports(self, instance: Instance) -> bool:
        """Reject a restriction of the reader's auxiliary variables, which the original model does not have."""
        origin, named_count = instance.origin, _count_named_variables(instance)
        return (
            origin is not None
            and origin.tool == self.tool
            and instance.domains[named_count:] == origin.domains[named_count:]
        )

    def solutions(self, instance: Instance) -> Iterator[Solution]:
        """Yield each assignment of the counted variables once. Raise unless the engine completes its search.

        If every variable is counted, do not filter out duplicates: they are evidence of an error in the engine.
        """
        raise NotImplementedError

    def parts(self, instance: Instance) -> list[Part]:
        return [[]]

    def count_part(self, instance: Instance, part: Part) -> int:
        return self.count(instance)


def get_origin(instance: Instance) -> Origin:
    assert instance.origin is not None
    return instance.origin


def needs_projection(instance: Instance) -> bool:
    """Return whether the original model of `instance` has variables that are not counted."""
    return instance.counted < _count_named_variables(instance)


def _count_named_variables(instance: Instance) -> int:
    return sum(name.size for name in instance.names)


def get_restricted_domains(instance: Instance) -> dict[int, Domain]:
    """Return, by variable, the domains that were restricted after the model was read."""
    pairs = enumerate(zip(instance.domains, get_origin(instance).domains, strict=True))
    return {variable: domain for variable, (domain, original_domain) in pairs if domain != original_domain}
