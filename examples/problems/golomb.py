from itertools import combinations, pairwise

from crosscount.problems import AllDifferent, Compare, Problem


class Golomb(Problem):
    """Rulers with n marks from 0, no longer than n², on which all distances differ."""

    sizes = range(1, 6)

    def domains(self, n):
        return [range(n * n + 1) if mark else [0] for mark in range(n)]

    def constraints(self, n, x):
        for left, right in pairwise(x):
            yield Compare(left, "<", right)
        yield AllDifferent(right - left for left, right in combinations(x, 2))

    def is_solution(self, n, solution):
        distances = [right - left for left, right in combinations(solution, 2)]
        return all(distance > 0 for distance in distances) and len(set(distances)) == len(distances)
