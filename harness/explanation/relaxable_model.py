"""A model whose groups of constraints can be removed one at a time. Constraints are indices into the instance's."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from ...problems import Compare, Constraint, Expression, Instance, Linear, Sum
from ...problems.domains import Domain, build_interval_domain, compute_intersection
from ...problems.lowering.guards import GroupedModel


class RelaxableModel:
    """Each constraint is in a group, or is hard, or is a *total definition*.

    A total definition gives an auxiliary variable a value for every assignment of its operands. It excludes nothing,
    so a subset of the groups needs it only if they use its variable. Any other definition belongs to its users.
    """

    def __init__(
        self,
        instance: Instance,
        groups: Sequence[Sequence[int]],
        hard_indices: Sequence[int],
        defined_variables: Mapping[int, int],
    ) -> None:
        """`defined_variables` has the variable of each definition that `groups` share, by constraint index."""
        self.instance = instance
        self.scopes = [constraint.scope for constraint in instance.constraints]
        auxiliary_variables = range(instance.counted, len(instance.domains))
        candidates = dict.fromkeys(hard_indices, auxiliary_variables)
        self.definitions = self._find_total_definitions(
            candidates | {index: (variable,) for index, variable in defined_variables.items()}
        )
        """The index of each total definition by its variable, with operands before their users."""
        total_indices = set(self.definitions.values())
        self.hard_indices = [index for index in hard_indices if index not in total_indices]
        self.groups = [[index for index in group if index not in total_indices] for group in groups]

    def collect_variables(self, indices: Iterable[int]) -> set[int]:
        """Return the variables of the constraints at `indices`, and those that their definitions depend on."""
        variables = set().union(*map(self.scopes.__getitem__, indices))
        pending = list(variables)
        while pending:
            if (index := self.definitions.get(pending.pop())) is not None:
                new_variables = [variable for variable in self.scopes[index] if variable not in variables]
                variables.update(new_variables)
                pending += new_variables
        return variables

    def list_constraint_indices(self, groups: Iterable[int]) -> list[int]:
        return [*self.hard_indices, *(index for group in groups for index in self.groups[group])]

    def extract_submodel(self, groups: Collection[int]) -> GroupedModel:
        """Return the model of the hard constraints, `groups`, and the definitions that they use."""
        variables, constraints = (
            self.collect_variables(self.list_constraint_indices(groups)),
            self.instance.constraints,
        )
        definition_indices = [index for variable, index in self.definitions.items() if variable in variables]
        return GroupedModel(
            self.instance.domains,
            [constraints[index] for index in (*definition_indices, *self.hard_indices)],
            {group: [constraints[index] for index in self.groups[group]] for group in groups},
            sorted(variables),
        )

    def _find_total_definitions(self, candidates: Mapping[int, Collection[int]]) -> dict[int, int]:
        """Match constraints with variables. `candidates` has the variables that each constraint may define."""
        constraints, domains = self.instance.constraints, self.instance.domains
        options = {
            index: [
                variable
                for variable in _iterate_total_variables(constraints[index], domains)
                if variable in allowed_variables
            ]
            for index, allowed_variables in candidates.items()
        }
        definitions: dict[int, int] = {}
        for index in sorted(options, key=lambda index: len(options[index])):
            if unclaimed := [variable for variable in options[index] if variable not in definitions]:
                definitions[unclaimed[-1]] = index
        users, operand_counts = defaultdict(list), {}
        for variable, index in definitions.items():
            operands = [item for item in self.scopes[index] if item != variable and item in definitions]
            operand_counts[variable] = len(operands)
            for operand in operands:
                users[operand].append(variable)
        ordered = [variable for variable, count in operand_counts.items() if not count]
        for variable in ordered:  # a variable on a cycle is never reached, and so is not defined
            for user in users[variable]:
                operand_counts[user] -= 1
                if not operand_counts[user]:
                    ordered.append(user)
        return {variable: definitions[variable] for variable in ordered}


def _iterate_total_variables(constraint: Constraint, domains: Sequence[Domain]) -> Iterator[int]:
    """Yield each variable that the equation `constraint` gives a value in its domain, whatever the others are."""
    match constraint:
        case Compare(Linear() as linear, "=="):
            expression, nested_variables = linear, set()
        case Compare(Sum(linear, _, parts) as expression, "==") if _is_defined(expression, domains):
            nested_variables = {variable for part in parts for variable in part.scope}
        case _:
            return
    low, high = expression.compute_bounds(domains)
    assert isinstance(linear, Linear)
    for variable, coefficient in linear.terms:
        if abs(coefficient) == 1 and variable not in nested_variables:
            first, last = domains[variable][0], domains[variable][-1]
            # The bounds of the other terms are those of the expression, without this variable's share.
            image = (last - high, first - low) if coefficient == 1 else (low + last, high + first)
            if _is_subset(build_interval_domain(*image), domains[variable]):
                yield variable


def _is_defined(node: Expression, domains: Sequence[Domain]) -> bool:
    """Return whether `node` has a value for every assignment. A constraint always has one."""
    if isinstance(node, Constraint):
        return True
    if not all(_is_defined(child, domains) for child in node.children):
        return False
    if (partial_field := node.get_partial_field(domains)) is None:
        return True
    field, allowed_values = partial_field
    child = getattr(node, field)
    if isinstance(child, Linear) and child.variable is not None:
        return _is_subset(domains[child.variable], allowed_values)
    return _is_subset(build_interval_domain(*child.compute_bounds(domains)), allowed_values)


def _is_subset(domain: Domain, other: Domain) -> bool:
    return len(compute_intersection(domain, other)) == len(domain)
