"""A pytest suite that any solver should pass. Subclass it:

class TestMine(SolverConformance):
    solver = Mine()
"""

import random
from itertools import cycle, islice
from math import prod
from typing import Any

import pytest

from ..problems import Instance, Solution
from ..problems.catalogue import CATALOGUE
from ..problems.queens_detection import is_plain_queens
from ..solvers import Solver
from ..solvers.solver import get_enumerator
from ..solvers.specs.factory import FunctionSolver, adapt_plugin
from .fuzzing.generators import (
    BOOLEAN_KINDS,
    INTEGER_KINDS,
    generate_board,
    generate_model,
    is_small_when_lowered,
)
from .solution_validation.oracle import enumerate_by_brute_force
from .workers.partition import build_partition

QUEENS = CATALOGUE["queens"]
MAX_SOLUTIONS = 1000  # of a catalogue instance, as the solver may enumerate them


class SolverConformance:
    solver: Any
    """A Solver, or a plain `n -> count` function."""
    largest_n = 8
    """Lower it for a slow solver."""
    random_cases = 40

    @pytest.fixture
    def solver_under_test(self) -> Solver:
        solver = type(self).solver
        solver = adapt_plugin(solver if isinstance(solver, Solver) else FunctionSolver(solver, {}))
        solver.warm_up()
        return solver

    def test_edge_sizes(self, solver_under_test: Solver) -> None:
        for instance in _filter_supported(solver_under_test, [QUEENS.instance(n) for n in range(4)]):
            _assert_equal(solver_under_test.count(instance), QUEENS.known_counts[instance.n], instance)

    def test_published_counts(self, solver_under_test: Solver) -> None:
        sizes = range(min(self.largest_n, 4), self.largest_n + 1)
        # Ascending and then descending, which exposes state that is retained between calls.
        instances = [QUEENS.instance(n) for n in [*sizes, *sizes[-2::-1]]]
        for problem in CATALOGUE.values():
            small_sizes = [
                n for n, count in problem.known_counts.items() if 1 <= n <= 4 and count <= MAX_SOLUTIONS
            ]
            instances += map(problem.instance, small_sizes)
        supported = list(filter(solver_under_test.supports, instances))
        if not supported:
            pytest.fail("the solver supports no instance of the catalogue")
        for instance in supported:
            _assert_equal(
                solver_under_test.count(instance),
                CATALOGUE[instance.problem].known_counts[instance.n],
                instance,
            )

    def test_restricted_boards(self, solver_under_test: Solver) -> None:
        for instance in _filter_supported(
            solver_under_test, [board for board in self._generate_boards() if not is_plain_queens(board)]
        ):
            _assert_equal(solver_under_test.count(instance), len(_list_solutions(instance)), instance)

    def test_other_models(self, solver_under_test: Solver) -> None:
        for instance in _filter_supported(solver_under_test, self._generate_models()):
            _assert_equal(solver_under_test.count(instance), len(_list_solutions(instance)), instance)

    def test_solutions(self, solver_under_test: Solver) -> None:
        enumerator = get_enumerator(solver_under_test)
        if enumerator is None:
            pytest.skip("the solver yields no solutions")
        empty_boards = [QUEENS.instance(n) for n in range(min(self.largest_n, 6) + 1)]
        for instance in _filter_supported(
            solver_under_test, [*empty_boards, *self._generate_boards(), *self._generate_models()]
        ):
            expected = _list_solutions(instance)
            # One more than expected is enough to fail, even if the stream never ends.
            actual = [tuple(item) for item in islice(enumerator(instance), len(expected) + 1)]
            _assert_equal([solution for solution in actual if not instance.allows(solution)], [], instance)
            _assert_equal(sorted(solution[: instance.counted] for solution in actual), expected, instance)

    def test_parts_sum_to_the_whole(self, solver_under_test: Solver) -> None:
        boards = [QUEENS.instance(min(self.largest_n, 5)), QUEENS.instance(0), *self._generate_boards()[:2]]
        for instance in _filter_supported(
            solver_under_test, [*boards, *self._generate_models()[: self.random_cases // 10]]
        ):
            partition = build_partition(solver_under_test, instance)
            _assert_equal(build_partition(solver_under_test, instance), partition, instance)
            total = prod(
                sum(solver_under_test.count_part(factor, part) for part in parts)
                for factor, parts in partition
            )
            _assert_equal(total, len(_list_solutions(instance)), instance)

    def _generate_boards(self) -> list[Instance]:
        return [
            generate_board(random.Random(seed), min(self.largest_n, 6)) for seed in range(self.random_cases)
        ]

    def _generate_models(self) -> list[Instance]:
        """Generate models, of which every second contains the next kind of node."""
        kinds = cycle(kind for featured in BOOLEAN_KINDS + INTEGER_KINDS for kind in (None, featured))
        return [generate_model(random.Random(seed), next(kinds)) for seed in range(self.random_cases)]


def _filter_supported(solver: Solver, instances: list[Instance]) -> list[Instance]:
    small_instances = (
        instance for instance in instances if is_small_when_lowered(instance, solver.takes is Solver.takes)
    )
    supported = list(filter(solver.supports, small_instances))
    if not supported:
        pytest.skip("the solver supports none of these instances")
    return supported


def _list_solutions(instance: Instance) -> list[Solution]:
    return sorted(enumerate_by_brute_force(instance))


def _assert_equal(actual: Any, expected: Any, instance: Instance) -> None:
    if actual != expected or isinstance(actual, bool | float):
        description = f"{instance.problem} at N={instance.n}, domains {instance.domains}"
        model = (
            f", constraints {instance.constraints}, {instance.helpers} helpers"
            if instance.problem not in CATALOGUE
            else ""
        )
        pytest.fail(f"expected {expected}, got {actual!r}: {description}{model}", pytrace=False)
