"""Generate random instances that are rich in edge cases, and small enough for brute force."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise, product
from random import Random
from typing import Any

from ...problems import (
    MDD,
    AllDifferent,
    Compare,
    Constraint,
    Define,
    Expression,
    InputError,
    Instance,
    IsTrue,
    Linear,
    Power,
    Sum,
    Table,
)
from ...problems.catalogue import CATALOGUE
from ...problems.domains import Domain
from ...problems.instance import CUSTOM, Objective
from ...problems.lowering import BASIC, BASIC_CAPACITY, TooLarge, has_only_basic_kinds, lower_instance
from ...problems.nodes.comparison import RELATIONS
from ...problems.nodes.expression import KINDS, Constraints, Expressions, Integers, Transitions, Undefined

VALUES = range(-4, 6)
MAX_ASSIGNMENTS = 600
MAX_LOWERED_ASSIGNMENTS = 20_000
MAX_MAGNITUDE = 200  # of a random number, so that every solver can enumerate a helper's values
MAX_ATTEMPTS = 25
BASIC_KINDS = [AllDifferent, Compare, Compare, Table]
BOOLEAN_KINDS = [
    kind for kind in KINDS.values() if issubclass(kind, Constraint) and kind not in (Define, IsTrue)
]
INTEGER_KINDS = [kind for kind in KINDS.values() if not issubclass(kind, Constraint) and kind is not Linear]


def generate_board(random: Random, largest_n: int = 8) -> Instance:
    """Generate a queens board. Most have blocked squares, many have placed queens, and a few are empty."""
    n = min(random.choice([0, 1, 2, 3, 4, 4, 5, 5, 5, 6, 6, 6, 7, 7, 7, 8, 8]), largest_n)
    blocked = random.choice([0, 0.03, 0.1, 0.1, 0.2, 0.4])
    allowed = {row: [column for column in range(n) if random.random() >= blocked] for row in range(n)}
    for row in random.sample(range(n), min(n, random.choice([0, 0, 0, 1, 1, 2]))):
        allowed[row] = [random.randrange(n)]
    return CATALOGUE["queens"].instance(n).restrict_domains(allowed)


def generate_model(random: Random, required_kind: type[Expression] | None = None) -> Instance:
    """Generate a model with negative values, holes, empty lists, repeated variables, undefined results and helpers.

    Nearly every constraint is chosen to hold on one planted assignment, so most models have solutions. The
    `required_kind` is in the first constraint, at its top or nested.
    """
    domains = _generate_domains(random)
    generator = _NodeGenerator(random, domains, is_basic=required_kind is None and random.random() < 0.3)
    constraints = [generator.generate_with_kind(required_kind)] if required_kind else []
    constraints += [
        generator.generate_constraint()
        for _ in range(random.choice([0, 0, 1] if required_kind else [0, 1, 2, 3, 3, 4, 5]))
    ]
    helpers = min(random.choice([0, 0, 0, 0, 1, 2, 3]), len(domains))
    return Instance(CUSTOM, len(domains), tuple(domains), tuple(constraints), helpers)


def add_random_objective(instance: Instance, random: Random) -> Instance:
    expression = _NodeGenerator(random, instance.domains, is_basic=False).generate_objective()
    return replace(instance, objective=Objective(expression, random.random() < 0.5))


def is_small_when_lowered(instance: Instance, has_default_takes: bool) -> bool:
    """Return False if a solver that `declares_nothing`, and may use brute force, would get too many assignments."""
    if not has_default_takes or has_only_basic_kinds(instance):
        return True
    try:
        return lower_instance(instance, BASIC, BASIC_CAPACITY).assignments <= MAX_LOWERED_ASSIGNMENTS
    except TooLarge:
        return False


def _generate_domains(random: Random) -> list[Domain]:
    domains: list[Domain] = []
    max_size = MAX_ASSIGNMENTS
    for _ in range(random.choice([0, 1, 2, 3, 4, 4, 5, 5, 5, 6, 6, 6, 7, 7, 8, 9])):
        size = min(random.choice([1, 2, 2, 2, 3, 3, 4, 5]), max_size)
        if random.random() <= 0.004:
            size = 0
        max_size //= max(size, 1)
        first = random.choice([0, 0, 0, 1, -1, -3])
        domains.append(
            sorted(random.sample(VALUES, size)) if random.random() < 0.4 else range(first, first + size)
        )
    return domains


class _NodeGenerator:
    """It fills in any kind's fields from their annotations, so a new kind needs no code here."""

    def __init__(self, random: Random, domains: Sequence[Domain], is_basic: bool) -> None:
        self.random, self.is_basic = random, is_basic
        self.domains = [domain or (0,) for domain in domains]
        self.planted_solution = [random.choice(domain) for domain in self.domains]

    def generate_constraint(self, build: Callable[[], Constraint] | None = None) -> Constraint:
        """Return the first attempt that holds on the planted solution or, occasionally, any constraint."""
        kind = self.random.choice(BASIC_KINDS if self.is_basic else BOOLEAN_KINDS + [Compare] * 8)
        depth = 0 if self.is_basic else self.random.choice([0, 1, 1, 2])
        build = build or (
            lambda: self._generate_node(kind, max(depth, kind is Compare and not self.is_basic))
        )
        constraint = build()
        for _ in range(MAX_ATTEMPTS if self.random.random() < 0.97 else 0):
            if constraint.is_satisfied(self.planted_solution):
                return constraint
            constraint = build()
        return constraint if self.is_basic or self.random.random() < 0.1 else ~constraint

    def generate_objective(self) -> Expression:
        return self._generate_linear(1, 2, 3, 4) + self._generate_integer(self.random.choice([0, 1, 1]))

    def generate_with_kind(self, kind: type[Expression]) -> Constraint:
        depth, is_nested = self.random.choice([0, 0, 1]), self.random.random() < 0.5

        def build() -> Constraint:
            node = self._generate_node(kind, depth)
            node = node if isinstance(node, Constraint) else self._generate_comparison(node)
            if not is_nested:
                return node
            other = self._generate_boolean(0)
            return self.random.choice(
                [~node, node | other, node ^ other, node + self._generate_linear() >= 1]
            )

        return self.generate_constraint(build)

    def _generate_node(self, kind: Any, depth: int) -> Any:
        if kind is Compare:
            return self._generate_comparison(
                self._generate_integer(depth, is_leaf=False)
                if depth
                else self._generate_linear(1, 2, 2, 3, 4)
            )
        length = self.random.choice([0, 1, 2, 2, 2, 3, 3, 3, 4])
        try:
            if kind is Sum:
                return Sum(
                    self._generate_linear(),
                    self._generate_field(Integers, length, depth),
                    self._generate_field(Expressions, length, depth),
                )
            if kind is Table:
                return self._generate_table(length, depth)
            fields = {
                name: self._generate_field(annotation, length, depth)
                for name, annotation in kind.fields.items()
            }
            if kind is MDD:
                fields["transitions"] = self._generate_arcs(length or 1)
            if kind is Power:
                fields["exponent"] = self._generate_linear(0, 1)
            if kind is AllDifferent and (self.is_basic or self.random.random() < 0.6):
                del fields["exceptions"]
            node = kind(*fields.values())
            if max(map(abs, node.compute_bounds(self.domains))) <= MAX_MAGNITUDE:
                return node
        except InputError:  # such as the minimum of no items
            pass
        return self._generate_node(kind, 0)

    def _generate_field(self, annotation: Any, length: int, depth: int) -> Any:
        random = self.random
        generators: dict[Any, Callable[[], Any]] = {
            Expression: lambda: self._generate_integer(depth),
            Constraint: lambda: self._generate_boolean(depth),
            Expressions: lambda: [
                self._generate_integer(depth) for _ in range(length + (random.random() < 0.05))
            ],
            Constraints: lambda: [self._generate_boolean(depth) for _ in range(length)],
            Integers: lambda: random.choices(range(-2, 4), k=length),
            Domain: lambda: random.sample(range(-1, 4), random.randrange(4)),
            Transitions: lambda: [
                (state, value, random.randrange(3))
                for state, value in product(range(3), self._sample_values())
                for _ in range(random.choices([0, 1, 2], [6, 30, 1])[0])
            ],
            int: lambda: random.randrange(3),
            bool: lambda: random.random() < 0.5,
        }
        return generators[annotation]()

    def _generate_integer(self, depth: int, is_leaf: bool | None = None) -> Expression:
        if depth == 0 or (self.random.random() < 0.6 if is_leaf is None else is_leaf):
            return self._generate_linear()
        return self._generate_node(
            self.random.choice([*INTEGER_KINDS, Compare, Compare, self.random.choice(BOOLEAN_KINDS)]),
            depth - 1,
        )

    def _generate_boolean(self, depth: int) -> Expression:
        boolean_variables = [variable for variable, domain in enumerate(self.domains) if {*domain} <= {0, 1}]
        if boolean_variables and self.random.random() < 0.25:
            return Linear([(self.random.choice(boolean_variables), 1)])
        return self._generate_node(
            self.random.choice(BOOLEAN_KINDS) if depth and self.random.random() < 0.5 else Compare,
            max(depth - 1, 0),
        )

    def _generate_linear(self, *lengths: int) -> Linear:
        random = self.random
        if not lengths and self.domains and random.random() < 0.6:
            return Linear([(random.randrange(len(self.domains)), 1)])
        variables = (
            random.choices(range(len(self.domains)), k=random.choice(lengths or [0, 0, 1, 1, 2]))
            if self.domains
            else []
        )
        terms = [(variable, random.choice([1, 1, 1, -1, -1, 2, -3, 0])) for variable in variables]
        return Linear(terms, random.choice([0, 0, 1, 1, 2, -1, 3]))

    def _generate_comparison(self, left: Expression) -> Constraint:
        relation, right = self.random.choice(list(RELATIONS)), self._generate_linear(0, 1)
        try:  # often a value that it really takes, or equations would rarely hold
            difference = left.compute_value(self.planted_solution) - right.compute_value(
                self.planted_solution
            )
        except Undefined:
            difference = 0
        return Compare(left, relation, right + (difference if self.random.random() < 0.6 else 0))

    def _generate_table(self, length: int, depth: int) -> Table:
        random, length = self.random, min(length, 3) if self.domains else 0
        variables = random.choices(range(len(self.domains)), k=length)
        has_only_variables = self.is_basic or random.random() < 0.5
        columns = [
            variable if has_only_variables or random.random() < 0.5 else self._generate_integer(depth)
            for variable in variables
        ]
        column_values = (
            [*self.domains[variable], VALUES[0], *([] if has_only_variables else [None])]
            for variable in variables
        )
        density = random.choice([0, 0.2, 0.5, 0.5, 0.8] if has_only_variables else [0.05, 0.15, 0.3])
        return Table(
            columns,
            [row for row in product(*column_values) if random.random() < density],
            random.random() < 0.5,
        )

    def _generate_arcs(self, length: int) -> list[tuple[int, int, int]]:
        """Generate the arcs of an MDD. Every inner node has incoming and outgoing arcs."""
        layers = [[0], *([2 * index + 1, 2 * index + 2] for index in range(length - 1)), [2 * length]]
        return [
            (source, value, target)
            for sources, targets in pairwise(layers)
            for source in sources
            for values in [self._sample_values()]
            for index, target in enumerate(targets)
            for value in values[index::2] or values
        ]

    def _sample_values(self) -> list[int]:
        values = sorted({*self.planted_solution, 0, 1, 2})
        return self.random.sample(values, self.random.randint(len(values) // 2 + 1, len(values)))
