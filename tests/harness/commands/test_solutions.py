import pytest

from crosscount.harness import solutions
from crosscount.problems import Instance, variables

pytestmark = pytest.mark.integration


def test_solutions_have_only_the_selected_variables(write):
    path = write("formula.cnf", "p cnf 3 1\n1 2 3 0\n")
    assert sorted(solutions(model=path, on="x2")) == [(0,), (1,)]


@pytest.mark.parametrize("domain_size", [3, 60])
def test_solution_with_many_completions_is_yielded_once(domain_size):
    x, y, z = variables(3)
    instance = Instance("", 0, [range(domain_size)] * 3, [x < y, y != z], helpers=2)
    assert sorted(solutions(instance)) == [(value,) for value in range(domain_size - 1)]
