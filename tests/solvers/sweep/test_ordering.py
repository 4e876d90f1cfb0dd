from random import Random

import numpy as np
import pytest

from crosscount.problems import Instance
from crosscount.problems.arrays import variables
from crosscount.problems.nodes.sums import sum_expressions
from crosscount.solvers.sweep.ordering.candidates import STRICT_SEED_WEIGHT, OrderGenerator
from crosscount.solvers.sweep.presolve.simplification import simplify_graph
from crosscount.solvers.sweep.translation import GraphBuilder

pytestmark = pytest.mark.integration


def test_annealed_profile_equals_recomputed_profile():
    random, x = Random(0), variables(60)
    instance = Instance(
        "", 0, [(0, 1)] * 60, [sum_expressions(random.sample(list(x), 3)) <= 2 for _ in range(70)]
    )
    graph = GraphBuilder(instance, needs_projection=False).build_graph()
    simplify_graph(graph, 60)
    generator = OrderGenerator(
        max(graph.iterate_components(), key=lambda component: len(component.domain_sizes))
    )
    annealed = generator.anneal_order(generator.build_initial_order(), 0, 200_000)
    seed_order = np.searchsorted(generator.variables, annealed.variables)
    recomputed = generator._follow_seed_order(seed_order, STRICT_SEED_WEIGHT)
    assert recomputed.variables == annealed.variables
    assert recomputed.profile == pytest.approx(annealed.profile, abs=1e-6)
    assert annealed.log_state_count < generator.build_initial_order().log_state_count - 1
