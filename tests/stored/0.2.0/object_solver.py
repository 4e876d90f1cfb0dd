"""Define `solver`. Run it with `python -c`, so that its pickle holds no file path."""

from functools import cache

from crosscount.problems import Abs, Compare
from crosscount.solvers import Capacity, Solver, Takes


@cache
def is_attacked(column, placed):
    return any(abs(column - other) in (0, len(placed) - row) for row, other in enumerate(placed))


class ObjectQueens(Solver):
    takes = Takes(native=[Abs], reified=[Compare], capacity=Capacity(variables=100))

    def supports(self, instance):
        return instance.problem == "queens"

    def solutions(self, instance, placed=()):
        if len(placed) == instance.n:
            yield placed
            return
        for column in instance.domains[len(placed)]:
            if not is_attacked(column, placed):
                yield from self.solutions(instance, (*placed, column))


solver = ObjectQueens()
