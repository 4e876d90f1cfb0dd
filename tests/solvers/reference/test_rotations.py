import pytest

from crosscount.problems.catalogue import CATALOGUE
from crosscount.problems.symmetries.conjugacy import list_burnside_terms
from crosscount.problems.symmetries.group import build_group
from crosscount.solvers.reference.rotations import try_count_symmetric_queens

QUEENS = CATALOGUE["queens"]


@pytest.mark.integration
def test_class_counts_match_the_published_counts():
    for n in range(2, 22):
        instance = QUEENS.instance(n)
        identity, *terms = list_burnside_terms(build_group("square(x)", instance))
        symmetric = sum(weight * try_count_symmetric_queens(instance, element) for element, weight in terms)
        assert identity.weight * QUEENS.known_counts[n] + symmetric == QUEENS.counts_up_to_symmetry[n]


def test_other_elements_and_boards_are_declined():
    instance = QUEENS.instance(5)
    (shift,), (reflection,) = (
        factor.generators for factor in build_group(["cycle(x)", "reversal(x)"], instance)
    )
    assert try_count_symmetric_queens(instance, reflection) == 0
    assert try_count_symmetric_queens(instance, shift) is None
    assert try_count_symmetric_queens(instance.restrict_domains({2: [2]}), reflection) is None
