"""Search for a lost class, and for two equivalent solutions, without listing the solutions or the group.

Under any order of the solutions, a lost class has a least member, and the second model rejects all its images. The
search asks for a rejected solution that is least among a few of its images. If there is none, no class is lost: this
proves symmetry breaking that follows the order. Otherwise a second query looks for an element of the group that maps
the solution into the second model. If there is one, that element's image must be rejected from then on.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from functools import cached_property

from ...problems import Compare, Constraint, Expression, Instance, LexLess, Linear, Or, Solution, Sum
from ...problems.domains import Domain
from ...problems.nodes.sums import sum_expressions
from ...problems.symmetries.conjugacy import list_transversals
from ...problems.symmetries.group import Group, list_generators
from ...problems.symmetries.image_builder import ImageBuilder
from ...problems.symmetries.permutations import (
    Permutation,
    compose_permutations,
    find_variable_images,
    to_variable,
)
from ...solvers.runtime.clock import clock
from ..equivalence.alignment import Alignment
from ..equivalence.difference_query import DifferenceQuery
from ..equivalence.fragments import is_total
from ..equivalence.model_operations import eliminate_auxiliary_variables
from ..equivalence.solver_portfolio import InconclusiveError, SolverPortfolio
from ..events import Listener, Progress

type SortKey = Sequence[Expression]
"""Expressions of the counted variables, whose values order the solutions lexicographically."""


class ClassSearch:
    """Its methods raise InconclusiveError at the timeout. The first model is the source of `alignment`."""

    def __init__(
        self, portfolio: SolverPortfolio, alignment: Alignment, group: Group, on_event: Listener
    ) -> None:
        self.alignment, self._portfolio, self._group, self._on_event = alignment, portfolio, group, on_event
        self._instance = alignment.mapping.source
        self.shared_model = alignment.build_shared_model()
        query = DifferenceQuery(alignment, alignment.conditions, alignment.components, alignment.indices)
        self.rejected_model = query.build_model()
        """It has each solution that only the first model has and, if `is_exact`, no other."""
        self.is_exact = query.is_exact

    @cached_property
    def transversals(self) -> list[list[Permutation]]:
        return list_transversals(self._group)

    def find_lost_solution(self) -> Solution | None:
        """Return a solution of the first model that has no image in the second, or None if there is none."""
        self._on_event(Progress("searching for a lost class", 0))
        sort_keys = deque(self._list_sort_keys())
        # An order that the second model does not follow gives a solution at once, so it needs no second attempt.
        undecided_keys = list(sort_keys)
        for portfolio in (self._portfolio.restrict_to_short_runs(), self._portfolio):
            attempted_keys, undecided_keys = undecided_keys, []
            for sort_key in attempted_keys:
                try:
                    if portfolio.find_solution(self._build_query(sort_key, [], [])) is None:
                        return None
                except InconclusiveError:
                    undecided_keys.append(sort_key)
        elements: list[Permutation] = []
        retained_solutions: list[Solution] = []
        deadline = clock() + self._portfolio.timeout
        while clock() < deadline:
            query = self._build_query(sort_keys[0], elements, retained_solutions)
            if (candidate := self._portfolio.find_solution(query)) is None:
                return None
            values = candidate[: self._instance.counted]
            if (element := self._find_element_into_shared(values)) is None:
                return values
            retained_solutions.append(values)
            if element and element not in elements:
                elements.append(element)
            sort_keys.rotate(-1)
        raise InconclusiveError

    def find_equivalent_pair(self) -> tuple[Solution, Solution] | None:
        """Return two solutions of both models that are in one class, or None if there are none."""
        self._on_event(Progress("searching for two solutions of one class", 0))
        builder = ImageBuilder(self.shared_model)
        image, _ = builder.add_any_image(self.transversals)
        builder.post_model(self.shared_model, image)
        pairs = enumerate(image)
        builder.post_constraint(Or(to_variable(old) != to_variable(new) for old, new in pairs if old != new))
        if (solution := self._portfolio.find_solution(builder.build_instance())) is None:
            return None
        return solution[: len(image)], tuple(solution[variable] for variable in image)

    def _build_query(
        self, sort_key: SortKey, elements: Sequence[Permutation], retained_solutions: Iterable[Solution]
    ) -> Instance:
        builder = ImageBuilder(self.rejected_model)
        for element in (*list_generators(self._group), *elements):
            image = builder.add_image(element)
            builder.post_constraint(_order_before_image(sort_key, element, image, self._instance.domains))
            if element in elements:
                builder.post_model(self.rejected_model, image)
        for values in retained_solutions:
            builder.post_constraint(
                Or(to_variable(variable) != value for variable, value in enumerate(values))
            )
        return builder.build_instance()

    def _find_element_into_shared(self, values: Solution) -> Permutation | None:
        """Return an element of the group that maps `values` to a solution of both models, or None."""
        builder = ImageBuilder.from_domains(self._instance, [(value,) for value in values])
        image, choices = builder.add_any_image(self.transversals)
        builder.post_model(self.shared_model, image)
        if (solution := self._portfolio.find_solution(builder.build_instance())) is None:
            return None
        pairs = zip(self.transversals, choices, strict=True)
        return compose_permutations(*(transversal[solution[choice]] for transversal, choice in pairs))

    def _list_sort_keys(self) -> list[SortKey]:
        """Return orders that the second model may follow: by the sides of its inequalities, or by the variables."""
        variables = list(map(to_variable, range(self._instance.counted)))
        sides = list(filter(None, map(_split_inequality, self._list_added_constraints())))
        sort_keys = {}
        for pairs in ([], sides, sides[::-1]):
            ascending = [*(item for lesser, _ in pairs for item in lesser), *variables]
            descending = [-item for item in (*(item for _, greater in pairs for item in greater), *variables)]
            for items in (ascending, descending):
                unique_items = {item.key(): item for item in items if is_total(item, self._instance.domains)}
                sort_keys[tuple(unique_items)] = list(unique_items.values())
        return list(sort_keys.values())

    def _list_added_constraints(self) -> list[Constraint]:
        """Return the constraints that only the second model has, as far as the counted variables can express them."""
        first, shared = self._instance, self.shared_model
        old, new = eliminate_auxiliary_variables(first), eliminate_auxiliary_variables(shared)
        if old is None or new is None:
            old, new = first.constraints, shared.constraints
        old_keys = {constraint.key() for constraint in old}
        return [
            constraint
            for constraint in new
            if constraint.key() not in old_keys and max(constraint.scope, default=0) < first.counted
        ]


def _split_inequality(constraint: Constraint) -> tuple[Sequence[Expression], Sequence[Expression]] | None:
    """Return the lesser and the greater side of `constraint`, or None if it is no inequality."""
    addends: list[tuple[int, Expression]]
    match constraint:
        case LexLess(left, right):
            return left, right
        case Compare(Linear(terms), "<="):
            addends = [(coefficient, to_variable(variable)) for variable, coefficient in terms]
        case Compare(Sum(Linear(terms), coefficients, parts), "<="):
            addends = [(coefficient, to_variable(variable)) for variable, coefficient in terms]
            addends += zip(coefficients, parts, strict=True)
        case _:
            return None
    return (
        [sum_expressions(coefficient * item for coefficient, item in addends if coefficient > 0)],
        [sum_expressions(-coefficient * item for coefficient, item in addends if coefficient < 0)],
    )


def _order_before_image(
    sort_key: SortKey, element: Permutation, image: Sequence[int], domains: Sequence[Domain]
) -> Constraint:
    """Return the constraint that the solution's `sort_key` is at most that of its `image` under `element`."""
    renamings = {
        variable: values
        for variable, (target, values) in (find_variable_images(element, domains) or {}).items()
        if target == variable and values
    }
    pairs = {}
    for item in sort_key:
        left, right = item, item.remap_variables(image)
        match item:
            case Linear(((variable, sign),)) if variable in renamings:
                # Only the direction of the change matters, and literals propagate far better than the new value.
                changes = [(value, sign * (new - value)) for value, new in renamings[variable].items()]
                left = to_variable(variable).is_in([value for value, change in changes if change < 0])
                right = to_variable(variable).is_in([value for value, change in changes if change > 0])
        # A pair matters only if all earlier ones are equal.
        if len(keys := frozenset([left.key(), right.key()])) == 2:
            pairs.setdefault(keys, (left, right))
    return LexLess(
        [left for left, _ in pairs.values()], [right for _, right in pairs.values()], or_equal=True
    )
