"""Test `cdcl` as the harness uses it: in parts, on a cluster, and for proofs."""

from itertools import combinations, pairwise
from math import comb

import pytest

from crosscount.harness import Note, Progress, Status, check, count
from crosscount.harness.verification import proof_confirmation
from crosscount.problems import Instance, maximize, minimize, variables
from crosscount.problems.objective import evaluate_unscaled_objective
from crosscount.solvers.cdcl import Cdcl, solver, stages
from crosscount.solvers.cdcl.stages import Stage
from crosscount.solvers.registry import get_built_in
from crosscount.solvers.runtime.context import ResourceBudget, use_budget

pytestmark = pytest.mark.integration

X = variables(20)
SUBSETS = Instance("", 0, [(0, 1)] * 20, [sum(X) == 8])
DURATIONS = (3, 1, 4, 2)
SCHEDULE = [
    *((X[i] + DURATIONS[i] <= X[j]) | (X[j] + DURATIONS[j] <= X[i]) for i, j in combinations(range(4), 2)),
    *(start + duration <= X[4] for start, duration in zip(X, DURATIONS, strict=False)),
]


@pytest.fixture
def immediate_partition(monkeypatch):
    monkeypatch.setattr(solver, "ENCODING_STAGES", [Stage(())])


@pytest.mark.usefixtures("immediate_partition")
def test_an_interrupted_count_resumes_on_other_threads():
    def interrupt_count(event):
        if isinstance(event, Progress) and event.done > 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        count(SUBSETS, "cdcl", jobs=1, checkpoint="saved", on_event=interrupt_count)
    events = []
    assert count(SUBSETS, "cdcl", jobs=2, checkpoint="saved", on_event=events.append) == comb(20, 8)
    assert any(isinstance(event, Note) and event.text.startswith("Resuming") for event in events)


@pytest.mark.usefixtures("immediate_partition")
def test_the_workers_of_a_cluster_count_parts():
    from distributed import Client

    options = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    events = []
    with Client(processes=False, n_workers=2, threads_per_worker=1, **options) as client:
        assert count(SUBSETS, "cdcl", cluster=client, on_event=events.append) == comb(20, 8)
    assert max(event.done for event in events if isinstance(event, Progress)) > 10


def test_a_model_with_few_solutions_needs_no_decomposition(monkeypatch):
    monkeypatch.delattr(stages, "decompose_formula")
    chain = Instance("", 0, [range(8)] * 7, [left < right for left, right in pairwise(X[:7])])
    assert count(chain, "cdcl", jobs=1) == 8


@pytest.mark.parametrize(
    ("objective", "expected_value", "is_incremental"),
    [
        (minimize(X[4]), 10, True),
        (maximize(X[0] + X[2] - X[4]), 10, True),
        (minimize(1000 * X[4]), 10_000, False),
    ],
)
def test_the_optimum_is_proved(objective, expected_value, is_incremental, monkeypatch):
    formulas, encode_model = [], solver.Formula
    monkeypatch.setattr(
        solver,
        "Formula",
        lambda instance, **options: formulas.append(instance) or encode_model(instance, **options),
    )
    instance = Instance("", 0, [range(21)] * 5, SCHEDULE, objective=objective)
    solutions = list(Cdcl().optimise(instance))
    assert all(map(instance.allows, solutions))
    assert evaluate_unscaled_objective(instance, solutions[-1]) == expected_value
    assert (len(formulas) == 1) == is_incremental


@pytest.mark.parametrize(("ask", "horizon", "expected"), [("optimum", 20, 10), ("exists", 9, False)])
def test_cdcl_confirms_a_proof_of_cpsat_in_a_default_install(ask, horizon, expected, monkeypatch):
    # `backtracking` is asked first, and would finish so small a proof.
    names = [name for name in proof_confirmation.PROOF_SOLVERS if not get_built_in(name).optional_package]
    monkeypatch.setattr(
        proof_confirmation, "PROOF_SOLVERS", [name for name in names if name != "backtracking"]
    )
    instance = Instance("", 0, [range(horizon + 1)] * 5, SCHEDULE, objective=minimize(X[4]))
    proof, confirmation = check(instance, "cpsat", ask=ask).results
    assert proof.status is Status.OK
    assert getattr(proof, ask) == getattr(confirmation, ask) == expected
    assert confirmation.solver.startswith("cdcl")


def test_the_parts_do_not_depend_on_the_thread_count(monkeypatch):
    """The tables finish the count while planning, if they get the memory of all the threads."""
    monkeypatch.setattr(solver, "ENCODING_STAGES", [Stage((), 10**6, table_cost=10**9)])
    for thread_count in (1, 2**20):
        with use_budget(ResourceBudget(thread_count, 2**26)):
            assert Cdcl().parts(SUBSETS) == [[]]
