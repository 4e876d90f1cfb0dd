"""The nogoods of small constraints: the sets of literals that no solution contains."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, product
from math import comb, prod
from typing import Any

from ..domains import Domain
from ..nodes import AllDifferent, Constraint, Expression
from ..nodes.expression import Undefined
from .permutations import Literal, Permutation, invert_permutation, map_literal

MAX_ASSIGNMENTS = 4096  # of one constraint, or of one item of an AllDifferent
MAX_TOTAL_COST = 600_000  # evaluations and nogoods

type Nogood = frozenset[Literal]


class NogoodIndex:
    def __init__(self, domains: Sequence[Domain], constraints: Sequence[Constraint]) -> None:
        self._domains, self._constraints, self._remaining_cost = domains, constraints, MAX_TOTAL_COST
        self._nogoods_by_id: dict[int, list[Nogood] | None] = {}

    def are_images_implied(self, constraints: Iterable[Constraint], permutation: Permutation) -> bool:
        """Return whether the nogoods show that each solution's image under `permutation` satisfies `constraints`."""
        nogood_lists = []
        for constraint in constraints:
            if (nogoods := self._get_nogoods(constraint)) is None:
                return False
            nogood_lists.append(nogoods)
        return all(self._are_preimages_forbidden(nogoods, permutation) for nogoods in nogood_lists)

    def is_assignment_preserved(self, permutation: Permutation) -> bool:
        """Return whether the nogoods show that the image of each solution gives each variable at most one value."""
        pairs = (
            frozenset({(variable, first), (variable, second)})
            for variable in {variable for variable, value in permutation if value is not None}
            for first, second in combinations(self._domains[variable], 2)
        )
        return self._are_preimages_forbidden(pairs, permutation)

    def _are_preimages_forbidden(self, nogoods: Iterable[Nogood], permutation: Permutation) -> bool:
        inverse, forbidden = invert_permutation(permutation), self._all_nogoods
        for nogood in nogoods:
            preimage = frozenset([map_literal(inverse, literal) for literal in nogood])
            if preimage in forbidden or len(dict(preimage)) < len(preimage):
                continue
            if forbidden.isdisjoint(
                frozenset(subset) for size in (1, 2) for subset in combinations(preimage, size)
            ):
                return False
        return True

    @cached_property
    def _all_nogoods(self) -> set[Nogood]:
        return {nogood for constraint in self._constraints for nogood in self._get_nogoods(constraint) or ()}

    def _get_nogoods(self, constraint: Constraint) -> list[Nogood] | None:
        """Return all nogoods of `constraint`, or None if listing them exceeds a limit."""
        if id(constraint) not in self._nogoods_by_id:
            try:
                self._nogoods_by_id[id(constraint)] = list(self._iterate_nogoods(constraint))
            except OverflowError, Undefined:
                self._nogoods_by_id[id(constraint)] = None
        return self._nogoods_by_id[id(constraint)]

    def _iterate_nogoods(self, constraint: Constraint) -> Iterator[Nogood]:
        if not isinstance(constraint, AllDifferent):
            for assignment in self._iterate_assignments(constraint):
                if not constraint.is_satisfied(assignment):
                    yield frozenset(assignment.items())
            return
        literals_by_value = defaultdict(list)
        for position, item in enumerate(constraint.expressions):
            for assignment in self._iterate_assignments(item):
                if (value := item.compute_value(assignment)) not in constraint.exceptions:
                    literals_by_value[value].append((position, frozenset(assignment.items())))
        self._add_cost(sum(comb(len(items), 2) for items in literals_by_value.values()))
        for items in literals_by_value.values():
            for (first_position, first), (second_position, second) in combinations(items, 2):
                if first_position != second_position and len(dict(union := first | second)) == len(union):
                    yield union

    def _iterate_assignments(self, node: Expression) -> Iterator[Any]:
        """Yield each assignment of the scope of `node`, as a dict."""
        scope = node.scope
        domains = [self._domains[variable] for variable in scope]
        if (assignment_count := prod(map(len, domains))) > MAX_ASSIGNMENTS:
            raise OverflowError
        self._add_cost(assignment_count)
        return (dict(zip(scope, values, strict=True)) for values in product(*domains))

    def _add_cost(self, cost: int) -> None:
        if cost > self._remaining_cost:
            raise OverflowError
        self._remaining_cost -= cost
