"""The `cpsat` solver: selects a CP-SAT model and a search for each question."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import product
from typing import Any, NamedTuple

import ortools

from ....problems import InputError, Instance, Solution
from ....problems.lowering import Capacity
from ....problems.queens_detection import is_plain_queens
from ...engine_support.cpsat_parameters import find_hazard, list_safe_parameters
from ...lowering_solver import LoweringSolver
from ...optimisation import lower_for_engine, run_engine_optimiser
from ...solver import OptionChoices, Part, split_domains
from ...takes import Takes
from .boolean_model import BooleanModel, Restriction
from .enumeration import count_solutions, stream_solutions
from .integer_model import NATIVE, REIFIED, IntegerModel
from .parameters import FIXED_SEARCH_TUNING, LEARNING_SEARCH_TUNING, build_parameters
from .portfolio import Portfolio
from .search_model import SearchModel
from .subproblem_counts import Partition, ProjectedCounts

# One search for all parts avoids repeating presolve and learning, but gains nothing from cores or checkpoints.
SHARED_SEARCH_TIMEOUT_SECONDS = 30
BOARD_SPLIT_THRESHOLD = 10**14  # assignments: a part of 15 queens has more
MIN_N_FOR_SYMMETRY = 9


class _SharedSearch(NamedTuple):
    """One search of `instance` that counts every part of `partition`."""

    instance: Instance
    partition: Partition
    counter: Portfolio | ProjectedCounts


class CpSat(LoweringSolver):
    name = "cpsat"
    family = "cpsat"
    version = f"ortools {ortools.__version__}"
    takes = Takes(NATIVE, REIFIED, capacity=Capacity(values=2**60, magnitude=10**15))

    def __init__(self, model: str = "tuned", **parameters: Any) -> None:
        if model not in ("tuned", "textbook"):
            raise InputError(f"the cpsat option model must be tuned or textbook, not {model!r}")
        self.is_tuned = model == "tuned"
        self.parameters = build_parameters(LEARNING_SEARCH_TUNING if self.is_tuned else "", parameters)
        self.fixed_parameters = build_parameters(FIXED_SEARCH_TUNING, parameters)
        self.search_parameters = build_parameters("", {**parameters, "enumerate_all_solutions": False})
        self.hazard, self.is_seeded = find_hazard(parameters), "random_seed" not in parameters
        self._option_names = list(parameters)
        self._shared_search: _SharedSearch | None = None

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        return list_safe_parameters(is_counting, self._option_names)

    def warm_up(self) -> None:
        CpSat().count(Instance("", 1, ((0, 1),)))

    def count_lowered(self, instance: Instance) -> int:
        if not all(instance.domains):
            return 0  # CP-SAT rejects an empty domain as an invalid model
        if not self.is_tuned:
            return count_solutions(IntegerModel(instance), self.parameters)
        if self._uses_symmetry(instance):
            model = BooleanModel(instance)
            return sum(
                weight * self._count_with_fixed_search(model, _fix_queens(queens))
                for weight, queens in _build_symmetry_parts(instance.n)
            )
        portfolio = Portfolio(instance, Partition(instance, []), self.parameters, self.fixed_parameters)
        with closing(portfolio):
            count = portfolio.count_part([])
        assert count is not None
        return count

    def enumerate_lowered(self, instance: Instance) -> Iterator[Solution]:
        if not all(instance.domains):
            return
        # The solution order must be deterministic, which rules out the time-sliced portfolio.
        if not self.is_tuned or instance.helpers:
            yield from stream_solutions(IntegerModel(instance), self.parameters)
            return
        model = BooleanModel(instance)
        for restriction in model.split_restriction({}):
            yield from stream_solutions(model.restrict_domains(restriction), self.fixed_parameters)

    def satisfy(self, instance: Instance) -> Generator[Solution]:
        return self.optimise(instance.replace_unvalidated(objective=None))

    def optimise(self, instance: Instance) -> Generator[Solution]:
        """Yield improving solutions of `instance` with CP-SAT's default search: the tuning is for enumeration."""

        def run_search(flat_instance: Instance) -> Generator[Solution]:
            if all(flat_instance.domains):
                model = SearchModel(flat_instance, len(instance.domains))
                yield from stream_solutions(model, self.search_parameters)

        return run_engine_optimiser(self, run_search, instance)

    def iterate_models(self, instance: Instance, is_count: bool) -> Iterator[tuple[IntegerModel, Any]]:
        """Yield each model that CP-SAT may receive for `instance`, with its SatParameters."""
        flat_instance = lower_for_engine(self, instance)
        if not all(flat_instance.domains):
            return
        if not is_count:
            yield SearchModel(flat_instance, len(instance.domains)), self.search_parameters
            return
        yield IntegerModel(flat_instance), self.parameters
        if self.is_tuned:
            yield BooleanModel(flat_instance), self.fixed_parameters

    def parts(self, instance: Instance) -> Sequence[Part]:
        """Partition `instance` by its counted variables. Auxiliary ones add loading time, not search space."""
        if self._uses_symmetry(instance):
            return _build_symmetry_parts(instance.n)
        flat_instance = self.lower_model(instance).instance
        counted_domains = flat_instance.domains[: flat_instance.counted]
        return split_domains(flat_instance.replace_unvalidated(domains=counted_domains, helpers=0))

    def build_legacy_partition(self, instance: Instance) -> Sequence[Part]:
        """Return the parts of `instance` that a checkpoint of release 0.1.0 refers to."""
        return _build_symmetry_parts(instance.n) if self._uses_symmetry(instance) else super().parts(instance)

    def count_part(self, instance: Instance, part: Part) -> int:
        if self._uses_symmetry(instance):
            weight, queens = part
            model = BooleanModel(instance)
            restrictions = model.split_restriction(_fix_queens(queens), BOARD_SPLIT_THRESHOLD)
            return weight * sum(
                self._count_with_fixed_search(model, restriction) for restriction in restrictions
            )
        # A subclass may override `count`, which the shared search would bypass.
        if self.is_tuned and type(self) is CpSat and part:
            count = self._count_with_shared_search(instance, part)
            if count is not None:
                return count
        return super().count_part(instance, part)

    def _count_with_shared_search(self, instance: Instance, part: Part) -> int | None:
        """Count `part` with one search of `instance` that all parts share. Return None if that timed out."""
        flat = self.lower_model(instance)
        partition = Partition(flat.instance, part)
        shared, self._shared_search = self._shared_search, None  # an exception must discard the search
        if shared is None or shared.instance is not flat.instance or shared.partition.axes != partition.axes:
            if not all(flat.instance.domains):
                return 0
            timeout = SHARED_SEARCH_TIMEOUT_SECONDS
            if flat.needs_projection:
                counter = ProjectedCounts(
                    flat.instance, partition, self.parameters, self.restart_cost, timeout
                )
            else:
                counter = Portfolio(flat.instance, partition, self.parameters, self.fixed_parameters, timeout)
            shared = _SharedSearch(flat.instance, partition, counter)
        count = shared.counter.count_part(part)
        self._shared_search = shared
        return count

    def _count_with_fixed_search(self, model: BooleanModel, restriction: Restriction) -> int:
        return count_solutions(model.restrict_domains(restriction), self.fixed_parameters)

    def _uses_symmetry(self, instance: Instance) -> bool:
        return self.is_tuned and is_plain_queens(instance) and instance.n >= MIN_N_FOR_SYMMETRY


def _fix_queens(queens: Sequence[Sequence[int]]) -> Restriction:
    return {row: (column,) for row, column in queens}


def _build_symmetry_parts(n: int) -> list[Part]:
    """Return [weight, queens] for the two rows beside the middle, once for each class under reflection."""
    upper_row, last = n // 2 - 1, n - 1
    class_sizes = Counter(
        min((upper, lower), (lower, upper), (last - upper, last - lower), (last - lower, last - upper))
        for upper, lower in product(range(n), repeat=2)
        if abs(upper - lower) not in (0, last - 2 * upper_row)
    )
    return [
        [weight, [[upper_row, upper_column], [last - upper_row, lower_column]]]
        for (upper_column, lower_column), weight in class_sizes.items()
    ]
