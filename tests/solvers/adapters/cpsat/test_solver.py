import threading
from collections import Counter
from itertools import combinations, permutations, product
from random import Random

import pytest
from ortools.sat.python import cp_model

from crosscount.harness import InputError, count
from crosscount.harness.fuzzing.generators import add_random_objective, generate_model
from crosscount.problems import (
    AllDifferent,
    And,
    Cumulative,
    IfThenElse,
    Implies,
    Instance,
    Or,
    Packing,
    find_problem,
    variables,
)
from crosscount.problems.formats import read_object
from crosscount.problems.objective import evaluate_unscaled_objective
from crosscount.problems.provenance import Source
from crosscount.solvers.adapters.cpsat import CpSat, boolean_model, enumeration, portfolio
from crosscount.solvers.adapters.cpsat import solver as cpsat_solver
from crosscount.solvers.adapters.cpsat.cliques import find_tight_cliques
from crosscount.solvers.adapters.cpsat.search_model import SearchModel
from crosscount.solvers.engine_support.cpsat_parameters import SAFE_VALUES
from crosscount.solvers.solver import restrict_to_part, split_domains
from crosscount.solvers.specs import parse_solver_spec

pytestmark = pytest.mark.integration


@pytest.mark.parametrize(
    "parameter",
    [
        "fill_tightened_domains_in_response=true",
        "max_presolve_iterations=0",
        "disable_constraint_expansion=true",
        "detect_table_with_cost=true",
        "stop_after_first_solution=true",
        "search_branching=LP_SEARCH",
        "linearization_level=2",
    ],
)
def test_parameter_not_known_to_be_safe_is_a_hazard(parameter):
    assert "has not been shown" in parse_solver_spec(f"cpsat:model=textbook,{parameter}").load().hazard


def test_count_rejects_a_hazardous_parameter():
    with pytest.raises(InputError, match="has not been shown"):
        count(30, "cpsat:model=textbook,stop_after_first_solution=true")


def test_any_combination_of_safe_parameters_preserves_the_count(enumerate_by_brute_force):
    permutation_model = Instance("", 5, [range(5)] * 5, [AllDifferent(variables(5))])
    for seed in range(300):
        random = Random(seed)
        options = {key: random.choice(values) for key, values in SAFE_VALUES.items() if random.random() < 0.6}
        solver = CpSat(random.choice(["tuned", "textbook"]), random_seed=seed, **options)
        model = generate_model(random)
        assert not solver.hazard
        assert solver.count(model) == len(enumerate_by_brute_force(model)), (seed, options)
        assert seed % 10 or solver.count(permutation_model) == 120


def test_reaching_a_time_limit_raises():
    with pytest.raises(RuntimeError, match="did not finish"):
        CpSat("textbook", max_deterministic_time=0.001).count(find_problem("queens").instance(10))


def test_large_coefficients_in_an_all_different(enumerate_by_brute_force):
    """OR-Tools 10 stalls on this with its new linear propagation."""
    x = variables(5)
    constraints = [
        AllDifferent([2 * x[1] - 100000 * x[3], 7 * x[3] - 3 * x[2] + 1]),
        AllDifferent([x[0] + 1, 7 * x[0] + 100000 * (x[3] + x[4]) + 1, x[1] + x[2] - 1]),
    ]
    model = Instance("", 5, [range(size) for size in (2, 3, 4, 2, 2)], constraints)
    assert CpSat(max_deterministic_time=0.1).count(model) == len(enumerate_by_brute_force(model))


@pytest.fixture
def started_models(monkeypatch):
    """Record the model class of each search that starts."""
    model_classes, solve = [], enumeration._solve_model

    def record_and_solve(solver, model, callback):
        model_classes.append(type(model).__name__)
        return solve(solver, model, callback)

    monkeypatch.setattr(enumeration, "_solve_model", record_and_solve)
    return model_classes


def test_pairwise_pigeonhole_is_refuted_within_the_time_limit():
    x = variables(16)
    model = Instance("", 16, [range(15)] * 16, [a != b for a, b in combinations(x, 2)])
    assert CpSat(max_deterministic_time=0.5).count(model) == 0


def test_a_clique_requires_all_pairwise_disequalities():
    x = variables(5)
    pairs = [a != b for a, b in combinations(x[:5], 2)]
    assert list(find_tight_cliques(Instance("", 0, [range(5)] * 5, pairs))) == [[0, 1, 2, 3, 4]]
    for replacement in (x[0] != x[1] + 1, x[0] != -x[1], x[0] != 2 * x[1], x[0] <= x[1]):
        assert not list(find_tight_cliques(Instance("", 0, [range(5)] * 5, [replacement, *pairs[1:]])))


@pytest.mark.parametrize("budget", [-1, 1], ids=["primary", "secondary"])
def test_either_search_counts_the_whole_and_each_part(monkeypatch, enumerate_by_brute_force, budget):
    monkeypatch.setattr(portfolio.Portfolio, "_compute_remaining_budget", lambda _: budget * 1000)
    monkeypatch.setattr(boolean_model, "MAX_ENCODED_DOMAIN_SIZE", 3)  # so that integers are restricted too
    for seed in range(40):
        model, solver = generate_model(Random(seed)), CpSat()
        assert solver.count(model) == len(enumerate_by_brute_force(model)), seed
        for part in solver.parts(model)[::5]:
            subproblem = restrict_to_part(
                model.restrict_domains(
                    dict(enumerate(solver.lower_model(model).instance.domains[: model.counted]))
                ),
                part,
            )
            assert solver.count_part(model, part) == len(enumerate_by_brute_force(subproblem)), (seed, part)


def test_aborted_time_slices_and_resplit_subproblems_preserve_the_count(monkeypatch, started_models):
    budgets = iter([1000, 1000, 1000, -1, -1] * 3)
    monkeypatch.setattr(portfolio.Portfolio, "_compute_remaining_budget", lambda _: next(budgets, 1000))
    monkeypatch.setattr(portfolio, "RESPLIT_SOLUTION_COUNT", 10)
    thread_count = threading.active_count()
    assert (
        CpSat().count(
            Instance("", 8, [range(8)] * 8, [AllDifferent(variables(8))]).restrict_domains({0: [0]})
        )
        == 5040
    )
    assert started_models.count("BooleanModel") > 2
    assert threading.active_count() <= thread_count


@pytest.mark.parametrize("auxiliary_count", [0, 1], ids=["counted", "projected"])
@pytest.mark.parametrize("timeout", [1000, -1], ids=["completed", "timed out"])
def test_parts_share_one_search_unless_it_times_out(monkeypatch, started_models, auxiliary_count, timeout):
    monkeypatch.setattr(portfolio.Portfolio, "_compute_remaining_budget", lambda _: -1)
    monkeypatch.setattr(cpsat_solver, "SHARED_SEARCH_TIMEOUT_SECONDS", timeout)
    x, y = variables(2)
    model, solver = Instance("", 2, [range(0, 300, 3), range(2)], [x + y >= 31], auxiliary_count), CpSat()
    parts = solver.parts(model)
    assert sum(solver.count_part(model, part) for part in parts) == (90 if auxiliary_count else 179)
    if timeout > 0:
        assert len(started_models) == 1
    else:
        assert len(started_models) >= len(parts)


def test_auxiliary_variables_add_parts_only_in_the_legacy_partition():
    x = variables(12)
    model = Instance("", 12, [range(4)] * 6 + [range(10**4)] * 6, [x[i] == x[i + 6] for i in range(6)], 6)
    assert len(CpSat().parts(model)) == 64
    assert CpSat().build_legacy_partition(model) == split_domains(model)


def test_search_model_preserves_native_constraints():
    model = cp_model.CpModel()
    x, presence = (
        [model.new_int_var(0, 9, f"x{i}") for i in range(3)],
        [model.new_bool_var(f"p{i}") for i in range(3)],
    )
    tasks = [model.new_optional_fixed_size_interval_var(x[i], 2, presence[i], "") for i in range(3)]
    model.add(x[0] < x[1]).only_enforce_if(presence[0], ~presence[1])
    model.add_no_overlap(tasks)
    model.add_no_overlap_2d(tasks, tasks[1:] + tasks[:1])
    model.add_cumulative(tasks, [1, 2, 2], 3)
    for add_tours in (model.add_circuit, model.add_multiple_circuit):
        add_tours([(a, b, model.new_bool_var("")) for a, b in permutations(range(3), 2)])
    instance = read_object(model, Source(None))
    proto = SearchModel(CpSat().lower_model(instance).instance, len(instance.domains)).model.proto
    kinds = Counter(
        (kind, len(constraint.enforcement_literal))
        for constraint in proto.constraints
        for kind in ("linear", "no_overlap", "no_overlap_2d", "cumulative", "circuit", "routes", "interval")
        if getattr(constraint, f"has_{kind}")()
    )
    assert kinds.pop(("interval", 1)) == 12
    assert kinds.pop(("linear", 2)) == 1
    assert kinds.keys() >= {
        (kind, 0) for kind in ("no_overlap", "no_overlap_2d", "cumulative", "circuit", "routes")
    }


@pytest.mark.parametrize("kind", [And, Or, Implies, IfThenElse, Cumulative, Packing])
def test_a_search_finds_the_optimum_of_nested_constraints(kind):
    for seed in range(25):
        model = add_random_objective(generate_model(Random(seed), kind), Random(seed))
        values = [
            evaluate_unscaled_objective(model, solution)
            for solution in filter(model.allows, product(*model.domains))
        ]
        best = sorted(values, reverse=model.objective.is_maximised)[:1]
        solutions = list(CpSat().optimise(model))
        assert all(map(model.allows, solutions)), seed
        assert [evaluate_unscaled_objective(model, solution) for solution in solutions[-1:]] == best, seed
