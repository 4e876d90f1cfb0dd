from itertools import islice

import pytest

from crosscount.harness.commands import diff
from crosscount.solvers.backtracking import Backtracking
from crosscount.solvers.optimisation import find_one_solution, iterate_improving_solutions


class InProcessPortfolio:
    """Runs `backtracking` without the cost of starting worker processes."""

    is_short = False

    def __init__(self, settings):
        self.timeout, self.solver = settings.limits.seconds, Backtracking()

    def count_solutions(self, instance):
        return self.solver.count(instance)

    def find_solutions(self, instance, limit):
        return list(islice(self.solver.solutions(instance), limit))

    def find_solution(self, instance):
        find_solutions = find_one_solution if instance.objective is None else iterate_improving_solutions
        return [None, *find_solutions(self.solver, instance)][-1]

    def restrict_to_short_runs(self, *_, **__):
        return self

    def close(self):
        pass


@pytest.fixture
def solve_in_process(monkeypatch):
    monkeypatch.setattr(diff, "SolverPortfolio", InProcessPortfolio)
