"""Easy models on which the cost of `backtracking` must stay low. The tests measure cost and memory, never time."""

from itertools import pairwise
from random import Random

import pytest

from crosscount.harness import count
from crosscount.problems import AllDifferent, Instance, variables
from crosscount.problems.catalogue import CATALOGUE
from crosscount.solvers.backtracking import Backtracking
from crosscount.solvers.backtracking.strategy import portfolio
from crosscount.solvers.backtracking.strategy.candidates import SearchCandidates
from crosscount.solvers.backtracking.strategy.resumable_search import ResumableSearch

pytestmark = pytest.mark.integration


@pytest.fixture
def limit_search_cost(monkeypatch):
    """Return a function that fails the test once the enumerating searches exceed the cost of `max_seconds`."""
    monkeypatch.setattr(portfolio, "CachingSearch", None)

    def set_limit(max_seconds):
        used_cost, original_call = [0], ResumableSearch._call_kernel

        def call_kernel(search, *arguments, **keywords):
            previous_cost = search.total_cost
            is_at_decision = original_call(search, *arguments, **keywords)
            used_cost[0] += search.total_cost - previous_cost
            assert used_cost[0] < max_seconds * 10**9
            return is_at_decision

        monkeypatch.setattr(ResumableSearch, "_call_kernel", call_kernel)

    return set_limit


def test_partition_cost_of_a_long_chain_is_bounded(limit_search_cost):
    x = variables(2500)
    chain, solver = Instance("", 0, [range(2)] * 2500, [a <= b for a, b in pairwise(x)]), Backtracking()
    limit_search_cost(1)
    assert sum(solver.count_part(chain, part) for part in solver.parts(chain)) == 2501


def test_chain_propagates_at_linear_cost():
    x = variables(2500)
    chain = Instance("", 0, [range(1, 2)] + [range(2)] * 2499, [a <= b for a, b in pairwise(x)])
    search = SearchCandidates(chain).forward_checking.start_search()
    assert (search.advance(), search.is_finished) == (1, True)
    assert search.cost < 200 * 2500


@pytest.mark.parametrize("values", [20, 200])
@pytest.mark.parametrize("is_connected", [False, True])
@pytest.mark.parametrize("is_first", [False, True])
def test_two_variables_that_cannot_differ(limit_search_cost, values, is_connected, is_first):
    x = variables(34)
    (a, b), groups = (x[:2], x[2:]) if is_first else (x[32:], x[:32])
    domains = [[range(16)] * 32, [range(values)] * 2][:: -1 if is_first else 1]
    constraints = [AllDifferent(groups[:16]), AllDifferent(groups[16:]), a == b, a != b]
    model = Instance(
        "", 0, domains[0] + domains[1], [*constraints, sum(x) >= 5] if is_connected else constraints
    )
    limit_search_cost(5)
    assert Backtracking().count(model) == count(model, "backtracking") == 0
    assert list(Backtracking().solutions(model)) == []


@pytest.mark.parametrize("queens", [17, 60])
def test_slow_refutation_precedes_an_intractable_count(limit_search_cost, queens):
    board, pigeons = CATALOGUE["queens"].instance(queens), variables(queens + 11)[queens:]
    model = Instance("", 0, [*board.domains, *[range(10)] * 11], [*board.constraints, AllDifferent(pigeons)])
    limit_search_cost(5)
    assert Backtracking().count(model) == 0


def test_fixed_variables_share_a_state():
    random, x = Random(1), variables(2500)
    edges = [(0, 1), (0, 2), (1, 2)]
    edges += [
        (random.randrange((index + step) % 3, index, 3), index) for index in range(3, 2500) for step in (1, 2)
    ]
    model = Instance("", 0, [range(3)] * 2500, [x[a] != x[b] for a, b in edges])
    search = SearchCandidates(model).forward_checking.start_search()
    while not search.is_finished:
        search.advance()
    depths_reached = search.search_stack.assigned_counts.nonzero()[0].max()
    assert (search.solution_count, depths_reached < 40) == (6, True)
