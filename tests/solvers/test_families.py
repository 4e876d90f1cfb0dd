"""Test which solvers can confirm each other."""

import pytest

from crosscount.harness import InputError, check, count
from crosscount.problems import Instance, Not, Or
from crosscount.problems.arrays import variables
from crosscount.problems.instance import minimize
from crosscount.solvers.families import count_families, is_independent, resolve_family
from crosscount.solvers.registry import BUILT_INS

X = variables(3)
CLAUSES = Instance("", 0, [(0, 1)] * 3, [Or(X), Or([1 - X[0], Not(X[1])])])
ENCODED = Instance("", 0, [(0, 1)] * 3, [sum(X) <= 1])


@pytest.mark.parametrize(
    ("instance", "expected_count"),
    [
        (CLAUSES, 4),
        (ENCODED, 1),
        (CLAUSES.replace_unvalidated(objective=minimize(sum(X))), 1),
        (Instance("", 0, [range(3)] * 3, [Or([X[0] == 1, X[1] == 2])]), 1),
        (Instance("", 0, [(0, 1)] * 3, [Or([X[0], X[1] + X[2] == 1])]), 1),
    ],
)
def test_the_sat_built_ins_are_independent_only_on_clauses(instance, expected_count):
    built_ins = [BUILT_INS[name] for name in ("cdcl", "ganak", "tididi", "sat")]
    assert count_families(resolve_family("sat", entry, instance) for entry in built_ins) == expected_count


def test_a_plugin_of_the_family_sat_confirms_no_sat_built_in():
    plugin_family = resolve_family("sat", None, CLAUSES)
    assert not is_independent("ganak", [plugin_family], CLAUSES)
    assert is_independent("sweep", [plugin_family], CLAUSES)
    assert is_independent("ganak", ["sat/cdcl"], CLAUSES)
    assert count_families([plugin_family, "sat/cdcl", "sat/ganak"]) == 2


@pytest.mark.integration
def test_sat_confirms_cdcl_only_on_clauses():
    assert count(CLAUSES, "cdcl", confirm="sat", jobs=1) == 5
    with pytest.raises(InputError, match="both are of the family sat"):
        count(ENCODED, "cdcl", confirm="sat", jobs=1)
    outcome = check(instance=CLAUSES, solvers=["cdcl", "sat"])
    assert {result.solver: result.status for result in outcome.results} == {"cdcl": "ok", "sat": "ok"}
