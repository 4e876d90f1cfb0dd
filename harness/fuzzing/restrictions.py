"""Sample restrictions of a model around a known solution, of a size that the solver finishes."""

from random import Random

from ...problems import Instance, Solution
from ..results import LIMIT_STATUSES, Run
from .variants import Variant, bound_objective, fix_part, list_unfixed_variables, tighten_bounds

INITIAL_COUNTED_VARIABLES = 8
SEARCH_GROWTH_FACTOR, COUNT_GROWTH_FACTOR = 1.1, 1.5
FAST_RUN_FRACTION = 0.25  # of the timeout
MIN_COUNT, MAX_COUNT = 100, 5000


class RestrictionSampler:
    def __init__(self, instance: Instance, is_native: bool, timeout: float) -> None:
        self._instance, self._is_native, self._timeout = instance, is_native, timeout
        initial_fraction = INITIAL_COUNTED_VARIABLES / max(len(list_unfixed_variables(instance)), 1)
        self._max_fractions = {True: min(initial_fraction, 1.0), False: 1.0}
        """By whether the question is a count, how much of the model a restriction may leave free."""
        self._is_counting, self._fraction = False, 1.0
        """Those of the last restriction."""

    def sample_restriction(self, solution: Solution | None, is_counting: bool, random: Random) -> Variant:
        """Return a restriction that contains `solution`. Without a `solution`, return the model itself."""
        variant, max_fraction = Variant(self._instance), self._max_fractions[is_counting]
        self._is_counting, self._fraction = is_counting, 1.0
        if solution is None:
            return variant
        if max_fraction < 1 or random.random() < 0.7:
            self._fraction = max_fraction * random.uniform(0.5, 1)
            for restrict in random.choice([[fix_part], [tighten_bounds], [fix_part, tighten_bounds]]):
                variant = restrict(variant, solution, self._fraction, random)
        return bound_objective(variant, solution, self._is_native) if random.random() < 0.3 else variant

    def record_run(self, run: Run) -> None:
        """Adapt the size of later restrictions to `run`, which was on the last one, or at first on the model."""
        max_fraction, count = self._max_fractions[self._is_counting], run.count or 0
        if run.status in LIMIT_STATUSES or (self._is_counting and count > MAX_COUNT):
            max_fraction = min(max_fraction, self._fraction / 2)
        elif run.seconds < FAST_RUN_FRACTION * self._timeout and not (
            self._is_counting and count > MIN_COUNT
        ):
            growth_factor = COUNT_GROWTH_FACTOR if self._is_counting else SEARCH_GROWTH_FACTOR
            max_fraction = min(max_fraction * growth_factor, 1.0)
        self._max_fractions[self._is_counting] = max_fraction
