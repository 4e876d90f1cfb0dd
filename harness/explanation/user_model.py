"""The user's constraints and assumptions as the groups of a relaxable model, and their descriptions."""

from collections.abc import Collection, Iterable, Sequence

from ...problems import Instance
from ...problems.arrays import Name
from ...problems.constraint_groups import ConstraintGroup, group_constraints
from ...problems.domains import format_domain_set
from ...problems.instance import CUSTOM
from ...problems.locations import Definition, Location
from ...problems.solution_grid import truncate_reason
from .assumptions import Assumption
from .relaxable_model import RelaxableModel
from .results import ConflictMember

MAX_LABELLED_DOMAIN = 20


class UserModel:
    def __init__(self, instance: Instance, assumptions: Sequence[Assumption]) -> None:
        """Group the constraints of `instance`, none of whose domains is empty. Each of `assumptions` is a group too."""
        self._groups, hard_indices = group_constraints(instance)
        self._first_assumption, self._instance = len(self._groups), instance
        self._groups += (
            ConstraintGroup(Location(text=assumption.text), (index,))
            for index, assumption in enumerate(assumptions, len(instance.constraints))
        )
        entries = instance.source_map.find_entries(instance.constraints) if instance.source_map else ()
        self.relaxable_model = RelaxableModel(
            instance.replace_unvalidated(
                problem=CUSTOM,
                constraints=(*instance.constraints, *(assumption.constraint for assumption in assumptions)),
                objective=None,
                origin=None,
                source_map=None,
            ),
            [(*group.definition_indices, *group.indices) for group in self._groups],
            hard_indices,
            {index: entry.variable for index, entry in enumerate(entries) if isinstance(entry, Definition)},
        )
        self._named_count = max(sum(name.size for name in instance.names), instance.counted)
        self._elements = _list_elements(instance)

    def describe_group(self, group: int, is_necessary: bool) -> ConflictMember:
        location, indices = self._groups[group].location or Location(), self._groups[group].indices
        model, is_assumption = self.relaxable_model, group >= self._first_assumption
        formulas = [model.instance.constraints[index].format_text(self._format_variable) for index in indices]
        formula = truncate_reason("; ".join(formulas))
        is_readable = all(
            self._is_printable(variable) for index in indices for variable in model.scopes[index]
        )
        return ConflictMember(
            constraint=location.text or formula,
            name=location.name or None,
            file=location.file or None,
            line=location.line,
            loop_indices=dict(location.loop_indices),
            formula=formula if is_readable and not is_assumption else None,
            is_assumption=is_assumption,
            is_necessary=is_necessary,
        )

    def _format_variable(self, variable: int) -> str:
        name, position = self._elements[variable]
        return name.format_element(position)

    def _is_printable(self, variable: int) -> bool:
        """Return whether `variable` has a name, and its values in a formula are the user's and not an enum's codes."""
        if variable >= self._named_count:
            return False
        name, _ = self._elements[variable]
        return all(label.lower() in ("false", "true") for _, label in name.labels)

    def describe_domains(self, groups: Collection[int]) -> tuple[str, ...]:
        """Describe the domains of the named variables that `groups` depend on."""
        model = self.relaxable_model
        variables = model.collect_variables(index for group in groups for index in model.groups[group])
        return describe_domains(self._instance, [v for v in sorted(variables) if v < self._named_count])


def describe_domains(instance: Instance, variables: Iterable[int]) -> tuple[str, ...]:
    """Describe the domains of `variables`. The elements of an array that have one domain share a line."""
    elements_by_key: dict[tuple[str, str], list[str]] = {}
    located_variables = _list_elements(instance)
    for variable in variables:
        name, position = located_variables[variable]
        if name.is_set:
            continue
        domain, labels = instance.domains[variable], dict(name.labels)
        text = format_domain_set(domain)
        if labels and len(domain) <= MAX_LABELLED_DOMAIN:
            text = f"{{{', '.join(labels.get(value, str(value)) for value in domain)}}}"
        elements_by_key.setdefault((name.name, text), []).append(name.format_element(position))
    return tuple(f"{_format_elements(elements)} in {text}" for (_, text), elements in elements_by_key.items())


def _list_elements(instance: Instance) -> list[tuple[Name, int]]:
    """Return `Instance.locate_variable` of every variable. Each call of that is linear in the number of names."""
    elements = [(name, position) for name in instance.names for position in range(name.size)]
    return elements + [(Name(f"x{variable}"), 0) for variable in range(len(elements), len(instance.domains))]


def _format_elements(elements: Sequence[str]) -> str:
    return ", ".join(elements) if len(elements) <= 3 else f"{elements[0]} and {len(elements) - 1:,} more"
