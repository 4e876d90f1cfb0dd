"""Test the mixed-integer model against brute force."""

from random import Random

import pytest

from crosscount.harness import explain
from crosscount.harness.fuzzing.generators import BOOLEAN_KINDS, INTEGER_KINDS, generate_model
from crosscount.problems import Instance, variables
from crosscount.solvers.adapters.scip import Scip


def test_scip_decides_every_kind_of_constraint(enumerate_by_brute_force):
    random, answers = Random(2), set()
    for kind in [*BOOLEAN_KINDS, *INTEGER_KINDS] * 3:
        instance = generate_model(random, kind)
        instance = instance.restrict_domains(
            {variable: domain[random.randrange(2) :] for variable, domain in enumerate(instance.domains[:2])}
        )
        if instance.assignments <= 2000:
            solutions = list(Scip().satisfy(instance))
            assert bool(solutions) == bool(enumerate_by_brute_force(instance)), instance
            assert all(map(instance.allows, solutions)), instance
            answers.add(bool(solutions))
    assert answers == {False, True}


@pytest.mark.integration
def test_scip_confirms_a_conflict_that_needs_a_linear_relaxation():
    """In this transportation problem, demand exceeds supply by 1. Search alone does not refute it in seconds."""
    flows = variables(25)
    supplies = [sum(flows[5 * row : 5 * row + 5]) <= 100 for row in range(5)]
    demands = [sum(flows[column::5]) >= demand for column, demand in enumerate([101, 100, 100, 100, 100])]
    explanation = explain(Instance("", 0, [range(101)] * 25, supplies + demands))
    assert (len(explanation.conflict), explanation.proved_by, explanation.confirmed_by) == (
        10,
        "cpsat",
        "scip",
    )
