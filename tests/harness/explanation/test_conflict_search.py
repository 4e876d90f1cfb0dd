"""Test the search for a minimal conflict in this process, against brute force."""

from itertools import product
from random import Random

import pytest
from ortools.sat.python import cp_model

from crosscount.harness.explanation import conflict_search, engine_portfolio
from crosscount.harness.explanation.conflict_search import Conflict, ConflictSearch
from crosscount.harness.explanation.engine_portfolio import Answer, EngineKind, EnginePortfolio
from crosscount.harness.explanation.relaxable_model import RelaxableModel
from crosscount.harness.fuzzing.generators import BOOLEAN_KINDS, INTEGER_KINDS, generate_model
from crosscount.harness.isolation.errors import RunError
from crosscount.problems import AllDifferent, Element, Instance, Table
from crosscount.problems.arrays import variables
from crosscount.problems.lowering import TooLarge
from crosscount.solvers.adapters.cpsat.cores import CpSatCoreEngine
from crosscount.solvers.adapters.sat import cores as sat_cores
from crosscount.solvers.cores import Core

ROUNDS = 3
x = variables(200)


def build_model(domains, constraints, hard_count=0, helpers=0):
    """Make a group of each of `constraints`, except the first `hard_count`."""
    instance = Instance("", 0, domains, constraints, helpers)
    return RelaxableModel(instance, [[i] for i in range(hard_count, len(constraints))], range(hard_count), {})


def run_search(model):
    """Return the final answer, and the number of solver calls."""
    search, step_count = ConflictSearch(model), 1
    while isinstance(answer := search.run_step(), Conflict) and answer.undecided:
        step_count += 1
    return answer, step_count


def is_satisfiable(model, groups):
    constraints = [model.instance.constraints[group] for group in groups]
    return any(
        all(constraint.is_satisfied(values) for constraint in constraints)
        for values in product(*model.instance.domains)
    )


@pytest.mark.integration
@pytest.mark.parametrize("kind", EngineKind)
def test_each_engine_finds_a_minimal_conflict_among_every_kind_of_constraint(kind, monkeypatch):
    monkeypatch.setattr(engine_portfolio, "ENGINE_ORDER", [kind])
    random, conflict_sizes = Random(1), []
    for node_kind in [*BOOLEAN_KINDS, *INTEGER_KINDS] * ROUNDS:
        instance = generate_model(random, node_kind)
        if not all(instance.domains) or instance.assignments > 2000:
            continue
        restrictions = [x[i] == random.choice(domain) for i, domain in enumerate(instance.domains)]
        model = build_model(instance.domains, [*instance.constraints, *restrictions])
        answer, _ = run_search(model)
        if not isinstance(answer, Conflict):
            assert model.instance.allows(answer)
            continue
        conflict_sizes.append(len(answer.groups))
        assert not is_satisfiable(model, answer.groups), model.instance
        for group in answer.groups:
            assert is_satisfiable(model, set(answer.groups) - {group}), model.instance
    assert max(conflict_sizes) > 2


@pytest.mark.parametrize("kind", EngineKind)
def test_groups_share_a_reification_but_no_domain_reduction(kind, monkeypatch):
    monkeypatch.setattr(engine_portfolio, "ENGINE_ORDER", [kind])
    is_less, is_one = x[0] < x[1], Table([0], [(1,)])
    constraints = [(x[0] <= 1) & (is_one | is_less), is_less | (x[0] == 9), (x[0] >= 3) & is_less, x[1] <= 3]
    model = build_model([range(5)] * 2, constraints)
    engine, required = EnginePortfolio(model.extract_submodel(range(4))), []
    assert isinstance(engine.solve_groups(required, [2, 3]).value, Core)
    assert engine.solve_groups(required, [1, 2]).value == {0: 3, 1: 4}


def test_rotation_follows_a_chain_of_precedences_without_the_solver():
    chain = [x[i] + 3 <= x[i + 1] for i in range(99)]
    answer, step_count = run_search(build_model([range(1000)] * 100, [*chain, x[0] >= 10, x[99] <= 306]))
    assert answer.groups == list(range(101))
    assert step_count < 5


def test_a_counting_argument_is_left_to_the_engine_that_finishes():
    pigeons = [AllDifferent(x[:20]), *(x[i] < 19 for i in range(20)), x[20] > 0]
    answer, _ = run_search(build_model([range(21)] * 21, pigeons))
    assert (answer.groups, answer.family) == (list(range(21)), "cpsat")


def test_cpsat_spends_no_budget_on_presolve_before_a_core(monkeypatch):
    """Presolve cannot simplify constraints with free selectors, and on a large model it uses the whole budget."""

    def record_parameters(solver, model):
        parameters = solver.parameters
        settings.append(
            (parameters.cp_model_presolve, parameters.cp_model_probing_level, parameters.symmetry_level)
        )
        return solve(solver, model)

    solve, settings = cp_model.CpSolver.solve, []
    monkeypatch.setattr(cp_model.CpSolver, "solve", record_parameters)
    engine = CpSatCoreEngine(
        build_model([range(5)] * 2, [x[0] < 2, x[1] > 0, x[0] > 2]).extract_submodel(range(3))
    )
    assert engine.solve_groups([], range(3), budget=1) == Core([0, 2])
    assert engine.copy_without_assumptions().solve_groups([], [0, 2], budget=1) == Core(
        [0, 2], is_refined=False
    )
    assert settings[0] == (False, 0, 0)
    assert settings[1][0]


def test_sat_rejects_a_model_by_its_widest_groups_without_lowering_the_others(monkeypatch):
    def record_group_count(model, *arguments):
        group_counts.append(len(model.groups))
        return lower_groups(model, *arguments)

    lower_groups, group_counts = sat_cores.lower_groups, []
    monkeypatch.setattr(sat_cores, "lower_groups", record_group_count)
    constraints = [*(x[i] != x[i + 1] for i in range(99)), sum(x[:100]) <= 3000]
    with pytest.raises(TooLarge, match="clauses"):
        sat_cores.SatCoreEngine(build_model([range(60)] * 100, constraints).extract_submodel(range(100)))
    assert group_counts == [2]


def test_only_a_definition_that_excludes_nothing_is_total():
    domains = [range(5), range(5), range(9), range(8), range(10), range(10)]
    definitions = [x[2] == x[0] + x[1], x[3] == x[0] + x[1], x[4] == Element(range(4), x[0])]
    model = build_model(domains, [*definitions, x[5] == Element(range(5), x[0])], hard_count=4, helpers=4)
    assert (model.definitions, model.hard_indices) == ({2: 0, 5: 3}, [1, 2])


def test_a_solution_has_the_values_of_unused_definitions():
    model = build_model([range(5), range(3, 8)], [x[1] == x[0] + 3, x[0] == 2], hard_count=1, helpers=1)
    assert model.extract_submodel([0]).variables == [0]
    assert run_search(model)[0] == (2, 5)


def test_a_partial_definition_is_removed_with_its_last_user():
    constraints = [x[1] == Element([4, 5], x[0]), x[1] >= 4, x[0] >= 2, x[0] <= 2]
    instance = Instance("", 0, [range(4), range(4, 6)], constraints, 1)
    answer, _ = run_search(RelaxableModel(instance, [[0, 1], [2], [3]], [], {0: 1}))
    assert answer.groups == [0, 1]


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([{0: 0}], "violates the constraints"),
        ([Core([0, 1]), {0: 0}], "violates the constraints"),
        ([Core([0, 1]), {0: 9}], "violates the constraints"),
        ([Core([0, 1]), {0: 3}], "but it has a solution"),
    ],
)
def test_a_wrong_answer_of_an_engine_is_detected(answers, message, monkeypatch):
    class WrongPortfolio(EnginePortfolio):
        def solve_groups(self, required, assumed):
            return Answer(answers.pop(0), "wrong")

    monkeypatch.setattr(conflict_search, "EnginePortfolio", WrongPortfolio)
    with pytest.raises(RunError, match=message):
        run_search(build_model([range(5)], [x[0] >= 1, x[0] >= 2]))
