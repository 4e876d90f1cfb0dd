"""`diff --symmetry`: find out whether the second model keeps a member of each class of the first, and only one."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from math import prod

from ...problems import Instance, Solution
from ...problems.solution_grid import SolutionGrid, build_witness_grid
from ...problems.symmetries.conjugacy import GroupTooLarge, list_burnside_terms
from ...problems.symmetries.fixed_model import build_fixed_model
from ...problems.symmetries.group import Symmetries, build_group
from ...problems.symmetries.image_builder import ImageBuilder
from ...problems.symmetries.orbits import OrbitPartition
from ...problems.symmetries.permutations import compose_permutations
from ...solvers.runtime.clock import clock
from ..cases.case import Case
from ..equivalence.alignment import Alignment
from ..equivalence.comparison import compare_cases
from ..equivalence.feature_models import select_shared_features
from ..equivalence.model_operations import add_constraints
from ..equivalence.rejection import explain_rejection
from ..equivalence.results import ClassDifference, Example, ModelDifference
from ..equivalence.solver_portfolio import InconclusiveError, SolverPortfolio
from ..equivalence.variable_mapping import map_variables
from ..events import Listener, Progress
from ..results import CountError
from .class_search import ClassSearch
from .verification import get_enumeration_limit, list_unverified_symmetries

MAX_IMAGES_PER_SOLUTION = 4  # on average, at the limit of an enumeration
MAX_EXPANDED_ORDER = 128


def compare_up_to_symmetry(
    symmetries: Symmetries,
    portfolio: SolverPortfolio,
    first_case: Case,
    second_case: Case,
    on_event: Listener,
    is_exhaustive: bool,
) -> ModelDifference:
    """Return the result of `compare_cases` with its `classes` under `symmetries`."""
    first, second, *_ = select_shared_features(first_case, second_case)
    comparison = _ClassComparison(portfolio, first, second, symmetries, on_event)
    difference = compare_cases(
        portfolio, first_case, second_case, on_event, is_exhaustive, is_up_to_symmetry=True
    )
    return replace(difference, classes=comparison.compare_classes(difference))


class _ClassComparison:
    def __init__(
        self,
        portfolio: SolverPortfolio,
        first: Case,
        second: Case,
        symmetries: Symmetries,
        on_event: Listener,
    ) -> None:
        """Check `symmetries` against the model `first`. Raise InputError if they do not apply, or are none."""
        self._portfolio, self._on_event = portfolio, on_event
        self._case, self._instance = first, first.instance
        self._group = build_group(symmetries, first.instance)
        self._mapping = map_variables(first.instance, second.instance)
        self._unverified = list_unverified_symmetries(portfolio, first, self._group, on_event)

    def compare_classes(self, difference: ModelDifference) -> ClassDifference:
        """Compare the classes, given the `difference` of the models' solutions."""
        if self._unverified:
            return ClassDifference(unverified_symmetries=tuple(self._unverified))
        self._on_event(Progress("comparing the classes", 0))
        shared_count, only_first = difference.both, difference.only_first
        solution_count = None if shared_count is None or only_first is None else shared_count + only_first
        max_size = MAX_IMAGES_PER_SOLUTION * get_enumeration_limit(self._instance)
        partition = OrbitPartition(self._group, self._instance.counted, max_size)
        retained = self._enumerate_solutions(self._search.shared_model, shared_count)
        if retained is None or not partition.try_add_solutions(retained):
            return self._compare_by_search(solution_count, shared_count, only_first == 0)
        retained_count, duplicates = partition.orbit_count, partition.find_equivalent_pair(retained)
        class_count = lost_solution = None
        if solution_count == len(partition):
            class_count = retained_count
        elif (solutions := self._enumerate_solutions(self._instance, solution_count)) is not None:
            lost_solution = next((solution for solution in solutions if solution not in partition), None)
            class_count = partition.orbit_count if partition.try_add_solutions(solutions) else None
        else:
            class_count = self._count_classes(self._instance, solution_count)
            with suppress(InconclusiveError):
                if (
                    class_count != retained_count
                    and (lost_solution := self._search.find_lost_solution()) is None
                ):
                    class_count = self._require_equal(class_count, retained_count)
        return ClassDifference(
            class_count=class_count,
            lost_count=None if class_count is None else class_count - retained_count,
            lost_example=self._build_example(lost_solution),
            has_duplicates=duplicates is not None,
            duplicate_pictures=self._draw_solutions(duplicates or ()),
        )

    @cached_property
    def _search(self) -> ClassSearch:
        return ClassSearch(self._portfolio, Alignment(self._mapping), self._group, self._on_event)

    def _compare_by_search(
        self, solution_count: int | None, shared_count: int | None, is_contained: bool
    ) -> ClassDifference:
        class_count = self._count_classes(self._instance, solution_count)
        lost_count = lost_solution = has_duplicates = duplicates = None
        with suppress(InconclusiveError):
            if is_contained or (lost_solution := self._search.find_lost_solution()) is None:
                lost_count = 0
        if lost_solution is not None:
            lost_count = self._count_lost_classes()
        if class_count is not None and shared_count is not None and lost_count is not None:
            has_duplicates = shared_count > class_count - lost_count
            self._require_equal(min(shared_count, class_count - lost_count), class_count - lost_count)
        if has_duplicates is not False:
            with suppress(InconclusiveError):
                duplicates = self._search.find_equivalent_pair()
                has_duplicates = self._require_equal(has_duplicates, duplicates is not None)
        if has_duplicates is False and shared_count is not None:
            if class_count is not None:
                lost_count = self._require_equal(lost_count, class_count - shared_count)
            elif lost_count is not None:
                class_count = shared_count + lost_count
        return ClassDifference(
            class_count=class_count,
            lost_count=lost_count,
            lost_example=self._build_example(lost_solution),
            has_duplicates=has_duplicates,
            duplicate_pictures=self._draw_solutions(duplicates or ()),
        )

    def _enumerate_solutions(self, model: Instance, count: int | None) -> list[Solution] | None:
        """Return the counted values of the `count` solutions of `model`, or None if those are too many to list."""
        if count is None or count > get_enumeration_limit(self._instance):
            return None
        if (solutions := self._portfolio.find_solutions(add_constraints(model), count + 1)) is None:
            return None
        values = sorted({solution[: model.counted] for solution in solutions})
        self._require_equal(count, len(values))
        return values

    def _count_classes(self, model: Instance, solution_count: int | None) -> int | None:
        """Count the classes among the `solution_count` solutions of `model` by Burnside's lemma, or return None."""
        if solution_count is None:
            return None
        try:
            identity, *terms = list_burnside_terms(self._group)
        except GroupTooLarge:
            return None
        class_count: Fraction = identity.weight * solution_count
        deadline = clock() + self._portfolio.timeout
        for index, (element, weight) in enumerate(terms):
            self._on_event(Progress("counting the classes", index, len(terms)))
            if all((fixed_model := build_fixed_model(model, element)).domains):
                if clock() > deadline or (count := self._portfolio.count_solutions(fixed_model)) is None:
                    return None
                class_count += weight * count
        return self._require_equal(class_count, int(class_count))

    def _count_lost_classes(self) -> int | None:
        """If the group is small, count the classes of the solutions whose images the second model all rejects."""
        transversals, search = self._search.transversals, self._search
        if prod(map(len, transversals)) > MAX_EXPANDED_ORDER or not search.is_exact:
            return None
        builder = ImageBuilder(self._instance)
        for factors in product(*transversals):
            builder.post_model(search.rejected_model, builder.add_image(compose_permutations(*factors)))
        model = builder.build_instance()
        return self._count_classes(model, self._portfolio.count_solutions(model))

    def _build_example(self, values: Solution | None) -> Example | None:
        if values is None:
            return None
        (picture,) = self._draw_solutions([values])
        return Example(values, picture, explain_rejection(self._portfolio, self._search.alignment, values))

    def _draw_solutions(self, solutions: Iterable[Solution]) -> tuple[SolutionGrid, ...]:
        return tuple(build_witness_grid(self._case.problem, self._instance, values) for values in solutions)

    def _require_equal[Value](self, expected: object, value: Value) -> Value:
        """Return `value`. Raise CountError unless `expected`, which another query gave, is equal or None."""
        if expected is not None and expected != value:
            raise CountError(
                f"the solvers' answers about the classes of {self._case.label} contradict each other "
                f"({expected} and {value}): run check on each model"
            )
        return value
