from crosscount.problems import AllDifferent, Problem, tabulate


def sum_is_prime(a, b):
    return a + b > 1 and all((a + b) % divisor for divisor in range(2, a + b))


class PrimeCircles(Problem):
    """The numbers 1..2n in a circle, starting from 1, with a prime sum for each pair of neighbours."""

    name = "prime-circles"
    sizes = range(1, 6)

    def domains(self, n):
        return [range(2, 2 * n + 1) if index else [1] for index in range(2 * n)]

    def constraints(self, n, x):
        yield AllDifferent(x)
        for index in range(2 * n):
            yield tabulate(sum_is_prime, [x[index - 1], x[index]], [range(1, 2 * n + 1)] * 2)

    def is_solution(self, n, solution):
        neighbours = zip(solution, solution[1:] + solution[:1], strict=True)
        return len(set(solution)) == 2 * n and all(sum_is_prime(a, b) for a, b in neighbours)
