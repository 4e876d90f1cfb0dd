"""The built-in solvers pass the conformance suite for plugins."""

from functools import cache

import pytest

from crosscount.harness import conformance
from crosscount.solvers import solver
from crosscount.solvers.registry import BUILT_INS
from crosscount.solvers.specs import parse_solver_spec

pytestmark = pytest.mark.integration

# Each run takes half a second to start, so the tests of FileSolver cover these.
JAVA_SOLVERS = {"ace", "choco"}
SOLVER_NAMES = [
    *(name for name in BUILT_INS if name not in (*JAVA_SOLVERS, "cpmpy")),
    "cpmpy:solver=pumpkin",
    "cpsat:model=textbook",
    "python-constraint:model=textbook",
]
RANDOM_CASE_COUNTS = {"minizinc": 20, "backtracking": 400, "brute-force": 30, "cpmpy:solver=pumpkin": 20}
MODELS_BY_CASE_COUNT = {}


@pytest.fixture(scope="module", autouse=True)
def cached_oracle():
    """Every solver gets the same instances, so each is brute-forced once."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(conformance, "_list_solutions", cache(conformance._list_solutions))
        yield


class TestBuiltIns(conformance.SolverConformance):
    def _generate_models(self):
        if self.random_cases not in MODELS_BY_CASE_COUNT:
            MODELS_BY_CASE_COUNT[self.random_cases] = super()._generate_models()
        return MODELS_BY_CASE_COUNT[self.random_cases]

    @pytest.fixture(
        params=[
            pytest.param(name, marks=[pytest.mark.needs(name)] if name == "minizinc" else [])
            for name in SOLVER_NAMES
        ]
    )
    def solver_under_test(self, request, require_solver, monkeypatch):
        require_solver(request.param)
        if request.param in ("minizinc", "cpmpy:solver=pumpkin"):  # each part starts a process
            monkeypatch.setattr(solver, "get_target_part_count", lambda _: 8)
        self.largest_n = (
            6
            if request.param in ("brute-force", "minizinc", "ganak", "tididi", "cpmpy:solver=pumpkin")
            else 9
        )
        self.random_cases = RANDOM_CASE_COUNTS.get(request.param, 112)
        return parse_solver_spec(request.param).load()
