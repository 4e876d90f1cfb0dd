from dataclasses import replace
from random import Random
from types import SimpleNamespace

import pytest

from crosscount.harness.cases.case import create_case
from crosscount.harness.fuzzing.claims import MAX_SOLUTIONS, Claim, KnownSolutions
from crosscount.harness.fuzzing.generators import add_random_objective, generate_model
from crosscount.harness.fuzzing.restrictions import RestrictionSampler
from crosscount.harness.fuzzing.variants import Variant, bound_objective, rewrite_variant
from crosscount.harness.questions import Existence, Question
from crosscount.harness.results import Run, Status
from crosscount.harness.solution_validation.oracle import iterate_solutions
from crosscount.problems import Instance, minimize, variables
from crosscount.problems.objective import evaluate_objective
from crosscount.problems.provenance import Rewrite
from crosscount.solvers.specs import parse_solver_spec

x = variables(3)
MODEL = Instance(
    "", 3, [range(5), range(6), range(7)], [x[0] < x[1], x[1] < x[2]], objective=minimize(x[1] + x[2])
)


@pytest.mark.parametrize("rewrite", Rewrite)
def test_a_rewrite_preserves_the_solutions_and_their_objective_values(rewrite):
    changed_count = 0
    for seed in range(60):
        random = Random(seed)
        model = add_random_objective(generate_model(random), random)
        variant = rewrite_variant(Variant(model), [rewrite], False, random)
        expected = {solution: evaluate_objective(model, solution) for solution in iterate_solutions(model)}
        actual = {
            variant.convert_to_model(solution): evaluate_objective(variant.instance, solution)
            for solution in iterate_solutions(variant.instance)
        }
        assert actual == expected, seed
        assert all(variant.instance.allows(variant.convert_from_model(solution)) for solution in expected)
        changed_count += variant.instance != model
    assert changed_count > 20


@pytest.mark.parametrize("is_counting", [False, True])
def test_a_restriction_contains_its_solution_and_adds_none(is_counting):
    sampler, solutions = RestrictionSampler(MODEL, False, timeout=1), set(iterate_solutions(MODEL))
    sizes = set()
    for seed, solution in enumerate(sorted(solutions)):
        restricted = set(
            iterate_solutions(sampler.sample_restriction(solution, is_counting, Random(seed)).instance)
        )
        assert solution in restricted <= solutions
        sizes.add(len(restricted))
    assert len(sizes) > 5


def test_restrictions_shrink_after_timeouts_and_grow_after_fast_runs():
    model = Instance("", 100, [range(10)] * 100)
    sampler, random = RestrictionSampler(model, False, timeout=1), Random(1)

    def count_unfixed_variables(run, run_count):
        for _ in range(run_count):
            domains = sampler.sample_restriction((0,) * 100, False, random).instance.domains
            sampler.record_run(run)
        return sum(len(domain) > 1 for domain in domains)

    assert count_unfixed_variables(Run(Status.TIMEOUT), 6) < 10
    assert count_unfixed_variables(Run(answer=0, seconds=0.01), 80) > 40


def test_native_gets_no_bound_on_an_objective_that_has_no_name():
    assert bound_objective(Variant(MODEL), (0, 1, 3), is_native=True).instance is MODEL
    bounded = bound_objective(Variant(MODEL), (0, 1, 3), is_native=False).instance
    assert sorted(iterate_solutions(bounded)) == [(0, 1, 2), (0, 1, 3)]


@pytest.mark.parametrize(
    ("answer", "solution", "expected_kind"),
    [
        (Existence.UNSATISFIABLE, (1, 2, 3), "missing"),
        (6, (1, 2, 3), "better"),
        (5, (1, 2, 3), None),
        (5, (0, 1, 2), None),  # it is outside the restriction
        (5, (1, 1, 1), None),  # it violates the constraints
    ],
)
def test_only_a_solution_of_the_variant_refutes_a_claim(answer, solution, expected_kind):
    restriction = Variant(MODEL.restrict_domains({0: [1, 2]}))
    variant = rewrite_variant(restriction, [Rewrite.RENAMED], False, Random(1))
    assert variant.order != [0, 1, 2]
    case = replace(create_case(variant.instance), question=Question.OPTIMUM)
    claim = Claim(variant, case, SimpleNamespace(spec=parse_solver_spec("cpsat")), Run(answer=answer))
    witness = claim.find_refutation(solution)
    assert (witness and witness.kind) == expected_kind


def test_the_best_solution_outlasts_later_ones():
    known_solutions = KnownSolutions(Instance("", 1, [range(1000)], objective=minimize(x[0])))
    for value in range(2 * MAX_SOLUTIONS):
        known_solutions.add_solution((value,))
    assert (0,) in known_solutions
    assert len(list(known_solutions)) == MAX_SOLUTIONS + 1


@pytest.mark.parametrize("label", ["cpsat", "cpsat:model=textbook", "native:solver=chuffed"])
def test_the_label_of_added_options_selects_the_same_solver(label):
    spec = parse_solver_spec(label).add_options({"a": False, "b": "LP_SEARCH", "c": "1", "d": "p,q"})
    assert parse_solver_spec(spec.label) == spec
    assert spec.list_unset_options(["a", "e"]) == ["e"]
