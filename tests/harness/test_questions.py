"""Test `--ask exists`, `--ask optimum` and `count --optimal`, also on faulty solvers."""

import json
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random

import jsonschema
import pytest

from crosscount.harness import InputError, bench, check, compare, count, load_run
from crosscount.harness.fuzzing.generators import add_random_objective, generate_model
from crosscount.problems import (
    AllDifferent,
    Instance,
    maximize,
    minimize,
    save_instance,
    variables,
)
from crosscount.problems.objective import evaluate_unscaled_objective
from crosscount.reports import render
from crosscount.solvers import Solver
from crosscount.solvers.optimisation import find_one_solution, iterate_improving_solutions
from crosscount.solvers.specs import parse_solver_spec

pytestmark = [pytest.mark.integration, pytest.mark.in_process_objects]

x = variables(3)
FEASIBLE = Instance("", 0, [range(4)] * 3, [AllDifferent(x), x[0] + x[1] >= 2])
MINIMISATION = replace(FEASIBLE, objective=minimize(x[0] + x[1] - 2 * x[2]))  # -4, in two ways
INFEASIBLE = Instance("", 0, [range(2)] * 3, [AllDifferent(x)], objective=maximize(x[0]))


@pytest.mark.parametrize("name", ["backtracking", "cpsat", "python-constraint", "sat", "clingo"])
def test_built_ins_agree_with_brute_force(tmp_path, name):
    solver = parse_solver_spec(name).load(tmp_path)
    for seed in range(40):
        model = add_random_objective(generate_model(Random(seed)), Random(seed))
        values = [
            evaluate_unscaled_objective(model, assignment)
            for assignment in product(*model.domains)
            if model.allows(assignment)
        ]
        solutions = list(iterate_improving_solutions(solver, model))
        assert all(map(model.allows, solutions))
        best = (max if model.objective.is_maximised else min)(values, default=None)
        assert (evaluate_unscaled_objective(model, solutions[-1]) if solutions else None) == best
        assert len(find_one_solution(solver, model)) == bool(values)


def test_a_model_with_an_objective_is_asked_for_its_optimum(cli, root):
    save_instance(MINIMISATION, "m.json")
    document = cli("check", "m.json", "--json")
    jsonschema.validate(document, json.loads((root / "reports/report.schema.json").read_text()))
    assert {(result["status"], result["optimum"], result["count"]) for result in document["results"]} == {
        ("ok", -4, None)
    }
    exists = cli("check", "m.json", "--ask", "exists", "-s", "backtracking", "--json")["results"]
    assert [(row["status"], row["exists"], "optimum" in row) for row in exists] == [("ok", True, False)]
    assert check(instance=MINIMISATION, ask="count").results[0].count == count(instance=FEASIBLE)


@pytest.mark.parametrize("ask", ["exists", "optimum"])
def test_unsatisfiability_needs_a_second_family(ask):
    outcome = check(instance=INFEASIBLE, solvers="backtracking", ask=ask)
    assert [(result.solver, result.status, result.exists) for result in outcome.results] == [
        ("backtracking", "ok", False),
        ("cpsat", "ok", False),
    ]


def test_a_known_count_decides_satisfiability():
    outcome = check("2..4", ["bitmask", "halves"], ask="exists")
    assert [result.exists for result in outcome.results if result.solver == "bitmask"] == [False, False, True]
    assert {result.status for result in outcome.results if result.solver == "halves"} == {"unsupported"}


def test_an_inapplicable_question_is_rejected():
    with pytest.raises(InputError, match="has no objective"):
        check(instance=FEASIBLE, ask="optimum")
    with pytest.raises(InputError, match="has no objective"):
        count(instance=FEASIBLE, optimal=True)
    with pytest.raises(InputError, match="count, exists or optimum"):
        check(8, ask="best")


def test_counting_the_optimal_solutions(cli):
    save_instance(MINIMISATION, "m.json")
    process = cli("count", "m.json", "--optimal")
    assert (process.stdout, process.stderr.splitlines()[-1]) == ("2\n", "The optimum is -4")
    assert "--optimal counts the best" in cli("count", "m.json").stderr
    assert count(instance=MINIMISATION, optimal=True, confirm="sweep") == 2
    assert count(instance=INFEASIBLE, optimal=True) == 0
    never_defined = Instance("", 0, [(1, 2), (0,), (0, 1)], objective=maximize(x[0] // x[1]))
    assert count(instance=never_defined, optimal=True) == 4


class BruteForce(Solver):
    def __init__(self, transform=lambda solutions: solutions):
        self.transform = transform

    def supports(self, instance):
        return True

    def solutions(self, instance):
        return self.transform(filter(instance.allows, product(*instance.domains)))

    def count(self, instance):
        return sum(map(instance.allows, product(*instance.domains)))


class Optimiser(BruteForce):
    """A solver whose counts and solutions are correct, and whose optimiser is faulty."""

    def __init__(self, transform):
        super().__init__()
        self.select_solutions = transform

    def optimise(self, instance):
        ranked = sorted(
            self.solutions(instance), key=lambda solution: evaluate_unscaled_objective(instance, solution)
        )
        return self.select_solutions(ranked if instance.objective.is_maximised else ranked[::-1], instance)


def append_lower_bounds(ranked, instance):
    return [*ranked, tuple(domain[0] for domain in instance.domains)]


FAULTY_SOLVERS = {
    "gives up": ("exists", BruteForce(lambda solutions: []), "missing"),
    "ignores the constraints": ("exists", BruteForce(lambda solutions: [(0, 0, 0)]), "invalid"),
    "stops at the first solution": ("optimum", Optimiser(lambda ranked, _: ranked[:1]), "better"),
    "wrong direction": ("optimum", Optimiser(lambda ranked, _: ranked[::-1][-1:]), "better"),
    "bound off by one": ("optimum", Optimiser(lambda ranked, _: ranked[:-2]), "better"),
    "calls it unsatisfiable": ("optimum", Optimiser(lambda ranked, _: []), "missing"),
    "ends on the relaxation": ("optimum", Optimiser(append_lower_bounds), "invalid"),
}


@pytest.mark.parametrize("name", FAULTY_SOLVERS)
def test_a_false_answer_is_refuted_by_a_solution(name):
    ask, solver, kind = FAULTY_SOLVERS[name]
    outcome = check(instance=MINIMISATION, solvers=solver, ask=ask)
    result = outcome.results[0]
    assert (outcome.verdict, result.status, result.witness.kind) == ("disagree", "wrong", kind)
    assert MINIMISATION.allows(result.witness.solution) == (kind != "invalid")
    if kind == "better":
        assert evaluate_unscaled_objective(MINIMISATION, result.witness.solution) < result.optimum


def test_a_plugin_optimises_by_enumeration_or_by_its_optimiser():
    outcome = check(instance=MINIMISATION, solvers=[BruteForce(), Optimiser(lambda ranked, _: ranked)])
    assert {(result.status, result.optimum) for result in outcome.results} == {("ok", -4)}


def yield_without_proof(ranked, _):
    yield from ranked[:3]
    time.sleep(60)


def test_a_solver_that_times_out_keeps_its_best_value_unproved():
    run = bench(
        instance=MINIMISATION,
        solvers=[Optimiser(yield_without_proof), "cpsat"],
        timeout=1,
        rounds=1,
        output="run",
    )
    slow = load_run("run").results[0]
    assert (run.verdict, slow.status, slow.optimum, slow.best, slow.seconds) == (
        "inconclusive",
        "timeout",
        None,
        4,
        None,
    )
    assert "timeout, 4 unproved" in render(run, "md")


def test_a_suite_with_expected_answers(cli, write):
    Path("suite").mkdir()
    for name, instance in {"best": MINIMISATION, "none": INFEASIBLE, "any": FEASIBLE}.items():
        save_instance(instance, f"suite/{name}.json")
    write("right.csv", "case,answer\nbest.json,-4\nnone.json,UNSAT\nany.json,TRUE\n")
    arguments = ["suite", "--ask", "optimum", "-s", "backtracking", "--expect"]
    assert "confirmed by valid solutions or expected answers" in cli("check", *arguments, "right.csv").stdout
    output = cli("check", *arguments, write("worse.csv", "best.json,-3"), exits=1).stdout
    assert "the known answer is that -3 is optimal, but this has -4" in output
    assert "wrong-model" in cli("check", *arguments, write("better.csv", "best.json,-5"), exits=1).stdout
    assert "true or false" in cli("check", *arguments, write("bad.csv", "any.json,7"), exits=2).stderr
    for directory, ask in (("old", "optimum"), ("new", "optimum"), ("counts", "count")):
        bench("suite", "backtracking", ask=ask, rounds=1, output=directory)
    assert {difference.old.answer for difference in compare("old", "new").differences} == {
        -4,
        "satisfiable",
        "unsatisfiable",
    }
    assert not any(difference.old and difference.new for difference in compare("old", "counts").differences)


@pytest.mark.needs("minizinc")
def test_a_projected_solution_of_native_has_the_value_of_its_best_completion(cli, write):
    """Only x is printed, and the objective is an auxiliary variable that x does not determine."""
    write("m.mzn", "var 1..3: x; var 0..9: y; constraint y <= 2 * x; solve maximize y;")
    results = cli("check", "m.mzn", "--on", "x", "--json")["results"]
    assert {(result["status"], result["optimum"]) for result in results} == {("ok", 6)}
    assert results[0]["solver"] == "native"
