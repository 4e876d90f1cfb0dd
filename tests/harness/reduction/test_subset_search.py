import math
from random import Random

import pytest

from crosscount.harness.reduction.subset_search import minimize_subset, sort_by_distance


def search_subset(scopes, needed, probe_count, **options):
    """Return the subset that the search finds, and its number of tests."""
    test_counts = []

    def test_subsets(subsets):
        assert 0 < len(subsets) <= probe_count
        test_counts.append(len(subsets))
        return next((index for index, subset in enumerate(subsets) if needed <= set(subset)), None)

    return minimize_subset(scopes, test_subsets, probe_count, **options), sum(test_counts)


@pytest.mark.parametrize("probe_count", [1, 2, 7])
def test_the_search_finds_exactly_the_needed_items(probe_count):
    random = Random(1)
    for size in (0, 1, 2, 3, 10, 60):
        for _ in range(20):
            scopes = [random.sample(range(size + 2), 2) for _ in range(size)]
            needed = set(random.sample(range(size), random.randint(0, size)))
            expects_none = random.random() < 0.5
            assert search_subset(scopes, needed, probe_count, expects_none=expects_none)[0] == sorted(needed)


def test_connected_items_cost_little_more_than_one_binary_search():
    links = [(index, index + 1) for index in range(4096)]
    Random(2).shuffle(links)
    needed = {links.index((index, index + 1)) for index in (700, 701, 702)}
    assert search_subset(links, needed, 1)[1] <= 3 * math.log2(len(links))


def test_a_dense_subset_costs_about_one_test_for_each_item():
    assert search_subset([()] * 200, set(range(200)), 1)[1] <= 230


def test_an_empty_subset_costs_one_test_if_it_is_expected():
    assert search_subset([()] * 200, set(), 1, expects_none=True) == ([], 1)


def test_a_neighbour_through_a_rare_element_comes_first():
    scopes = ["zy", "hc", "hd", "he", "ab", "bf"]
    assert sort_by_distance(range(6), scopes, "ah") == [4, 1, 2, 3, 5, 0]


@pytest.mark.parametrize("needed", [{2500, 2503}, {3, 2500}])
def test_a_long_list_is_cut_to_a_window_only_if_that_suffices(needed):
    assert search_subset([()] * 4000, needed, 2)[0] == sorted(needed)
