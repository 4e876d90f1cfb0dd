"""Test the incumbents, the dual bounds, the seeds and the confirmation of optimisation runs."""

import sys
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import pytest

from crosscount.harness import InputError, Progress, bench, check, load_run
from crosscount.harness.events import ignore_event
from crosscount.harness.pool.solver_handle import SolverHandle
from crosscount.harness.results import Run, Status
from crosscount.harness.solution_validation.trace import build_trace
from crosscount.harness.workers.bounds import BoundFilter
from crosscount.harness.workers.worker import FIRST_INCUMBENT_COUNT, MAX_INCUMBENTS, EventCollector
from crosscount.problems import AllDifferent, Instance, Problem, maximize, minimize, variables
from crosscount.solvers import Solver, get_seed, report_bound
from crosscount.solvers.engine_support.parsers.flatzinc import FlatZincParser
from crosscount.solvers.programs import Program
from crosscount.solvers.runtime.context import BoundFound, SolutionFound, supervise
from crosscount.solvers.solver import LimitReached
from crosscount.solvers.specs import parse_solver_spec

x = variables(2)
MODEL = Instance("", 0, [range(1, 10)] * 2, [AllDifferent(x)], objective=minimize(x[0] + x[1]))  # 3


def run_in_process(test):
    return pytest.mark.integration(pytest.mark.in_process_objects(test))


class Unfinished(Solver):
    """Reaches 11, and then 4 plus the seed. It stops without a proof."""

    family, is_seeded = "test", True

    def __init__(self, bound=1.5):
        self.bound = bound

    def supports(self, instance):
        return True

    def solutions(self, instance):
        raise NotImplementedError

    def optimise(self, instance):
        report_bound(self.bound)
        yield 5, 6
        yield 1, 3 + (get_seed() or 0)
        raise LimitReached("the solver stopped at its limit")


class Prover(Unfinished):
    """Claims that `solution` is optimal."""

    is_seeded = False

    def __init__(self, solution):
        self.solution = solution

    def optimise(self, instance):
        yield self.solution


class Growing(Problem):
    def instance(self, n):
        return replace(MODEL, problem=self.name, n=n)


def get_values(result):
    return [value for _, value in result.incumbents]


def test_trace_has_only_strict_improvements():
    solutions = [(0.1, (5, 6)), (0.2, (6, 5)), (0.3, (7, 8)), (0.4, (1, 2))]
    assert build_trace(MODEL, solutions) == ((0.1, 11), (0.4, 3))
    objective = maximize(x[0] + x[1])._replace(scale=Fraction(1, 2))
    assert build_trace(replace(MODEL, objective=objective), solutions) == ((0.1, 5.5), (0.3, 7.5))


def test_thinning_retains_the_first_incumbents_the_last_and_every_period():
    collector, times = EventCollector(ignore_event), [index / 1000 for index in range(10 * MAX_INCUMBENTS)]
    for seconds in times:
        collector(SolutionFound((), seconds))
    retained = collector.get_run_fields(timeout=times[-1])["incumbent_seconds"]
    assert len(retained) <= MAX_INCUMBENTS and retained[-1] == times[-1]
    assert list(retained[:FIRST_INCUMBENT_COUNT]) == times[:FIRST_INCUMBENT_COUNT]
    assert max(later - earlier for earlier, later in pairwise(retained)) < times[-1] / 1000
    assert collector.get_run_fields(timeout=0.0025)["incumbent_seconds"] == (0, 0.001, 0.002)


def test_bounds_are_exact_and_only_tighten():
    events = []
    on_event = BoundFilter(maximize(x[0])._replace(scale=Fraction(1, 10), offset=1), events.append)
    with supervise(on_event):
        report_bound(float("inf"))
        list(
            FlatZincParser().iterate_solution_texts(
                [b"%%%mzn-stat: objectiveBound=9.7", b"%%%mzn-stat: objective=2"]
            )
        )
    for value in (2.5, 1.7):  # the float 1.7 is below 17/10
        on_event(BoundFound(value, is_scaled=True))
    assert [event.value for event in events] == [Fraction(19, 10), Fraction(17, 10)]


@run_in_process
def test_each_seed_has_a_result_and_a_refuted_bound_is_dropped():
    solvers = [Unfinished(), Unfinished(bound=6)]
    results = check(instance=MODEL, solvers=solvers, seeds=2, rounds=3).results
    assert [(result.seed, get_values(result), result.bound) for result in results] == [
        (1, [11, 5], 2), (2, [11, 6], 2), (1, [11, 5], None), (2, [11, 6], None),
    ]  # fmt: skip
    assert all(result.status == "timeout" and result.run_seconds > 0 for result in results)


@run_in_process
def test_seeds_are_refused_for_counts():
    with pytest.raises(InputError, match="--seeds 2 needs the question exists or optimum"):
        check(4, "bitmask", seeds=2)


@run_in_process
def test_series_continues_after_a_limit_and_resumes_within_a_case(tmp_path):
    started = []

    def record_run(event):
        if isinstance(event, Progress) and "round" in event.text:
            started.append(event.text)
            if len(started) == 4:
                raise KeyboardInterrupt

    options = {"problem": Growing(), "seeds": 2, "rounds": 3, "output": tmp_path, "on_event": record_run}
    with pytest.raises(KeyboardInterrupt):
        bench("1..2", Unfinished(), **options)
    with pytest.raises(InputError, match="seeds"):
        bench("1..2", Unfinished(), **options | {"seeds": 3})
    results = bench("1..2", Unfinished(), **options).results
    assert started[3:] == ["N=2: unfinished, seed 2, round 1"] * 2
    assert [(result.n, result.seed, get_values(result), result.bound) for result in results] == [
        (n, seed, [11, 4 + seed], 2) for n in (1, 2) for seed in (1, 2)
    ]
    assert load_run(tmp_path).results == results


@run_in_process
@pytest.mark.parametrize(("solution", "status"), [((1, 2), "ok"), ((1, 3), "wrong")])
def test_another_family_is_asked_for_a_better_solution(solution, status):
    proof, reference, *_ = check(instance=MODEL, solvers=Prover(solution)).results
    assert (proof.status, proof.optimum, proof.bound) == (
        status,
        sum(solution),
        3 if status == "ok" else None,
    )
    assert (reference.solver, reference.optimum, reference.run_seconds) == ("cpsat", 3, None)
    assert status == "ok" or sum(proof.witness.solution) == 3


@run_in_process
def test_seeds_do_not_confirm_each_other(monkeypatch):
    monkeypatch.setattr("crosscount.harness.verification.proof_confirmation.PROOF_CONFIRMATION", 0)
    results = check(instance=MODEL, solvers=["cpsat", "cpsat:random_seed=7"], seeds=2).results
    assert [(result.seed, result.status, result.optimum) for result in results] == [
        (seed, "unconfirmed", 3) for seed in (1, 2, None)
    ]


@pytest.mark.integration
def test_killed_program_retains_its_incumbents_and_bound(tmp_path):
    script = tmp_path / "solver.py"
    script.write_text(
        "import sys, time\n"
        "seed = int(sys.argv[2])\n"
        "print('x = [5, 6, 11, 0];\\n----------\\n%%%mzn-stat: objectiveBound=2', flush=True)\n"
        "time.sleep(0.2)\n"
        "print(f'x = [1, {3 + seed}, {4 + seed}, 0];\\n----------', flush=True)\n"
        "time.sleep(60)\n"
    )
    program = Program([sys.executable, "-S", script, "{fzn}", "{seed}"])
    (result,) = check(instance=MODEL, solvers=program, seeds=1, timeout=2).results
    assert (result.status, result.seed, result.bound, result.run_seconds) == ("timeout", 1, 2, 2)
    (first_seconds, _), (last_seconds, _) = result.incumbents
    assert get_values(result) == [11, 5] and 0 < first_seconds < last_seconds < 2


@pytest.mark.integration
@pytest.mark.needs("java", "javac")  # for Choco's main class
def test_choco_yields_each_incumbent(tmp_path):
    y = variables(8)
    objective = maximize(sum((-1) ** index * y[index] * y[index - 1] for index in range(1, 8)))
    model = Instance("", 0, [range(4)] * 8, [AllDifferent(y[:4]), AllDifferent(y[4:])], objective=objective)
    solutions = list(parse_solver_spec("choco").load(tmp_path).optimise(model))
    assert len(build_trace(model, enumerate(solutions))) == len(solutions) > 1
    assert all(map(model.allows, solutions))


@run_in_process
def test_selected_solver_that_hit_its_limit_confirms_without_a_second_result(monkeypatch):
    monkeypatch.setattr("crosscount.harness.verification.proof_confirmation.PROOF_SOLVERS", ["cpsat"])
    monkeypatch.setattr(SolverHandle, "run_case", run_case_unless_cpsat)
    proof, unfinished = check(instance=MODEL, solvers=[Prover((1, 2)), "cpsat"]).results
    assert (proof.status, unfinished.status, unfinished.optimum) == ("ok", "timeout", None)
    assert proof.detail == "cpsat found no better solution in a separate run"


def run_case_unless_cpsat(handle, case, seed):
    return Run(Status.TIMEOUT) if handle.name == "cpsat" else handle.solve_case(case)
