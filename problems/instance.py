"""One thing to count: domains and constraints, as immutable data."""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from math import prod
from typing import Any, NamedTuple

from .arrays import Name, attach_names
from .domains import compute_intersection
from .errors import InputError, require_integer
from .locations import Location, SourceEntry, SourceMap, refine_entries
from .nodes import Constraint, Expression
from .nodes.expression import Operand, to_expression
from .provenance import Origin
from .rationals import Rational
from .validation import Domains, Validator, validate_domains, validate_names

type Solution = tuple[int, ...]
CUSTOM = "custom"

RESERVED_NAMES: dict[str, Callable[[Instance], bool]] = {}
"""For each built-in problem, whether an instance has its model. Solvers choose tuned paths by these names."""


class Objective(NamedTuple):
    """Solvers optimise the integer `expression`. The user's value is `scale * expression + offset`."""

    expression: Expression
    is_maximised: bool
    scale: Rational = 1
    """Positive, so that the expression and the user's value have the same optimal solutions."""
    offset: Rational = 0

    @property
    def is_scaled(self) -> bool:
        return self.scale != 1 or self.offset != 0

    def key(self) -> tuple[Any, ...]:
        return self.expression.key(), self.is_maximised, self.scale, self.offset


def minimize(expression: Operand) -> Objective:
    return Objective(to_expression(expression), False)


def maximize(expression: Operand) -> Objective:
    return Objective(to_expression(expression), True)


@dataclass(frozen=True, eq=False)
class Instance:
    """A model, whose count is the number of assignments of the counted variables that extend to a solution.

    `problem` becomes "custom" unless the model is that of the built-in problem with this name.
    """

    problem: str
    n: int
    domains: Domains
    constraints: Sequence[Constraint] = ()
    """A tuple, or the `ClauseArray` of a DIMACS file."""
    helpers: int = 0
    """How many of the variables, at the end, are not counted."""
    names: tuple[Name, ...] = ()
    """The names of the leading variables, in order."""
    objective: Objective | None = None
    origin: Origin | None = None
    """The file or the object that it was read from."""
    source_map: SourceMap | None = field(default=None, repr=False)
    """Where the user wrote its constraints. It is no part of the instance's equality, JSON or fingerprint."""

    def __post_init__(self) -> None:
        domains = validate_domains(self.domains)
        validator = Validator(domains)
        vars(self).update(
            n=require_integer(self.n, "n"),
            domains=domains,
            constraints=validator.validate_constraints(self.constraints),
            helpers=require_integer(self.helpers, "the number of helpers"),
            names=validate_names(self.names, len(domains)),
        )
        if not 0 <= self.helpers <= len(domains):
            raise InputError(f"{self.helpers} of {len(domains)} variables cannot be helpers")
        if self.objective is not None:
            if not isinstance(self.objective, Objective):
                raise InputError("an objective is minimize(expression) or maximize(expression)")
            if self.objective.scale <= 0:
                raise InputError(f"the objective's scale must be positive, not {self.objective.scale}")
            try:
                validator.check_node(self.objective.expression)
            except InputError as error:
                raise InputError(f"the objective {error}") from None
        matches_problem = RESERVED_NAMES.get(self.problem) if isinstance(self.problem, str) else None
        if matches_problem is None or not matches_problem(self):
            vars(self)["problem"] = CUSTOM

    @property
    def counted(self) -> int:
        """Return the number of counted variables, which precede the auxiliary ones."""
        return len(self.domains) - self.helpers

    @property
    def assignments(self) -> int:
        """Return the product of the domain sizes."""
        return prod(size**exponent for size, exponent in Counter(map(len, self.domains)).items())

    @property
    def counted_names(self) -> list[Name]:
        """Return the non-empty names of the counted variables, or [] unless they cover exactly those."""
        ends = accumulate(name.size for name in self.names)
        names = [
            name for name, end in zip(self.names, ends, strict=True) if name.size and end <= self.counted
        ]
        return names if sum(name.size for name in names) == self.counted else []

    def get_variable_name(self, variable: int) -> str:
        name, position = self.locate_variable(variable)
        return name.format_element(position)

    def format_variable_assignment(self, variable: int, value: int) -> str:
        name, position = self.locate_variable(variable)
        return name.format_assignment(position, value)

    def locate_variable(self, variable: int) -> tuple[Name, int]:
        position = variable
        for name in self.names:
            if position < name.size:
                return name, position
            position -= name.size
        return Name(f"x{variable}"), 0

    def find_location(self, constraint: Constraint) -> Location | None:
        """Return where the user wrote `constraint`, one of `constraints`, or None if that is unknown."""
        return self.source_map.find_location(constraint) if self.source_map else None

    def attach_locations(self, load_entries: Callable[[], Sequence[SourceEntry]]) -> Instance:
        """Return a copy whose constraints have the locations that `load_entries` returns, as in `SourceMap`."""
        return self.replace_unvalidated(source_map=SourceMap(self.constraints, load_entries))

    def refine_locations(self, load_locations: Callable[[], Sequence[Location | None]]) -> Instance:
        """Return a copy of a reader's result with the locations of `load_locations`, as in `refine_entries`."""
        if self.source_map is None:
            return self
        return self.attach_locations(partial(refine_entries, self.source_map.load_entries, load_locations))

    def project_solution(self, solution: Sequence[int]) -> Solution:
        """Return the counted values of `solution`, with an attribute for each variable name."""
        values = tuple(solution[: self.counted])
        return attach_names(values, self.names) if self.names else values

    def has_assignment(self, values: Sequence[int]) -> bool:
        return len(values) == len(self.domains) and all(map(operator.contains, self.domains, values))

    def allows(self, solution: Sequence[int]) -> bool:
        """Check `solution` against the model as written. It verifies solvers, so no solver uses it."""
        return self.has_assignment(solution) and all(
            constraint.is_satisfied(solution) for constraint in self.constraints
        )

    def find_violated_constraints(self, values: Sequence[int]) -> list[Constraint]:
        """Return the constraints that `values`, an assignment of the leading variables, decides and violates."""
        is_complete = len(values) == len(self.domains)
        decided = (
            constraint
            for constraint in self.constraints
            if is_complete or max(constraint.scope, default=-1) < len(values)
        )
        return [constraint for constraint in decided if not constraint.is_satisfied(values)]

    def find_conflicts(self, solution: Sequence[int]) -> list[tuple[int, ...]]:
        """Return the groups of variables that conflict in `solution`. A value outside its domain is a group of one."""
        outside = [
            (variable,) for variable, domain in enumerate(self.domains) if solution[variable] not in domain
        ]
        return outside + sorted(
            {group for constraint in self.constraints for group in constraint.find_conflicts(solution)}
        )

    def restrict_domains(self, allowed: Mapping[int, Iterable[int]]) -> Instance:
        """Return a copy in which each variable in `allowed` keeps only the values listed there."""
        domains = list(self.domains)
        for variable, values in allowed.items():
            domains[variable] = compute_intersection(domains[variable], values)
        return self.replace_unvalidated(domains=tuple(domains))

    def replace_unvalidated(self, **changes: Any) -> Instance:
        """Return a copy with the fields in `changes`. Nothing is validated, not even the problem's name."""
        changed = object.__new__(Instance)
        vars(changed).update(vars(self), **changes)
        return changed

    def has_same_model(self, other: Instance) -> bool:
        """Return whether `other` differs at most in its domains, its problem and its size."""
        left, right = self.constraints, other.constraints
        return (
            (len(self.domains), self.helpers, self.names) == (len(other.domains), other.helpers, other.names)
            and (self.objective and self.objective.key()) == (other.objective and other.objective.key())
            and len(left) == len(right)
            and (left is right or all(a.key() == b.key() for a, b in zip(left, right, strict=True)))
        )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Instance)
            and (self.problem, self.n, self.domains, self.origin)
            == (other.problem, other.n, other.domains, other.origin)
            and self.has_same_model(other)
        )

    def __hash__(self) -> int:
        return hash((self.problem, self.n, self.domains, len(self.constraints)))
