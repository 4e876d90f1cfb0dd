"""A plugin gets each model lowered to what it declares."""

from itertools import product

import pytest

from crosscount.harness import InputError, check, count, fuzz
from crosscount.problems import (
    Abs,
    AllDifferent,
    Compare,
    Define,
    Instance,
    Linear,
    Table,
    variables,
)
from crosscount.solvers import Solver, Takes
from crosscount.solvers.optimisation import find_one_solution
from crosscount.solvers.plugin_adapter import PluginAdapter

x, y, z = variables(3)
PROJECTED_MODEL = Instance(
    "", 3, [range(3), range(3), range(2)], [(x == 1) | (z == 1), (y == 1) | (z == 0)], helpers=1
)


class BruteForceEnumerator(Solver):
    """A plugin that supports only the three basic kinds, and no auxiliary variables."""

    def supports(self, instance):
        return True

    def solutions(self, instance):
        assert all(type(domain) is tuple for domain in instance.domains)
        for node in instance.constraints:
            assert type(node) in (AllDifferent, Compare, Table)
            assert all(type(child) is Linear for child in node.children)
        return filter(instance.allows, product(*instance.domains))


class BruteForceCounter(Solver):
    supports = BruteForceEnumerator.supports

    def count(self, instance):
        return sum(map(instance.allows, product(*instance.domains)))


@pytest.mark.integration
def test_a_plugin_that_declares_nothing_gets_the_basic_kinds():
    wide_model = Instance("", 2, [range(200), range(3)], [x % 50 == y])
    for model, expected in ((PROJECTED_MODEL, 5), (wide_model, 12)):
        assert count(model, BruteForceEnumerator(), jobs=2) == expected
        assert check(model, BruteForceEnumerator()).verdict == "agree"
    unsupported_result = check(PROJECTED_MODEL, BruteForceCounter()).results[0]
    assert (unsupported_result.status, "needs solutions()" in unsupported_result.detail) == (
        "unsupported",
        True,
    )
    assert (
        check(Instance("", 3, PROJECTED_MODEL.domains, [z == (x < y)], helpers=1), BruteForceCounter())
        .results[0]
        .count
        == 9
    )


@pytest.mark.integration
def test_fuzz_cases_are_small_enough_for_a_brute_force_plugin():
    class CustomModelEnumerator(BruteForceEnumerator):
        def supports(self, instance):
            return instance.problem == "custom"

    outcome = fuzz(CustomModelEnumerator(), seed=2, cases=100)
    assert (outcome.verdict, outcome.cases_by_solver["custommodelenumerator"] > 25) == ("agree", True)


class NativeAbsCounter(BruteForceCounter):
    takes = Takes(native=[Abs])

    def count(self, instance):
        (definition,) = (node for node in instance.constraints if isinstance(node, Define))
        assert isinstance(definition.node, Abs)
        return super().count(instance)


def test_a_plugin_gets_the_nodes_that_it_declares():
    assert (
        PluginAdapter(NativeAbsCounter()).count(Instance("", 2, [range(4)] * 2, [abs(x - y - 1) == 1])) == 6
    )


class UnprojectedCounter(BruteForceCounter):
    takes = Takes(projects=True)


class SingleCompletionCounter(BruteForceCounter):
    takes = Takes(projects=True)

    def count(self, instance):
        restriction = instance.restrict_domains({2: instance.domains[2][:1]})
        return len({solution[:2] for solution in filter(restriction.allows, product(*restriction.domains))})


@pytest.mark.parametrize(
    ("solver", "kind"), [(UnprojectedCounter(), "duplicate"), (SingleCompletionCounter(), "missing")]
)
@pytest.mark.integration
def test_witnesses_under_projection(solver, kind):
    model = Instance("", 3, [range(3), range(3), range(2)], [x + y >= 2 * z, x - y <= z], helpers=1)
    wrong_result, reference_result, *_ = check(model, solver).results
    assert (wrong_result.status, wrong_result.witness.kind, reference_result.status) == ("wrong", kind, "ok")


@pytest.mark.integration
def test_each_solver_rejects_a_model_beyond_its_capacity():
    wide_model = Instance("", 2, [range(10**9)] * 2, [x + 3 * y == 10])
    results = check(
        wide_model, ["backtracking", "cpsat", "python-constraint", BruteForceEnumerator()]
    ).results
    assert [(result.status, result.count) for result in results[:2]] == [("ok", 4)] * 2
    assert all("more than" in result.detail for result in results[2:4])
    assert count(wide_model) == 4
    with pytest.raises(InputError, match="at most 2,000,000 values"):
        count(Instance("", 2, wide_model.domains, [Table([x, y], [(1, 2)], allowed=False)]), "backtracking")


def test_the_adapter_has_the_optional_methods_of_its_plugin():
    class Optimiser(BruteForceCounter):
        def optimise(self, instance):
            yield from ()

    enumerator = PluginAdapter(BruteForceEnumerator()).detect_capabilities()
    optimiser = PluginAdapter(Optimiser()).detect_capabilities()
    assert (enumerator.solutions is not None, enumerator.optimise is not None) == (True, False)
    assert (optimiser.solutions is not None, optimiser.optimise is not None) == (False, True)


def test_a_plugins_satisfy_answers_exists():
    class LastSolution(BruteForceEnumerator):
        def satisfy(self, instance):
            return list(self.solutions(instance))[-1:]

    instance = Instance("", 2, [range(3), range(3)], [abs(x - y) == 1])
    assert find_one_solution(PluginAdapter(BruteForceEnumerator()), instance) == [(0, 1)]
    assert find_one_solution(PluginAdapter(LastSolution()), instance) == [(2, 1)]
