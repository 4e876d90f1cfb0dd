"""What every reader shares: collect variables and constraints, and choose the counted variables."""

import pickle
import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from ..arrays import Name
from ..domains import Domain, normalize_domain
from ..errors import InputError, format_names, format_truncated
from ..instance import CUSTOM, Instance, Objective
from ..limits import MAX_VARIABLES
from ..locations import SourceEntry
from ..nodes import Linear
from ..nodes.expression import to_constraint
from ..provenance import Origin


class ModelBuilder:
    """Builds an Instance. It is fastest if the counted variables are declared first and the auxiliary ones last."""

    def __init__(self) -> None:
        self.domains: list[Domain] = []
        self.constraints: list[Any] = []
        self._source_entries: list[SourceEntry] = []
        self.objective: Objective | None = None
        self._declared: list[tuple[Name, int, bool]] = []

    def declare(self, name: Name, domains: Iterable[Iterable[int]], counted: bool = True) -> list[Linear]:
        """Declare a variable or array, with one of `domains` for each element. `counted` is the format's default."""
        self._declared.append((name, len(self.domains), counted))
        elements = list(map(self.add_auxiliary_variable, domains))
        assert len(elements) == name.size
        return elements

    def add_auxiliary_variable(self, domain: Iterable[int]) -> Linear:
        """Create an unnamed auxiliary variable with `domain`."""
        if len(self.domains) == MAX_VARIABLES:
            raise InputError(f"too many variables: the limit is {MAX_VARIABLES:,}")
        self.domains.append(normalize_domain(domain))
        return Linear.create_unvalidated(((len(self.domains) - 1, 1),))

    def post(self, constraint: Any, source_entry: SourceEntry = None) -> None:
        self.constraints.append(to_constraint(constraint))
        self._source_entries.append(source_entry)

    def assemble_instance(self, origin: Origin) -> Instance:
        """Build the instance: counted names, other names, each in declaration order, then unnamed variables."""
        selected = _match_names(origin.source.on, [name.name for name, _, _ in self._declared])
        declared = [
            (name, start, name.name in selected if selected else is_counted)
            for name, start, is_counted in self._declared
        ]
        declared.sort(key=lambda entry: not entry[2])
        named = [variable for name, start, _ in declared for variable in range(start, start + name.size)]
        order = list(dict.fromkeys([*named, *range(len(self.domains))]))
        constraints, objective = self.constraints, self.objective
        if order != sorted(order):
            index_map = {old: new for new, old in enumerate(order)}
            constraints = [constraint.remap_variables(index_map) for constraint in constraints]
            objective = objective and objective._replace(
                expression=objective.expression.remap_variables(index_map)
            )
        domains = tuple(self.domains[variable] for variable in order)
        helpers = len(order) - sum(name.size for name, _, is_counted in declared if is_counted)
        names = tuple(name for name, _, _ in declared)
        n = len(order) if origin.source.n is None else origin.source.n
        origin = origin._replace(domains=domains)
        instance = Instance(CUSTOM, n, domains, tuple(constraints), helpers, names, objective, origin)
        if not any(self._source_entries):
            return instance
        # As bytes, the entries cost almost nothing in each process that receives the instance.
        return instance.attach_locations(partial(pickle.loads, pickle.dumps(self._source_entries)))


def create_empty_projection_error() -> InputError:
    """Return the error for a model that has variables, none of which its format counts by default."""
    return InputError("the model has variables, but none is counted by default: select some with --on NAME")


def _match_names(patterns: Sequence[str], names: Sequence[str]) -> set[str]:
    """Return the `names` that match `patterns`. Only * is special, as brackets are common in names."""
    selected = set()
    for pattern in patterns:
        match_name = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.DOTALL).fullmatch
        if not (matches := list(filter(match_name, names))):
            raise InputError(
                f"no variable is named {format_truncated(pattern)}: the model has {format_names(names) or 'none'}"
            )
        selected.update(matches)
    return selected
