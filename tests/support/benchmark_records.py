"""Hand-made results and benchmarks."""

from pathlib import Path

from crosscount.harness.benchmarking.benchmark import Benchmark
from crosscount.harness.benchmarking.primal_gaps import add_primal_integrals
from crosscount.harness.questions import Question
from crosscount.harness.results import Result, SolverInfo, Status, Verdict

TIMEOUT = 10


def create_run(solver, *incumbents, case="a", **fields):
    """Create an unfinished minimisation run. `fields` override the defaults."""
    best = incumbents[-1][1] if incumbents else None
    defaults = {"status": Status.TIMEOUT, "question": Question.OPTIMUM, "is_maximised": False, "best": best}
    return Result(solver, "p", None, case=case, incumbents=incumbents, **defaults | fields)


def create_proof(solver, seconds, value, status=Status.OK, **fields):
    if status is Status.OK:
        fields |= {"seconds": seconds, "samples": (seconds,)}
    incumbents = [] if value is None else [(seconds, value)]
    answer = {"exists": value is not None, "optimum": value}
    return create_run(solver, *incumbents, status=status, run_seconds=seconds, **answer, **fields)


def create_seeds(solver, values, seconds=1.0, **fields):
    return [
        create_run(solver, *([] if value is None else [(seconds, value)]), seed=seed, **fields)
        for seed, value in enumerate(values, 1)
    ]


def create_count(solver, seconds, seed=None, case="a"):
    if seconds is None:
        return Result(solver, "p", None, Status.TIMEOUT, case=case, seed=seed)
    return Result(solver, "p", None, Status.OK, 4, seconds=seconds, samples=(seconds,), case=case, seed=seed)


def build_benchmark(results):
    solvers = [SolverInfo(name) for name in dict.fromkeys(result.solver for result in results)]
    options = {"timeout": TIMEOUT, "jobs": 1}
    instances = {result.case: f"hash of {result.case}" for result in results}
    results = add_primal_integrals(results, TIMEOUT)
    return Benchmark(
        Verdict.AGREE, results, solvers, Path(), options, {}, "", "", True, instances, {}, [], is_series=False
    )
