"""Test `cdcl` at the capacities that only large formulas reach."""

from itertools import pairwise, product

import numpy as np
import pytest

from crosscount.solvers.cdcl.cnf import DEFINED, build_cnf, compute_starts
from crosscount.solvers.cdcl.counting.counter import CubeCounter
from crosscount.solvers.cdcl.counting.state import FRAME_LENGTH, NUMBERS_END, PRODUCT, SearchLimits
from crosscount.solvers.cdcl.decomposition.ordering import OrderedCnf
from crosscount.solvers.cdcl.plan import CountPlan
from crosscount.solvers.cdcl.sat.interface import create_solver
from crosscount.solvers.cdcl.stages import Stage

LIMITS = SearchLimits.from_memory(2**24)


@pytest.mark.integration
def test_a_product_stays_within_its_frame_under_an_unsatisfiable_sibling():
    """The formula has no model, so any variable is defined. Branching on those of the path counts about 2^200."""
    sibling, path = range(1, 21), range(21, 321)
    clauses = [[-first, -second] for chain in (sibling, path) for first, second in pairwise(chain)]
    clauses += product((1, -1), (2, -2), (3, -3))
    cnf = build_cnf(clauses, path[-1], [path[-1]], DEFINED)
    counter = CubeCounter(OrderedCnf(cnf, np.arange(1, path[-1] + 1, dtype=np.int32)), LIMITS)
    search = counter.search
    search.blocked.candidates.words[:] = 0
    counter.begin_count(())
    while (count := counter.continue_count(1)) is None:
        frame = search.frames[FRAME_LENGTH * search.depth :]
        if not search.is_branch_new:
            assert frame[PRODUCT] + search.numbers[frame[PRODUCT]] < frame[NUMBERS_END]
    assert count == 0
    assert search.decision_count >= len(path) - 1


@pytest.mark.integration
def test_tables_count_a_formula_whose_search_exceeds_the_stack():
    variables = range(1, 201)
    cnf, limits = build_cnf([variables], 200, variables), LIMITS._replace(stack_length=100)
    search_stage = Stage((), 10**6, search_cost=10**6)
    with pytest.raises(MemoryError, match="too deep"):
        CountPlan(cnf, limits, [search_stage]).count_all()
    assert (
        CountPlan(cnf, limits, [search_stage, Stage((), 10**6, table_cost=10**9)]).count_all() == 2**200 - 1
    )


def test_offsets_beyond_int32_are_refused():
    assert compute_starts(np.array([2**30, 2**30 - 1]))[-1] == 2**31 - 1
    with pytest.raises(MemoryError, match="2,147,483,648 elements"):
        compute_starts(np.array([2**30, 2**30], np.int32))


def test_a_clause_arena_beyond_int32_is_refused():
    with pytest.raises(MemoryError, match="limit is 2,147,483,647"):
        create_solver(build_cnf([[1, 2]], 2, [1, 2]), learnt_length=2**31)
